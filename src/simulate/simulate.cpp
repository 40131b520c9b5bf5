#include "rung/simulate.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "api/result_access.hpp"
#include "api/statistics.hpp"
#include "rung/detail/checks.hpp"
#include "rung/detail/suggest_names.hpp"
#include "rung/error.hpp"
#include "simulate/replay.hpp"
#include "text/strings.hpp"

namespace rung {
namespace {

using namespace detail;

void check_simulation(const SimulationOptions& options, std::int64_t configs) {
  require(!options.objective.empty(), "objective", nullptr, "set");
  require(options.workers >= 1, "workers", options.workers, "at least 1");
  require(options.repeats >= 1 && options.repeats <= 100'000, "repeats", options.repeats,
          "from 1 to 100000");
  require(configs >= 1, "the number of configs", configs, "at least 1");
  const std::int64_t trials = options.num_samples.value_or(configs);
  require(trials >= 1 && trials <= configs, "num_samples", trials,
          "from 1 to the number of configs, " + std::to_string(configs));
  require(options.stragglers >= 0 && options.stragglers <= 1, "stragglers", options.stragglers,
          "a share from 0 to 1");
  require(options.slowdown >= 1 && options.slowdown <= 1e6, "slowdown", options.slowdown,
          "from 1 to 1e6");
  require(options.failure_probability >= 0 && options.failure_probability <= 1,
          "failure_probability", options.failure_probability, "a chance from 0 to 1");
  require(options.max_failures >= 0 && options.max_failures <= 1000, "max_failures",
          options.max_failures, "from 0 to 1000");
}

void check_curves(std::span<const RecordedConfig> configs, const SimulationOptions& options) {
  const std::string& metric = options.objective.metric;
  const int needed = options.confirm.top > 0 ? options.confirm.repeats + 1 : 1;
  const Result* example = nullptr;
  for (const RecordedConfig& config : configs) {
    const std::string subject = "the config " + in_quotes(config.name);
    require(
        std::ssize(config.curves) >= needed, "the number of seeds of " + subject,
        config.curves.size(),
        needed > 1 ? "more than the repeats that confirm it; ask for fewer repeats" : "at least 1");
    for (const Curve& curve : config.curves) {
      const auto is_duration = [](double seconds) { return seconds >= 0 && seconds <= 1e9; };
      if ((!curve.seconds.empty() && curve.seconds.size() != curve.results.size()) ||
          !std::ranges::all_of(curve.seconds, is_duration)) {
        throw InputError(subject +
                         " needs seconds from 0 to 1e9 for each of its results, or for none");
      }
      for (const Result& result : curve.results) {
        example = example != nullptr && example->number(metric) ? example : &result;
      }
    }
  }
  if (example == nullptr || (!example->number(metric) && !is_automatic_field(metric))) {
    throw InputError("no curve has the metric " + in_quotes(metric) +
                     (example != nullptr
                          ? "; " + detail::suggest_names(metric, keys_of(*example), "fields")
                          : ""));
  }
}

/// Costs at which to note the best so far: evenly spread on a logarithmic scale, down to one
/// trial's.
std::vector<double> cost_marks(std::span<const RecordedConfig> configs,
                               const SimulationOptions& options) {
  constexpr int count = 40;
  double total = 0;
  for (const RecordedConfig& config : configs) {
    total += static_cast<double>(config.curves.front().results.size());
  }
  const double one_trial = std::max(total / static_cast<double>(configs.size()), 1.0);
  const auto trials = static_cast<double>(options.num_samples.value_or(std::ssize(configs)));
  std::vector<double> marks;
  for (int i = 0; i <= count; ++i) {
    marks.push_back(std::round(one_trial * std::pow(trials, static_cast<double>(i) / count)));
  }
  marks.erase(std::ranges::unique(marks).begin(), marks.end());
  return marks;
}

template <class Figure>
Estimate estimate_over(const std::vector<Replayed>& runs, const Figure& figure) {
  std::vector<double> values;
  for (const Replayed& run : runs) {
    if (const double value = std::invoke(figure, run); !std::isnan(value)) {
      values.push_back(value);
    }
  }
  return estimate_mean(values);
}

void add_warnings(const std::vector<Replayed>& runs, SimulationReport& report) {
  report.warnings = runs.front().warnings;
  if (report.cut_short > 0) {
    report.warnings.push_back(
        "on average " + significant(report.cut_short, 3) +
        " trials would have gone on where their curves are cut short; they were ended there, so "
        "the cost is too low and a better result may be missed");
  }
  if (const auto without =
          std::ranges::count_if(runs, [](const Replayed& run) { return std::isnan(run.best); })) {
    report.warnings.push_back(
        "in " + std::to_string(without) +
        " repeats no trial ended with a usable metric, so they are left out of the best");
  }
}

}  // namespace

SimulationReport simulate(const AnyScheduler& scheduler, std::span<const RecordedConfig> configs,
                          const SimulationOptions& options) {
  check_simulation(options, std::ssize(configs));
  check_curves(configs, options);
  const std::vector<double> marks = cost_marks(configs, options);
  const CurveEndings endings = endings_of(configs, options);
  std::vector<Replayed> runs(static_cast<std::size_t>(options.repeats));
  tbb::parallel_for(std::size_t{0}, runs.size(), [&](std::size_t repeat) {
    runs[repeat] = replay_curves(scheduler, configs, endings, options, marks,
                                 derive_seed(options.seed, repeat));
  });
  SimulationReport report{.name = scheduler.make()->name(),
                          .best = estimate_over(runs, &Replayed::best),
                          .held_out = estimate_over(runs, &Replayed::held_out),
                          .cost = estimate_over(runs, &Replayed::cost),
                          .full_cost = estimate_over(runs, &Replayed::full_cost),
                          .seconds = estimate_over(runs, &Replayed::seconds),
                          .kept_best = estimate_over(runs, &Replayed::has_kept_best).mean,
                          .cut_short = estimate_over(runs, &Replayed::cut_short).mean};
  for (std::size_t i = 0; i < marks.size() && marks[i] < report.cost.mean; ++i) {
    const auto best_then = [i](const Replayed& run) {
      return i < run.trace.size() ? run.trace[i] : run.best;
    };
    report.trace.push_back({.cost = marks[i], .best = estimate_over(runs, best_then)});
  }
  report.trace.push_back({.cost = report.cost.mean, .best = report.best});
  add_warnings(runs, report);
  return report;
}

std::vector<RecordedConfig> curves_of(const Analysis& experiment) {
  std::vector<RecordedConfig> configs;
  for (const TrialInfo& trial : experiment.trials()) {
    if (!trial.restarts.empty() && trial.restarts.back().step > 0) {
      throw InputError("trial " + trial.name +
                       " changed its config on the way, so its results are no learning curve");
    }
    if (trial.repeat_of) {
      continue;
    }
    Curve curve;
    for (const Result& stamped : experiment.history(trial.id)) {
      Result& result = curve.results.emplace_back();
      ResultAccess::reported(result) = stamped.reported();
      for (const char* total : {"training_iteration", "timesteps_total", "episodes_total"}) {
        if (const std::optional<Value> value = stamped.find(total)) {
          result.set(total, *value);
        }
      }
      curve.seconds.push_back(stamp_of(stamped).seconds_this_step);
    }
    const StopReason reason = trial.stop_reason.value_or(StopReason::TimeBudget);
    if (reason == StopReason::Scheduler || reason == StopReason::MaxT ||
        reason == StopReason::TimeBudget) {
      curve.end = Curve::End::CutShort;
    } else if (reason == StopReason::Failed) {
      curve.end = Curve::End::Failed;
    }
    configs.push_back({.name = trial.name, .curves = {std::move(curve)}});
  }
  return configs;
}

}  // namespace rung
