// Seeded runs of the real controller on the simulated clock.

#include <gtest/gtest.h>

#include <cstdlib>
#include <map>

#include "engine/auditor.hpp"
#include "engine/methods.hpp"
#include "tools/conformance/made_up_trials.hpp"
#include "tools/conformance/rehearsal.hpp"

namespace rung::test {
namespace {

using namespace detail;

constexpr std::int64_t steps = 7;

/// `RUNG_TEST_SEEDS` makes the search longer.
std::uint64_t num_seeds() {
  const char* given = std::getenv("RUNG_TEST_SEEDS");  // NOLINT(concurrency-mt-unsafe)
  return given != nullptr ? std::stoull(given) : 40;
}

Scenario random_scenario(std::uint64_t seed, std::int64_t workers) {
  Random random(seed);
  const auto coin = [&] { return random.below(2) == 0; };
  Experiment experiment{
      .space = mixed_space(),
      .objective = minimize("loss"),
      .num_samples = 6,
      .scheduler = one_of<AnyScheduler>(
          random,
          {Fifo(), AsyncHyperBand({.max_t = 6, .reduction_factor = 2}),
           MedianStopping({.grace_period = 1, .min_samples_required = 2, .hard_stop = false}),
           Halving(), Imitation(), Meddler(), Meddler(), Meddler()}),
      .searcher = one_of<AnySearcher>(random, {RandomSearch(), Listener(), BlackBox(true)}),
      .points_to_evaluate = {{{"layers", 2}}},
      .seed = seed,
      .checkpoints = {.every_iterations = one_of<std::int64_t>(random, {0, 1, 3}),
                      .every_seconds = one_of<std::optional<double>>(random, {{}, 2.5}),
                      .at_end = coin(),
                      .keep = one_of<std::optional<int>>(random, {{}, 1, 2}),
                      .rank_by = minimize("loss")},
      .failures = {.max_failures = one_of<int>(random, {0, 2})},
      .storage = {.local_dir = "simulated"}};
  if (coin()) {
    experiment.stop = {.below = {{"loss", 0.3}},
                       .plateau = Plateau{.tolerance = 0.03, .window = 3}};
    experiment.checkpoints.exports = {Export::Model};
  }
  const bool is_function = coin();
  Workload workload = made_up_trials(experiment.objective, steps, {true, true, true});
  if (is_function) {
    // It can save at even steps only, and returns instead of saying that it is done.
    workload = [workload](const TrialInfo& trial, std::int64_t step, const Totals& totals) {
      SimulatedStep made = workload(trial, step, totals);
      made.can_save = step % 2 == 1;
      made.kind = made.result.contains("done") ? SimulatedStep::Kind::Return : made.kind;
      return made;
    };
  }
  return {.plan = simulated_plan(experiment, {.is_function = is_function}),
          .workload = workload,
          .workers = workers,
          .max_calls = 10'000};
}

TEST(ControllerProperty, WithOneSlotAKillAtAnyMomentChangesNothing) {
  for (std::uint64_t seed = 0; seed < num_seeds(); ++seed) {
    const Scenario scenario = random_scenario(seed, 1);
    const Recording whole = rehearse(scenario);
    const std::vector<std::string> story = story_of(whole);
    // Each seed takes every third moment, beginning at another.
    for (auto kill = static_cast<std::ptrdiff_t>(seed % 3); kill < std::ssize(whole); kill += 3) {
      const Recording resumed = rehearse(scenario, {whole.begin(), whole.begin() + kill});
      ASSERT_EQ(first_difference(story, story_of(resumed)), std::nullopt)
          << "seed " << seed << ", killed after " << kill << " calls";
    }
  }
}

TEST(ControllerProperty, WithOneSlotKillUponKillChangesNothing) {
  for (std::uint64_t seed = 0; seed < num_seeds(); ++seed) {
    const Scenario scenario = random_scenario(seed, 1);
    Random random(seed);
    Recording stored;
    for (int kill = 0; kill < 20; ++kill) {
      stored = rehearse(scenario, stored, 1 + random.below(12));
    }
    ASSERT_EQ(first_difference(story_of(rehearse(scenario)), story_of(rehearse(scenario, stored))),
              std::nullopt)
        << "seed " << seed;
  }
}

TEST(ControllerProperty, ManySlotsKillsAndCancelsLeaveASoundRecord) {
  for (std::uint64_t seed = 0; seed < 5 * num_seeds(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Random random(~seed);
    const Scenario scenario = random_scenario(seed, one_of<std::int64_t>(random, {1, 2, 4, 9}));
    Recording stored;
    for (int interruption = 0; interruption < 4; ++interruption) {
      stored = rehearse(scenario, stored, 1 + random.below(30), random.below(2) == 0);
    }
    Auditor(scenario.workers).audit(rehearse(scenario, stored));
    ASSERT_FALSE(HasFailure());
  }
}

/// Each ranked trial's best step. The winner has its checkpoint, and no other trial has any.
std::map<TrialId, std::int64_t> best_steps(const Scenario& scenario, const Recording& recording) {
  Engine engine(scenario.plan);
  for (const Batch& batch : recording) {
    for (const Event& event : batch.events) {
      engine.replay(event);
    }
  }
  std::map<TrialId, std::int64_t> found;
  for (const Placing& placing : rank_trials(engine.ledger().contest())) {
    const TrialInfo& trial = engine.ledger().trial(placing.trial);
    found[trial.id] = trial.best_result->step();
    EXPECT_EQ(trial.checkpoints.size(), found.size() == 1 ? 1 : 0);
    for (const CheckpointInfo& checkpoint : trial.checkpoints) {
      EXPECT_EQ(checkpoint.result.step(), trial.best_result->step());
    }
  }
  return found;
}

TEST(ControllerProperty, NoKillLosesABestStepOrItsCheckpoint) {
  const Objective objective = minimize("loss", Scope::Best);
  const Workload noisy = [](const TrialInfo& trial, std::int64_t step, const Totals& /*totals*/) {
    const double loss = Random(derive_seed(trial.seed, static_cast<std::uint64_t>(step))).uniform();
    return SimulatedStep{.result = {{"loss", loss}, {"done", step + 1 == steps}}};
  };
  const Scenario scenario{
      .plan = simulated_plan({.objective = objective,
                              .num_samples = 8,
                              .scheduler = PromotingHyperBand({.reduction_factor = 2}),
                              .storage = {.local_dir = "simulated"}},
                             {.is_function = false}),
      .workload = noisy,
      .max_calls = 10'000};
  const Recording whole = rehearse(scenario);
  const auto expected = best_steps(scenario, whole);
  ASSERT_EQ(expected.size(), 8);
  for (auto kill = whole.begin(); kill != whole.end(); ++kill) {
    EXPECT_EQ(best_steps(scenario, rehearse(scenario, {whole.begin(), kill})), expected);
  }
}

TEST(ControllerProperty, AKillDoesNotMakeFailFastForgetTheFailure) {
  const Experiment experiment{.num_samples = 30, .failures = {.fail_fast = true}};
  const Scenario scenario{.plan = simulated_plan(experiment, {}),
                          .workload = made_up_trials(minimize("loss"), steps, {.failures = true}),
                          .max_calls = 10'000};
  const Recording whole = rehearse(scenario);
  ASSERT_TRUE(story_of(whole).back().ends_with("fails"));
  EXPECT_EQ(story_of(rehearse(scenario, {whole.begin(), whole.end() - 1})), story_of(whole));
  // Once it has ended, resuming is the way to go on.
  EXPECT_GT(story_of(rehearse(scenario, whole)).size(), story_of(whole).size());
}

}  // namespace
}  // namespace rung::test
