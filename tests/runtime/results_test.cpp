// What becomes of a result: its automatic fields, the stop criteria, and warnings.

#include <gmock/gmock.h>
#include <unistd.h>

#include <ctime>
#include <limits>
#include <thread>

#include "runtime/rig.hpp"
#include "runtime/scripted_scheduler.hpp"

namespace rung::rig {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::MatchesRegex;

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr double infinite = std::numeric_limits<double>::infinity();

AnyTrainable reporting(std::vector<Result> results) {
  return [results = std::move(results)](Trial& trial) {
    for (const Result& result : results) {
      trial.report(result);
    }
  };
}

TEST(AutomaticFields, AreRays) {
  const std::int64_t before = std::time(nullptr);
  const Analysis analysis = run({.trainable = stepper(), .stop = after_steps(2)});
  const std::vector<Result> history = analysis.history(0);
  EXPECT_THAT(column(history, "training_iteration"), ElementsAre(1, 2));
  EXPECT_THAT(column(history, "iterations_since_restore"), ElementsAre(1, 2));
  EXPECT_THAT(column(history, "done"), ElementsAre(false, true));
  EXPECT_THAT(column(history, "trial_id"), Each(analysis.trial(0).label));
  EXPECT_THAT(column(history, "pid"), Each(getpid()));
  const Result& last = history.at(1);
  EXPECT_EQ(last.get<double>("time_total_s"),
            history[0].get<double>("time_this_iter_s") + last.get<double>("time_this_iter_s"));
  EXPECT_EQ(last.at("time_since_restore"), last.at("time_total_s"));
  EXPECT_GE(last.get<std::int64_t>("timestamp"), before);
  EXPECT_LE(last.get<std::int64_t>("timestamp"), std::time(nullptr));
  EXPECT_THAT(last.get<std::string>("date"), MatchesRegex("20..-..-.._..-..-.."));
  EXPECT_NE(last.at("hostname"), "");
  EXPECT_THAT(last.get<std::string>("node_ip"), MatchesRegex("[0-9]+(\\.[0-9]+){3}"));
  for (const char* absent :
       {"timesteps_total", "episodes_total", "timesteps_since_restore", "checkpoint_dir_name"}) {
    EXPECT_FALSE(last.contains(absent)) << absent;
  }
  EXPECT_EQ(last.to_value(), analysis.trial(0).last_result.to_value());
}

TEST(AutomaticFields, SumTimestepsAndEpisodes) {
  const std::vector<Result> history =
      run({.trainable = reporting({{{"loss", 1}},
                                   {{"timesteps_this_iter", 10}, {"episodes_this_iter", 1}},
                                   {{"loss", 1}},
                                   {{"timesteps_this_iter", 5}, {"episodes_this_iter", 2}},
                                   {{"timesteps_total", 100}, {"episodes_total", 50}}})})
          .history(0);
  EXPECT_THAT(column(history, "timesteps_total"), ElementsAre(Value(), 10, 10, 15, 100));
  EXPECT_THAT(column(history, "episodes_total"), ElementsAre(Value(), 1, 1, 3, 50));
  EXPECT_THAT(column(history, "timesteps_since_restore"), ElementsAre(Value(), 10, 10, 15, 15));
}

TEST(AutomaticFields, MayInPartBeSupplied) {
  const Analysis analysis = run(
      {.trainable = reporting({{{"training_iteration", 10}, {"time_this_iter_s", 2}},
                               {{"time_this_iter_s", 0.5}, {"timestamp", 7}, {"done", true}}})});
  const Result& last = analysis.trial(0).last_result;
  EXPECT_EQ(last.at("training_iteration"), 11);
  EXPECT_EQ(last.step(), 2);
  EXPECT_EQ(last.at("time_total_s"), 2.5);
  EXPECT_EQ(last.at("timestamp"), 7);
  EXPECT_THAT(analysis.warnings(), IsEmpty());
}

TEST(AutomaticFields, ThatMayNotBeSuppliedAreDroppedWithOneWarning) {
  const Result intrusive{{"pid", -1}, {"config", {{"a", 1}, {"b", 2}}}};
  const Analysis analysis = run({.trainable = reporting({intrusive, intrusive})});
  EXPECT_EQ(analysis.trial(0).last_result.at("pid"), getpid());
  EXPECT_THAT(analysis.trial(0).last_result.reported(), IsEmpty());
  EXPECT_THAT(analysis.warnings(),
              ElementsAre(HasSubstr("'pid' is set by rung"), HasSubstr("'config' is set by rung")));
}

TEST(AutomaticFields, ThatMakeNoSenseFailTheTrial) {
  const auto error_of = [](const char* key, const Value& value) {
    return run({.trainable = reporting({{{key, value}}})}).trial(0).error;
  };
  EXPECT_THAT(error_of("training_iteration", 1.5), HasSubstr("is 1.5; it must be a whole number"));
  EXPECT_THAT(error_of("time_this_iter_s", not_a_number), HasSubstr("'time_this_iter_s' is NaN"));
  EXPECT_THAT(error_of("timesteps_this_iter", -1), HasSubstr("'timesteps_this_iter' is -1"));
  EXPECT_THAT(error_of("done", "yes"), HasSubstr("is \"yes\"; it must be true or false"));
}

TEST(AutomaticFields, LeaveOutTheTimeBeforeTheStepClockIsReset) {
  using Clock = std::chrono::steady_clock;
  std::chrono::duration<double> at_most{};
  const auto slow_to_set_up = [&](Trial& trial) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    const Clock::time_point began = Clock::now();
    trial.reset_step_clock();
    trial.report({});
    at_most = Clock::now() - began;
  };
  const Analysis analysis = run({.trainable = slow_to_set_up});
  EXPECT_LE(analysis.trial(0).last_result.get<double>("time_total_s"), at_most.count());
}

