#include "executors/workers/process_executor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "core/base/trainable_access.hpp"
#include "core/text/strings.hpp"
#include "executors/attempt/slot.hpp"
#include "executors/attempt/supervision.hpp"
#include "executors/workers/relay.hpp"
#include "executors/workers/worker_process.hpp"

namespace rung::detail {
namespace {

class ProcessExecutor final : public AttemptExecutor {
 public:
  explicit ProcessExecutor(Session& session) : session_(session) {}

  ~ProcessExecutor() override {
    constexpr double exit_patience_seconds = 2;
    for (const IdleWorker& worker : idle_) {
      worker.process->dismiss();
    }
    // They all end at once, so after the first there is little left to wait for.
    double patience = exit_patience_seconds;
    for (const IdleWorker& worker : idle_) {
      try {
        worker.process->see_off(std::exchange(patience, exit_patience_seconds / 8));
      } catch (const Error&) {
        continue;
      }
    }
  }

  void serve(Slot& slot) override {
    while (slot.acquire()) {
      slot.run_attempt([this](Attempt& attempt) { run(attempt); });
    }
  }

 private:
  /// A worker's environment ties it to its node and its devices.
  struct IdleWorker {
    int node = 0;
    std::vector<int> gpus;
    std::unique_ptr<WorkerProcess> process;
  };

  void run(Attempt& attempt) {
    const HeldResources& held = attempt.held();
    std::unique_ptr<WorkerProcess> worker = take_idle(held);
    const bool is_new = !worker;
    if (is_new) {
      worker = std::make_unique<WorkerProcess>(confined_to(held.resources, held.gpus, held.node));
    }
    if (relay_attempt(attempt, session_, *worker, is_new)) {
      const std::scoped_lock lock(mutex_);
      idle_.push_back({.node = held.node, .gpus = held.gpus, .process = std::move(worker)});
    }
  }

  std::unique_ptr<WorkerProcess> take_idle(const HeldResources& held) {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) {
      return nullptr;
    }
    const auto fits = [&](const IdleWorker& worker) {
      return worker.node == held.node && worker.gpus == held.gpus;
    };
    // If none fits, the last one is ended, so that there are never more workers than slots.
    const auto found = std::min(std::ranges::find_if(idle_, fits), idle_.end() - 1);
    IdleWorker worker = std::move(*found);
    idle_.erase(found);
    lock.unlock();
    return fits(worker) && worker.process->is_alive() ? std::move(worker.process) : nullptr;
  }

  Session& session_;
  std::mutex mutex_;
  std::vector<IdleWorker> idle_;
};

void check_recipe(const Experiment& experiment) {
  if (experiment.trainable && TrainableAccess::recipe(experiment.trainable).is_null()) {
    throw InputError(
        fmt::format("a worker process could not make the trainable {}; add it to the Registry that "
                    "worker_main gets, and take it from there with Registry::trainable",
                    in_quotes(experiment.trainable.name())));
  }
}

}  // namespace

ExecutorType process_executor() {
  const auto make = [](Session& session, Pool& /*pool*/) {
    return std::make_unique<ProcessExecutor>(session);
  };
  return {.make = make, .check = check_recipe, .kill_delay = [](const Grace& grace) {
            return grace.seconds_for(Grace::Work::Step);
          }};
}

}  // namespace rung::detail
