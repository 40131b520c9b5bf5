#include "simulate/replay.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "api/statistics.hpp"
#include "conformance/rehearsal.hpp"
#include "engine/ranking.hpp"
#include "rung/error.hpp"
#include "text/strings.hpp"

namespace rung::detail {
namespace {

class Replay {
 public:
  Replay(const AnyScheduler& scheduler, std::span<const RecordedConfig> configs,
         const SimulationOptions& options, std::span<const double> marks, std::uint64_t seed)
      : options_(options),
        marks_(marks),
        mishaps_(derive_seed(seed, "mishaps")),
        engine_(
            plan_for(scheduler, options.num_samples.value_or(std::ssize(configs)), options, seed)) {
    std::vector<const RecordedConfig*> order(configs.size());
    std::ranges::transform(configs, order.begin(),
                           [](const RecordedConfig& each) { return &each; });
    Random random(derive_seed(seed, "order"));
    for (std::size_t i = 0; std::cmp_less(i, engine_.plan.experiment.num_samples); ++i) {
      std::swap(order[i], order[options.shuffle ? i + random.below(order.size() - i) : i]);
      runs_.push_back(run_for(*order[i], random));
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
      throw Error("the scheduler " + in_quotes(engine_.journal.scheduler().name()) +
                  " stalled: nothing ran, and it let nothing start");
    }
    sum_up();
    return std::move(replayed_);
  }

 private:
  struct Run {
    const Curve* curve = nullptr;
    /// Those of the config's other seeds that no repeat has taken, in random order.
    std::vector<const Curve*> unused = {};
    /// Of its last result. The ledger has it too, but is slow to go through.
    double score = std::nan("");
  };

  static Run run_for(const RecordedConfig& config, Random& random) {
    Run run{.curve = config.curves.data()};
    for (const Curve& curve : std::span(config.curves).subspan(1)) {
      run.unused.push_back(&curve);
      const std::size_t place = random.below(run.unused.size() + 1);
      std::swap(run.unused.back(), place == run.unused.size() ? run.curve : run.unused[place]);
    }
    return run;
  }

  static Plan plan_for(const AnyScheduler& scheduler, std::int64_t trials,
                       const SimulationOptions& options, std::uint64_t seed) {
    // A recorded failure would only happen again.
    const int retries = options.failure_probability > 0 ? options.max_failures : 0;
    return simulated_plan(
        {.objective = options.objective,
         .constraints = options.constraints,
         .num_samples = trials,
         .scheduler = scheduler,
         .confirm = options.confirm,
         .seed = seed,
         .checkpoints = {.every_iterations = options.checkpoint_iterations, .keep = 1},
         .failures = {.max_failures = retries}},
        {.is_function = false});
  }

  const Ledger& ledger() const { return engine_.ledger(); }
  Run& run_of(TrialId trial) { return runs_[static_cast<std::size_t>(trial)]; }

  SimulatedStep step_of(const TrialInfo& trial, std::size_t step) {
    const Curve& curve = *run_of(trial.id).curve;
    if (step >= curve.results.size()) {
      replayed_.cut_short += curve.end == Curve::End::CutShort ? 1 : 0;
      return {.kind = curve.end == Curve::End::Failed ? SimulatedStep::Kind::Fail
                                                      : SimulatedStep::Kind::Return,
              .seconds = 0};
    }
    const std::uint64_t fate = derive_seed(mishaps_, static_cast<std::uint64_t>(trial.id));
    const double pace = Random(fate).uniform() < options_.stragglers ? options_.slowdown : 1;
    SimulatedStep made{.seconds = pace * (curve.seconds.empty() ? 1 : curve.seconds[step])};
    const std::uint64_t attempt = derive_seed(fate, static_cast<std::uint64_t>(trial.num_failures));
    if (Random(derive_seed(attempt, step)).uniform() < options_.failure_probability) {
      made.kind = SimulatedStep::Kind::Fail;
      return made;
    }
    made.result = curve.results[step];
    if (step + 1 == curve.results.size() && curve.end == Curve::End::Whole) {
      made.result.set("done", true);
    }
    return made;
  }

