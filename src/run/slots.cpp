#include "run/slots.hpp"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <cmath>
#include <system_error>
#include <thread>
#include <utility>

#include "core/base/trainable_access.hpp"
#include "core/text/strings.hpp"
#include "executors/attempt/attempt.hpp"
#include "executors/slurm/crew.hpp"
#include "executors/slurm/slurm.hpp"
#include "executors/slurm/srun.hpp"
#include "executors/workers/workers.hpp"
#include "os/machine/sleep.hpp"
#include "rung/detail/checks.hpp"
#include "rung/error.hpp"

namespace rung::detail {
namespace {

constexpr std::int64_t max_slots = 4096;
constexpr int usual_slurm_jobs = 32;

/// Both are null if trials run in this process.
struct Staff {
  Workers* workers = nullptr;
  Crew* crew = nullptr;
};

Isolation isolation_of(const Experiment& experiment) {
  const Executor executor = experiment.execution.executor;
  const bool is_here = (executor == Executor::Threads || executor == Executor::Inline) &&
                       !abilities_of(experiment.trainable).is_program;
  return is_here ? Isolation::ThisProcess : Isolation::OwnProcess;
}

template <class Work>
void abort_on_error(Session& session, Work work) {
  try {
    work();
  } catch (...) {
    session.abort(std::current_exception());
  }
}

/// Runs one trial after another on its thread.
///
/// The thread is rung's own, because a host's `tbb::global_control` can leave TBB without workers.
/// The arena is the slot's own, so that a trial which waits in a parallel algorithm cannot pick up
/// another trial's tasks.
class Slot {
 public:
  /// `more` is how many further slots there may be.
  Slot(Session& session, Pool& pool, Staff staff, std::int64_t more)
      : session_(session),
        pool_(pool),
        staff_(staff),
        resources_(session.plan().experiment.resources),
        more_(more),
        arena_(static_cast<int>(std::clamp<double>(std::ceil(resources_.cpu), 1,
                                                   tbb::info::default_concurrency())),
               1) {}

  static void run(Session& session, Pool& pool, Staff staff, std::int64_t more) {
    abort_on_error(session, [&] { Slot(session, pool, staff, more).work(); });
  }

 private:
  void work() {
    // Caught in here, since the next slot is joined before an exception could leave this one.
    abort_on_error(session_, [&] {
      const Isolation isolation = isolation_of(session_.plan().experiment);
      while (session_.wait_for_work()) {
        if (const std::optional<Grant> grant =
                pool_.acquire(resources_, session_.halted(), isolation)) {
          abort_on_error(session_,
                         [&] { staff_.crew != nullptr ? use_on_slurm(*grant) : use(*grant); });
          pool_.release(*grant);
        }
      }
    });
  }

  void use(const Grant& grant) {
    if (std::optional<Ticket> ticket = session_.try_start()) {
      open_next_slot();
      if (staff_.workers != nullptr) {
        run_attempt(session_, *ticket, grant, pool_.claims(),
                    [&](Trial& trial) { staff_.workers->run(trial, session_, *ticket, grant); });
      } else {
        const AttemptBody trainable = std::cref(session_.plan().experiment.trainable);
        arena_.execute([&] { run_attempt(session_, *ticket, grant, pool_.claims(), trainable); });
      }
    }
  }

  /// A worker is got before its trial is chosen, so that the choice is not stale after a wait in
  /// the queue. But if there may be no trial, it is asked for first, so that no job idles.
  void use_on_slurm(const Grant& grant) {
    Crew::Seat seat(*staff_.crew);
    if (!std::exchange(was_refused_, false) && seat.count_if_needed()) {
      open_next_slot();
      if (!staff_.crew->fill(seat, grant, nullptr)) {
        return;
      }
    } else if (staff_.crew->yield_to_others(seat, grant)) {
      return;
    }
    std::optional<Ticket> ticket = session_.try_start();
    was_refused_ = !ticket;
    if (ticket) {
      open_next_slot();
      run_attempt(session_, *ticket, grant, pool_.claims(),
                  [&](Trial& trial) { staff_.crew->run(trial, *ticket, grant, seat); });
    }
  }

