// A searcher and a scheduler together, on tasks.

#include <fmt/core.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/statistics.hpp"
#include "core/text/strings.hpp"
#include "rung/detail/checks.hpp"
#include "rung/error.hpp"
#include "tools/conformance/rehearsal.hpp"
#include "tools/simulate/task_table.hpp"

namespace rung {
namespace detail {
namespace {

constexpr std::size_t budget_parts = 20;
constexpr std::int64_t most_task_steps = 10'000'000;

/// `options` has its `steps`, and costs are seconds if it has those too.
double mark_at(std::size_t part, const TaskOptions& options) {
  const double share = static_cast<double>(part + 1) / budget_parts;
  return options.seconds ? share * *options.seconds
                         : std::ceil(share * static_cast<double>(*options.steps) - 1e-6);
}

Plan plan_for_task(const AnySearcher& searcher, const AnyScheduler& scheduler,
                   const TaskTable& table, const TaskOptions& options, std::uint64_t seed) {
  const auto entries = static_cast<std::int64_t>(table.size());
  Plan plan = simulated_plan(
      {.space = table.space(),
       .objective = table.objective(),
       .num_samples = table.is_exact() ? *options.steps : std::min(*options.steps, entries),
       .scheduler = scheduler,
       .searcher = searcher,
       .seed = seed,
       .stop = {.at_least = {{"training_iteration", static_cast<double>(table.max_steps())}},
                .time_budget_seconds = options.seconds},
       .checkpoints = {.keep = 1}},
      {.is_function = false, .saves = options.can_save});
  plan.is_replayed = true;
  return plan;
}

/// One search, until its budget is spent.
class TaskRun {
 public:
  TaskRun(const AnySearcher& searcher, const AnyScheduler& scheduler, const TaskTable& table,
          const TaskOptions& options, std::uint64_t seed)
      : table_(table),
        options_(options),
        random_(derive_seed(seed, "curves")),
        is_used_(table.size()),
        engine_(plan_for_task(searcher, scheduler, table, options, seed)) {}

  /// The regret at each mark.
  std::vector<double> run() {
    const auto workload = [this](const TrialInfo& trial, std::int64_t step,
                                 const Totals& /*totals*/) {
      return step_of(trial.id, static_cast<std::size_t>(step));
    };
    Simulation(engine_, workload, options_.workers, [this](Batch& batch) {
      std::ranges::for_each(batch.events, [this](const Event& event) { take_in(event); });
      batch.clear();
      return regrets_.size() < budget_parts && steps_ < *options_.steps;
    }).run();
    if (engine_.ledger().end_reason() == EndReason::Stalled) {
      throw Error(fmt::format("the scheduler {} stalled: nothing ran, and it let nothing start",
                              in_quotes(engine_.scheduler->name())));
    }
    regrets_.resize(budget_parts, regret_now());
    return std::move(regrets_);
  }

 private:
  struct Followed {
    std::optional<std::size_t> entry = {};
    std::size_t curve = 0;
  };

  SimulatedStep step_of(TrialId trial, std::size_t step) const {
    const Followed& followed = trials_[static_cast<std::size_t>(trial)];
    if (!followed.entry) {
      return {.kind = SimulatedStep::Kind::Fail, .seconds = table_.failure_seconds()};
    }
    CurveSource::Step recorded = table_.curves().step(followed.curve, step);
    if (step + 1 == table_.curves().steps(followed.curve)) {
      recorded.result.set("done", true);
    }
    return {.result = std::move(recorded.result),
            .seconds = recorded.seconds,
            .can_save = options_.can_save};
  }

  void take_in(const Event& event) {
    if (const auto* created = event.as<event::Created>()) {
      Followed& followed =
          trials_.emplace_back(Followed{table_.entry_for(created->config, is_used_)});
      if (followed.entry) {
        is_used_[*followed.entry] = true;
        followed.curve = table_.draw_curve(*followed.entry, random_);
      }
    } else if (event.as<event::Restarted>() != nullptr) {
      throw InputError(fmt::format(
          "the scheduler {} changes a trial's config, which recorded curves cannot follow",
          in_quotes(engine_.scheduler->name())));
    } else if (event.as<event::Reported>() != nullptr || event.as<event::Failed>() != nullptr) {
      count_step(event.time);
    }
  }

  void count_step(double time) {
    ++steps_;
    const auto next_mark = [&] {
      return regrets_.size() < budget_parts ? mark_at(regrets_.size(), options_) : HUGE_VAL;
    };
    if (!options_.seconds) {
      while (static_cast<double>(steps_) >= next_mark()) {
        regrets_.push_back(regret_now());
      }
      return;
    }
    // A step that ends after a mark does not count there.
    while (time > next_mark()) {
      regrets_.push_back(regret_before_);
    }
    regret_before_ = regret_now();
  }

