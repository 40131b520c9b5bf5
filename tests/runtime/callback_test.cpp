#include <gmock/gmock.h>

#include <memory>
#include <thread>

#include "runtime/rig.hpp"
#include "runtime/scripted_scheduler.hpp"
#include "support/scratch_dir.hpp"

namespace rung::rig {
namespace {

namespace fs = std::filesystem;
using test::ScratchDir;
using testing::ElementsAre;

/// Turns each call but `on_progress` into a line, and hands it to a function.
class Listener final : public Callback {
 public:
  using Hear = std::function<void(RunContext&, const std::string& line, const TrialInfo&)>;
  explicit Listener(Hear hear) : hear_(std::move(hear)) {}

  void on_run_start(RunContext& run) override { hear_(run, "begin", {}); }
  void on_trial_start(RunContext& run, const TrialInfo& trial) override {
    pass_on(run, "start", trial);
  }
  void on_result(RunContext& run, const TrialInfo& trial, const Result& result) override {
    pass_on(run, "step " + std::to_string(result.step()), trial);
  }
  void on_checkpoint(RunContext& run, const TrialInfo& trial,
                     const CheckpointInfo& checkpoint) override {
    pass_on(run, "saved " + std::to_string(count_in(checkpoint.path)), trial);
  }
  void on_trial_pause(RunContext& run, const TrialInfo& trial) override {
    pass_on(run, "pause", trial);
  }
  void on_trial_error(RunContext& run, const TrialInfo& trial) override {
    pass_on(run, "error", trial);
  }
  void on_trial_end(RunContext& run, const TrialInfo& trial) override {
    pass_on(run, "end", trial);
  }
  void on_warning(RunContext& run, std::string_view warning) override {
    hear_(run, std::string(warning.substr(0, warning.find(','))), {});
  }
  void on_run_end(RunContext& run, const Progress& progress) override {
    hear_(run, std::string(to_string(progress.end_reason.value())), {});
  }

 private:
  void pass_on(RunContext& run, const std::string& what, const TrialInfo& trial) {
    hear_(run, what + ' ' + std::string(to_string(trial.status)), trial);
  }

