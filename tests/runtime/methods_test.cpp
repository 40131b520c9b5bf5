// A user's own schedulers and searchers, in real runs.

#include <gmock/gmock.h>

#include "runtime/rig.hpp"
#include "runtime/scripted_scheduler.hpp"
#include "support/refusal.hpp"

namespace rung::rig {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;
using enum TrialStatus;

/// Runs trials of three steps on one slot.
Analysis schedule(const Script& script, int trials, const AnyTrainable& trainable = stepper()) {
  return run({.trainable = trainable,
              .num_samples = trials,
              .scheduler = Scripted(script),
              .stop = after_steps(3),
              .execution = on_cpus(1)});
}

/// The trial that each step belonged to, such as `001`.
std::string order_of_steps(const Script& script, int trials) {
  std::string order;
  schedule(script, trials, stepper([&](Trial& trial, int) {
             order += std::to_string(trial.id());
             return Result();
           }));
  return order;
}

void report_without_saving(Trial& trial) {
  while (trial.report({})) {
  }
}

AnyTrainable forgetful_from_factory() {
  return AnyTrainable::from_factory("made", [] { return std::make_unique<Forgetful>(); });
}

TEST(OwnScheduler, ObservesEachEventInOrder) {
  Tape tape;
  const auto second_fails = [](Trial& trial, int) {
    return trial.id() == 1 ? throw Oops() : Result();
  };
  run({.trainable = stepper(second_fails),
       .num_samples = 2,
       .scheduler = Scripted({.decide = decide_at(1, Decision::Pause), .tape = &tape}),
       .stop = after_steps(3),
       .failures = {.max_failures = 1},
       .execution = on_cpus(1)});
  EXPECT_THAT(tape.lines(),
              ElementsAre("add 0", "start 0", "PAUSE 0", "checkpoint 0", "pause 0",  //
                          "add 1", "start 1", "retry 1", "add 1", "start 1", "error 1", "start 0",
                          "CONTINUE 0", "complete 0"));
}

TEST(OwnScheduler, PausesAndYieldsAtACheckpointAndLosesNoStep) {
  for (const Decision decision : {Decision::Pause, Decision::Yield}) {
    const Script script{.decide = [=](auto&...) { return decision; }};
    EXPECT_EQ(order_of_steps(script, 3), "012012012");
    const Analysis analysis = schedule(script, 2);
    EXPECT_THAT(column(analysis.history(1), "count"), ElementsAre(1, 2, 3));
    EXPECT_EQ(analysis.trial(1).num_attempts, 3);
  }
}

TEST(OwnScheduler, PausesAFunctionAtItsNextSaver) {
  Tape tape;
  const auto function = [&](Trial& trial) {
    int count = trial.restore_dir() ? count_in(*trial.restore_dir()) : 0;
    tape.add("from", count);
    do {
      ++count;
    } while (trial.report({}, count == 2 ? saver_of(count) : Saver()));
  };
  EXPECT_THAT(statuses(schedule({.decide = decide_at(1, Decision::Pause)}, 1, function)),
              ElementsAre(Terminated));
  EXPECT_THAT(tape.lines(), ElementsAre("from 0", "from 2"));
}

TEST(OwnScheduler, FailsWithTheRemedyWhatItPausesButNotOverridden) {
  const auto error_of = [](const AnyTrainable& trainable) {
    return schedule({.decide = decide_at(1, Decision::Pause)}, 1, trainable).trial(0).error;
  };
  EXPECT_THAT(error_of(trainable<Forgetful>()), HasSubstr("override save()"));
  EXPECT_THAT(error_of(forgetful_from_factory()), HasSubstr("override save()"));
  EXPECT_THAT(error_of(report_without_saving), HasSubstr("pass a saver"));
}

TEST(OwnScheduler, LetsWhatNotOverriddenGoOnAfterAYield) {
  for (const AnyTrainable& each :
       {trainable<Forgetful>(), forgetful_from_factory(), AnyTrainable(report_without_saving)}) {
    const Analysis analysis = schedule({.decide = decide_at(1, Decision::Yield)}, 2, each);
    EXPECT_THAT(statuses(analysis), ElementsAre(Terminated, Terminated));
    EXPECT_EQ(analysis.trial(0).num_attempts, 1);
    EXPECT_THAT(saved_counts(analysis), IsEmpty());
  }
}

TEST(OwnScheduler, SeesTheBoard) {
  std::vector<Value> seen;
  const auto look = [&](const TrialInfo&, const Result& result, const TrialBoard& board) {
    if (result.step() == 1) {
      seen.push_back(Value::list({board.size(), board.ids(Paused), board.count(Running),
                                  board.more_to_come(), board.trial(0).last_result.step()}));
    }
    return Decision::Pause;
  };
  schedule({.decide = look}, 3);
  using Ids = std::vector<int>;
  EXPECT_THAT(seen,
              ElementsAre(Value::list({1, Ids{}, 1, true, 0}), Value::list({2, Ids{0}, 1, true, 1}),
                          Value::list({3, Ids{0, 1}, 1, false, 1})));
}

TEST(SchedulerActions, PauseAndResume) {
  EXPECT_EQ(order_of_steps({.after_result = act_at(0, 1, {SchedulerAction::pause(0)})}, 2),
            "011100");
  EXPECT_EQ(order_of_steps({.decide = decide_at(1, Decision::Pause),
                            .after_result = act_at(1, 1, {SchedulerAction::resume(0)})},
                           3),
            "010021122");
  // A resume withdraws a pause that has not happened yet.
  EXPECT_EQ(order_of_steps({.after_result = act_at(
                                0, 1, {SchedulerAction::pause(0), SchedulerAction::resume(0)})},
                           2),
            "000111");
  const auto pause_first = [](const TrialInfo& trial) {
    return trial.id == 0 ? Actions{SchedulerAction::pause(0)} : Actions();
  };
  EXPECT_EQ(order_of_steps({.after_add = pause_first}, 2), "111000");
}

TEST(SchedulerActions, StopAPausedTrialButNotAFinishedOne) {
  const Analysis paused = schedule({.decide = decide_at(1, Decision::Pause),
                                    .after_result = act_at(1, 1, {SchedulerAction::stop(0)})},
                                   2);
  EXPECT_EQ(paused.trial(0).stop_reason, StopReason::Scheduler);
  EXPECT_EQ(paused.trial(0).num_attempts, 1);

  const Actions too_late = {SchedulerAction::stop(0), SchedulerAction::restart(0, {}, {{"x", 1}}),
                            SchedulerAction::pause(0)};
  const Analysis finished = schedule({.after_result = act_at(1, 1, too_late)}, 2);
  EXPECT_EQ(finished.trial(0).stop_reason, StopReason::Threshold);
  EXPECT_EQ(finished.trial(0).config, Config());
}

TEST(SchedulerActions, StopARunningTrialThroughItsToken) {
  Tally started;
  const auto step = [&](Trial& trial, int count) {
    if (count == 1) {
      started.meet(2);
    }
    if (trial.id() == 0) {
      await_stop(trial);
    }
    return Result();
  };
  const Analysis analysis =
      run({.trainable = stepper(step),
           .num_samples = 2,
           .scheduler = Scripted({.after_result = act_at(1, 1, {SchedulerAction::stop(0)})}),
           .stop = after_steps(3),
           .execution = on_cpus(2)});
  EXPECT_EQ(analysis.trial(0).stop_reason, StopReason::Scheduler);
  EXPECT_THAT(analysis.history(0), IsEmpty());
}

TEST(SchedulerActions, CheckpointAndHandTheNoteBack) {
  Tape tape;
  SchedulerAction action = SchedulerAction::checkpoint(0);
  action.note = "noted";
  const Analysis analysis = schedule({.after_result = act_at(0, 2, {action}), .tape = &tape}, 1);
  EXPECT_THAT(saved_counts(analysis), ElementsAre(2));
  EXPECT_THAT(tape.lines(), testing::Contains("noted 0"));
}

TEST(SchedulerActions, RestartWithANewConfigFromACheckpointOrFromScratch) {
  const auto history_from = [](std::optional<CheckpointId> from) {
    const auto restart_second = [from](const TrialInfo& trial, const Result& result) {
      if (trial.id == 0 && result.step() == 2) {
        return Actions{SchedulerAction::checkpoint(0)};
      }
      return trial.id == 1 && result.step() == 1
                 ? Actions{SchedulerAction::restart(1, from, {{"x", 5}})}
                 : Actions();
    };
    const auto step = [](Trial& trial, int) {
      return Result{{"x", trial.config().get_or("x", 0)}, {"time_this_iter_s", 1}};
    };
    const Analysis analysis = schedule({.after_result = restart_second}, 2, stepper(step));
    EXPECT_EQ(analysis.trial(1).config, Config({{"x", 5}}));
    return analysis.history(1);
  };
  const std::vector<Result> borrowed = history_from(CheckpointId{0, 0});
  EXPECT_THAT(column(borrowed, "x"), ElementsAre(0, 5));
  for (const char* key : {"count", "training_iteration", "time_total_s"}) {
    EXPECT_THAT(column(borrowed, key), ElementsAre(1, 3)) << key;
  }
  EXPECT_THAT(column(history_from(std::nullopt), "training_iteration"), ElementsAre(1, 1, 2, 3));
}

TEST(SchedulerPicks, ChooseWhoRunsNext) {
  const auto newest_paused = [](const TrialBoard& board) {
    const bool has_new = board.more_to_come() || board.count(Pending) > 0;
    return has_new ? Pick::usual() : Pick::only(board.ids(Paused).back());
  };
  EXPECT_EQ(order_of_steps({.decide = decide_at(1, Decision::Pause), .pick = newest_paused}, 3),
            "012221100");
}

TEST(SchedulerPicks, StallTheRunUnlessUnblockHelps) {
  int asked = 0;
  Script script{.decide = decide_at(1, Decision::Pause),
                .pick = [](const TrialBoard&) { return Pick::leave_paused(); },
                .unblock =
                    [&](const TrialBoard&) {
                      return ++asked == 1 ? Actions{SchedulerAction::resume(1)} : Actions();
                    }};
  const Analysis analysis = schedule(script, 3);
  EXPECT_EQ(analysis.end_reason(), EndReason::Stalled);
  EXPECT_THAT(statuses(analysis), ElementsAre(Paused, Terminated, Paused));
  EXPECT_EQ(asked, 2);

  script.unblock = [](const TrialBoard&) {
    return Actions{SchedulerAction::stop(0), SchedulerAction::stop(1)};
  };
  EXPECT_EQ(schedule(script, 2).end_reason(), EndReason::Finished);

  const Analysis refused = schedule({.pick = [](const TrialBoard&) { return Pick::nothing(); }}, 2);
  EXPECT_EQ(refused.end_reason(), EndReason::Stalled);
  EXPECT_THAT(refused.trials(), IsEmpty());
}

TEST(SchedulerPicks, HoldABarrierAcrossManySlots) {
  const Script barrier{.decide = [](auto&...) { return Decision::Pause; },
                       .pick = [](const TrialBoard&) { return Pick::leave_paused(); },
                       .unblock =
                           [](const TrialBoard& board) {
                             Actions all;
                             for (const TrialId id : board.ids(Paused)) {
                               all.push_back(SchedulerAction::resume(id));
                             }
                             return all;
                           }};
  Tally steps;
  const auto in_lockstep = [&](Trial&, int count) {
    steps.meet(4 * count);
    return Result();
  };
  const Analysis analysis = run({.trainable = stepper(in_lockstep),
                                 .num_samples = 4,
                                 .scheduler = Scripted(barrier),
                                 .stop = after_steps(10),
                                 .execution = on_cpus(4)});
  EXPECT_THAT(statuses(analysis), Each(Terminated));
  EXPECT_EQ(steps.count(), 40);
}

TEST(OwnScheduler, ThatMisbehavesIsNamed) {
  const auto is_blamed = [](const char* words) {
    return ThrowsMessage<rung::Error>(HasSubstr(std::string("scheduler 'scripted' ") + words));
  };
  const auto acting = [](const SchedulerAction& action) {
    return [=] { schedule({.after_result = act_at(0, 1, {action})}, 1); };
  };
  EXPECT_THAT(acting(SchedulerAction::stop(7)), is_blamed("acted on trial 7"));
  EXPECT_THAT(acting(SchedulerAction::pin({0, 3})), is_blamed("named checkpoint_000003"));
  EXPECT_THAT(acting(SchedulerAction::restart(0, CheckpointId{9, 0}, {})), is_blamed("named"));
  EXPECT_THAT([] { schedule({.pick = [](const TrialBoard&) { return Pick::only(5); }}, 1); },
              is_blamed("picked trial 5"));
}

TEST(OwnScheduler, ThatThrowsEndsTheRun) {
  const auto decide = [](auto&...) -> Decision { throw Oops(); };
  const auto act = [](auto&...) -> Actions { throw Oops(); };
  const auto pick = [](auto&...) -> Pick { throw Oops(); };
  const auto nothing = [](auto&...) { return Pick::nothing(); };
  for (const Script& script :
       {Script{.decide = decide}, Script{.after_result = act}, Script{.after_checkpoint = act},
        Script{.after_add = act}, Script{.after_complete = act}, Script{.pick = pick},
        Script{.pick = nothing, .unblock = act}}) {
    EXPECT_THROW(run({.trainable = stepper(),
                      .num_samples = 8,
                      .scheduler = Scripted(script),
                      .stop = after_steps(2),
                      .checkpoints = {.at_end = true},
                      .execution = on_cpus(4)}),
                 Oops);
  }
}

/// Suggests `{"n", index}`, subject to a rule that sees how many trials have ended.
class Counting final : public Searcher {
 public:
  using Rule = std::function<Suggestion::Kind(std::int64_t index, int ended)>;
  explicit Counting(Rule rule, Tape* tape = nullptr) : rule_(std::move(rule)), tape_(tape) {}

