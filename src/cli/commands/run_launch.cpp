#include "cli/commands/run_launch.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <string>
#include <utility>

#include "cli/commands/command.hpp"
#include "cli/commands/requeue.hpp"
#include "cli/commands/rl_plugin.hpp"
#include "cli/commands/run_log.hpp"
#include "cli/spec/advice.hpp"
#include "cli/spec/built_in_methods.hpp"
#include "cli/spec/goal_readers.hpp"
#include "cli/spec/method_choice.hpp"
#include "cli/spec/trainable_choice.hpp"
#include "cli/spec/wording.hpp"
#include "output/terminal/signal_tally.hpp"
#include "run/placement.hpp"
#include "rung/error.hpp"
#include "rung/interrupt.hpp"
#include "rung/run.hpp"
#include "rung/terminal_progress.hpp"
#include "session/pool.hpp"

namespace rung::cli {
namespace {

void give_notices(std::vector<spec::Specification>& specs) {
  spec::Notices notices;
  for (spec::Specification& spec : specs) {
    notices.insert(notices.end(), spec.notices.begin(), spec.notices.end());
    spec.notices.clear();
  }
  print_notices(notices);
}

void refuse_obstacles(const std::vector<spec::Specification>& specs) {
  for (const spec::Specification& spec : specs) {
    if (!spec.obstacles.empty()) {
      throw InputError(spec.obstacles.front());
    }
  }
}

void use_temp_dir(const spec::Specification& spec) {
  if (spec.temp_dir.empty()) {
    return;
  }
  std::error_code cause;
  std::filesystem::create_directories(spec.temp_dir, cause);
  if (cause) {
    spec.settings.find("temp_dir")->refuse("cannot be made: " + cause.message());
  }
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no trial has begun.
  ::setenv("TMPDIR", std::filesystem::absolute(spec.temp_dir).c_str(), 1);
}

/// Answers an interrupt at once. The terminal progress goes on to name the trials.
class InterruptNotice final : public Callback {
 public:
  explicit InterruptNotice(std::size_t runs) : runs_left_(runs) {}

  void on_run_end(RunContext& /*run*/, const Progress& progress) override {
    const std::scoped_lock lock(mutex_);
    --runs_left_;
    upload_ = progress.awaited_upload.empty() ? upload_ : progress.awaited_upload;
  }

  void acknowledge() {
    const std::scoped_lock lock(mutex_);
    print_remark((runs_left_ == 0 && !upload_.empty()
                      ? fmt::format("Stopping after the last upload to {}. ", upload_)
                      : "Stopping once the trials have saved. ") +
                 detail::how_to_leave_at_once() + '.');
  }

 private:
  std::mutex mutex_;
  std::size_t runs_left_;
  std::string upload_;
};

/// Each worker takes several file descriptors, and the usual limit is 1,024.
void allow_many_descriptors() {
  if (rlimit limit{}; ::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 32'768));
    ::setrlimit(RLIMIT_NOFILE, &limit);
  }
}

/// Gives each experiment what needs the registry or the machine.
void complete_experiments(std::vector<spec::Specification>& specs, Registry& registry,
                          const std::filesystem::path& rl_plugin) {
  refuse_obstacles(specs);
  for (const spec::Specification& spec : specs) {
    spec::load_plugins(spec, registry);
  }
  load_rl_for_runs(specs, registry, rl_plugin);
  spec::add_built_in_methods(registry);
  const ResourcePool pool(specs[0].capacity);
  for (spec::Specification& spec : specs) {
    spec.experiment.trainable = spec::choose_trainable(spec, registry);
    // This comes before the scheduler and the searcher, which may need the advised objective.
    spec::follow_preflight(spec, detail::pool_for(spec.experiment, pool).capacity());
    spec::check_with_library(spec);
    spec::choose_methods(spec, registry, false);
    spec::load_warm_start(spec);
  }
  give_notices(specs);
  refuse_obstacles(specs);
  for (spec::Specification& spec : specs) {
    // `run_all` checks this too, but its error would not say which experiment it is about.
    spec::call_explained(spec, [&] {
      detail::pool_for(spec.experiment, pool).slots_for(spec.experiment.resources);
    });
    spec.experiment.execution.pool = pool;
  }
}

/// Says what failed, and returns the exit status. The terminal progress has shown the best trials.
int conclude_runs(const std::vector<Analysis>& analyses) {
  bool is_interrupted = false;
  bool has_failed = false;
  bool has_bad_input = false;
  for (const Analysis& analysis : analyses) {
    const auto errors =
        std::ranges::count(analysis.trials(), TrialStatus::Error, &TrialInfo::status);
    if (errors > 0) {
      print_remark(fmt::format("{}: {} {} failed; error.txt in {} says why", analysis.name(),
                               errors, errors == 1 ? "trial" : "trials",
                               errors == 1 ? "its directory" : "their directories"));
    }
    const auto refused = std::ranges::find_if(analysis.trials(), &TrialInfo::has_bad_input);
    if (refused != analysis.trials().end()) {
      has_bad_input = true;
      print_remark(fmt::format("{}: trial {} refused its input, and so was not retried: {}",
                               analysis.name(), refused->name,
                               refused->error.substr(0, refused->error.find('\n'))));
    }
    is_interrupted |= analysis.end_reason() == EndReason::Cancelled;
    has_failed |= errors > 0 || analysis.end_reason() == EndReason::Stalled;
  }
  if (is_interrupted) {
    if (!requeue_if_warned()) {
      print_remark("Interrupted. To carry on, run the same command with --resume.");
    }
    return exit_interrupted;
  }
  if (has_bad_input) {
    return exit_bad_input;
  }
  return has_failed ? exit_failed : 0;
}

}  // namespace

int launch(std::vector<spec::Specification> specs, Registry& registry,
           const std::filesystem::path& rl_plugin, int verbosity) {
  give_notices(specs);
  const InterruptGuard interrupt;
  const auto interrupt_notice = std::make_shared<InterruptNotice>(specs.size());
  const std::stop_callback acknowledge(interrupt.token(), [&] { interrupt_notice->acknowledge(); });
  heed_time_limit_warning();
  allow_many_descriptors();
  complete_experiments(specs, registry, rl_plugin);
  use_temp_dir(specs[0]);

  const std::shared_ptr<Callback> progress = terminal_progress({.shows_notices = false});
  std::vector<Experiment> experiments;
  for (spec::Specification& spec : specs) {
    Experiment& experiment = experiments.emplace_back(std::move(spec.experiment));
    experiment.execution.stop_token = interrupt.token();
    experiment.storage.resume = experiment.storage.resume || is_requeued_job();
    experiment.callbacks = {run_log(verbosity, experiment.storage.resume), interrupt_notice,
                            progress};
  }
  // With several experiments, an error cannot be traced to the lines of one.
  spec::Specification source;
  if (specs.size() == 1) {
    source.settings = specs[0].settings;
  }
  try {
    return conclude_runs(run_all(std::move(experiments)));
  } catch (const InputError& error) {
    throw InputError(spec::explain(error.details(), source));
  } catch (const UploadError& error) {
    print_remark(error.what());
    return requeue_if_warned() ? exit_interrupted : exit_failed;
  } catch (const Error& error) {
    if (error.details().remedies.empty()) {
      throw;
    }
    throw Error(spec::explain(error.details(), source));
  }
}

}  // namespace rung::cli