  double regret_now() const {
    const std::optional<TrialId> best = engine_.ledger().best();
    if (!best) {
      return 1;
    }
    const TrialInfo& trial = engine_.ledger().trial(*best);
    const Result& judged = trial.best_result ? *trial.best_result : trial.last_result;
    return table_.regret(*trials_[static_cast<std::size_t>(*best)].entry,
                         static_cast<std::size_t>(judged.step() - 1));
  }

  const TaskTable& table_;
  const TaskOptions& options_;
  Random random_;
  std::vector<bool> is_used_;
  Engine engine_;
  /// Indexed by trial id.
  std::vector<Followed> trials_;
  std::int64_t steps_ = 0;
  double regret_before_ = 1;
  std::vector<double> regrets_;
};

TaskOptions checked_for(std::span<const Task> tasks, TaskOptions options) {
  require(!tasks.empty(), "the number of tasks", 0, "at least 1");
  require(options.workers >= 1, "workers", options.workers, "at least 1");
  require(options.repeats >= 1 && options.repeats <= 100'000, "repeats", options.repeats,
          "from 1 to 100000");
  const double seconds = options.seconds.value_or(1);
  require(seconds > 0 && std::isfinite(seconds), "seconds", seconds, "above 0");
  if (options.seconds) {
    require(!options.steps, "steps", options.steps.value_or(0), "unset if seconds are the budget");
    // Steps that take no time would never spend it.
    options.steps = most_task_steps;
  } else if (!options.steps) {
    const std::int64_t longest = std::ranges::max_element(tasks, {}, &Task::max_steps)->max_steps();
    options.steps = longest == 1 ? 100 : std::min(20 * longest, most_task_steps);
  }
  require(*options.steps >= 1 && *options.steps <= most_task_steps, "steps", *options.steps,
          "from 1 to 10000000");
  return options;
}

/// `runs` has the regrets of each repeat.
std::vector<BestSoFar> trace_over(std::span<const std::vector<double>> runs,
                                  const TaskOptions& options) {
  std::vector<BestSoFar> trace;
  std::vector<double> regrets(runs.size());
  for (std::size_t part = 0; part < budget_parts; ++part) {
    std::ranges::transform(runs, regrets.begin(), [&](const auto& run) { return run[part]; });
    trace.push_back({.cost = mark_at(part, options), .best = estimate_mean(regrets)});
  }
  return trace;
}

}  // namespace
}  // namespace detail

MethodReport simulate(const AnySearcher& searcher, const AnyScheduler& scheduler,
                      std::span<const Task> tasks, const TaskOptions& options) {
  const TaskOptions settled = detail::checked_for(tasks, options);
  const auto repeats = static_cast<std::size_t>(options.repeats);
  std::vector<std::vector<double>> runs(tasks.size() * repeats);
  tbb::parallel_for(std::size_t{0}, runs.size(), [&](std::size_t run) {
    const Task& task = tasks[run / repeats];
    const std::uint64_t seed = derive_seed(derive_seed(options.seed, task.name()), run % repeats);
    runs[run] =
        detail::TaskRun(searcher, scheduler, detail::TaskTable::of(task), settled, seed).run();
  });
  MethodReport report{.name = searcher.make()->name() + ", " + scheduler.make()->name(),
                      .is_timed = options.seconds.has_value()};
  std::vector means(repeats, std::vector<double>(detail::budget_parts));
  for (const Task& task : tasks) {
    const std::span own = std::span(runs).subspan(report.tasks.size() * repeats, repeats);
    std::vector<BestSoFar> trace = detail::trace_over(own, settled);
    report.tasks.push_back(
        {.task = task.name(), .regret = trace.back().best, .trace = std::move(trace)});
    for (std::size_t repeat = 0; repeat < repeats; ++repeat) {
      for (std::size_t part = 0; part < detail::budget_parts; ++part) {
        means[repeat][part] += own[repeat][part] / static_cast<double>(tasks.size());
      }
    }
  }
  report.trace = detail::trace_over(means, settled);
  return report;
}

Estimate regret_ratio(const MethodReport& report, const MethodReport& baseline) {
  constexpr double least = 0.002;
  if (report.tasks.empty() ||
      !std::ranges::equal(report.tasks, baseline.tasks, {}, &TaskReport::task, &TaskReport::task)) {
    throw InputError("a regret ratio needs two reports on the same tasks");
  }
  double sum = 0;
  double squared_reach = 0;
  for (std::size_t i = 0; i < report.tasks.size(); ++i) {
    const Estimate& one = report.tasks[i].regret;
    const Estimate& other = baseline.tasks[i].regret;
    sum += std::log((one.mean + least) / (other.mean + least));
    // To first order, the interval of a logarithm is the relative one of its number.
    squared_reach += std::pow((one.high - one.mean) / (one.mean + least), 2) +
                     std::pow((other.high - other.mean) / (other.mean + least), 2);
  }
  const auto count = static_cast<double>(report.tasks.size());
  const double reach = std::sqrt(squared_reach);
  return {.mean = std::exp(sum / count),
          .low = std::exp((sum - reach) / count),
          .high = std::exp((sum + reach) / count)};
}

}  // namespace rung
