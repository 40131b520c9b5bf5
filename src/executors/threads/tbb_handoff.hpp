#pragma once

#include <oneapi/tbb/task_arena.h>

#include <cstddef>
#include <functional>

namespace rung::detail {

/// The bytes of stack that a new thread gets, which `ulimit -s` sets. Every trial has as many.
std::size_t usual_stack_size();

/// Has one of oneTBB's workers do a slot's work, where oneTBB can spare one.
class TbbHandoff {
 public:
  /// `threads` is how many the work can use at once, with those that help in its parallel loops.
  explicit TbbHandoff(int threads) : threads_(threads) {}

  /// Runs `work` as a task on a worker, and sleeps until it is done. If there is no worker to
  /// spare, or none comes in time, it runs `work` on this thread. It throws what `work` throws.
  void run(const std::function<void()>& work);

 private:
  int threads_;
  /// It has room for one worker. If a second could enter, it would find no task and withdraw the
  /// arena's demand. oneTBB would then count the busy worker as idle, and wake one too few for
  /// other arenas.
  tbb::task_arena arena_{2, 1};
};

}  // namespace rung::detail