  void take_in(const Event& event) {
    if (const auto* created = event.as<event::Created>();
        created != nullptr && created->repeat_of) {
      std::vector<const Curve*>& unused = run_of(*created->repeat_of).unused;
      const Curve* curve = unused.back();
      unused.pop_back();
      runs_.push_back({.curve = curve});
    } else if (event.as<event::Restarted>() != nullptr) {
      throw InputError("the scheduler " + in_quotes(engine_.journal.scheduler().name()) +
                       " changes a trial's config, which recorded curves cannot follow");
    } else if (const auto* failed = event.as<event::Failed>();
               failed != nullptr && failed->is_final) {
      run_of(event.trial).score = std::nan("");
    } else if (const auto* reported = event.as<event::Reported>()) {
      ++replayed_.cost;
      run_of(event.trial).score =
          usable_score(reported->result, options_.objective, options_.constraints)
              .value_or(std::nan(""));
      while (replayed_.trace.size() < marks_.size() &&
             replayed_.cost >= marks_[replayed_.trace.size()]) {
        replayed_.trace.push_back(best_metric_now());
      }
    }
  }

  double metric_of(const Result& result) const {
    return result.number(options_.objective.metric).value_or(std::nan(""));
  }

  double best_metric_now() const {
    double best = std::nan("");
    for (const Run& run :
         std::span(runs_).first(static_cast<std::size_t>(engine_.plan.experiment.num_samples))) {
      best = outranks(run.score, best) ? run.score : best;
    }
    return options_.objective.mode == Mode::Min ? -best : best;
  }

  double held_out_metric(const Run& run) const {
    std::vector<double> endings;
    for (const Curve* curve : run.unused) {
      if (curve->end == Curve::End::Whole && !curve->results.empty()) {
        endings.push_back(metric_of(curve->results.back()));
      }
    }
    std::erase_if(endings, [](double ending) { return std::isnan(ending); });
    return estimate_mean(endings).mean;
  }

  void sum_up() {
    double best_ending = std::nan("");
    for (const TrialInfo& trial : ledger().trials()) {
      const Curve& curve = *run_of(trial.id).curve;
      if (trial.repeat_of || curve.results.empty()) {
        continue;
      }
      replayed_.full_cost += static_cast<double>(curve.results.size());
      const auto ending =
          usable_score(curve.results.back(), options_.objective, options_.constraints);
      if (ending && curve.end != Curve::End::Failed && !outranks(best_ending, *ending)) {
        const bool is_kept = trial.status != TrialStatus::Error &&
                             trial.last_result.step() == std::ssize(curve.results);
        replayed_.has_kept_best = is_kept || (best_ending == *ending && replayed_.has_kept_best);
        best_ending = *ending;
      }
    }
    const std::vector<TrialId> ranking =
        rank_confirmed_first(ledger().trials(), options_.objective, options_.constraints);
    replayed_.best =
        ranking.empty() ? std::nan("") : metric_of(ledger().trial(ranking[0]).last_result);
    replayed_.held_out = ranking.empty() ? std::nan("") : held_out_metric(run_of(ranking[0]));
    replayed_.seconds = ledger().time();
    replayed_.warnings = ledger().warnings();
  }

  const SimulationOptions& options_;
  std::span<const double> marks_;
  std::uint64_t mishaps_;
  Engine engine_;
  /// By trial.
  std::vector<Run> runs_;
  Replayed replayed_;
};

}  // namespace

Replayed replay_curves(const AnyScheduler& scheduler, std::span<const RecordedConfig> configs,
                       const SimulationOptions& options, std::span<const double> marks,
                       std::uint64_t seed) {
  return Replay(scheduler, configs, options, marks, seed).run();
}

}  // namespace rung::detail
