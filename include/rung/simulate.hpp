#pragma once

// rung's own controller on a simulated clock, over recorded runs: to compare schedulers on learning
// curves, and whole methods on tasks.

#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "rung/analysis.hpp"
#include "rung/confirmation.hpp"
#include "rung/estimate.hpp"
#include "rung/scheduler.hpp"
#include "rung/searcher.hpp"

namespace rung {

namespace detail {
class CurveSource;
struct CurveTableAccess;
class TaskTable;
}  // namespace detail

/// One run of one config.
struct Curve {
  enum class End {
    Whole,
    /// It would have gone on. A trial that gets to its end stops there, and is counted.
    CutShort,
    /// The step after its last fails.
    Failed,
  };

  std::vector<Result> results = {};
  /// What each took. Empty means one second each.
  std::vector<double> seconds = {};
  End end = End::Whole;
};

/// A config, and a curve for each seed that it was run on.
struct RecordedConfig {
  std::string name = {};
  std::vector<Curve> curves = {};
};

/// A CSV file with a row for each step, which stays text until a step is run. It needs the columns
/// `config_id`, `epoch` and `metric`'s name, and takes `seed`, `seconds` and others that vary along
/// a curve. A curve with fewer rows than the longest is cut short. Copies are cheap.
class CurveTable {
 public:
  /// Throws `InputError`, naming the line.
  CurveTable(const std::filesystem::path& table, const std::string& metric);

 private:
  friend struct detail::CurveTableAccess;

  std::shared_ptr<const detail::CurveSource> curves_;
};

/// The curves of a `CurveTable`, to look at or to change. They take hundreds of bytes for each row.
std::vector<RecordedConfig> read_curves(const std::filesystem::path& table,
                                        const std::string& metric);

/// The trials of an experiment in their order, without its repeats.
std::vector<RecordedConfig> curves_of(const Analysis& experiment);

struct SimulationOptions {
  Objective objective = Objective();
  std::vector<Constraint> constraints = {};
  std::int64_t workers = 1;
  /// Runs, each with its own order, seeds and mishaps. Every scheduler meets the same ones.
  int repeats = 20;
  std::uint64_t seed = 0;
  /// Whether configs come in random order, or as given.
  bool shuffle = true;
  /// How many of them to try; all if unset.
  std::optional<std::int64_t> num_samples = {};
  /// The share of trials whose steps take `slowdown` times as long.
  double stragglers = 0;
  double slowdown = 10;
  /// The chance that a step fails. The trial is then retried from its newest checkpoint.
  double failure_probability = 0;
  int max_failures = 3;
  /// Iterations between checkpoints; 0 for only when the scheduler wants one.
  std::int64_t checkpoint_iterations = 0;
  /// Each repeat takes a curve of another seed, so every config needs enough of them.
  ConfirmOptions confirm = {};
};

/// The metric, or the regret, of the trial that would have been picked at this cost.
struct BestSoFar {
  double cost = 0;
  Estimate best = {};
};

/// Means over the repeats.
struct SimulationReport {
  /// The scheduler's, which you may change for the plot.
  std::string name = {};
  /// The metric of the trial that `Analysis::best` would give, in the repeats that have one.
  Estimate best = {};
  /// Where that trial's config ends on seeds that the run has not used; NaN if there are none.
  Estimate held_out = {};
  /// Steps run, those that were repeated after a failure included.
  Estimate cost = {};
  /// The cost of running the same curves to their ends.
  Estimate full_cost = {};
  /// On the simulated clock.
  Estimate seconds = {};
  /// The share of repeats in which the curve with the best ending was run to it.
  double kept_best = 0;
  /// Trials that would have gone on where their curve is cut short. Unless it is 0, `cost` is too
  /// low and `best` may be too.
  double cut_short = 0;
  std::vector<BestSoFar> trace = {};
  std::vector<std::string> warnings = {};
};

/// Repeats run at once as far as their memory allows, each with its own copy of the scheduler.
/// Throws `InputError` for a scheduler that restarts a trial, which fixed curves cannot judge.
SimulationReport simulate(const AnyScheduler& scheduler, std::span<const RecordedConfig> configs,
                          const SimulationOptions& options);
SimulationReport simulate(const AnyScheduler& scheduler, const CurveTable& table,
                          const SimulationOptions& options);

/// An SVG image of each report's best so far against cost, with its interval.
void write_plot(std::ostream& out, std::span<const SimulationReport> reports,
                const Objective& objective);

/// A table of curves with a column for each parameter of a space, on which a searcher can be tried.
///
/// If all parameters are choices, a config gets its own rows, and fails if it has none. Otherwise
/// it gets the nearest that the run has not used. Rows outside the space are left out. Copies are
/// cheap.
class Task {
 public:
  /// Throws `InputError`. An empty name means the file's, without its extension.
  Task(const std::filesystem::path& table, const Space& space, const Objective& objective,
       std::string name = {});

  const std::string& name() const { return name_; }
  /// The length of its longest curve.
  std::int64_t max_steps() const;
  /// The table's configs that lie outside the space, are forbidden, or repeat a set of choices.
  std::int64_t num_left_out() const;

 private:
  friend class detail::TaskTable;

  std::string name_;
  std::shared_ptr<const detail::TaskTable> table_;
};

struct TaskOptions {
  /// The budget of each run. With neither, it is 100 steps if no curve has more than one, and
  /// otherwise 20 times the longest curve. `seconds` is the experiment's time budget.
  std::optional<std::int64_t> steps = {};
  std::optional<double> seconds = {};
  std::int64_t workers = 1;
  /// Runs on each task, each with its own seed.
  int repeats = 20;
  std::uint64_t seed = 0;
  /// Whether trials can be paused.
  bool can_save = true;
};

/// The regret of a run is that of the trial which `Analysis::best` would give, by the mean over its
/// config's seeds: 0 for the table's best, and 1 for its median or worse.
struct TaskReport {
  std::string task = {};
  Estimate regret = {};
  /// The regret at each twentieth of the budget.
  std::vector<BestSoFar> trace = {};
};

struct MethodReport {
  /// The searcher's and the scheduler's, which you may change for the plot.
  std::string name = {};
  std::vector<TaskReport> tasks = {};
  /// The mean over the tasks.
  std::vector<BestSoFar> trace = {};
  /// Whether the costs are seconds, and not steps.
  bool is_timed = false;
};

/// Runs go in parallel, each with its own copies of the searcher and the scheduler.
MethodReport simulate(const AnySearcher& searcher, const AnyScheduler& scheduler,
                      std::span<const Task> tasks, const TaskOptions& options = {});

/// The geometric mean over the same tasks of (regret + 0.002) / (the baseline's + 0.002), so lower
/// is better. The 0.002 keeps a task that both solve from deciding it.
Estimate regret_ratio(const MethodReport& report, const MethodReport& baseline);

/// An SVG image of each report's mean regret against cost, with its interval.
void write_plot(std::ostream& out, std::span<const MethodReport> reports);

}  // namespace rung
