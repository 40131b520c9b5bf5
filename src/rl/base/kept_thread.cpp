#include "rl/base/kept_thread.hpp"

#include <unistd.h>

#include <cfenv>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

#include "rl/base/lender.hpp"

namespace rung::rl::detail {

/// Its thread never ends, so it is never destroyed.
class KeptThread::Loop {
 public:
  Loop() {
    std::thread([this] { serve(); }).detach();
  }

  void hand(std::function<void()> work) {
    const std::scoped_lock lock(mutex_);
    work_ = std::move(work);
    std::fegetenv(&rounding_);
    is_busy_ = true;
    changed_.notify_all();
  }

  bool is_busy() {
    const std::scoped_lock lock(mutex_);
    return is_busy_;
  }

  std::exception_ptr await() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return !is_busy_; });
    return std::exchange(failure_, {});
  }

 private:
  [[noreturn]] void serve() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [this] { return is_busy_; });
      lock.unlock();
      std::fesetenv(&rounding_);
      try {
        // What it has captured is gone before it counts as done.
        std::exchange(work_, nullptr)();
      } catch (...) {
        failure_ = std::current_exception();
      }
      lock.lock();
      is_busy_ = false;
      changed_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  /// While it is set, the rest belongs to the thread.
  bool is_busy_ = false;
  std::function<void()> work_;
  std::fenv_t rounding_ = {};
  std::exception_ptr failure_;
};

// A fork has none of its parent's threads, hence the process in the key.
KeptThread::KeptThread(Duty duty)
    : loop_(lender_for<std::unique_ptr<Loop>>(std::pair(::getpid(), duty)).borrow([] {
        return std::make_unique<Loop>();
      })) {}

KeptThread::~KeptThread() {
  if (loop_) {
    (*loop_)->await();
  }
}

std::vector<KeptThread> KeptThread::several(Duty duty, std::size_t count) {
  std::vector<KeptThread> threads;
  while (threads.size() < count) {
    threads.emplace_back(duty);
  }
  return threads;
}

void KeptThread::start(std::function<void()> work) { (*loop_)->hand(std::move(work)); }

bool KeptThread::is_busy() const { return (*loop_)->is_busy(); }

void KeptThread::join() {
  if (const std::exception_ptr failure = (*loop_)->await()) {
    std::rethrow_exception(failure);
  }
}

}  // namespace rung::rl::detail
