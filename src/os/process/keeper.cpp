// After the fork, this file makes only async-signal-safe calls: another thread may have held any
// lock, the allocator's included. A brief's `function` is the one exception.

#include "os/process/keeper.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>

#include "os/process/descriptor.hpp"
#include "os/process/inherited_memory.hpp"

namespace rung::detail {
namespace {

/// The host's `pthread_atfork` handlers have no business here: OpenBLAS's stops its threads. The
/// sanitizers, though, need their own to run.
pid_t bare_fork() {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  return ::fork();
#else
  return ::_Fork();
#endif
}

/// `_exit` would let a sanitizer report on the host's threads, which a fork has lost.
[[noreturn]] void vanish() {
  for (;;) {
    ::kill(::getpid(), SIGKILL);
  }
}

void tell(int socket, KeeperNews::Kind kind, int value) {
  sigset_t pending;
  ::sigpending(&pending);
  const KeeperNews news{.kind = kind,
                        .value = value,
                        .is_signalled = sigismember(&pending, SIGTERM) |
                                        sigismember(&pending, SIGINT) |
                                        sigismember(&pending, SIGHUP)};
  ::send(socket, &news, sizeof(news), MSG_NOSIGNAL);
}

[[noreturn]] void fail_to_start(int socket, int cause) {
  tell(socket, KeeperNews::Kind::Failed, cause);
  vanish();
}

void close_from(int first) {
  if (::close_range(static_cast<unsigned>(first), ~0U, 0) != 0) {
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    const auto end = static_cast<int>(std::min<rlim_t>(limit.rlim_cur, rlim_t{1} << 20U));
    for (int descriptor = first; descriptor < end; ++descriptor) {
      ::close(descriptor);
    }
  }
}

/// Leaves open just these, as 0, 1, 2 and so on. The driver's lock must not live on in here.
void renumber(std::span<int> descriptors) {
  const int socket = descriptors.back();
  const int count = static_cast<int>(descriptors.size());
  for (int& descriptor : descriptors) {
    descriptor = descriptor < count ? ::fcntl(descriptor, F_DUPFD, count) : descriptor;
    if (descriptor < 0) {
      fail_to_start(socket, errno);
    }
  }
  for (int target = 0; target < count; ++target) {
    ::dup2(descriptors[static_cast<std::size_t>(target)], target);
  }
  close_from(count);
  ::fcntl(count - 1, F_SETFD, FD_CLOEXEC);
}

void reset_signal(int signal) {
  if (signal == SIGABRT) {
    // For this one, glibc 2.41 takes a lock that another thread's `_Fork` may have held.
    constexpr std::array<std::uint64_t, 4> default_action{};
    ::syscall(SYS_rt_sigaction, signal, default_action.data(), nullptr, NSIG / 8);
    return;
  }
  struct sigaction action = {};
  action.sa_handler = SIG_DFL;
  ::sigaction(signal, &action, nullptr);
}

/// Makes the kernel kill a trial rather than the driver when memory runs out.
void volunteer_for_oom_kill() {
  if (const int file = ::open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC); file >= 0) {
    constexpr std::string_view most = "1000";
    [[maybe_unused]] const ssize_t written = ::write(file, most.data(), most.size());
    ::close(file);
  }
}

/// Returns only if it fails. It is `noexcept`, so that nothing unwinds into the driver's frames.
void become_child(const KeeperBrief& brief, int socket) noexcept {
  ::setpgid(0, 0);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  volunteer_for_oom_kill();
  struct sigaction hang_up = {};
  ::sigaction(SIGHUP, nullptr, &hang_up);
  for (int signal = 1; signal < NSIG; ++signal) {
    // Under nohup, the child must ignore SIGHUP too.
    if (signal != SIGHUP || hang_up.sa_handler != SIG_IGN) {
      reset_signal(signal);
    }
  }
  if (brief.is_helper) {
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
      std::signal(signal, SIG_IGN);
    }
  }
  sigset_t none;
  sigemptyset(&none);
  ::pthread_sigmask(SIG_SETMASK, &none, nullptr);
  if (brief.memory_limit_bytes > 0) {
    // RLIMIT_AS would also count the address space that CUDA and the JVM merely reserve.
    rlimit limit{};
    ::getrlimit(RLIMIT_DATA, &limit);
    limit.rlim_cur = std::min(limit.rlim_cur, static_cast<rlim_t>(brief.memory_limit_bytes));
    ::setrlimit(RLIMIT_DATA, &limit);
  }
  if (brief.function != nullptr) {
    // As exec would. This also tells the keeper that the child has started.
    close_from(socket);
    (*brief.function)();
    ::_exit(0);
  }
  ::execve(brief.file, brief.arguments, brief.environment);
}

