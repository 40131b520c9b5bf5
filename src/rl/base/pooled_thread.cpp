#include "rl/base/pooled_thread.hpp"

#include <unistd.h>

#include <cfenv>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

#include "rl/base/object_pool.hpp"

namespace rung::rl::detail {

/// A pooled thread's loop. The thread never ends, so this object is never destroyed.
class PooledThread::Loop {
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
        // Destroy the work's captures before `join` can return.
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
  /// While this is set, only the pooled thread may touch the members below.
  bool is_busy_ = false;
  std::function<void()> work_;
  std::fenv_t rounding_ = {};
  std::exception_ptr failure_;
};

// The key includes the process id, because a fork has none of its parent's threads.
PooledThread::PooledThread(Role role)
    : loop_(object_pool_for<std::unique_ptr<Loop>>(std::pair(::getpid(), role)).acquire([] {
        return std::make_unique<Loop>();
      })) {}

PooledThread::~PooledThread() {
  if (loop_) {
    (*loop_)->await();
  }
}

std::vector<PooledThread> PooledThread::several(Role role, std::size_t count) {
  std::vector<PooledThread> threads;
  while (threads.size() < count) {
    threads.emplace_back(role);
  }
  return threads;
}

void PooledThread::start(std::function<void()> work) { (*loop_)->hand(std::move(work)); }

bool PooledThread::is_busy() const { return (*loop_)->is_busy(); }

void PooledThread::join() {
  if (const std::exception_ptr failure = (*loop_)->await()) {
    std::rethrow_exception(failure);
  }
}

}  // namespace rung::rl::detail
