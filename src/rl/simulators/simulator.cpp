#include "rl/simulators/simulator.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <cstring>

#include "rl/base/keys.hpp"

namespace rung::rl::detail {
namespace {

constexpr int lifeline_descriptor = 5;
constexpr int patience_milliseconds = 1000;

/// Only calls that are safe after a fork. `files` become the descriptors from 0.
void become_simulator(std::array<int, lifeline_descriptor + 1> files) {
  ::setpgid(0, 0);
  for (int& file : files) {
    file = ::fcntl(file, F_DUPFD, lifeline_descriptor + 1);
  }
  for (int place = 0; const int file : files) {
    ::dup2(file, place++);
  }
  ::closefrom(lifeline_descriptor + 1);
  // The kernel kills the group when the pipe's other end closes. Unlike PR_SET_PDEATHSIG, this
  // follows the process and not the thread that forked, and reaches grandchildren.
  ::fcntl(lifeline_descriptor, F_SETOWN, -::getpid());
  ::fcntl(lifeline_descriptor, F_SETSIG, SIGKILL);
  ::fcntl(lifeline_descriptor, F_SETFL, O_ASYNC);
  // A signal to the whole job must leave the trial its environments to save.
  std::signal(SIGINT, SIG_IGN);
  std::signal(SIGTERM, SIG_IGN);
  std::signal(SIGHUP, SIG_IGN);
  sigset_t none;
  ::sigemptyset(&none);
  ::pthread_sigmask(SIG_SETMASK, &none, nullptr);
}

std::string end_of_log(int file) {
  constexpr off_t most_bytes = 4096;
  struct stat facts = {};
  ::fstat(file, &facts);
  const off_t size = std::min(facts.st_size, most_bytes);
  std::string text(static_cast<std::size_t>(size), '\0');
  const ssize_t count = ::pread(file, text.data(), text.size(), facts.st_size - size);
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  text.erase(text.find_last_not_of('\n') + 1);
  return text.empty() ? "" : "; its output ends with:\n" + text;
}

void wait_for_end_of(int socket) {
  pollfd closing{.fd = socket, .events = POLLRDHUP, .revents = 0};
  ::poll(&closing, 1, patience_milliseconds);
}

}  // namespace

Simulator::Simulator(Options options, const std::function<void()>& body)
    : options_(std::move(options)) {
  std::array<int, 2> ends{-1, -1};
  ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  channel_.emplace(ends[0], "connect to a simulator");
  const Handle their_channel(ends[1], "connect to a simulator");
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    fail_to("connect to a simulator");
  }
  const Handle their_lifeline(ends[0], "connect to a simulator");
  lifeline_.emplace(ends[1], "connect to a simulator");
  const Handle nothing(::open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null");
  const double seconds = std::floor(options_.timeout_seconds);
  const timeval limit{static_cast<time_t>(seconds),
                      static_cast<suseconds_t>((options_.timeout_seconds - seconds) * 1e6)};
  for (const int direction : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    ::setsockopt(channel_->get(), SOL_SOCKET, direction, &limit, sizeof(limit));
  }

  pid_ = ::fork();
  if (pid_ < 0) {
    fail_to("start a simulator");
  }
  if (pid_ == 0) {
    become_simulator({nothing.get(), options_.log_file, options_.log_file, their_channel.get(),
                      options_.memory_file, their_lifeline.get()});
    // Nothing may unwind into the parent's frames.
    [&]() noexcept { body(); }();
    ::_exit(0);
  }
  ::setpgid(pid_, pid_);
}

Simulator::~Simulator() {
  if (pid_ != 0) {
    dismiss();
    wait_for_end_of(channel_->get());
    end();
  }
}

void Simulator::dismiss() const { ::shutdown(channel_->get(), SHUT_WR); }

std::string Simulator::end() {
  ::kill(-pid_, SIGKILL);
  int status = 0;
  while (::waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  pid_ = 0;
  if (!WIFSIGNALED(status)) {
    return "exited with status " + std::to_string(WEXITSTATUS(status));
  }
  const char* name = ::sigabbrev_np(WTERMSIG(status));
  return name != nullptr ? std::string("was killed by SIG") + name : "was killed by a signal";
}

void Simulator::explain_silence(bool is_late) {
  std::string fate = "has ended";
  if (pid_ != 0 && is_late) {
    // It then prints where it is.
    ::kill(pid_, SIGUSR1);
    wait_for_end_of(channel_->get());
    end();
    fate = "gave no answer within its env_timeout_s of " + to_string(options_.timeout_seconds);
  } else if (pid_ != 0) {
    fate = end();
  }
  throw Error("the simulator of " + quote(options_.env) + ' ' + fate +
              end_of_log(options_.log_file));
}

Packet Simulator::await() {
  std::optional<Packet> answer = receive_packet(channel_->get());
  if (!answer) {
    explain_silence(errno == EAGAIN);
  }
  if (answer->notes.is_null()) {
    return {};
  }
  const auto& [kind, content] = answer->notes.fields().at(0);
  if (kind == "value") {
    return {content, std::move(answer->bytes)};
  }
  const std::string subject = "the environment " + quote(options_.env);
  if (kind == "missing") {
    throw MissingPackage(subject + " cannot be made: " + content.text());
  }
  if (kind == "refused") {
    throw InputError(subject + " cannot be used: " + content.text());
  }
  throw Error(subject + " failed: " + content.text());
}

}  // namespace rung::rl::detail
