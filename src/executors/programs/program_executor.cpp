#include "executors/programs/program_executor.hpp"

#include <exception>
#include <memory>

#include "core/base/trainable_access.hpp"
#include "executors/attempt/local_trial.hpp"
#include "executors/attempt/slot.hpp"
#include "executors/programs/program_attempt.hpp"
#include "os/process/child.hpp"
#include "rung/error.hpp"

namespace rung::detail {
namespace {

class ProgramExecutor final : public AttemptExecutor {
 public:
  explicit ProgramExecutor(const Experiment& experiment)
      : program_(Program::from_recipe(TrainableAccess::recipe(experiment.trainable))) {
    program_.logs = experiment.storage.logs;
  }

  void serve(Slot& slot) override {
    while (slot.acquire()) {
      slot.run_attempt([this](Attempt& attempt) { run(attempt); });
    }
  }

 private:
  void run(Attempt& attempt) const {
    LocalTrial trial(attempt);
    try {
      run_program(program_, trial,
                  {.restore_dir = attempt.launch().restore_dir,
                   .stop = attempt.stop_token(),
                   .node = attempt.held().node,
                   .on_start = [&](std::int64_t pid) { attempt.set_pid(pid); },
                   .claim = [&](const PathClaim& place) { attempt.claim(place); },
                   .is_at_max_t = [&] { return attempt.is_at_max_t(); }});
    } catch (const StorageError&) {
      attempt.abort_run(std::current_exception());
    }
  }

  Program program_;
};

}  // namespace

ExecutorType program_executor() {
  const auto make = [](Session& session, Pool& /*pool*/) {
    return std::make_unique<ProgramExecutor>(session.plan().experiment);
  };
  return {.make = make,
          .kill_delay = [](const Grace& /*grace*/) { return seconds_to_obey_sigterm; }};
}

}  // namespace rung::detail
