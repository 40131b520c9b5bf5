#include <gmock/gmock.h>

#include <memory>
#include <set>
#include <stdexcept>
#include <thread>

#include "runtime/rig.hpp"
#include "runtime/scripted_scheduler.hpp"

namespace rung::rig {
namespace {

namespace fs = std::filesystem;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;
using enum TrialStatus;

double triple(const Config& config) { return 3 * config.get<double>("x"); }

TEST(Functions, TakeAConfigATrialOrBothAndReturnANumberAResultOrNothing) {
  const std::vector<AnyTrainable> functions = {
      triple,
      [](const Config& config) { return 3 * config.get<int>("x"); },
      [](const Trial& trial) { return 3 * trial.config().get<float>("x"); },
      [](const Config& config, Trial&) { return Result{{"loss", triple(config)}}; },
      [](const Config& config, Trial& trial) { trial.report({{"loss", triple(config)}}); },
      [three = std::make_unique<int>(3)](const Config& c) { return *three * c.get<int>("x"); },
      std::function<double(const Config&)>(triple),
  };
  for (const AnyTrainable& function : functions) {
    const Analysis analysis =
        run({.trainable = function, .space = {{"x", 2}}, .objective = minimize("loss")});
    EXPECT_THAT(column(analysis.history(0), "loss"), ElementsAre(6));
    EXPECT_EQ(analysis.trial(0).stop_reason, StopReason::Completed);
    EXPECT_THAT(analysis.warnings(), IsEmpty());
  }
}

TEST(Functions, ReturnAValueAfterTheirReports) {
  const Analysis analysis = run({.trainable = [](Trial& trial) {
    trial.report({{"value", 1}});
    return 2;
  }});
  EXPECT_THAT(column(analysis.history(0), "value"), ElementsAre(1, 2));
  EXPECT_THAT(column(analysis.history(0), "done"), ElementsAre(false, true));
}

TEST(Functions, NeedNotReport) {
  const Analysis analysis = run({.trainable = [](const Config&) {}});
  EXPECT_EQ(analysis.trial(0).status, Terminated);
  EXPECT_TRUE(analysis.trial(0).last_result.empty());
}

TEST(Functions, HaveOnlyTheirReturnedValueCountOnceTheyAreToldToReturn) {
  std::vector<bool> answers;
  const auto obstinate = [&](Trial& trial) {
    for (int i = 0; i < 4; ++i) {
      answers.push_back(trial.report({{"value", i}}));
    }
    return 99;
  };
  const Analysis analysis = run({.trainable = obstinate, .stop = after_steps(2)});
  EXPECT_THAT(answers, ElementsAre(true, false, false, false));
  EXPECT_THAT(column(analysis.history(0), "value"), ElementsAre(0, 1, 99.0));
}

/// Notes each call, and fails the second step of its first attempt.
class Noting final : public Trainable {
 public:
  explicit Noting(Tape* tape) : tape_(tape) { note("make"); }
  ~Noting() override { note("destroy"); }

  void setup(const Config& /*config*/) override { note("setup"); }
  Result step() override {
    note("step");
    if (trial().attempt() == 1 && trial().iteration() == 1) {
      throw Oops();
    }
    return {{"done", trial().iteration() == 1}};
  }
  void save(const fs::path& dir) override { note(fs::is_empty(dir) ? "save" : "save over files"); }
  void restore(const fs::path& /*dir*/) override { note("restore"); }

 private:
  void note(const char* call) {
    tape_->add(std::this_thread::get_id() == home_ ? call : "on another thread");
  }