  std::string name() const override { return "counting"; }
  void setup(const MethodContext& context) override {
    if (context.objective.metric == "refused") {
      throw InputError("seed " + std::to_string(context.seed) + " will not do");
    }
  }
  Suggestion suggest(const SearchRequest& request) const override {
    note("suggest " + std::to_string(request.index) + " for", request.trial);
    return {.kind = rule_(request.index, ended_), .config = {{"n", request.index}}, .note = 7};
  }
  void on_trial_add(TrialId trial, const Config& /*config*/, const Value& given) override {
    note("add with " + to_string(given), trial);
  }
  void on_result(TrialId trial, const Result& result) override {
    note("step " + std::to_string(result.step()) + " of", trial);
  }
  void on_trial_end(TrialId trial, const Result& last, StopReason reason) override {
    ++ended_;
    note(std::string(to_string(reason)) + " at " + std::to_string(last.step()) + " of", trial);
  }

 private:
  void note(const std::string& what, TrialId trial) const {
    if (tape_ != nullptr) {
      tape_->add(what, trial);
    }
  }

  Rule rule_;
  Tape* tape_;
  int ended_ = 0;
};

using Kind = Suggestion::Kind;

Analysis search(const Counting::Rule& rule, const AnyTrainable& trainable = stepper()) {
  return run({.trainable = trainable,
              .num_samples = 9,
              .searcher = Counting(rule),
              .stop = after_steps(2),
              .execution = on_cpus(4)});
}

TEST(OwnSearcher, HasSeenEveryEarlierEventWhenItSuggests) {
  Tape tape;
  const auto second_fails = [](Trial& trial, int count) {
    return trial.id() == 1 && count == 2 ? throw Oops() : Result();
  };
  run({.trainable = stepper(second_fails),
       .space = {{"n", randint(0, 9)}},
       .num_samples = 2,
       .searcher = Counting([](auto...) { return Kind::Config; }, &tape),
       .points_to_evaluate = {{{"n", 5}}},
       .stop = after_steps(2),
       .failures = {.max_failures = 1},
       .execution = on_cpus(1)});
  EXPECT_THAT(tape.lines(),
              ElementsAre("add with null 0", "step 1 of 0", "threshold at 2 of 0",
                          "suggest 0 for 1", "add with 7 1", "step 1 of 1", "failed at 1 of 1"));
}

TEST(OwnSearcher, MayWaitForAGenerationToEnd) {
  Tally met;
  const auto by_threes = [](std::int64_t index, int ended) {
    return ended >= index / 3 * 3 ? Kind::Config : Kind::Wait;
  };
  const auto together = [&](Trial& trial) { met.meet((trial.config().get<int>("n") / 3 + 1) * 3); };
  const Analysis analysis = search(by_threes, together);
  EXPECT_EQ(analysis.end_reason(), EndReason::Finished);
  EXPECT_EQ(statuses(analysis), std::vector(9, Terminated));
}

TEST(OwnSearcher, FinishesTheRunWhenExhaustedAndStallsItByWaitingForEver) {
  for (const Kind kind : {Kind::Exhausted, Kind::Wait}) {
    const Analysis analysis =
        search([=](std::int64_t index, int) { return index < 2 ? Kind::Config : kind; });
    EXPECT_EQ(analysis.end_reason(), kind == Kind::Wait ? EndReason::Stalled : EndReason::Finished);
    EXPECT_THAT(statuses(analysis), ElementsAre(Terminated, Terminated));
  }
}

TEST(OwnSearcher, DoesNotHoldReportsUpWhileItThinks) {
  Tally thinking;
  Tally reported;
  const auto slow = [&](std::int64_t index, int) {
    if (index == 1) {
      thinking.add();
      reported.await(500);
    }
    return Kind::Config;
  };
  const auto chatty = [&](Trial& trial) {
    thinking.await();
    while (reported.count() < 500 && trial.report({{"loss", 1}})) {
      reported.add();
    }
  };
  const Analysis analysis = run(
      {.trainable = chatty, .num_samples = 2, .searcher = Counting(slow), .execution = on_cpus(2)});
  EXPECT_EQ(analysis.trial(0).last_result.step(), 500);
}

TEST(OwnSearcher, ThatThrowsEndsTheRun) {
  EXPECT_THROW(
      search([](std::int64_t index, int) { return index == 3 ? throw Oops() : Kind::Config; }),
      Oops);
  EXPECT_REFUSED("seed 3 will not do", run({.trainable = stepper(),
                                            .objective = minimize("refused"),
                                            .searcher = Counting({}),
                                            .seed = 3}));
  const auto no_name = [](const TrialInfo&) -> std::string { throw Oops(); };
  EXPECT_THROW(run({.trainable = stepper(), .storage = {.trial_name_creator = no_name}}), Oops);
}

TEST(OwnSearcher, IsCopiedForEachRun) {
  const auto until_one_ends = [](std::int64_t, int ended) {
    return ended == 0 ? Kind::Config : Kind::Exhausted;
  };
  const Experiment experiment{.trainable = curves({{1}}),
                              .num_samples = unlimited,
                              .searcher = Counting(until_one_ends),
                              .execution = on_cpus(1)};
  EXPECT_EQ(run(experiment).trials().size(), 1);
  EXPECT_EQ(run(experiment).trials().size(), 1);
}

}  // namespace
}  // namespace rung::rig