pid_t start_child(const KeeperBrief& brief, int socket) {
  std::array<int, 2> outcome{};
  const pid_t child = ::pipe2(outcome.data(), O_CLOEXEC) == 0 ? bare_fork() : -1;
  if (child < 0) {
    fail_to_start(socket, errno);
  }
  if (child == 0) {
    become_child(brief, socket);
    const int cause = errno;
    [[maybe_unused]] const ssize_t written = ::write(outcome[1], &cause, sizeof(cause));
    vanish();
  }
  ::close(outcome[1]);
  if (int cause = 0; ::read(outcome[0], &cause, sizeof(cause)) > 0) {
    ::waitpid(child, nullptr, 0);
    fail_to_start(socket, cause);
  }
  ::close(outcome[0]);
  return child;
}

std::uintptr_t leading_number(std::string_view text) {
  std::uintptr_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

/// A field of /proc/`process`/stat after the name, by its number in proc(5); 0 if there is none.
std::uintptr_t stat_field(int proc, const char* process, int field) {
  const int dir = ::openat(proc, process, O_RDONLY | O_DIRECTORY);
  if (dir < 0) {
    return 0;
  }
  const int file = ::openat(dir, "stat", O_RDONLY);
  std::array<char, 1536> bytes{};
  const ssize_t count = ::read(file, bytes.data(), bytes.size());
  ::close(file);
  ::close(dir);
  const std::string_view line(bytes.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  std::size_t space = line.rfind(')');
  for (int passed = 2; passed < field && space != std::string_view::npos; ++passed) {
    space = line.find(' ', space + 1);
  }
  return space != std::string_view::npos ? leading_number(line.substr(space + 1)) : 0;
}

/// A fork has the driver's command line, so `pkill -9 -f` would kill the keeper with the driver.
void change_name() {
  constexpr const char* name = "trial-keeper";
  ::prctl(PR_SET_NAME, name);
  const std::uintptr_t first = stat_field(AT_FDCWD, "/proc/self", 48);
  const std::uintptr_t end = stat_field(AT_FDCWD, "/proc/self", 49);
  if (first != 0 && end > first) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): only the kernel knows where the arguments are.
    const std::span<char> arguments(reinterpret_cast<char*>(first), end - first);
    std::ranges::fill(arguments, '\0');
    std::string_view(name).copy(arguments.data(), arguments.size() - 1);
  }
}

class Keeper {
 public:
  Keeper(int socket, pid_t driver, pid_t child, int wakeups)
      : socket_(socket), driver_(driver), child_(child), wakeups_(wakeups) {}

  void watch(int grace_seconds) {
    while (reap()) {
      std::array<pollfd, 2> watched{{{.fd = socket_, .events = POLLIN, .revents = 0},
                                     {.fd = wakeups_, .events = POLLIN, .revents = 0}}};
      if (::getppid() != driver_ || (::poll(watched.data(), 2, -1) > 0 && !obey(watched[0]))) {
        give_grace(grace_seconds);
        kill_all();
        return;
      }
    }
  }

 private:
  /// False at the end of the socket.
  bool obey(const pollfd& socket) {
    if (socket.revents == 0) {
      return true;
    }
    if (char order = 0; ::read(socket_, &order, 1) != 1) {
      return false;
    }
    signal_group(SIGTERM);
    signal_orphans(SIGTERM);
    // A stopped process must be continued before it can handle SIGTERM.
    signal_group(SIGCONT);
    return true;
  }

  /// Returns whether any process is left below this one.
  bool reap() {
    for (signalfd_siginfo info{}; ::read(wakeups_, &info, sizeof(info)) > 0;) {
    }
    for (;;) {
      int status = 0;
      const pid_t ended = ::waitpid(-1, &status, WNOHANG | __WALL);
      if (ended <= 0) {
        return ended == 0;
      }
      if (ended == child_ && !has_child_ended_) {
        has_child_ended_ = true;
        tell(socket_, KeeperNews::Kind::Ended, status);
      }
      // Once the group is empty, the system may reuse its id for an unrelated one.
      has_group_ended_ = has_group_ended_ || (has_child_ended_ && ::kill(-child_, 0) != 0);
    }
  }

