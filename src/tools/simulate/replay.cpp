#include "tools/simulate/replay.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/base/statistics.hpp"
#include "core/engine/confirming.hpp"
#include "core/text/strings.hpp"
#include "rung/error.hpp"
#include "tools/conformance/rehearsal.hpp"

namespace rung::detail {
namespace {

/// Gives each trial a config of its own, as confirming passes over those that are alike.
class Numbering final : public Searcher {
 public:
  std::string name() const override { return "numbering"; }
  bool is_adaptive() const override { return false; }
  Suggestion suggest(const SearchRequest& request) const override {
    return Suggestion::of({{"curve", request.index}});
  }
};

double metric_in(const TrialInfo& trial, const SimulationOptions& options) {
  return outcome_number(trial, options.objective.metric).value_or(std::nan(""));
}

/// Mostly the last result has all that a curve is judged by.
std::size_t first_step_that_counts(const CurveSource& source, std::size_t curve,
                                   const SimulationOptions& options) {
  if (source.steps(curve) == 0 || options.objective.scope != Scope::Last) {
    return 0;
  }
  const Result last = source.step(curve, source.steps(curve) - 1).result;
  const auto is_in_last = [&](const std::string& key) { return last.number(key).has_value(); };
  const bool is_enough = is_in_last(options.objective.metric) &&
                         std::ranges::all_of(options.constraints, is_in_last, &Constraint::metric);
  return is_enough ? source.steps(curve) - 1 : 0;
}

Plan plan_for(const AnyScheduler& scheduler, std::int64_t trials, const SimulationOptions& options,
              std::uint64_t seed) {
  // A recorded failure would only happen again.
  const int retries = options.failure_probability > 0 ? options.max_failures : 0;
  Plan plan =
      simulated_plan({.objective = options.objective,
                      .constraints = options.constraints,
                      .num_samples = trials,
                      .scheduler = scheduler,
                      .searcher = Numbering(),
                      .confirm = options.confirm,
                      .seed = seed,
                      .checkpoints = {.every_iterations = options.checkpoint_iterations, .keep = 1},
                      .failures = {.max_failures = retries}},
                     {.is_function = false});
  plan.is_replayed = true;
  return plan;
}

class Replay {
 public:
  Replay(const AnyScheduler& scheduler, const CurveSource& source, const CurveEndings& endings,
         const SimulationOptions& options, std::span<const double> marks, std::uint64_t seed)
      : source_(source),
        endings_(endings),
        options_(options),
        marks_(marks),
        fault_seed_(derive_seed(seed, "mishaps")),
        engine_(plan_for(scheduler,
                         options.num_samples.value_or(static_cast<std::int64_t>(source.configs())),
                         options, seed)) {
    std::vector<std::size_t> order(source.configs());
    std::iota(order.begin(), order.end(), 0);
    Random random(derive_seed(seed, "order"));
    for (std::size_t i = 0; std::cmp_less(i, engine_.plan.experiment.num_samples); ++i) {
      std::swap(order[i], order[options.shuffle ? i + random.below(order.size() - i) : i]);
      runs_.push_back(run_for(order[i], random));
    }
  }

  Replayed run() {
    const auto workload = [this](const TrialInfo& trial, std::int64_t step,
                                 const Totals& /*totals*/) {
      return step_of(trial, static_cast<std::size_t>(step));
    };
    Simulation(engine_, workload, options_.workers, [this](Batch& batch) {
      std::ranges::for_each(batch.events, [this](const Event& event) { take_in(event); });
      batch.clear();
      return true;
    }).run();
    if (ledger().end_reason() == EndReason::Stalled) {
      throw Error(fmt::format("the scheduler {} stalled: nothing ran, and it let nothing start",
                              in_quotes(engine_.journal.scheduler().name())));
    }
    sum_up();
    return std::move(replayed_);
  }

 private:
  struct Run {
    std::size_t curve = 0;
    /// Those of the config's other seeds that no repeat has taken, in random order.
    std::vector<std::size_t> unused = {};
  };

  Run run_for(std::size_t config, Random& random) const {
    Run run{.curve = source_.first_curve(config)};
    run.unused.reserve(source_.seeds(config) - 1);
    for (std::size_t curve = run.curve + 1; curve < source_.first_curve(config + 1); ++curve) {
      run.unused.push_back(curve);
      const std::size_t place = random.below(run.unused.size() + 1);
      std::swap(run.unused.back(), place == run.unused.size() ? run.curve : run.unused[place]);
    }
    return run;
  }

  const Ledger& ledger() const { return engine_.ledger(); }
  Run& run_of(TrialId trial) { return runs_[static_cast<std::size_t>(trial)]; }