/// The step at which a trial with these losses ends, and why.
std::pair<int, StopReason> ending(const Value::List& losses, const StopOptions& stop) {
  const TrialInfo trial =
      run({.trainable = curves({losses}), .objective = minimize("loss"), .stop = stop}).trial(0);
  EXPECT_EQ(trial.last_result.at("done"), true);
  return {trial.last_result.get<int>("count"), trial.stop_reason.value()};
}

TEST(StopCriteria, AtLeastIncludesTheThresholdAndBelowDoesNot) {
  using enum StopReason;
  EXPECT_EQ(ending({1, 2, 3, 4}, {.at_least = {{"loss", 2}}}), std::pair(2, Threshold));
  EXPECT_EQ(ending({3, 2, 1, 0}, {.below = {{"loss", 2}}}), std::pair(3, Threshold));
  EXPECT_EQ(ending({1, 2, 3, 4}, {.at_least = {{"loss", 9}, {"count", 3}}}),
            std::pair(3, Threshold));
  EXPECT_EQ(ending({1, 2}, {.at_least = {{"loss", 9}}}), std::pair(2, Completed));
}

TEST(StopCriteria, AreNotMetByNanTextOrAMissingField) {
  EXPECT_EQ(ending({not_a_number, nullptr, "9", 5, 5},
                   {.at_least = {{"loss", -infinite}}, .below = {{"loss", infinite}}}),
            std::pair(4, StopReason::Threshold));
}

TEST(StopCriteria, ReachNestedFields) {
  const auto nested = [](Trial&, int count) { return Result{{"eval", {{"score", count}}}}; };
  const Analysis analysis =
      run({.trainable = stepper(nested), .stop = {.at_least = {{"eval/score", 3}, {"count", 9}}}});
  EXPECT_EQ(analysis.trial(0).last_result.step(), 3);
}

TEST(StopCriteria, AskThePredicateOnceForEachStepAndNeverConcurrently) {
  const auto flaky = [](Trial& trial, int count) {
    return trial.attempt() == 1 && count == 3 ? throw Oops() : Result();
  };
  int asked = 0;
  const auto fifth = [&](const TrialInfo&, const Result& result) {
    const int before = asked;
    std::this_thread::yield();
    asked = before + 1;
    return result.get<int>("training_iteration") == 5;
  };
  const Analysis analysis = run({.trainable = stepper(flaky),
                                 .num_samples = 8,
                                 .stop = {.when = fifth},
                                 .failures = {.max_failures = 1},
                                 .execution = on_cpus(4)});
  EXPECT_EQ(asked, 40);
  EXPECT_EQ(analysis.trial(7).stop_reason, StopReason::Predicate);
}