  Tape* tape_;
  std::thread::id home_ = std::this_thread::get_id();
};

TEST(Classes, GetANewObjectOnOneThreadForEachAttempt) {
  Tape tape;
  run({.trainable = trainable<Noting>(&tape),
       .checkpoints = {.every_iterations = 1},
       .failures = {.max_failures = 1}});
  EXPECT_THAT(tape.lines(), ElementsAre("make", "setup", "step", "save", "step", "destroy",  //
                                        "make", "setup", "restore", "step", "save", "destroy"));
}

TEST(Classes, ShareTheirArguments) {
  struct Reader final : Trainable {
    explicit Reader(const int& data) : seen(&data) {}
    Result step() override { return {{"data", *seen}, {"done", true}}; }
    const int* seen;
  };
  int data = 1;
  const AnyTrainable copying = trainable<Reader>(data);
  const AnyTrainable sharing = trainable<Reader>(std::cref(data));
  data = 2;
  EXPECT_EQ(run({.trainable = copying}).trial(0).last_result.at("data"), 1);
  EXPECT_EQ(run({.trainable = sharing}).trial(0).last_result.at("data"), 2);
}

TEST(Classes, MayBeChosenAtRunTime) {
  const auto made = AnyTrainable::from_factory("made", [] { return std::make_unique<Stepper>(); });
  const Analysis analysis =
      run({.trainable = made, .stop = after_steps(2), .checkpoints = {.at_end = true}});
  EXPECT_THAT(analysis.trial(0).name, StartsWith("made_"));
  EXPECT_THAT(saved_counts(analysis), ElementsAre(2));

  const auto null = AnyTrainable::from_factory("null", [] { return nullptr; });
  EXPECT_THAT(run({.trainable = null}).trial(0).error, HasSubstr("factory returned null"));
}

TEST(Classes, HaveNoTrialInTheirConstructor) {
  struct Hasty final : Forgetful {
    Hasty() { trial(); }
  };
  EXPECT_THAT(run({.trainable = trainable<Hasty>()}).trial(0).error, HasSubstr("into setup()"));
}

TEST(TrialContext, AgreesWithTheAnalysis) {
  const auto introspect = [](Trial& trial) {
    return Result{{"id", trial.id()},
                  {"name", trial.name()},
                  {"seed", trial.seed()},
                  {"attempt", trial.attempt()},
                  {"iteration", trial.iteration()},
                  {"metric", trial.objective().metric},
                  {"cpu", trial.resources().cpu},
                  {"gpus", trial.gpus().size()},
                  {"restores", trial.restore_dir().has_value()},
                  {"stopping", trial.stop_requested()},
                  {"dir", trial.dir().string()}};
  };
  const Analysis analysis = run({.trainable = introspect,
                                 .objective = minimize("id"),
                                 .num_samples = 20,
                                 .resources = {.cpu = 0.5}});
  std::set<std::uint32_t> seeds;
  for (const TrialInfo& trial : analysis.trials()) {
    const Result expected{{"id", trial.id},
                          {"name", trial.name},
                          {"seed", trial.seed},
                          {"attempt", 1},
                          {"iteration", 0},
                          {"metric", "id"},
                          {"cpu", 0.5},
                          {"gpus", 0},
                          {"restores", false},
                          {"stopping", false},
                          {"dir", analysis.dir(trial.id).string()}};
    EXPECT_EQ(Value::map(trial.last_result.reported()), expected.to_value());
    EXPECT_TRUE(fs::is_directory(analysis.dir(trial.id)));
    EXPECT_LT(trial.seed, 1U << 31U);
    seeds.insert(trial.seed);
  }
  EXPECT_EQ(seeds.size(), 20);
}

/// In trial 1, it calls `fault` from the named member.
class Faulty final : public Trainable {
 public:
  Faulty(std::string member, std::function<void()> fault, Tally* made)
      : member_(std::move(member)), fault_(std::move(fault)), made_(made) {
    made_->add();
    enter("constructor");
  }

  void setup(const Config& /*config*/) override { enter("setup"); }
  Result step() override {
    enter("step");
    return {{"done", true}};
  }
  void save(const fs::path& /*dir*/) override { enter("save"); }
  void export_model(const fs::path& /*dir*/) override { enter("export_model"); }

 private:
  void enter(std::string_view member) const {
    if (member == member_ && made_->count() == 2) {
      fault_();
    }
  }

