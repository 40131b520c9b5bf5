// Over every built-in searcher and scheduler, on the simulated clock: nothing that got as far is
// better than the winner at every step, no config runs twice while another is untried, and the
// winner is saved.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "rung/rung.hpp"
#include "tools/conformance/rehearsal.hpp"

namespace rung::detail {
namespace {

constexpr std::int64_t full_length = 9;
constexpr std::size_t points_in_space = 24;

enum class Shape { Falling, Rising, Overfitting, Crossing };

/// One made-up problem.
struct Problem {
  explicit Problem(Random& random)
      : shape(static_cast<Shape>(random.below(4))),
        mode(random.below(2) == 0 ? Mode::Min : Mode::Max),
        scope(random.below(4) == 0 ? Scope::Best : Scope::Last),
        every(1 + static_cast<std::int64_t>(random.below(2))),
        has_ties(random.below(3) == 0),
        seed(random.below(1U << 30U)) {}

  double loss(const Config& config, std::int64_t iteration) const {
    Random own(derive_seed(seed, to_string(config.to_value())));
    const double quality = has_ties ? std::floor(3 * own.uniform()) / 3 : own.uniform();
    const double pace = has_ties ? 0.5 : own.uniform();
    const auto time = static_cast<double>(iteration);
    switch (shape) {
      case Shape::Falling: return quality + (2 / time);
      case Shape::Rising: return (1 + quality) * time;
      case Shape::Overfitting: return quality + std::pow(time - 1 - (5 * pace), 2) / 8;
      case Shape::Crossing: break;
    }
    return quality + ((pace - 0.5) * time);
  }

