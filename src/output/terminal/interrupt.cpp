#include "rung/interrupt.hpp"

#include <fmt/core.h>
#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <ctime>
#include <functional>
#include <optional>
#include <thread>

#include "os/process/quiet_signals.hpp"
#include "output/terminal/screen.hpp"
#include "output/terminal/signal_tally.hpp"
#include "rung/error.hpp"

namespace rung {
namespace {

constexpr int interrupted_status = 130;

// A handler may still be running on another thread when the guard is gone. So it uses only these,
// which last for ever, and not a pipe, whose descriptor could by then be somebody's file.
detail::SignalTally signals_heard;
sem_t wake_watcher;

std::atomic_flag guard_exists;

void on_signal(int signal, siginfo_t* about, void* /*context*/) {
  const int interrupted_errno = errno;
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  // A sender outside this namespace of process ids shows as 0, and so does such a leader.
  const pid_t sender = about->si_code == SI_USER ? about->si_pid : 0;
  if (signals_heard.count(
          {.number = signal,
           .is_from_group_leader = sender != 0 && sender == getpgrp() && sender != getpid(),
           .seconds =
               static_cast<double>(now.tv_sec) + (static_cast<double>(now.tv_nsec) / 1e9)})) {
    detail::clear_table_before_exit();
    _exit(interrupted_status);
  }
  sem_post(&wake_watcher);
  errno = interrupted_errno;
}

/// The right to the globals above.
class Claim {
 public:
  Claim() {
    if (guard_exists.test_and_set()) {
      throw Error("an InterruptGuard already exists; share its token instead of making another");
    }
    [[maybe_unused]] static const int once = sem_init(&wake_watcher, 0, 0);
    signals_heard.clear();
  }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim() { guard_exists.clear(); }
};

class Handler {
 public:
  explicit Handler(int signal) : signal_(signal) {
    struct sigaction action = {};
    action.sa_sigaction = on_signal;
    // Trials' own reads and writes must not start failing with EINTR.
    action.sa_flags = SA_RESTART | SA_SIGINFO;
    sigemptyset(&action.sa_mask);
    sigaction(signal_, &action, &earlier_);
  }
  Handler(const Handler&) = delete;
  Handler& operator=(const Handler&) = delete;
  ~Handler() { sigaction(signal_, &earlier_, nullptr); }

 private:
  int signal_;
  struct sigaction earlier_ = {};
};

class PipeShield {
 public:
  PipeShield() = default;
  PipeShield(const PipeShield&) = delete;
  PipeShield& operator=(const PipeShield&) = delete;
  ~PipeShield() {
    // The host may have made a choice of its own since.
    struct sigaction present = {};
    sigaction(SIGPIPE, nullptr, &present);
    if (is_up_ && present.sa_handler == ours_.sa_handler) {
      std::signal(SIGPIPE, SIG_DFL);
    }
  }

 private:
  struct sigaction ours_ = {};
  bool is_up_ = detail::outlast(SIGPIPE) && sigaction(SIGPIPE, nullptr, &ours_) == 0;
};

void watch(const std::stop_token& closing, std::stop_source& source) {
  const std::stop_callback wake(closing, [] { sem_post(&wake_watcher); });
  // It stays until it is joined: a second signal would otherwise find it ended, which is a leak.
  for (bool is_closing = false; !is_closing;) {
    sem_wait(&wake_watcher);
    is_closing = closing.stop_requested();
    if (signals_heard.has_heard()) {
      source.request_stop();
    }
  }
}

}  // namespace

std::string detail::how_to_leave_at_once() {
  std::string keys = "Ctrl-C";
  if (guard_exists.test()) {
    keys += signals_heard.has_heard() ? " again" : " twice";
  }
  return fmt::format("{} (kill -INT {}) leaves at once", keys, getpid());
}

/// A stop request runs arbitrary callbacks, so a thread makes it on the handler's behalf.
class InterruptGuard::Watcher {
 public:
  Watcher() {
    if (detail::has_default_action(SIGHUP)) {
      hang_up_.emplace(SIGHUP);
    }
  }

  std::stop_token token() const { return source_.get_token(); }

 private:
  Claim claim_;
  PipeShield pipe_shield_;
  std::stop_source source_;
  std::jthread thread_{watch, std::ref(source_)};
  Handler interrupt_{SIGINT};
  Handler terminate_{SIGTERM};
  std::optional<Handler> hang_up_;
};

InterruptGuard::InterruptGuard() : watcher_(std::make_unique<Watcher>()) {}

InterruptGuard::~InterruptGuard() = default;

std::stop_token InterruptGuard::token() const { return watcher_->token(); }

}  // namespace rung
