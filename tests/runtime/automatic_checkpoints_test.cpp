#include <gmock/gmock.h>

#include "runtime/rig.hpp"
#include "support/scratch_dir.hpp"

namespace rung::rig {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class AutomaticCheckpoints : public testing::Test {
 protected:
  Experiment stored(AnyTrainable trainable, std::int64_t trials) const {
    return {.trainable = std::move(trainable),
            .space = {{"x", uniform(0, 1)}},
            .objective = minimize("loss"),
            .num_samples = trials,
            .storage = {.local_dir = scratch_.path(), .resume = true, .logs = LogOptions::none()},
            .execution = on_cpus(1)};
  }

  static std::vector<TrialId> saved_trials(const Analysis& analysis) {
    std::vector<TrialId> ids;
    for (const TrialInfo& trial : analysis.trials()) {
      if (!saved_counts(analysis, trial.id).empty()) {
        ids.push_back(trial.id);
      }
    }
    return ids;
  }

  const test::QuickDir scratch_;
};

TEST_F(AutomaticCheckpoints, OnlyTheWinnersIsLeftAlsoAfterAResume) {
  Experiment experiment = stored(curves({{9, 5}, {9, 3}, {1, 4}, {9, 3}, {9, 9, 2}}), 4);
  const Analysis first = run(experiment);
  EXPECT_THAT(saved_trials(first), ElementsAre(1));
  EXPECT_EQ(count_in(first.best_checkpoint().value_or(CheckpointInfo()).path), 2);

  experiment.num_samples = 5;
  const Analysis second = run(experiment);
  EXPECT_THAT(saved_trials(second), ElementsAre(4));
  EXPECT_THAT(saved_counts(second, 4), ElementsAre(3));
}

TEST_F(AutomaticCheckpoints, AFunctionThatJustReturnsIsSavedAtItsLastStep) {
  for (const int steps : {7, 83, 128, 250}) {
    int saves_of_losers = 0;
    Experiment experiment = stored(
        [&](Trial& trial) {
          for (int step = 1; step <= steps; ++step) {
            trial.report({{"loss", std::abs(trial.id() - 1)}, {"time_this_iter_s", 0}},
                         [&](const std::filesystem::path& dir) {
                           saves_of_losers += trial.id() > 1 ? 1 : 0;
                           saver_of(step)(dir);
                         });
          }
        },
        6);
    experiment.name = std::to_string(steps);
    const Analysis analysis = run(experiment);
    EXPECT_THAT(saved_trials(analysis), ElementsAre(1));
    EXPECT_THAT(saved_counts(analysis, 1), ElementsAre(steps));
    EXPECT_EQ(saves_of_losers, 4);
  }
}

TEST_F(AutomaticCheckpoints, ALastStepIsForeseenWhereFewStepsAreSaved) {
  // Trial 2 wins. The config gives its length, or else trial 0 has shown it.
  for (const bool is_in_config : {true, false}) {
    Experiment experiment = stored(
        [](Trial& trial) {
          const int length = trial.config().get_or("model/rounds", trial.id() == 1 ? 111 : 137);
          for (int step = 1; step <= length; ++step) {
            trial.report({{"loss", 2 - trial.id()}}, saver_of(step));
          }
        },
        is_in_config ? 1 : 3);
    if (is_in_config) {
      experiment.space = {{"model/rounds", grid({103, 111, 137})}};
    }
    experiment.name = is_in_config ? "config" : "history";
    experiment.checkpoints.every_iterations = 100;
    EXPECT_THAT(saved_counts(run(experiment), 2), ElementsAre(100, 137));
  }
}

TEST_F(AutomaticCheckpoints, ManyLengthsDoNotMakeManySaves) {
  int saves_of_last = 0;
  Experiment experiment = stored(
      [&](Trial& trial) {
        for (int step = 0; step <= trial.id(); ++step) {
          trial.report({{"loss", -trial.id()}}, [&](const std::filesystem::path& dir) {
            saves_of_last += trial.id() == 19 ? 1 : 0;
            saver_of(step)(dir);
          });
        }
      },
      20);
  experiment.checkpoints.every_iterations = 100;
  run(experiment);
  EXPECT_EQ(saves_of_last, 4);
}

TEST_F(AutomaticCheckpoints, AFunctionIsSavedThoughOnlyWhatItReturnsMakesItWin) {
  const Analysis analysis = run(stored(
      [](Trial& trial) {
        for (int step = 1; step <= 3; ++step) {
          trial.report({{"loss", 9}}, saver_of(step));
        }
        return trial.id() == 2 ? 1.0 : 2.0;
      },
      4));
  EXPECT_THAT(saved_trials(analysis), ElementsAre(2));
  EXPECT_THAT(saved_counts(analysis, 2), ElementsAre(3));
}

TEST_F(AutomaticCheckpoints, AFunctionThatStopsAfterItsBestStepIsSavedToItsEnd) {
  Experiment experiment = stored(
      [](Trial& trial) {
        const std::vector<double> losses =
            trial.id() == 0 ? std::vector<double>{3, 2} : std::vector<double>{1, 5, 6, 7};
        for (int step = 0; const double loss : losses) {
          trial.report({{"loss", loss}}, saver_of(++step));
        }
        return std::ranges::min(losses);
      },
      2);
  experiment.checkpoints.every_seconds = 1e6;
  EXPECT_THAT(saved_counts(run(experiment), 1), ElementsAre(4));
}

TEST_F(AutomaticCheckpoints, AWinnerWhoseLastStepWasNotSavedIsToldOf) {
  Experiment experiment = stored(
      [](Trial& trial) {
        for (int step = 1; step <= 5; ++step) {
          trial.report({{"loss", 1}}, saver_of(step));
        }
      },
      1);
  experiment.checkpoints.every_iterations = 2;
  EXPECT_THAT(run(experiment).warnings(),
              testing::Contains(HasSubstr("ended at iteration 5, but was last saved at 4")));
}

TEST_F(AutomaticCheckpoints, AFailedTrialKeepsOneOnlyAfterLongTraining) {
  const Analysis analysis = run(stored(
      [](Trial& trial) {
        trial.report({{"loss", 1}, {"time_this_iter_s", trial.id() == 1 ? 700 : 1}}, saver_of(1));
        throw Oops();
      },
      3));
  EXPECT_THAT(saved_trials(analysis), ElementsAre(1));
}

TEST_F(AutomaticCheckpoints, ARetryLosesAtMostTenMinutes) {
  Tape steps;
  Experiment experiment = stored(stepper([&](Trial& trial, int count) {
                                   steps.add("step", count);
                                   if (count == 5 && trial.attempt() == 1) {
                                     throw Oops();
                                   }
                                   return Result{{"loss", 1}, {"time_this_iter_s", 300}};
                                 }),
                                 1);
  experiment.stop = after_steps(5);
  experiment.failures.max_failures = 1;
  EXPECT_THAT(saved_counts(run(experiment)), ElementsAre(5));
  EXPECT_THAT(steps.lines(),
              ElementsAre("step 1", "step 2", "step 3", "step 4", "step 5", "step 5"));
}

TEST_F(AutomaticCheckpoints, ThoseThatWereAskedForStay) {
  Experiment experiment = stored(curves({{3, 3, 3}, {2, 2, 2}}), 2);
  experiment.checkpoints.every_iterations = 2;
  const Analysis analysis = run(experiment);
  EXPECT_THAT(saved_counts(analysis, 0), ElementsAre(2));
  EXPECT_THAT(saved_counts(analysis, 1), ElementsAre(2, 3));
}

TEST_F(AutomaticCheckpoints, AConfirmedWinnerHasItsOwn) {
  const std::vector<Value::List> rows{{1}, {2}, {3}, {9}, {0}, {9}, {0}};
  Experiment experiment = stored(curves(rows), 3);
  experiment.confirm = {.top = 2, .repeats = 2};
  const Analysis analysis = run(experiment);
  EXPECT_EQ(analysis.best().id, 1);
  EXPECT_THAT(saved_trials(analysis), ElementsAre(0, 1));
}

TEST_F(AutomaticCheckpoints, TheWholeParetoFrontIsKept) {
  Experiment experiment = stored(stepper([](Trial& trial, int /*count*/) {
                                   const auto id = static_cast<std::size_t>(trial.id());
                                   return Result{{"loss", std::array{3, 1, 4, 2}.at(id)},
                                                 {"size", std::array{3, 5, 1, 2}.at(id)},
                                                 {"done", true}};
                                 }),
                                 4);
  experiment.other_objectives = {minimize("size")};
  EXPECT_THAT(saved_trials(run(experiment)), ElementsAre(1, 2, 3));
}

TEST_F(AutomaticCheckpoints, WithoutAnObjectiveEachTrialKeepsItsEnd) {
  Experiment experiment = stored(curves({{1}, {2}}), 2);
  experiment.objective = {};
  EXPECT_THAT(saved_trials(run(experiment)), ElementsAre(0, 1));
}

TEST_F(AutomaticCheckpoints, ASaverThatThrowsCostsNoTrial) {
  const Analysis analysis = run(stored(
      [](Trial& trial) {
        trial.report({{"loss", 1}},
                     [](const std::filesystem::path&) { throw std::runtime_error("not yet"); });
      },
      1));
  EXPECT_THAT(statuses(analysis), ElementsAre(TrialStatus::Terminated));
  EXPECT_THAT(analysis.warnings(), testing::Contains(HasSubstr("not yet")));
}

TEST_F(AutomaticCheckpoints, CanBeTurnedOff) {
  Experiment experiment = stored(curves({{1}}), 1);
  experiment.checkpoints.automatic = false;
  EXPECT_THAT(saved_trials(run(experiment)), IsEmpty());
}

TEST_F(AutomaticCheckpoints, RetentionPassesOverStepsThatBreakAConstraint) {
  Experiment experiment = stored(curves({{5, 3, 4, 1, 9}}), 1);
  experiment.constraints = {at_least("loss", 2)};
  experiment.checkpoints = {.every_iterations = 1, .keep = 1};
  EXPECT_THAT(saved_counts(run(experiment)), ElementsAre(2, 5));
}

}  // namespace
}  // namespace rung::rig