  SimulatedStep step_of(const TrialInfo& trial, std::size_t step) {
    const std::size_t curve = run_of(trial.id).curve;
    const Curve::End end = source_.end(curve);
    if (step >= source_.steps(curve)) {
      replayed_.cut_short += end == Curve::End::CutShort ? 1 : 0;
      return {.kind = end == Curve::End::Failed ? SimulatedStep::Kind::Fail
                                                : SimulatedStep::Kind::Return,
              .seconds = 0};
    }
    const std::uint64_t fate = derive_seed(fault_seed_, static_cast<std::uint64_t>(trial.id));
    const double pace = Random(fate).uniform() < options_.stragglers ? options_.slowdown : 1;
    CurveSource::Step recorded = source_.step(curve, step);
    SimulatedStep made{.seconds = pace * recorded.seconds};
    const std::uint64_t attempt = derive_seed(fate, static_cast<std::uint64_t>(trial.num_failures));
    if (Random(derive_seed(attempt, step)).uniform() < options_.failure_probability) {
      made.kind = SimulatedStep::Kind::Fail;
      return made;
    }
    made.result = std::move(recorded.result);
    if (step + 1 == source_.steps(curve) && end == Curve::End::Whole) {
      made.result.set("done", true);
    }
    return made;
  }

  void take_in(const Event& event) {
    if (const auto* created = event.as<event::Created>();
        created != nullptr && created->repeat_of) {
      std::vector<std::size_t>& unused = run_of(*created->repeat_of).unused;
      const std::size_t curve = unused.back();
      unused.pop_back();
      runs_.push_back({.curve = curve});
    } else if (event.as<event::Restarted>() != nullptr) {
      throw InputError(fmt::format(
          "the scheduler {} changes a trial's config, which recorded curves cannot follow",
          in_quotes(engine_.journal.scheduler().name())));
    } else if (event.as<event::Reported>() != nullptr) {
      ++replayed_.cost;
      while (replayed_.trace.size() < marks_.size() &&
             replayed_.cost >= marks_[replayed_.trace.size()]) {
        replayed_.trace.push_back(metric_of(ledger().best()));
      }
    }
  }

  double metric_of(std::optional<TrialId> trial) const {
    return trial ? metric_in(ledger().trial(*trial), options_) : std::nan("");
  }

  double held_out_metric(const Run& run) const {
    std::vector<double> endings;
    for (const std::size_t curve : run.unused) {
      if (source_.end(curve) == Curve::End::Whole) {
        endings.push_back(endings_[curve].metric);
      }
    }
    std::erase_if(endings, [](double ending) { return !std::isfinite(ending); });
    return estimate_mean(endings).mean;
  }

  void sum_up() {
    double best_ending = std::nan("");
    for (const TrialInfo& trial : ledger().trials()) {
      const std::size_t curve = run_of(trial.id).curve;
      const auto steps = static_cast<std::int64_t>(source_.steps(curve));
      if (trial.repeat_of || steps == 0) {
        continue;
      }
      replayed_.full_cost += static_cast<double>(steps);
      const std::optional<double> ending = endings_[curve].usable_score;
      if (ending && source_.end(curve) != Curve::End::Failed && !outranks(best_ending, *ending)) {
        const bool is_kept =
            options_.objective.scope == Scope::Best
                ? usable_score(trial, goal_of(options_)) == ending
                : trial.status != TrialStatus::Error && trial.last_result.step() == steps;
        replayed_.has_kept_best = is_kept || (best_ending == *ending && replayed_.has_kept_best);
        best_ending = *ending;
      }
    }
    const std::vector<TrialId> ranking = rank_confirmed_first(ledger().contest()).trials;
    replayed_.best = ranking.empty() ? std::nan("") : metric_of(ranking[0]);
    replayed_.held_out = ranking.empty() ? std::nan("") : held_out_metric(run_of(ranking[0]));
    replayed_.seconds = ledger().time();
    replayed_.warnings = ledger().warnings();
  }

  const CurveSource& source_;
  const CurveEndings& endings_;
  const SimulationOptions& options_;
  std::span<const double> marks_;
  std::uint64_t fault_seed_;
  Engine engine_;
  /// Indexed by trial id.
  std::vector<Run> runs_;
  Replayed replayed_;
};

}  // namespace

std::vector<std::string> keys_named_by(const AnyScheduler& scheduler,
                                       const SimulationOptions& options) {
  std::vector<std::string> keys = make_scheduler(plan_for(scheduler, 1, options, 0))->result_keys();
  keys.push_back(options.objective.metric);
  for (const Constraint& constraint : options.constraints) {
    keys.push_back(constraint.metric);
  }
  return keys;
}

CurveEndings endings_of(const CurveSource& source, const SimulationOptions& options) {
  const auto origin = std::make_shared<const Origin>();
  CurveEndings endings(source.curves());
  for (std::size_t curve = 0; curve < endings.size(); ++curve) {
    TrialInfo trial;
    Stamper stamper(0, 1, {}, origin, false);
    for (std::size_t step = first_step_that_counts(source, curve, options);
         step < source.steps(curve); ++step) {
      CurveSource::Step recorded = source.step(curve, step);
      stamper.stamp(recorded.result, recorded.seconds, 0);
      take_result(trial, recorded.result, goal_of(options));
    }
    endings[curve] = {.metric = metric_in(trial, options),
                      .usable_score = usable_score(trial, goal_of(options))};
  }
  return endings;
}

Replayed replay_curves(const AnyScheduler& scheduler, const CurveSource& source,
                       const CurveEndings& endings, const SimulationOptions& options,
                       std::span<const double> marks, std::uint64_t seed) {
  return Replay(scheduler, source, endings, options, marks, seed).run();
}

}  // namespace rung::detail
