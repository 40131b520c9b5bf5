#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <functional>
#include <span>
#include <vector>

#include "rl/base/pooled_thread.hpp"

namespace rung::rl::detail {

class StepQueue;

/// A thread for each actor of an asynchronous algorithm. They meet only when a round ends, so that
/// a checkpoint is consistent.
class ActorThreads {
 public:
  /// `queue` is the one that the actors fill, or null.
  ActorThreads(PooledThread::Role role, std::size_t count, StepQueue* queue)
      : queue_(queue), threads_(PooledThread::several(role, count)) {}

  /// Each actor calls `play` with its number each time that `wants_more` tells it to, while the
  /// calling thread runs `learn`. The queue is open until the last actor stops. Throws the first
  /// failure, in this round and in any later one.
  void run_round(const std::function<bool()>& wants_more,
                 const std::function<void(std::size_t)>& play,
                 const std::function<void()>& learn = {});

  /// If the work throws, the round fails: the actors stop, and the queue is abandoned so that no
  /// thread is left waiting for it.
  void guard(const std::function<void()>& work) noexcept;
  /// Guards the work on each of these threads, which it is given the number of, and joins them.
  void guard_on(std::span<PooledThread> threads, const std::function<void(std::size_t)>& work);
  bool has_failed() const { return has_failed_; }

 private:
  void start(std::span<PooledThread> threads, const std::function<void(std::size_t)>& work);

  StepQueue* queue_;
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr failure_;
  std::vector<PooledThread> threads_;
};

}  // namespace rung::rl::detail
