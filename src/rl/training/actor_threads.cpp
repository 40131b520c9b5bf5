#include "rl/training/actor_threads.hpp"

#include <algorithm>

#include "rl/training/step_queue.hpp"

namespace rung::rl::detail {

void ActorThreads::run_round(const std::function<bool()>& wants_more,
                             const std::function<void(std::size_t)>& play,
                             const std::function<void()>& learn) {
  if (queue_ != nullptr) {
    queue_->open();
  }
  std::atomic<std::size_t> playing = threads_.size();
  const std::function<void(std::size_t)> act = [&](std::size_t actor) {
    while (!has_failed_ && wants_more()) {
      play(actor);
    }
    if (--playing == 0 && queue_ != nullptr) {
      queue_->close();
    }
  };
  start(threads_, act);
  if (learn) {
    guard(learn);
  }
  std::ranges::for_each(threads_, &PooledThread::join);
  if (failure_) {
    std::rethrow_exception(failure_);
  }
}

void ActorThreads::guard(const std::function<void()>& work) noexcept {
  try {
    work();
  } catch (...) {
    if (!has_failed_.exchange(true)) {
      failure_ = std::current_exception();
    }
    if (queue_ != nullptr) {
      queue_->abandon();
    }
  }
}

void ActorThreads::guard_on(std::span<PooledThread> threads,
                            const std::function<void(std::size_t)>& work) {
  start(threads, work);
  std::ranges::for_each(threads, &PooledThread::join);
}

void ActorThreads::start(std::span<PooledThread> threads,
                         const std::function<void(std::size_t)>& work) {
  for (std::size_t i = 0; i < threads.size(); ++i) {
    guard([&] { threads[i].start([this, &work, i] { guard([&] { work(i); }); }); });
  }
}

}  // namespace rung::rl::detail