  std::string member_;
  std::function<void()> fault_;
  Tally* made_;
};

TEST(Failures, OfAnyKindInAnyMemberFailOneTrialAlone) {
  const std::vector<std::pair<std::string, std::function<void()>>> faults = {
      {"int", [] { throw 42; }},
      {"Oops", [] { throw Oops(); }},
      {"plain text", [] { throw "plain text"; }},
      {"std::logic_error: bad", [] { throw std::logic_error("bad"); }},
      {"bad_alloc", [] { throw std::bad_alloc(); }},
      {"my input", [] { throw InputError("my input"); }},
      {"my store", [] { throw StorageError("my store"); }},
  };
  for (const std::string member : {"constructor", "setup", "step", "save", "export_model"}) {
    for (const auto& [words, fault] : faults) {
      SCOPED_TRACE(testing::Message() << words << " from " << member);
      Tally made;
      const Analysis analysis = run({.trainable = trainable<Faulty>(member, fault, &made),
                                     .num_samples = 3,
                                     .checkpoints = {.at_end = true, .exports = {Export::Model}},
                                     .execution = on_cpus(1)});
      ASSERT_THAT(statuses(analysis), ElementsAre(Terminated, Error, Terminated));
      EXPECT_THAT(analysis.trial(1).error, HasSubstr(words));
      EXPECT_EQ(analysis.trial(1).stop_reason, StopReason::Failed);
      EXPECT_THAT(saved_counts(analysis, 1), IsEmpty());
      EXPECT_EQ(analysis.end_reason(), EndReason::Finished);
    }
  }
}

TEST(Failures, OfTheInputAreNotRetriedThoughABusyDirectoryIs) {
  const auto tried = [](const std::function<void()>& fault) {
    return run({.trainable = [&](Trial& /*trial*/) { fault(); }, .failures = {.max_failures = 2}})
        .trial(0);
  };
  const TrialInfo refused = tried([] { throw InputError("no"); });
  EXPECT_EQ(refused.num_attempts, 1);
  EXPECT_TRUE(refused.has_bad_input);
  const TrialInfo busy = tried([] { throw BusyError("not now"); });
  EXPECT_EQ(busy.num_attempts, 3);
  EXPECT_FALSE(busy.has_bad_input);
}

TEST(Failures, NameAMisspeltParameter) {
  const Analysis analysis = run({.trainable = triple, .space = {{"xx", 1}}});
  EXPECT_THAT(analysis.trial(0).error, HasSubstr("did you mean 'xx'"));
}

TEST(Failures, AreRetriedFromTheNewestCheckpointWithTheSameSeed) {
  Tape tape;
  const auto flaky = [&](Trial& trial, int count) {
    if (trial.attempt() == 1 && count == 6) {
      throw std::runtime_error("flaky");
    }
    return Result{{"seed", trial.seed()}, {"loss", count}};
  };
  const auto ask = [&](const TrialInfo&, const Result& result, const TrialBoard&) {
    tape.add("step", result.step());
    return Decision::Continue;
  };
  const Analysis analysis =
      run({.trainable = stepper(flaky),
           .scheduler = Scripted({.decide = ask}),
           .stop = after_steps(7),
           .checkpoints = {.every_iterations = 2, .rank_by = minimize("loss")},
           .failures = {.max_failures = 1}});
  const TrialInfo& trial = analysis.trial(0);
  EXPECT_EQ(trial.status, Terminated);
  EXPECT_EQ(trial.num_attempts, 2);
  EXPECT_EQ(trial.num_failures, 1);
  EXPECT_THAT(trial.error, HasSubstr("flaky"));
  const std::vector<Result> history = analysis.history(0);
  EXPECT_THAT(column(history, "count"), ElementsAre(1, 2, 3, 4, 5, 6, 7));
  EXPECT_THAT(column(history, "training_iteration"), ElementsAre(1, 2, 3, 4, 5, 6, 7));
  EXPECT_THAT(column(history, "iterations_since_restore"), ElementsAre(1, 2, 3, 4, 1, 2, 3));
  EXPECT_THAT(column(history, "seed"), Each(trial.seed));
  EXPECT_EQ(history.at(4).attempt(), 2);
  EXPECT_THAT(tape.lines(),
              ElementsAre("step 1", "step 2", "step 3", "step 4", "step 5", "step 6"));
}

TEST(Failures, AreRetriedAsOftenAsAllowed) {
  const auto tenth_time_lucky = [](Trial& trial) {
    if (trial.attempt() < 10) {
      throw Oops();
    }
  };
  const auto outcome = [&](int max_failures) {
    const TrialInfo trial =
        run({.trainable = tenth_time_lucky, .failures = {.max_failures = max_failures}}).trial(0);
    return std::tuple(trial.status, trial.num_attempts, trial.num_failures);
  };
  EXPECT_EQ(outcome(0), std::tuple(Error, 1, 1));
  EXPECT_EQ(outcome(8), std::tuple(Error, 9, 9));
  EXPECT_EQ(outcome(9), std::tuple(Terminated, 10, 9));
  EXPECT_EQ(outcome(unlimited), std::tuple(Terminated, 10, 9));
}

TEST(Failures, RetriedForEverDoNotHoldOtherTrialsUp) {
  Tally finished;
  const auto needs_the_others = [&](Trial& trial) {
    if (trial.id() == 0 && finished.count() < 3 && trial.attempt() < 100) {
      throw Oops();
    }
    finished.add();
  };
  const Analysis analysis = run({.trainable = needs_the_others,
                                 .num_samples = 4,
                                 .failures = {.max_failures = unlimited},
                                 .execution = on_cpus(1)});
  EXPECT_THAT(statuses(analysis), Each(Terminated));
  EXPECT_EQ(analysis.trial(0).num_attempts, 4);
}

TEST(Failures, EndTheRunUnderFailFast) {
  Tally started;
  const auto second_fails = [&](Trial& trial) {
    started.meet(2);
    if (trial.id() == 1) {
      throw Oops();
    }
    await_stop(trial);
  };
  const Analysis analysis = run({.trainable = second_fails,
                                 .num_samples = 10,
                                 .failures = {.fail_fast = true},
                                 .execution = on_cpus(2)});
  EXPECT_EQ(analysis.end_reason(), EndReason::FailFast);
  EXPECT_THAT(statuses(analysis), ElementsAre(Pending, Error));
}

TEST(Timeouts, FailAnAttemptHoweverItEnds) {
  const auto overdue = [](Trial& trial) {
    await_stop(trial);
    if (trial.id() == 1) {
      EXPECT_FALSE(trial.report({{"late", 1}}));
    } else if (trial.id() == 2) {
      throw Oops();
    }
  };
  const Analysis analysis = run({.trainable = overdue,
                                 .num_samples = 3,
                                 .failures = {.max_failures = 1, .trial_timeout_seconds = 0.01},
                                 .execution = on_cpus(2)});
  ASSERT_THAT(statuses(analysis), ElementsAre(Error, Error, Error));
  for (const TrialInfo& trial : analysis.trials()) {
    EXPECT_THAT(trial.error, HasSubstr("the trial timeout of 0.01 s"));
    EXPECT_EQ(trial.num_failures, 2);
    EXPECT_TRUE(trial.last_result.empty());
  }
}

TEST(Timeouts, EndATrialThatNeverAsksAtItsNextReport) {
  const Analysis analysis =
      run({.trainable = stepper(), .failures = {.trial_timeout_seconds = 0.01}});
  EXPECT_THAT(analysis.trial(0).error, HasSubstr("timed out"));
}

TEST(Timeouts, LeaveAQuickTrialAloneAndDoNotDelayTheEnd) {
  const Analysis analysis = run({.trainable = curves({{1, 2}}),
                                 .stop = {.time_budget_seconds = 1e300},
                                 .failures = {.trial_timeout_seconds = 1e300}});
  EXPECT_EQ(analysis.trial(0).stop_reason, StopReason::Completed);
}

}  // namespace
}  // namespace rung::rig