  Shape shape;
  Mode mode;
  Scope scope;
  /// The metric is reported at multiples of this.
  std::int64_t every;
  bool has_ties;
  std::uint64_t seed;
};

using Losses = std::map<std::int64_t, double>;

/// Whether `other` got as far, and is better wherever `own` was measured and where it ended.
bool is_better_throughout(const Losses& other, const Losses& own) {
  return std::ranges::all_of(own, [&](const auto& point) {
    const auto same = other.find(point.first);
    return same != other.end() && same->second < point.second;
  });
}

std::vector<std::pair<std::string, AnyScheduler>> all_schedulers() {
  const std::string steps = "training_iteration";
  return {{"Fifo", Fifo()},
          {"Asha", AsyncHyperBand({.reduction_factor = 2})},
          {"AshaWithMaxT", AsyncHyperBand({.max_t = 6, .reduction_factor = 3, .brackets = 2})},
          {"Promoting", PromotingHyperBand({.reduction_factor = 2})},
          {"HyperBand", HyperBand()},
          {"Median", MedianStopping({.time_attr = steps, .grace_period = 1})},
          {"MedianInSeconds", MedianStopping({.grace_period = 1})},
          {"AshaInSeconds", AsyncHyperBand({.time_attr = "time_total_s", .reduction_factor = 2})},
          {"Pbt", PopulationBasedTraining({.time_attr = steps,
                                           .perturbation_interval = 4,
                                           .hyperparam_mutations = {{"a", randint(0, 6)}}})}};
}

std::vector<AnySearcher> all_searchers() {
  return {GridSearch(),
          RandomSearch(),
          SobolSearch(),
          Tpe({.n_initial_points = 4}),
          GaussianProcess({.n_initial_points = 4}),
          CmaEs()};
}

Experiment draw_experiment(const Problem& problem, const AnySearcher& searcher, Random& random) {
  const bool is_grid = searcher.make()->walks_grid();
  Experiment experiment{
      .space = is_grid ? Space{{"a", grid({0, 1, 2, 3, 4, 5})}, {"b", grid({1, 2, 3, 4})}}
                       : Space{{"a", randint(0, 6)}, {"b", choice({1, 2, 3, 4})}},
      .objective = {"metric", problem.mode, problem.scope},
      .num_samples = is_grid ? 1 : 8 + static_cast<std::int64_t>(random.below(20)),
      .searcher = searcher,
      .seed = problem.seed,
      .stop = {.at_least = {{"training_iteration", full_length}}}};
  if (random.below(2) == 0) {
    experiment.stop.time_budget_seconds = 4 + (40 * random.uniform());
  }
  return experiment;
}

struct Observed {
  /// By trial, since its last restart.
  std::map<TrialId, Losses> losses;
  std::vector<std::string> configs;
};

Observed run_on_the_clock(Engine& engine, const Problem& problem, std::int64_t workers) {
  const double sign = problem.mode == Mode::Min ? 1 : -1;
  const auto workload = [&](const TrialInfo& trial, std::int64_t /*step*/, const Totals& totals) {
    const std::int64_t iteration = totals.iteration + 1;
    SimulatedStep step{.result = {{"other", 1}}, .seconds = 0.5 + Random(trial.seed).uniform()};
    if (iteration % problem.every == 0) {
      step.result.set("metric", sign * problem.loss(trial.config, iteration));
    }
    return step;
  };
  Observed seen;
  Simulation(engine, workload, workers, [&](Batch& batch) {
    for (const Event& event : batch.events) {
      if (const auto* created = event.as<event::Created>()) {
        seen.configs.push_back(to_string(created->config.to_value()));
      } else if (const auto* reported = event.as<event::Reported>();
                 reported != nullptr && reported->result.contains("metric")) {
        seen.losses[event.trial][reported->result.get<std::int64_t>("training_iteration")] =
            sign * reported->result.get<double>("metric");
      }
    }
    batch.clear();
    // What the terminal shows is what a full ranking would give.
    const std::vector<Placing> placings = rank_trials(engine.ledger().contest());
    EXPECT_EQ(engine.ledger().best(),
              placings.empty() ? std::nullopt : std::optional(placings.front().trial));
    return true;
  }).run();
  return seen;
}

void expect_sound_winner(const Ledger& ledger, const Observed& seen) {
  const std::optional<TrialInfo> winner = ledger.progress(0).best;
  const auto was_restarted = [](const TrialInfo& trial) { return !trial.restarts.empty(); };
  if (std::ranges::none_of(ledger.trials(), was_restarted)) {
    ASSERT_EQ(winner.has_value(), !seen.losses.empty());
  }
  // A restarted trial's curve is partly another's.
  if (!winner || was_restarted(*winner)) {
    return;
  }
  const Losses& own = seen.losses.at(winner->id);
  for (const auto& [id, losses] : seen.losses) {
    EXPECT_FALSE(!was_restarted(ledger.trial(id)) && is_better_throughout(losses, own))
        << "trial " << id << " is better than the winner, " << winner->id;
  }
}

void expect_saved_winner_and_little_else(const Ledger& ledger, std::int64_t workers) {
  const std::optional<TrialInfo> winner = ledger.progress(0).best;
  if (winner && winner->restarts.empty()) {
    ASSERT_FALSE(winner->checkpoints.empty());
    const Result& judged = winner->best_result ? *winner->best_result : winner->last_result;
    EXPECT_EQ(outcome_checkpoint(*winner, ledger.contest().goal)->result.step(), judged.step());
  }
  const auto has_spare = [&](const TrialInfo& trial) {
    return !ledger.state(trial.id).spare_checkpoints.empty();
  };
  // Those that a budget has cut short cannot all be told apart.
  EXPECT_LE(
      std::ranges::count_if(ledger.trials(), has_spare),
      ledger.end_reason() == EndReason::Finished && winner && is_whole(*winner) ? 1 : 1 + workers);
}

class WinnerProperty : public testing::TestWithParam<std::pair<std::string, AnyScheduler>> {};

TEST_P(WinnerProperty, HoldsWithEverySearcher) {
  constexpr std::uint64_t rounds = 25;
  const std::set<std::string> never_repeating{"grid", "tpe", "gp", "cmaes"};
  for (const AnySearcher& searcher : all_searchers()) {
    const std::string name = searcher.make()->name();
    for (std::uint64_t round = 0; round < rounds; ++round) {
      SCOPED_TRACE(name + ", round " + std::to_string(round));
      Random random(derive_seed(derive_seed(round, name), GetParam().first));
      const Problem problem(random);
      Experiment experiment = draw_experiment(problem, searcher, random);
      experiment.scheduler = GetParam().second;
      experiment.storage.local_dir = "never written";
      Engine engine(simulated_plan(std::move(experiment), {.is_function = false}));
      const std::int64_t workers = 1 + static_cast<std::int64_t>(random.below(4));
      Observed seen = run_on_the_clock(engine, problem, workers);
      expect_sound_winner(engine.ledger(), seen);
      expect_saved_winner_and_little_else(engine.ledger(), workers);
      // Population based training tries configs that no searcher gave.
      if (never_repeating.contains(name) && GetParam().first != "Pbt") {
        seen.configs.resize(std::min(seen.configs.size(), points_in_space));
        EXPECT_EQ(std::set(seen.configs.begin(), seen.configs.end()).size(), seen.configs.size());
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Schedulers, WinnerProperty, testing::ValuesIn(all_schedulers()),
                         [](const auto& each) { return each.param.first; });

}  // namespace
}  // namespace rung::detail
