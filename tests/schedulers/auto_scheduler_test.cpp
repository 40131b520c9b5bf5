#include <cmath>

#include "rung/conformance.hpp"
#include "rung/rung.hpp"
#include "schedulers/simulated.hpp"
#include "support/refusal.hpp"

namespace rung::rig {
namespace {

/// A study of trials that maximise `score`, in which the host can pause them or cannot.
Analysis race(std::int64_t trials, bool can_pause, const Score& score,
              AutoSchedulerOptions options = {.max_t = 16}) {
  Study study({.objective = maximize("score"),
               .num_samples = trials,
               .scheduler = AutoScheduler(std::move(options)),
               .can_pause = can_pause});
  while (const auto trial = study.ask()) {
    Decision decision = Decision::Continue;
    for (std::int64_t step = trial->step + 1; decision == Decision::Continue; ++step) {
      decision = study.report(trial->id, {{"score", score({.id = trial->id}, step)}});
    }
    EXPECT_TRUE(can_pause || decision == Decision::Stop);
    if (decision == Decision::Stop) {
      study.tell(trial->id);
    }
  }
  return study.finish();
}

std::int64_t steps_in(const Analysis& analysis) {
  std::int64_t steps = 0;
  for (const TrialInfo& trial : analysis.trials()) {
    EXPECT_TRUE(trial.is_finished());
    steps += trial.last_result.step();
  }
  return steps;
}

TEST(AutoScheduler, Conforms) {
  for (const AutoSchedulerOptions& options :
       {AutoSchedulerOptions{}, AutoSchedulerOptions{.max_t = 10}}) {
    const ConformanceReport report = check_scheduler(AutoScheduler(options), {.steps = 12});
    EXPECT_TRUE(report.passed()) << report;
  }
}

TEST(AutoScheduler, FinishesTheBestInAFractionOfTheStepsWithOrWithoutPausing) {
  const auto score = [](const TrialInfo& trial, std::int64_t step) {
    return static_cast<double>(trial.id * 37 % 64) - 9 / static_cast<double>(step);
  };
  for (const bool can_pause : {true, false}) {
    const Analysis analysis = race(64, can_pause, score);
    EXPECT_EQ(analysis.best().id * 37 % 64, 63);
    EXPECT_EQ(analysis.best().stop_reason, StopReason::MaxT);
    EXPECT_LT(steps_in(analysis), 64 * 16 / 4);
    EXPECT_THAT(analysis.warnings(), testing::IsEmpty());
  }
}

TEST(AutoScheduler, PrefersARisingCurveToOneThatIsOnlyAhead) {
  // At the second rung trial 5 is behind all that got there, but gains fastest.
  const auto score = [](const TrialInfo& trial, std::int64_t step) {
    const double doublings = std::log2(static_cast<double>(step));
    if (trial.id == 5) {
      return 8 + 1.5 * doublings;
    }
    return (trial.id < 3 ? 10 + 0.01 * static_cast<double>(trial.id)
                         : -static_cast<double>(trial.id)) +
           0.1 * doublings;
  };
  EXPECT_EQ(race(16, true, score).best().id, 5);
}

TEST(AutoScheduler, DoesNotLoseALeaderThatHasNothingLeftToGain) {
  // The others rise steeply, and end below it.
  const auto score = [](const TrialInfo& trial, std::int64_t step) {
    return trial.id == 9 ? 500
                         : std::min(490.0, 20 * static_cast<double>(trial.id + step * step * step));
  };
  const Analysis analysis = race(24, true, score);
  EXPECT_EQ(analysis.best().id, 9);
  EXPECT_EQ(analysis.best().last_result.step(), 16);
}

TEST(AutoScheduler, FinishesATrialThatIsAheadAtEveryStep) {
  // The faster a curve converges, the less it gains between the later rungs.
  for (const bool can_pause : {true, false}) {
    int misses = 0;
    std::int64_t steps = 0;
    for (std::uint64_t seed = 0; seed < 100; ++seed) {
      Random random(seed);
      std::vector<double> rates(40);
      std::ranges::generate(rates, [&] { return 0.4 * std::pow(0.01, random.uniform()); });
      const auto score = [&](const TrialInfo& trial, std::int64_t step) {
        return -std::exp(-rates.at(static_cast<std::size_t>(trial.id)) * static_cast<double>(step));
      };
      const Analysis analysis = race(std::ssize(rates), can_pause, score, {.max_t = 27});
      misses += analysis.best().id == std::ranges::max_element(rates) - rates.begin() ? 0 : 1;
      steps += steps_in(analysis);
    }
    EXPECT_EQ(misses, 0) << can_pause;
    EXPECT_LT(steps, 100 * 40 * 27 / 4) << can_pause;
  }
}

TEST(AutoScheduler, JudgesNoTrialWhileAllTieOrHaveNoScore) {
  for (const double early : {0.0, std::nan("")}) {
    const auto score = [&](const TrialInfo& trial, std::int64_t step) {
      const auto late = static_cast<double>(trial.id == 17 ? 2 : trial.id % 2);
      return step < 3 ? early : late;
    };
    EXPECT_EQ(race(20, true, score).best().id, 17);
    EXPECT_EQ(race(20, false, score).best().id, 17);
  }
}

TEST(AutoScheduler, FitsItsRungsToTheLongestRun) {
  const Score score = [](const TrialInfo& trial, std::int64_t /*step*/) {
    return -static_cast<double>(trial.id);
  };
  const auto shortest = [&](Experiment experiment) {
    experiment.num_samples = 6;
    return std::ranges::min(lengths_of(simulated(std::move(experiment), score)));
  };
  EXPECT_EQ(shortest({.scheduler = AutoScheduler({.max_t = 50})}), 1);
  EXPECT_EQ(shortest({.scheduler = AutoScheduler({.max_t = 640})}), 10);
  EXPECT_EQ(
      shortest({.scheduler = AutoScheduler(), .stop = {.at_least = {{"training_iteration", 320}}}}),
      5);
  EXPECT_REFUSED("max_t is 0", AutoScheduler({.max_t = 0}));
}

}  // namespace
}  // namespace rung::rig
