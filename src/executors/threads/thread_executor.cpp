#include "executors/threads/thread_executor.hpp"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "executors/attempt/local_trial.hpp"
#include "executors/attempt/slot.hpp"

namespace rung::detail {
namespace {

class ThreadExecutor final : public AttemptExecutor {
 public:
  explicit ThreadExecutor(const Experiment& experiment)
      : trainable_(experiment.trainable),
        threads_per_trial_(static_cast<int>(std::clamp<double>(
            std::ceil(experiment.resources.cpu), 1, tbb::info::default_concurrency()))) {}

  void serve(Slot& slot) override {
    // In a shared arena, a trial that waits in a parallel algorithm would pick up others' tasks.
    tbb::task_arena arena(threads_per_trial_, 1);
    const std::function<void(Attempt&)> run_in_arena = [&](Attempt& attempt) {
      LocalTrial trial(attempt);
      arena.execute([&] { trainable_(trial); });
    };
    while (slot.acquire()) {
      slot.run_attempt(run_in_arena);
    }
  }

 private:
  const AnyTrainable& trainable_;
  int threads_per_trial_;
};

}  // namespace

ExecutorType thread_executor() {
  const auto make = [](Session& session, Pool& /*pool*/) {
    return std::make_unique<ThreadExecutor>(session.plan().experiment);
  };
  return {.make = make, .isolation = Isolation::ThisProcess};
}

}  // namespace rung::detail
