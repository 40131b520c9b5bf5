#include "executors/threads/thread_executor.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <memory>

#include "executors/attempt/local_trial.hpp"
#include "executors/attempt/slot.hpp"
#include "executors/threads/tbb_handoff.hpp"

namespace rung::detail {
namespace {

/// One more than oneTBB's default, for the worker that trials leave free. The lowest limit in the
/// process holds, so a host's lower one still does, and its higher one is repeated here.
std::size_t limit_with_a_spare_worker() {
  return std::max(tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism),
                  static_cast<std::size_t>(tbb::info::default_concurrency()) + 1);
}

class ThreadExecutor final : public AttemptExecutor {
 public:
  explicit ThreadExecutor(const Experiment& experiment)
      : trainable_(experiment.trainable),
        is_inline_(experiment.execution.executor == Executor::Inline),
        threads_per_trial_(static_cast<int>(std::clamp<double>(
            std::ceil(experiment.resources.cpu), 1, tbb::info::default_concurrency()))) {}

  void serve(Slot& slot) override {
    // In a shared arena, a trial that waits in a parallel algorithm would pick up others' tasks.
    tbb::task_arena arena(threads_per_trial_, 1);
    const std::function<void(Attempt&)> run_in_arena = [&](Attempt& attempt) {
      LocalTrial trial(attempt);
      arena.execute([&] { trainable_(trial); });
    };
    // One task runs trials for as long as they come without a wait, which saves two wake-ups for
    // each. The waiting is left to the slot's own thread, so that no worker is held idle.
    const std::function<void()> run_ready_trials = [&] {
      while (slot.run_attempt(run_in_arena) && slot.try_acquire()) {
      }
    };
    TbbHandoff handoff(threads_per_trial_);
    while (slot.acquire()) {
      is_inline_ ? run_ready_trials() : handoff.run(run_ready_trials);
    }
  }

 private:
  const AnyTrainable& trainable_;
  bool is_inline_;
  int threads_per_trial_;
  /// It has no effect if the host has started oneTBB's workers already.
  tbb::global_control stack_size_{tbb::global_control::thread_stack_size, usual_stack_size()};
  tbb::global_control limit_{tbb::global_control::max_allowed_parallelism,
                             limit_with_a_spare_worker()};
};

}  // namespace

ExecutorType thread_executor() {
  const auto make = [](Session& session, Pool& /*pool*/) {
    return std::make_unique<ThreadExecutor>(session.plan().experiment);
  };
  return {.make = make, .isolation = Isolation::ThisProcess};
}

}  // namespace rung::detail