  void signal_group(int signal) const {
    if (!has_group_ended_) {
      ::kill(-child_, signal);
    }
  }

  /// Signals the children outside the group. Returns false if there are some and none can be.
  bool signal_orphans(int signal) const {
    const pid_t self = ::getpid();
    const int proc = ::open("/proc", O_RDONLY | O_DIRECTORY);
    int reached = 0;
    int refused = proc < 0 ? 1 : 0;
    alignas(dirent64) std::array<char, 4096> entries{};
    for (ssize_t size = 0; (size = ::getdents64(proc, entries.data(), entries.size())) > 0;) {
      for (const char* entry = entries.data(); entry < entries.data() + size;) {
        const char* name = entry + offsetof(dirent64, d_name);
        const auto pid = static_cast<pid_t>(leading_number(name));
        if (pid > 0 && std::cmp_equal(stat_field(proc, name, 4), self)) {
          const bool is_in_group = ::getpgid(pid) == child_;
          ++(::kill(pid, is_in_group ? 0 : signal) == 0 ? reached : refused);
        }
        decltype(dirent64::d_reclen) length = 0;
        std::memcpy(&length, entry + offsetof(dirent64, d_reclen), sizeof(length));
        entry += length;
      }
    }
    ::close(proc);
    return reached > 0 || refused == 0;
  }

  void give_grace(int seconds) {
    if (seconds == 0 || has_child_ended_) {
      return;
    }
    ::kill(child_, SIGTERM);
    signal_group(SIGCONT);
    pollfd wakeups{.fd = wakeups_, .events = POLLIN, .revents = 0};
    for (int tenths = 0; tenths < 10 * seconds && reap(); ++tenths) {
      ::poll(&wakeups, 1, 100);
    }
  }

  /// Each process that dies leaves its children to this one, for the next round.
  void kill_all() {
    pollfd wakeups{.fd = wakeups_, .events = POLLIN, .revents = 0};
    do {
      signal_group(SIGKILL);
      ::poll(&wakeups, 1, 5);
    } while (reap() && signal_orphans(SIGKILL));
  }

  int socket_;
  pid_t driver_;
  pid_t child_;
  int wakeups_;
  bool has_child_ended_ = false;
  bool has_group_ended_ = false;
};

/// All signals stay blocked in here.
[[noreturn]] void keep(const KeeperBrief& brief, pid_t driver) {
  renumber(brief.descriptors);
  const int socket = static_cast<int>(brief.descriptors.size()) - 1;
  // Out of reach of Ctrl-C, and of a kill of the driver's group.
  if (brief.is_helper) {
    ::setpgid(0, 0);
  } else {
    ::setsid();
  }
  if (brief.function == nullptr) {
    change_name();
  }
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  // A fork of the host keeps the socket open, so the socket alone cannot show the driver's death.
  ::prctl(PR_SET_PDEATHSIG, SIGCHLD);
  reset_signal(SIGCHLD);
  sigset_t deaths;
  sigemptyset(&deaths);
  sigaddset(&deaths, SIGCHLD);
  const int wakeups = ::signalfd(-1, &deaths, SFD_CLOEXEC | SFD_NONBLOCK);
  if (wakeups < 0) {
    fail_to_start(socket, errno);
  }
  const pid_t child = start_child(brief, socket);
  if (brief.function != nullptr) {
    // Only now, because a child that does not exec still needs the driver's arguments.
    change_name();
  }
  for (int descriptor = 0; descriptor < socket; ++descriptor) {
    ::close(descriptor);
  }
  if (brief.is_helper) {
    // Helpers are started beside running trials, whose replay buffers each keeper would hold on to.
    drop_inherited_memory();
  }
  tell(socket, KeeperNews::Kind::Started, child);
  Keeper(socket, driver, child, wakeups).watch(brief.grace_seconds);
  vanish();
}

}  // namespace

pid_t fork_keeper(const KeeperBrief& brief) {
  const pid_t driver = ::getpid();
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  // Only `fork` leaves the allocator usable, which a function needs.
  const pid_t keeper = brief.function != nullptr ? ::fork() : bare_fork();
  if (keeper == 0) {
    keep(brief, driver);
  }
  const int cause = errno;
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (keeper < 0) {
    errno = cause;
    throw_system_error("start a process");
  }
  return keeper;
}

}  // namespace rung::detail