  /// Each slot opens the next when it first gets work, so threads are made only as they are used.
  void open_next_slot() {
    if (more_ > 0 && !next_.joinable()) {
      try {
        next_ = std::jthread(run, std::ref(session_), std::ref(pool_), staff_, more_ - 1);
      } catch (const std::system_error&) {
        more_ = 0;
      }
    }
  }

  Session& session_;
  Pool& pool_;
  Staff staff_;
  const Resources& resources_;
  std::int64_t more_;
  bool was_refused_ = false;
  tbb::task_arena arena_;
  std::jthread next_;
};

void watch_deadlines(const std::stop_token& done, Session& session) {
  while (sleep_unless_stopped(std::clamp(session.check_deadlines() - session.now(), 1e-3, 3600.0),
                              done)) {
  }
}

bool needs_workers(const Experiment& experiment) {
  return experiment.execution.executor == Executor::Slurm ||
         (experiment.execution.executor == Executor::Processes &&
          !abilities_of(experiment.trainable).is_program);
}

void check_output_file(const Experiment& experiment, const std::string& file) {
  if (file.empty()) {
    return;
  }
  const std::filesystem::path path = std::filesystem::path(file).lexically_normal();
  require(path.is_relative() && path.has_filename() && path != "." && *path.begin() != "..",
          "the file for a trial's output", file, "a name inside the trial's directory");
  for (const char* taken : {"params.json", "result.json", "progress.csv", "error.txt"}) {
    require(path != taken, "the file for a trial's output", file, "none of rung's own files");
  }
  if (!needs_workers(experiment) && !abilities_of(experiment.trainable).is_program) {
    throw InputError("a trial's output is to go to " + in_quotes(file) +
                     ", but threads all share one stdout and stderr; use the process executor");
  }
}

void check_isolation(const Experiment& experiment) {
  refuse_if_worker();
  check_output_file(experiment, experiment.storage.logs.stdout_file.string());
  check_output_file(experiment, experiment.storage.logs.stderr_file.string());
  if (experiment.trainable && needs_workers(experiment) &&
      TrainableAccess::recipe(experiment.trainable).is_null()) {
    throw InputError("a worker process could not make the trainable " +
                     in_quotes(experiment.trainable.name()) +
                     "; add it to the Registry that worker_main gets, and take it from there with "
                     "Registry::trainable");
  }
}

}  // namespace

Pool& pool_for(const Experiment& experiment, const ResourcePool& given) {
  return experiment.execution.executor == Executor::Slurm ? slurm_pool(given)
                                                          : PoolAccess::pool(given);
}

Placement place(const Experiment& experiment) {
  check_isolation(experiment);
  const ExecutionOptions& options = experiment.execution;
  Placement placement{.pool = options.pool ? *options.pool : ResourcePool()};
  std::int64_t usual_limit = max_slots;
  if (options.executor == Executor::Slurm) {
    check_slurm_options(options.slurm);
    require(!experiment.storage.local_dir.empty(), "storage.local_dir", "",
            "a directory that all nodes share, since the executor is Slurm");
    usual_limit = is_in_allocation() ? max_slots : usual_slurm_jobs;
  }
  const std::int64_t fitting = pool_for(experiment, placement.pool)
                                   .slots_for(experiment.resources, isolation_of(experiment));
  if (options.executor != Executor::Inline) {
    placement.slots =
        std::min<std::int64_t>({fitting, max_slots, options.max_concurrent.value_or(usual_limit)});
  }
  return placement;
}

void run_slots(Session& session, const Placement& placement) {
  const Experiment& experiment = session.plan().experiment;
  std::jthread watchdog;
  if (experiment.stop.time_budget_seconds || experiment.failures.trial_timeout_seconds) {
    watchdog = std::jthread(watch_deadlines, std::ref(session));
  }
  Pool& pool = pool_for(experiment, placement.pool);
  const auto run_with = [&](Staff staff) {
    std::jthread(Slot::run, std::ref(session), std::ref(pool), staff, placement.slots - 1).join();
  };
  abort_on_error(session, [&] {
    if (experiment.execution.executor == Executor::Inline) {
      Slot::run(session, pool, {}, 0);
    } else if (experiment.execution.executor == Executor::Slurm) {
      Crew crew(session, pool);
      run_with({.crew = &crew});
    } else {
      Workers workers;
      run_with({.workers = needs_workers(experiment) ? &workers : nullptr});
    }
  });
  pool.claims().end_run(session);
}

}  // namespace rung::detail