  Hear hear_;
};

std::shared_ptr<Callback> listener(Listener::Hear hear) {
  return std::make_shared<Listener>(std::move(hear));
}

std::shared_ptr<Callback> taping(Tape& tape) {
  return listener([&tape](RunContext&, const std::string& line, auto&) { tape.add(line); });
}

TEST(Callbacks, HearEachEventInOrderWithTheTrialAsItThenWas) {
  const ScratchDir scratch;
  const auto flaky = [](Trial& trial, int count) {
    return trial.attempt() == 2 && count == 3 ? throw Oops() : Result();
  };
  for (const fs::path& local_dir : {fs::path(), scratch.path()}) {
    Tape tape;
    run({.trainable = stepper(flaky),
         .objective = minimize("loss"),
         .scheduler = Scripted({.decide = decide_at(1, Decision::Pause)}),
         .stop = after_steps(3),
         .checkpoints = {.automatic = false},
         .failures = {.max_failures = 1},
         .storage = {.local_dir = local_dir},
         .callbacks = {taping(tape)}});
    EXPECT_THAT(tape.lines(),
                ElementsAre("begin", "start RUNNING", "step 1 RUNNING", "saved 1 RUNNING",
                            "pause PAUSED", "start RUNNING", "step 2 RUNNING", "error PENDING",  //
                            "start RUNNING", "step 2 RUNNING", "step 3 RUNNING", "end TERMINATED",
                            "no trial has reported 'loss'", "finished"));
  }
}

TEST(Callbacks, HearOfAFinalFailureAsAnErrorAndAnEnd) {
  Tape tape;
  run({.trainable = [](const Config&) { throw Oops(); }, .callbacks = {taping(tape)}});
  EXPECT_THAT(tape.lines(), ElementsAre("begin", "start RUNNING", "error ERROR", "end ERROR",
                                        testing::StartsWith("1 of 1 trials failed"), "finished"));
}

TEST(Callbacks, KnowTheirRunAndHearOnlyOfWhatIsStored) {
  const ScratchDir scratch;
  Tape tape;
  const auto inspect = [&](RunContext& run, const std::string& line, const TrialInfo& trial) {
    if (line == "begin") {
      tape.add(run.name() + ' ' + run.objective().metric + ' ' + run.space().dimensions()[0].path +
               (run.is_resumed() ? " resumed" : " new"));
    } else if (line == "end TERMINATED") {
      const Analysis stored = Analysis::open(run.dir());
      EXPECT_TRUE(stored.trial(trial.id).is_finished());
      EXPECT_TRUE(fs::equivalent(run.dir(trial), stored.dir(trial.id)));
    }
  };
  for (const int samples : {1, 2}) {
    run({.name = "mine",
         .trainable = [](const Config& config) { return config.get<double>("x"); },
         .space = {{"x", uniform(0, 1)}},
         .objective = minimize("loss"),
         .num_samples = samples,
         .storage = {.local_dir = scratch.path(), .resume = true, .logs = LogOptions::none()},
         .callbacks = {listener(inspect)}});
  }
  EXPECT_THAT(tape.lines(), ElementsAre("mine loss x new", "mine loss x resumed"));
}

TEST(Callbacks, HoldNoTrialUpAndStillFindEachCheckpoint) {
  Tally last_step;
  Tape tape;
  const auto lagging = [&](RunContext&, const std::string& line, auto&) {
    last_step.await();
    if (line.starts_with("saved")) {
      tape.add(line);
    }
  };
  const auto step = [&](Trial&, int count) {
    if (count == 4) {
      last_step.add();
    }
    return Result{{"done", count == 4}};
  };
  const Analysis analysis = run({.trainable = stepper(step),
                                 .checkpoints = {.every_iterations = 1, .keep = 1},
                                 .callbacks = {listener(lagging)}});
  EXPECT_THAT(tape.lines(), ElementsAre("saved 1 RUNNING", "saved 2 RUNNING", "saved 3 RUNNING",
                                        "saved 4 RUNNING"));
  EXPECT_THAT(saved_counts(analysis), ElementsAre(4));
}

TEST(Callbacks, GetProgressWhileNothingHappensAndMayCancel) {
  struct Impatient final : Callback {
    void on_progress(RunContext& run, const Progress& progress) override {
      if (progress.running.size() == 1) {
        run.cancel();
      }
    }
  };
  Tape tape;
  const Analysis analysis =
      run({.trainable = await_stop, .callbacks = {std::make_shared<Impatient>(), taping(tape)}});
  EXPECT_THAT(statuses(analysis), ElementsAre(TrialStatus::Pending));
  EXPECT_THAT(tape.lines(), ElementsAre("begin", "start RUNNING", "cancelled"));
}

TEST(Callbacks, ThatThrowEndTheRunAndStillHearOfItsEnd) {
  const ScratchDir scratch;
  Tape own;
  Tape other;
  const auto throwing = [&](RunContext&, const std::string& line, auto&) {
    own.add(line);
    if (line.starts_with("step")) {
      throw Oops();
    }
  };
  const auto waits_at_first = [](Trial& trial) {
    trial.report({});
    trial.report({});
    if (trial.attempt() == 1) {
      await_stop(trial);
    }
  };
  Experiment experiment{.trainable = waits_at_first,
                        .storage = {.local_dir = scratch.path(), .resume = true},
                        .callbacks = {listener(throwing), taping(other)}};
  EXPECT_THROW(run(experiment), Oops);
  EXPECT_THAT(own.lines(), ElementsAre("begin", "start RUNNING", "step 1 RUNNING", "aborted"));
  EXPECT_THAT(other.lines(), testing::IsSupersetOf({"step 1 RUNNING", "aborted"}));
  experiment.callbacks.clear();
  EXPECT_THAT(statuses(run(experiment)), ElementsAre(TrialStatus::Terminated));
}

TEST(Callbacks, AreRethrownFromTheFirstCallAndTheLast) {
  for (const char* fatal : {"begin", "finished"}) {
    const auto throwing = [&](RunContext&, const std::string& line, auto&) {
      if (line == fatal) {
        throw Oops();
      }
    };
    EXPECT_THROW(run({.trainable = curves({{1}}), .callbacks = {listener(throwing)}}), Oops);
  }
}

TEST(Callbacks, AreNeverCalledConcurrentlyEvenIfRunsShareThem) {
  int calls = 0;
  const auto racy = [&](auto&...) {
    const int before = calls;
    std::this_thread::yield();
    calls = before + 1;
  };
  const Experiment each{.trainable = stepper(),
                        .num_samples = 4,
                        .stop = after_steps(20),
                        .execution = on_cpus(8),
                        .callbacks = {listener(racy)}};
  run_all({each, each, each});
  EXPECT_EQ(calls, 3 * (2 + 4 * (2 + 20)));
}

}  // namespace
}  // namespace rung::rig
