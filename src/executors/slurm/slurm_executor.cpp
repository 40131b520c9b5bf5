#include "executors/slurm/slurm_executor.hpp"

#include <memory>

#include "executors/attempt/slot.hpp"
#include "executors/programs/program_executor.hpp"
#include "executors/slurm/slurm.hpp"
#include "executors/slurm/srun.hpp"
#include "executors/slurm/worker_pool.hpp"
#include "executors/workers/process_executor.hpp"
#include "rung/detail/checks.hpp"

namespace rung::detail {
namespace {

class SlurmExecutor final : public AttemptExecutor {
 public:
  SlurmExecutor(Session& session, Pool& pool) : workers_(session, pool) {}

  /// A slot gets its worker before its trial is chosen, so that the choice is not stale after a
  /// wait in Slurm's queue. If there may be no trial, it asks for that first, so that no job idles.
  void serve(Slot& slot) override {
    bool was_refused = false;
    while (slot.acquire()) {
      SlurmWorkerPool::Request request(workers_);
      const bool expects_trial = !was_refused && request.count_if_needed();
      was_refused = false;
      if (expects_trial) {
        slot.open_next();
      }
      if (expects_trial ? workers_.fill(request, slot.held())
                        : !workers_.yield_to_others(request, slot.held())) {
        was_refused = !slot.run_attempt([&](Attempt& attempt) { workers_.run(attempt, request); });
      }
    }
  }

 private:
  SlurmWorkerPool workers_;
};

void check_for_slurm(const Experiment& experiment) {
  process_executor().check(experiment);
  check_slurm_options(experiment.execution.slurm);
  require(!experiment.storage.local_dir.empty(), "storage.local_dir", "",
          "a directory that all nodes share, since the executor is Slurm");
}

}  // namespace

ExecutorType slurm_executor(bool is_program) {
  constexpr std::int64_t default_queued_jobs = 32;
  const auto make = [](Session& session, Pool& pool) {
    return std::make_unique<SlurmExecutor>(session, pool);
  };
  return {.make = make,
          .check = check_for_slurm,
          .pool_for = slurm_pool,
          .default_slots = is_in_allocation() ? max_slots : default_queued_jobs,
          .kill_delay = (is_program ? program_executor() : process_executor()).kill_delay};
}

}  // namespace rung::detail
