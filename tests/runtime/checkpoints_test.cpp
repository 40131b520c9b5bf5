#include <gmock/gmock.h>

#include <cmath>

#include "runtime/rig.hpp"
#include "runtime/scripted_scheduler.hpp"
#include "support/scratch_dir.hpp"

namespace rung::rig {
namespace {

namespace fs = std::filesystem;
using test::ScratchDir;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<int> saved_in_seven_steps(const CheckpointOptions& options,
                                      const StepFunction& step = {}) {
  const Analysis analysis =
      run({.trainable = stepper(step), .stop = after_steps(7), .checkpoints = options});
  EXPECT_THAT(analysis.warnings(), IsEmpty());
  return saved_counts(analysis);
}

TEST(Checkpoints, AreSavedByIterationByTimeAtTheEndAndOnRequest) {
  EXPECT_THAT(saved_in_seven_steps({}), IsEmpty());
  EXPECT_THAT(saved_in_seven_steps({.every_iterations = 3}), ElementsAre(3, 6));
  EXPECT_THAT(saved_in_seven_steps({.at_end = true}), ElementsAre(7));
  EXPECT_THAT(saved_in_seven_steps({.every_iterations = 7, .at_end = true}), ElementsAre(7));
  const auto four_seconds = [](Trial&, int) { return Result{{"time_this_iter_s", 4}}; };
  EXPECT_THAT(saved_in_seven_steps({.every_seconds = 10}, four_seconds), ElementsAre(3, 6));
  const auto asking = [](Trial&, int count) { return Result{{"should_checkpoint", count == 2}}; };
  EXPECT_THAT(saved_in_seven_steps({}, asking), ElementsAre(2));
  const auto striding = [](Trial&, int count) { return Result{{"training_iteration", 2 * count}}; };
  EXPECT_THAT(saved_in_seven_steps({.every_iterations = 3}, striding), ElementsAre(2, 3));
}

TEST(Checkpoints, AreSavedAtTheEndWhenTheSchedulerStopsTheTrial) {
  for (const Script& script : {Script{.decide = decide_at(2, Decision::Stop)},
                               Script{.after_result = act_at(0, 2, {SchedulerAction::stop(0)})}}) {
    const Analysis analysis = run(
        {.trainable = stepper(), .scheduler = Scripted(script), .checkpoints = {.at_end = true}});
    EXPECT_THAT(saved_counts(analysis), ElementsAre(2));
  }
}

TEST(Checkpoints, OfAFunctionWaitForAReportWithASaver) {
  const auto sometimes = [](Trial& trial) {
    for (int count = 1; count <= 5; ++count) {
      trial.report({{"count", count}}, count % 2 == 1 ? saver_of(count) : Saver());
    }
  };
  const Analysis analysis = run({.trainable = sometimes, .checkpoints = {.every_iterations = 2}});
  EXPECT_THAT(saved_counts(analysis), ElementsAre(3, 5));
  EXPECT_THAT(column(analysis.history(0), "checkpoint_dir_name"),
              ElementsAre(Value(), Value(), "checkpoint_000000", Value(), "checkpoint_000001"));
  const CheckpointInfo& last = analysis.trial(0).checkpoints.at(1);
  EXPECT_EQ(last.path, analysis.dir(0) / "checkpoint_000001");
  EXPECT_EQ(last.result.at("count"), 5);
  EXPECT_THAT(analysis.warnings(), IsEmpty());
}

TEST(Checkpoints, ThatAFunctionNeverOffersGetAWarning) {
  const auto warnings = [](const CheckpointOptions& options) {
    return run({.trainable = [](const Config&) { return 1; },
                .num_samples = 3,
                .checkpoints = options})
        .warnings();
  };
  EXPECT_THAT(warnings({.every_iterations = 1}), ElementsAre(HasSubstr("pass a saver")));
  EXPECT_THAT(warnings({.at_end = true}), ElementsAre(HasSubstr("without its last checkpoint")));
  EXPECT_THAT(warnings({.exports = {Export::Model}}), ElementsAre(HasSubstr("its exports")));
}

TEST(Checkpoints, ThatAreHalfWrittenLeaveNothing) {
  const auto clumsy = [](Trial& trial) {
    trial.report({}, saver_of(1));
    EXPECT_FALSE(trial.report({}, [](const fs::path& dir) {
      saver_of(2)(dir);
      throw Oops();
    }));
  };
  const Analysis analysis =
      run({.trainable = clumsy, .checkpoints = {.every_iterations = 1, .keep = 1}});
  EXPECT_EQ(analysis.trial(0).status, TrialStatus::Error);
  EXPECT_THAT(saved_counts(analysis), ElementsAre(1));
}

TEST(Checkpoints, InMemoryLastAsLongAsTheAnalysis) {
  std::optional<Analysis> analysis =
      start({.trainable = curves({{1}}), .checkpoints = {.at_end = true}}).wait();
  const fs::path path = analysis->trial(0).checkpoints.at(0).path;
  EXPECT_EQ(count_in(path), 1);
  EXPECT_EQ(analysis->dir(), "");
  analysis.reset();
  EXPECT_FALSE(fs::exists(path.parent_path().parent_path()));
}

TEST(Exports, AreWrittenWithTheLastResult) {
  const Analysis analysis = run({.trainable = stepper(),
                                 .stop = after_steps(3),
                                 .checkpoints = {.exports = {Export::Checkpoint, Export::Model}}});
  EXPECT_EQ(count_in(analysis.dir(0) / "export/checkpoint"), 3);
  EXPECT_EQ(count_in(analysis.dir(0) / "export/model"), -30);

  const auto function = [](Trial& trial) {
    trial.report({}, {}, saver_of(1));
    trial.report({{"done", true}}, {}, saver_of(2));
  };
  const Analysis other = run({.trainable = function, .checkpoints = {.exports = {Export::Model}}});
  EXPECT_EQ(count_in(other.dir(0) / "export/model"), 2);
  EXPECT_THAT(other.warnings(), IsEmpty());
}

std::vector<int> kept(const Value::List& losses, int keep, const Objective& rank_by,
                      const Script& script = {}) {
  return saved_counts(
      run({.trainable = curves({losses}),
           .scheduler = Scripted(script),
           .checkpoints = {.every_iterations = 1, .keep = keep, .rank_by = rank_by}}));
}

TEST(Retention, KeepsTheBestAndTheNewest) {
  EXPECT_THAT(kept({1, 9, 2, 3}, 1, maximize("loss")), ElementsAre(2, 4));
  EXPECT_THAT(kept({1, 9, 2, 3}, 2, minimize("loss")), ElementsAre(1, 3, 4));
  EXPECT_THAT(kept({1, 9, 2, 3}, 2, {}), ElementsAre(3, 4));
  EXPECT_THAT(kept({5, 5, 5, 9}, 1, minimize("loss")), ElementsAre(3, 4));
}

TEST(Retention, RanksByTheObjectiveUnlessToldOtherwise) {
  const Analysis analysis = run({.trainable = curves({{3, 1, 4, 5}}),
                                 .objective = minimize("loss"),
                                 .checkpoints = {.every_iterations = 1, .keep = 1}});
  EXPECT_EQ(analysis.trial(0).checkpoints.size(), 2);
  EXPECT_EQ(analysis.best_checkpoint().value().result.step(), 2);
}

TEST(Retention, RanksNanAndAMissingValueWorst) {
  for (const Objective& objective : {minimize("loss"), maximize("loss")}) {
    EXPECT_THAT(kept({nullptr, 1, std::nan(""), nullptr, nullptr}, 1, objective),
                ElementsAre(2, 5));
  }
}

TEST(Retention, KeepsAPinnedCheckpointUntilItIsUnpinned) {
  const CheckpointId first{.trial = 0, .index = 0};
  Script script{.after_result = act_at(0, 2, {SchedulerAction::pin(first)})};
  EXPECT_THAT(kept({1, 2, 3, 4}, 1, {}, script), ElementsAre(1, 4));
  script.after_complete = [&](const TrialInfo&) { return Actions{SchedulerAction::unpin(first)}; };
  EXPECT_THAT(kept({1, 2, 3, 4}, 1, {}, script), ElementsAre(4));
}

TEST(Retention, KeepsACheckpointWhileAnotherTrialNeedsIt) {
  // Trial 0 pauses, is told to restart from the first checkpoint of trial 1, and gets its turn
  // only after trial 1 has saved three more.
  const Script script{
      .decide =
          [](const TrialInfo& trial, const Result&, const TrialBoard&) {
            return trial.id == 0 && trial.num_attempts == 1 ? Decision::Pause : Decision::Continue;
          },
      .after_result = act_at(1, 2, {SchedulerAction::restart(0, CheckpointId{1, 0}, {})})};
  const auto noting = [](Trial& trial, int) {
    return Result{{"from", trial.restore_dir().value_or("").parent_path().filename().string()}};
  };
  const Analysis analysis = run({.trainable = stepper(noting),
                                 .num_samples = 2,
                                 .scheduler = Scripted(script),
                                 .stop = after_steps(4),
                                 .checkpoints = {.every_iterations = 1, .keep = 1},
                                 .execution = on_cpus(1)});
  EXPECT_THAT(column(analysis.history(0), "count"), ElementsAre(1, 2, 3, 4));
  EXPECT_EQ(analysis.trial(0).last_result.at("from"), analysis.trial(1).dir_name);
  EXPECT_THAT(saved_counts(analysis, 1), ElementsAre(4));
  EXPECT_THAT(analysis.warnings(), IsEmpty());
}

TEST(Restore, StartsEveryTrialFromACheckpointAndNeverPrunesIt) {
  const auto timed = [](Trial&, int) {
    return Result{{"time_this_iter_s", 1}, {"timesteps_this_iter", 10}};
  };
  const Analysis earlier =
      run({.trainable = stepper(timed), .stop = after_steps(3), .checkpoints = {.at_end = true}});
  const fs::path given = earlier.trial(0).checkpoints.at(0).path;
  const Analysis analysis =
      run({.trainable = stepper(timed),
           .num_samples = 2,
           .stop = after_steps(5),
           .checkpoints = {.every_iterations = 1, .keep = 1, .restore = given}});
  for (const TrialId id : {0, 1}) {
    const std::vector<Result> history = analysis.history(id);
    EXPECT_THAT(column(history, "count"), ElementsAre(4, 5));
    EXPECT_THAT(column(history, "training_iteration"), ElementsAre(4, 5));
    EXPECT_THAT(column(history, "time_total_s"), ElementsAre(4, 5));
    EXPECT_THAT(column(history, "time_since_restore"), ElementsAre(1, 2));
    EXPECT_THAT(column(history, "timesteps_total"), ElementsAre(40, 50));
    EXPECT_THAT(saved_counts(analysis, id), ElementsAre(5));
  }
  EXPECT_EQ(count_in(given), 3);
}

TEST(Restore, TakesAnyDirectoryAndYieldsToTheTrialsOwnCheckpointOnARetry) {
  const ScratchDir scratch;
  scratch.write("count", "100");
  Tape tape;
  const auto flaky = [&](Trial& trial) {
    const int count = count_in(trial.restore_dir().value());
    tape.add("at " + std::to_string(trial.iteration()), count);
    trial.report({{"should_checkpoint", trial.attempt() == 2}}, saver_of(count + 1));
    throw Oops();
  };
  run({.trainable = flaky,
       .checkpoints = {.restore = scratch.path()},
       .failures = {.max_failures = 2}});
  EXPECT_THAT(tape.lines(), ElementsAre("at 0 100", "at 0 100", "at 1 101"));
}

TEST(Restore, FailsATrainableThatCannotLoad) {
  const ScratchDir scratch;
  const Analysis analysis =
      run({.trainable = trainable<Forgetful>(), .checkpoints = {.restore = scratch.path()}});
  EXPECT_THAT(analysis.trial(0).error, HasSubstr("does not override restore()"));
}

}  // namespace
}  // namespace rung::rig