TEST(StopCriteria, FindAPlateau) {
  const auto step_of = [](const Value::List& losses, const Plateau& plateau) {
    const auto [step, reason] = ending(losses, {.plateau = plateau});
    return reason == StopReason::Plateau ? step : 0;
  };
  EXPECT_EQ(step_of({5, 4, 1, 1, 1, 1, 1, 1}, {}), 6);
  EXPECT_EQ(step_of({1, 1, 1, 1, 1, 1, 1, 1}, {.window = 2, .grace_period = 5}), 5);
  EXPECT_EQ(step_of({1, 1, 1, 1, 1}, {.window = 3, .grace_period = 0}), 3);
  EXPECT_EQ(step_of({1, nullptr, 1, nullptr, 1, 1, 1}, {}), 6);
  EXPECT_EQ(step_of({1, 1, not_a_number, 1, 1, 1, 1, 1}, {}), 7);
  EXPECT_EQ(step_of({infinite, infinite, infinite, infinite, infinite}, {}), 0);
  EXPECT_EQ(step_of({1e15, 1e15, 1e15, 1e15, 1e15}, {.tolerance = 0}), 4);
  // The standard deviation of 0, 2, 0, 2 is 1.
  EXPECT_EQ(step_of({0, 2, 0, 2, 0}, {.tolerance = 1}), 4);
  EXPECT_EQ(step_of({0, 2, 0, 2, 0}, {.tolerance = 0.99}), 0);
  EXPECT_EQ(step_of({1, 1, 1, 1, 1}, {.metric = "count"}), 0);
}

