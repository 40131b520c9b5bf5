#include "rung/interrupt.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <functional>
#include <thread>

#include "output/screen.hpp"
#include "rung/error.hpp"

namespace rung {
namespace {

constexpr int interrupted_status = 130;

// A handler may still be running on another thread when the guard is gone. So it uses only these,
// which last for ever, and not a pipe, whose descriptor could by then be somebody's file.
std::atomic<bool> was_signalled = false;
sem_t wake_watcher;

std::atomic_flag guard_exists;

static_assert(std::atomic<bool>::is_always_lock_free);

void on_signal(int /*signal*/) {
  if (was_signalled.exchange(true)) {
    detail::clear_table_before_exit();
    _exit(interrupted_status);
  }
  const int interrupted_errno = errno;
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
    was_signalled = false;
  }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim() { guard_exists.clear(); }
};

class Handler {
 public:
  explicit Handler(int signal) : signal_(signal) {
    struct sigaction action = {};
    action.sa_handler = on_signal;
    // Trials' own reads and writes must not start failing with EINTR.
    action.sa_flags = SA_RESTART;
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

void watch(const std::stop_token& closing, std::stop_source& source) {
  const std::stop_callback wake(closing, [] { sem_post(&wake_watcher); });
  // It stays until it is joined: a second signal would otherwise find it ended, which is a leak.
  for (bool is_closing = false; !is_closing;) {
    sem_wait(&wake_watcher);
    is_closing = closing.stop_requested();
    if (was_signalled) {
      source.request_stop();
    }
  }
}

}  // namespace

/// A stop request runs arbitrary callbacks, so a thread makes it on the handler's behalf.
class InterruptGuard::Watcher {
 public:
  std::stop_token token() const { return source_.get_token(); }

 private:
  Claim claim_;
  std::stop_source source_;
  std::jthread thread_{watch, std::ref(source_)};
  Handler interrupt_{SIGINT};
  Handler terminate_{SIGTERM};
};

InterruptGuard::InterruptGuard() : watcher_(std::make_unique<Watcher>()) {}

InterruptGuard::~InterruptGuard() = default;

std::stop_token InterruptGuard::token() const { return watcher_->token(); }

}  // namespace rung
