// Which trial wins, and what it is judged by.

#include <gmock/gmock.h>

#include <cmath>
#include <limits>
#include <stdexcept>

#include "runtime/rig.hpp"
#include "support/refusal.hpp"
#include "support/scratch_dir.hpp"

namespace rung::rig {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr double infinity = std::numeric_limits<double>::infinity();

Experiment on_curves(std::vector<Value::List> rows, Scope scope = Scope::Last) {
  const auto count = std::ssize(rows);
  return {.trainable = curves(std::move(rows)),
          .objective = minimize("loss", scope),
          .num_samples = count,
          .execution = on_cpus(1)};
}

/// A trial that has reported these losses, and is still running.
TrialId walk(Study& study, const std::vector<double>& losses) {
  const TrialId id = study.ask().value().id;
  for (const double loss : losses) {
    study.report(id, {{"loss", loss}});
  }
  return id;
}

TEST(Outcome, IsTheLastValueOfEachField) {
  const test::QuickDir dir;
  Study study({.objective = minimize("loss"),
               .constraints = {at_most("size", 5)},
               .storage = {.local_dir = dir.path()}});
  for (const double size : {9, 1, 1}) {
    const TrialId id = study.ask().value().id;
    study.report(id, {{"loss", 0}, {"size", 0}});
    study.report(id, {{"size", size}});
    study.report(id, {{"loss", 1 + (id % 2) + id}});
    study.report(id, {{"loss", nullptr}, {"test_accuracy", 0.9}});
    study.tell(id);
  }
  EXPECT_EQ(study.progress().best.value().id, 1);
  study.finish();
  const Analysis analysis = Analysis::open(dir.path() / "default");
  EXPECT_THAT(analysis.ranking(), ElementsAre(1, 2));
  EXPECT_EQ(analysis.best().outcome().get<double>("loss"), 3);
  EXPECT_EQ(analysis.best().outcome().get<double>("size"), 1);
  EXPECT_FALSE(analysis.best().last_result.number("loss"));
  EXPECT_THAT(analysis.ranking(maximize("loss")), ElementsAre(1, 2));
}

TEST(Outcome, AToldValueKeepsTheOtherFieldsAndCountsNothingTwice) {
  Study study({.objective = minimize("loss"), .constraints = {at_most("size", 5)}});
  const TrialId id = study.ask().value().id;
  study.report(id, {{"loss", 2}, {"size", 3}, {"timesteps_this_iter", 10}});
  study.tell(id, 1.0);
  const Result last = study.finish().best().last_result;
  EXPECT_EQ(last.get<double>("loss"), 1);
  EXPECT_EQ(last.get<double>("size"), 3);
  EXPECT_EQ(last.get<int>("timesteps_total"), 10);
  EXPECT_EQ(last.get<int>("training_iteration"), 1);
}

TEST(Outcome, InfinityOfEitherSignIsAsBadAsNaN) {
  const Analysis analysis =
      run(on_curves({{1}, {-infinity}, {0.5}, {infinity}, {0, std::nan("")}}));
  EXPECT_THAT(analysis.ranking(), ElementsAre(2, 0));
  EXPECT_THAT(analysis.ranking(maximize("loss")), ElementsAre(0, 2));
}

TEST(Winner, IsNotOneThatTheSchedulerRejected) {
  const test::QuickDir dir;
  Experiment experiment =
      on_curves({{1.0, 0.8, 0.7, 1.5, 9}, {1.2, 2, 3, 4, 9}, {0.9, 0.9, 2, 2, 9}});
  experiment.scheduler = AsyncHyperBand({.max_t = 4, .reduction_factor = 2});
  experiment.storage.local_dir = dir.path();
  for (const Analysis& analysis : {run(experiment), Analysis::open(dir.path() / "default")}) {
    EXPECT_EQ(analysis.trial(0).stop_reason, StopReason::MaxT);
    EXPECT_EQ(analysis.trial(1).stop_reason, StopReason::Scheduler);
    EXPECT_THAT(analysis.ranking(), ElementsAre(0, 2, 1));
    EXPECT_THAT(analysis.ranking(minimize("count")), ElementsAre(0, 2, 1));
    EXPECT_THAT(analysis.pareto_front({minimize("loss"), minimize("count")}), ElementsAre(0));
  }
}

TEST(Winner, CutShortHasToLeadWhereBothWereMeasured) {
  Study study({.objective = minimize("loss")});
  study.tell(walk(study, {1, 2, 3, 4}));
  walk(study, {2});
  walk(study, {0.5, 2});
  EXPECT_EQ(study.progress().best.value().id, 0);
  EXPECT_THAT(study.snapshot().ranking(), ElementsAre(0, 2, 1));
  walk(study, {1, 1.9});
  EXPECT_EQ(study.progress().best.value().id, 3);
  EXPECT_EQ(study.finish().best().id, 3);
}

TEST(Winner, IsFoundAmongLongUnfinishedTrials) {
  Study study({.objective = minimize("loss")});
  const auto rising = [](std::size_t steps, double offset) {
    std::vector<double> losses(steps);
    for (std::size_t step = 0; step < steps; ++step) {
      losses[step] = static_cast<double>(step) + offset;
    }
    return losses;
  };
  walk(study, rising(1001, 0.1));
  walk(study, rising(3000, 0));
  EXPECT_EQ(study.snapshot().best().id, 1);
  walk(study, rising(1003, -0.1));
  EXPECT_THAT(study.finish().ranking(), ElementsAre(2, 1, 0));
}

TEST(ReturnedValue, CountsAfterTheReportThatEndedTheTrial) {
  const auto train = [](const Config& config, Trial& trial) {
    const int late = config.get<int>("late");
    for (int epoch = 1; epoch <= 3 && trial.report({{"loss", epoch * late}, {"size", 7}});) {
      ++epoch;
    }
    return -1.0 * late;
  };
  Experiment experiment{.trainable = train,
                        .space = {{"late", grid({1, 2})}},
                        .objective = minimize("loss"),
                        .execution = on_cpus(1)};
  Experiment halved = experiment;
  const int epochs = 3;
  halved.scheduler = AsyncHyperBand({.max_t = epochs, .grace_period = epochs});
  experiment.stop = after_steps(epochs);
  for (const Analysis& analysis : {run(experiment), run(halved)}) {
    const Result& last = analysis.best().last_result;
    EXPECT_EQ(last.get<double>("loss"), -2);
    EXPECT_EQ(last.get<int>("size"), 7);
    EXPECT_EQ(last.get<int>("training_iteration"), 3);
    EXPECT_NE(analysis.best().stop_reason, StopReason::Completed);
  }
}

TEST(ReturnedValue, IsNoFurtherThanAStopAtTheLastStep) {
  const auto train = [](Trial& trial) {
    for (int epoch = 1;
         epoch <= 4 && trial.report({{"loss", epoch < 4 ? -trial.id() : trial.id()}});) {
      ++epoch;
    }
    return -1.0 - static_cast<double>(trial.id());
  };
  const Analysis analysis = run({.trainable = train,
                                 .objective = minimize("loss"),
                                 .num_samples = 2,
                                 .scheduler = AsyncHyperBand(),
                                 .execution = on_cpus(1)});
  EXPECT_EQ(analysis.trial(1).stop_reason, StopReason::Scheduler);
  EXPECT_EQ(analysis.trial(0).last_result.get<int>("training_iteration"), 4);
  EXPECT_EQ(analysis.best().id, 1);
}

TEST(Winner, HasNotGotFurtherForBeingSlow) {
  Study study({.objective = minimize("loss"), .scheduler = MedianStopping()});
  const TrialId quick = study.ask().value().id;
  for (int step = 1; step <= 10; ++step) {
    study.report(quick, {{"loss", step}, {"time_this_iter_s", 0.1}});
  }
  study.tell(quick);
  study.report(study.ask().value().id, {{"loss", 5}, {"time_this_iter_s", 9}});
  EXPECT_EQ(study.progress().best.value().id, quick);
  EXPECT_EQ(study.finish().best().id, quick);
}

TEST(Winner, IsNotRejectedForTrialsThatBreakAConstraint) {
  const AnyTrainable train = stepper([](Trial& trial, int count) {
    const bool is_feasible = trial.id() >= 11;
    return Result{{"loss", (is_feasible ? 2 : 1) + (1.0 / count)}, {"ok", is_feasible}};
  });
  for (const AnyScheduler& scheduler : std::vector<AnyScheduler>{
           AsyncHyperBand(), PromotingHyperBand(), HyperBand(),
           MedianStopping({.time_attr = "training_iteration", .grace_period = 1})}) {
    const Analysis analysis = run({.trainable = train,
                                   .objective = minimize("loss"),
                                   .constraints = {at_least("ok", 1)},
                                   .num_samples = 12,
                                   .scheduler = scheduler,
                                   .stop = after_steps(9),
                                   .execution = on_cpus(1)});
    EXPECT_EQ(analysis.best().last_result.step(), 9) << scheduler.make()->name();
  }
}

TEST(Winner, HasTheConfigThatEarnedItsValues) {
  Study study({.space = {{"x", uniform(0, 1)}},
               .objective = minimize("loss", Scope::Best),
               .num_samples = 4,
               .scheduler = PopulationBasedTraining({.time_attr = "training_iteration",
                                                     .perturbation_interval = 2,
                                                     .quantile_fraction = 0.5,
                                                     .synch = true}),
               .can_pause = true});
  std::vector<Config> trained;
  int restarts = 0;
  while (const std::optional<Assignment> trial = study.ask()) {
    if (trial->step > 0) {
      restarts += trial->restart ? 1 : 0;
      EXPECT_FALSE(trial->restart && trial->id == 0) << "it holds the best step";
      study.tell(trial->id);
      continue;
    }
    trained.push_back(trial->config);
    study.report(trial->id, {{"loss", trial->id}});
    study.report(trial->id, {{"loss", 9 - trial->id}});
  }
  const Analysis analysis = study.finish();
  EXPECT_EQ(restarts, 1);
  EXPECT_THAT(analysis.ranking(), ElementsAre(0, 1, 2, 3));
  EXPECT_EQ(analysis.trial(1).config, trained.at(1));
}

TEST(Outcome, KeepsAFlagPastAClosingLine) {
  Study study({.objective = minimize("loss"), .constraints = {at_least("ok", 1)}});
  const TrialId id = study.ask().value().id;
  study.report(id, {{"loss", 1}, {"ok", true}});
  study.report(id, {{"test", 1}});
  EXPECT_THAT(study.finish().ranking(), ElementsAre(id));
}

TEST(ReturnedValue, OfAPausedFunctionIsNoResult) {
  const auto train = [](Trial& trial) {
    int count = trial.restore_dir() ? count_in(*trial.restore_dir()) : 0;
    while (++count <= 4) {
      if (!trial.report({{"loss", count}}, saver_of(count))) {
        return -99.0;
      }
    }
    return 5.0;
  };
  const Analysis analysis = run({.trainable = train,
                                 .objective = minimize("loss"),
                                 .scheduler = PromotingHyperBand({.reduction_factor = 2})});
  EXPECT_GT(analysis.trial(0).num_attempts, 1);
  EXPECT_THAT(column(analysis.history(0), "loss"), ElementsAre(1, 2, 3, 4, 5.0));
}

TEST(BestScope, JudgesByTheBestStepAndKeepsOnlyItsCheckpoint) {
  const test::QuickDir dir;
  Experiment experiment = on_curves({{5, 4, 3, 2}, {5, 3, 1, 4, 6, 9}}, Scope::Best);
  experiment.storage = {.local_dir = dir.path(), .resume = true};
  for (const Analysis& analysis : {run(experiment), Analysis::open(dir.path() / "default")}) {
    EXPECT_EQ(analysis.best().id, 1);
    EXPECT_EQ(analysis.best().outcome().get<int>("loss"), 1);
    EXPECT_EQ(count_in(analysis.best_checkpoint().value().path), 3);
    EXPECT_THAT(saved_counts(analysis, 1), ElementsAre(3));
    EXPECT_EQ(analysis.best(minimize("loss")).id, 0);
  }
  experiment.objective.scope = Scope::Last;
  EXPECT_REFUSED("'objective/scope' was", run(experiment));
}

TEST(BestScope, LeavesTheCheckpointsThatWereAskedFor) {
  Experiment experiment = on_curves({{9, 8, 7, 6, 1, 5, 5, 5}}, Scope::Best);
  experiment.checkpoints.every_iterations = 4;
  EXPECT_THAT(saved_counts(run(experiment)), ElementsAre(4, 5, 8));
  experiment.checkpoints = {.every_iterations = 4, .keep = 1, .rank_by = maximize("count")};
  EXPECT_THAT(saved_counts(run(experiment)), ElementsAre(5, 8));
}

TEST(BestScope, AResumeWithOtherOptionsDeletesNoCheckpoint) {
  const test::QuickDir dir;
  std::stop_source cancel;
  Experiment experiment{.trainable = stepper([&](Trial& /*trial*/, int count) {
                          if (count == 3) {
                            cancel.request_stop();
                          }
                          return Result{{"loss", -count}, {"done", count == 6}};
                        }),
                        .objective = minimize("loss", Scope::Best),
                        .checkpoints = {.every_iterations = 1},
                        .storage = {.local_dir = dir.path(), .resume = true},
                        .execution = {.stop_token = cancel.get_token()}};
  ASSERT_THAT(saved_counts(run(experiment)), ElementsAre(1, 2, 3));
  experiment.checkpoints = {};
  experiment.execution = {};
  EXPECT_THAT(saved_counts(run(experiment)), ElementsAre(1, 2, 3, 6));
}

TEST(BestScope, KeepsTheBestCheckpointWhenTheBestStepHasNone) {
  const auto train = [](Trial& trial) {
    for (int count = 0; const int loss : {5, 2, 1, 3, 6, 9}) {
      ++count;
      trial.report({{"loss", loss}}, count % 2 == 0 ? saver_of(count) : Saver());
    }
  };
  const Analysis analysis =
      run({.trainable = train,
           .objective = minimize("loss", Scope::Best),
           .checkpoints = {
               .every_iterations = 2, .keep = 1, .rank_by = maximize("training_iteration")}});
  EXPECT_EQ(count_in(analysis.best_checkpoint().value().path), 2);
}

TEST(BestScope, TakesTheBestStepWithinTheConstraints) {
  Experiment experiment = on_curves({{5, 4, 3, 2}}, Scope::Best);
  experiment.constraints = {at_most("count", 2)};
  const Analysis analysis = run(experiment);
  EXPECT_EQ(analysis.best().outcome().get<int>("loss"), 4);
  EXPECT_EQ(count_in(analysis.best_checkpoint().value().path), 2);
  experiment.constraints = {at_most("training_iteration", 3)};
  EXPECT_EQ(run(experiment).best().outcome().get<int>("loss"), 3);
}

TEST(BestScope, CanBeAskedOfAnyExperiment) {
  const Analysis analysis = run(on_curves({{5, 4, 3, 2}, {5, 1, 9}}));
  EXPECT_EQ(analysis.best().id, 0);
  EXPECT_EQ(analysis.best(minimize("loss", Scope::Best)).id, 1);
}

TEST(BestScope, KeepsTheSchedulerFromRejectingTheWinner) {
  Experiment experiment = on_curves({{5, 4, 3, 2, 2}, {1, 8, 9, 9, 9}}, Scope::Best);
  experiment.scheduler = AsyncHyperBand({.reduction_factor = 2});
  EXPECT_EQ(run(experiment).best().stop_reason, StopReason::Completed);
}

TEST(BestCheckpoint, IsTheWinnersOwnEvenBetweenMeasurements) {
  Experiment experiment = on_curves({{0.1, 5, nullptr}, {3, 2, nullptr}});
  experiment.checkpoints.every_iterations = 1;
  EXPECT_EQ(run(experiment).best_checkpoint().value().id, (CheckpointId{1, 1}));
  experiment.checkpoints = {.at_end = true};
  EXPECT_EQ(run(experiment).best_checkpoint().value().id, (CheckpointId{1, 0}));
}

/// Trial 0 is lucky. The first `searched` trials are the search, and the rest repeats.
Experiment with_repeats(std::vector<int> qualities, int top) {
  const auto searched = std::ssize(qualities);
  std::vector<Config> points(qualities.size());
  std::ranges::transform(qualities, points.begin(), [](int each) { return Config{{"q", each}}; });
  return {.trainable = stepper([searched](Trial& trial, int /*count*/) {
            const int quality = trial.config().get<int>("q");
            return Result{{"loss", trial.id() == 0 ? 0 : quality},
                          {"size", quality == 1 && trial.id() == searched ? 9 : 0},
                          {"done", true}};
          }),
          .space = {{"q", choice({1, 2, 3, 4})}},
          .objective = minimize("loss"),
          .num_samples = searched,
          .points_to_evaluate = points,
          .confirm = {.top = top, .repeats = 2},
          .checkpoints = {.at_end = true},
          .execution = on_cpus(1)};
}

TEST(Confirmed, CandidatesAreDistinctAndTheCheckpointIsTheWinners) {
  const Analysis analysis = run(with_repeats({4, 2, 2, 2, 3}, 3));
  std::vector<TrialId> confirmed;
  for (const Confirmation& each : analysis.confirmations()) {
    confirmed.push_back(each.trial);
  }
  EXPECT_THAT(confirmed, ElementsAre(1, 4, 0));
  EXPECT_EQ(analysis.best_checkpoint().value().id.trial, 1);
}

TEST(Confirmed, OneThatBreaksAConstraintInARepeatLosesToAFeasibleTrial) {
  Experiment experiment = with_repeats({1, 1, 3}, 1);
  experiment.constraints = {at_most("size", 5)};
  const Analysis analysis = run(experiment);
  EXPECT_EQ(analysis.confirmations().at(0).num_violations, 1);
  EXPECT_THAT(analysis.ranking(), ElementsAre(2, 0, 1));
  EXPECT_THAT(analysis.pareto_front(), ElementsAre(2));
  EXPECT_THAT(analysis.warnings(), ElementsAre(HasSubstr("is not confirmed")));
}

TEST(Warnings, TellOfFailedTrials) {
  const Analysis analysis =
      run({.trainable =
               [](Trial& trial) {
                 if (trial.id() > 0) {
                   throw std::runtime_error("out of memory\nand a long trace");
                 }
               },
           .num_samples = 3});
  EXPECT_THAT(analysis.warnings(), ElementsAre(testing::AllOf(HasSubstr("2 of 3 trials failed"),
                                                              testing::EndsWith("out of memory"))));
}

TEST(Warnings, TellWhenNoMetricIsFinite) {
  EXPECT_THAT(run(on_curves({{std::nan("")}, {-infinity}})).warnings(),
              ElementsAre(HasSubstr("no best trial")));
}

TEST(Warnings, TellOfASchedulerThatCouldDoNothing) {
  const auto warnings_of = [](AnyScheduler scheduler, const Value::List& row) {
    Experiment experiment = on_curves({row, row, row});
    experiment.scheduler = std::move(scheduler);
    return run(experiment).warnings();
  };
  EXPECT_THAT(warnings_of(AsyncHyperBand(), {nullptr, nullptr, 1}),
              ElementsAre(HasSubstr("more than once")));
  EXPECT_THAT(warnings_of(MedianStopping(), {1}), ElementsAre(HasSubstr("more than once")));
  EXPECT_THAT(warnings_of(AsyncHyperBand({.grace_period = 3}), {3, 2, 1}),
              ElementsAre(HasSubstr("lower grace_period")));
  EXPECT_THAT(warnings_of(PromotingHyperBand({.grace_period = 5}), {3, 2, 1}),
              ElementsAre(HasSubstr("lower grace_period")));
  EXPECT_THAT(warnings_of(HyperBand(), {3, 2, 1}), ElementsAre(HasSubstr("no bracket came")));
  EXPECT_THAT(warnings_of(AsyncHyperBand(), {3, 2, 1}), IsEmpty());
  EXPECT_THAT(warnings_of(Fifo(), {1}), IsEmpty());
}

}  // namespace
}  // namespace rung::rig