TEST(StopCriteria, EndEveryTrialWhenTheTimeBudgetIsSpent) {
  // One trial is paused, one waits for its stop token and one never asks.
  const auto mixed = [](Trial& trial, int) {
    if (trial.id() == 1) {
      await_stop(trial);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return Result();
  };
  const auto pause_first = [](const TrialInfo& trial, const Result&, const TrialBoard&) {
    return trial.id == 0 ? Decision::Pause : Decision::Continue;
  };
  const RunHandle handle = start({.trainable = stepper(mixed),
                                  .num_samples = unlimited,
                                  .scheduler = Scripted({.decide = pause_first}),
                                  .stop = {.time_budget_seconds = 0.15},
                                  .execution = on_cpus(2)});
  const Analysis analysis = handle.wait();
  EXPECT_EQ(analysis.end_reason(), EndReason::TimeBudget);
  EXPECT_GE(handle.progress().elapsed_seconds, 0.15);
  for (const TrialInfo& trial : analysis.trials()) {
    EXPECT_EQ(trial.status, TrialStatus::Terminated);
    EXPECT_EQ(trial.stop_reason, StopReason::TimeBudget);
  }
}

TEST(EarlyStopping, StopsNanAndPassesOverAReportWithoutTheMetric) {
  const Value::List diverged(4, not_a_number);
  const RunHandle handle =
      start({.trainable = curves({diverged, {2, 2, 2, 2}, diverged, {nullptr, nullptr, 1, 1}}),
             .objective = minimize("loss"),
             .num_samples = 4,
             .scheduler = AsyncHyperBand({.max_t = 10, .reduction_factor = 2}),
             .execution = on_cpus(1)});
  const Analysis analysis = handle.wait();
  EXPECT_EQ(analysis.trial(1).stop_reason, StopReason::Completed);
  EXPECT_EQ(analysis.trial(2).stop_reason, StopReason::Scheduler);
  EXPECT_EQ(analysis.trial(3).stop_reason, StopReason::Completed);
  EXPECT_THAT(analysis.ranking(), ElementsAre(3, 1));
  EXPECT_EQ(handle.progress().best.value().id, 3);
  EXPECT_THAT(analysis.warnings(), IsEmpty());
}

TEST(KeyWarnings, NameTheRoleTheNearestKeyAndThoseSeen) {
  const Analysis analysis =
      run({.trainable = reporting({{{"accuracy", 1}, {"val_loss", 1}, {"note", "text"}}}),
           .objective = minimize("loss"),
           .num_samples = 3,
           .scheduler = Scripted({.keys = {"epoch"}}),
           .stop = {.at_least = {{"acuracy", 1}}, .below = {{"note", 0}}},
           .checkpoints = {.rank_by = maximize("reward")}});
  EXPECT_THAT(analysis.warnings(),
              testing::UnorderedElementsAre(
                  AllOf(HasSubstr("'loss', which the objective needs"),
                        HasSubstr("did you mean 'val_loss'"), HasSubstr("accuracy, val_loss")),
                  HasSubstr("'acuracy', which a stop criterion needs; did you mean 'accuracy'"),
                  HasSubstr("'note' as a number"), HasSubstr("'epoch', which the scheduler"),
                  HasSubstr("'reward', which checkpoint retention")));
}

TEST(KeyWarnings, SuggestAMetricAndNotTheDate) {
  const Analysis analysis =
      run({.trainable = reporting({{{"train_loss", 1}}}), .objective = maximize("accuracy")});
  EXPECT_THAT(analysis.warnings(), ElementsAre(HasSubstr("did you mean 'train_loss'")));
}

/// The warnings that there are while trial 0 is between two steps.
std::vector<std::string> warnings_after(int steps, Experiment experiment) {
  Tally arrived;
  experiment.trainable = stepper([&](Trial& trial, int count) {
    if (count > steps) {
      arrived.add();
      await_stop(trial);
    }
    return Result{{"loss", 1}};
  });
  const RunHandle handle = start(std::move(experiment));
  arrived.await();
  return handle.snapshot().warnings();
}

TEST(KeyWarnings, ComeWhileTheMistakeKeepsATrialRunning) {
  EXPECT_THAT(warnings_after(1, {.stop = {.at_least = {{"training_iterations", 1}}}}),
              ElementsAre(HasSubstr("did you mean 'training_iteration'")));
  EXPECT_THAT(warnings_after(1, {.objective = minimize("los")}),
              ElementsAre(HasSubstr("did you mean 'loss'")));
  EXPECT_THAT(warnings_after(100, {.stop = {.at_least = {{"epoch", 1}}}}),
              ElementsAre(HasSubstr("'epoch'")));
  EXPECT_THAT(warnings_after(100, {.objective = maximize("reward"), .scheduler = AsyncHyperBand()}),
              ElementsAre(HasSubstr("'reward'")));
}

TEST(KeyWarnings, AreNotGivenForAnObjectiveThatOnlyTheLastResultHas) {
  const auto long_training = [](Trial& trial) {
    for (int i = 0; i < 300; ++i) {
      trial.report({{"train_loss", 1}});
    }
    return 0.9;
  };
  EXPECT_THAT(run({.trainable = long_training, .objective = maximize("accuracy")}).warnings(),
              IsEmpty());
}

TEST(KeyWarnings, AreNotGivenForALateKeyThatResemblesAnother) {
  for (const char* key : {"top5", "fid"}) {
    const Analysis analysis =
        run({.trainable = reporting({{{"top1", 1}}, {{key, 1}}}), .objective = maximize(key)});
    EXPECT_THAT(analysis.warnings(), IsEmpty());
  }
}

TEST(ReadWarnings, NameAVariedParameterThatNoTrialReads) {
  const auto careless = [](const Config& config) {
    std::ostringstream() << config;
    return config.get_or("net/lr", 0.1) + config.get<double>("net/width");
  };
  const Analysis analysis = run(
      {.trainable = careless,
       .space = {{"net", {{"rate", uniform(0, 1)}, {"width", grid({1, 2})}}}, {"constant", 1}}});
  EXPECT_THAT(analysis.warnings(), ElementsAre(HasSubstr("'net/rate' is varied")));
}

TEST(ReadWarnings, AreNotGivenForAParameterThatHasAnEffect) {
  const auto warnings = [](const Space& space, const AnyTrainable& function) {
    return run({.trainable = function, .space = space, .num_samples = 30}).warnings();
  };
  const Space nested{{"net/width", randint(1, 9)}};
  EXPECT_THAT(warnings(nested, [](const Config& c) { c.at("net"); }), IsEmpty());
  EXPECT_THAT(warnings(nested, [](const Config& c) { c.to_value(); }), IsEmpty());
  EXPECT_THAT(warnings(nested, [](const Config& c) { c.with("y", 1).at("net/width"); }), IsEmpty());
  EXPECT_THAT(warnings(nested, [](const Config& c) { std::jthread([c] { c.at("net/width"); }); }),
              IsEmpty());
  // A trial that fails may not have got as far as reading it.
  EXPECT_THAT(warnings(nested, [](const Config&) { throw Oops(); }),
              ElementsAre(HasSubstr("30 trials failed")));

  const Space steering{{"n", randint(1, 9)},
                       {"kind", choice({"a", "b"})},
                       {"extra", when("kind", {"a"}, uniform(0, 1))},
                       {"size", computed([](const Config& c) { return 2 * c.get<int>("n"); })}};
  const auto read_ends = [](const Config& c) { return c.get<int>("size") + c.get_or("extra", 0.); };
  EXPECT_THAT(warnings(steering, read_ends), IsEmpty());
}

}  // namespace
}  // namespace rung::rig
