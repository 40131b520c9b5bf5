#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "os/process/descriptor.hpp"
#include "process/worker_rig.hpp"
#include "runtime/scripted_scheduler.hpp"
#include "support/captured_process.hpp"
#include "support/patience.hpp"
#include "support/processes.hpp"
#include "support/scratch_dir.hpp"

namespace rung::rig {
namespace {

using test::comes_true;
using test::is_running;
using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;
using testing::ThrowsMessage;

Experiment with_fault(const std::string& trainable, const std::string& fault) {
  Experiment experiment = in_worker(trainable);
  experiment.space = {{"fault", fault}};
  experiment.storage.logs.stderr_file = "stderr";
  return experiment;
}

struct EarlyTimeouts final : Callback {
  void on_trial_error(RunContext& /*run*/, const TrialInfo& trial) override {
    has_seen_one |= trial.error.starts_with("timed out") && !trial.error.ends_with("about to hang");
  }

  bool has_seen_one = false;
};

/// A hang gets a trial timeout, which grows until it strikes nothing else.
Analysis run_to_fault(Experiment& experiment) {
  if (experiment.space.sample(0).get<std::string>("fault") != "hang") {
    return run(experiment);
  }
  std::optional<Analysis> analysis;
  EXPECT_TRUE(test::holds_with_enough_time(1, [&](double seconds) {
    const auto early = std::make_shared<EarlyTimeouts>();
    experiment.callbacks = {early};
    experiment.failures.trial_timeout_seconds = seconds;
    analysis = run(experiment);
    return !early->has_seen_one;
  }));
  return analysis.value();
}

TEST(WorkerResults, HaveWhatAFunctionReturnsAfterItsLastReport) {
  Experiment experiment = in_worker("sum_up");
  experiment.stop = after_steps(2);
  const std::vector<Result> history = run(experiment).history(0);
  EXPECT_THAT(column(history, "value"), ElementsAre(1, 1, 0.5));
  EXPECT_THAT(column(history, "size"), ElementsAre(7, 7, 7));
  EXPECT_THAT(column(history, "training_iteration"), ElementsAre(1, 2, 2));
}

TEST(WorkerFaults, FailOneAttemptWhichIsRetriedFromItsCheckpoint) {
  for (const auto& [fault, story] : std::map<std::string, std::string>{
           {"segfault", "the worker was killed by SIGSEGV (Segmentation fault)"},
           {"abort", "the worker was killed by SIGABRT"},
           {"be killed", "the worker was killed by SIGKILL (Killed), as happens when memory runs"},
           {"exit", "the worker exited with status 0"},
           {"throw", "std::logic_error: as asked"},
           {"scribble", "the worker sent a garbled message"},
           {"hang", "timed out: the attempt ran for longer than the trial timeout of "}}) {
    SCOPED_TRACE(fault);
    Experiment experiment = with_fault("faulty", fault);
    experiment.num_samples = 2;
    experiment.stop = after_steps(4);
    experiment.checkpoints.every_iterations = 2;
    experiment.failures.max_failures = 1;
    const Analysis analysis = run_to_fault(experiment);
    const std::optional<double> limit = experiment.failures.trial_timeout_seconds;
    const std::string rest =
        limit ? std::to_string(static_cast<int>(*limit)) + " s; the worker was killed by SIGKILL"
              : "";
    EXPECT_THAT(statuses(analysis), Each(TrialStatus::Terminated));
    EXPECT_THAT(analysis.trial(0).error,
                AllOf(StartsWith(story + rest), EndsWith("stderr:\nabout to " + fault)));
    const std::vector<Result> history = analysis.history(0);
    EXPECT_THAT(column(history, "count"), ElementsAre(1, 2, 3, 4));
    EXPECT_THAT(column(history, "iterations_since_restore"), ElementsAre(1, 2, 1, 2));
    EXPECT_NE(history.at(0).at("pid"), history.at(3).at("pid"));
    EXPECT_EQ(analysis.trial(1).num_failures, 0);
  }
}

TEST(WorkerFaults, LeaveNoHalfWrittenCheckpoint) {
  for (const auto& [fault, story] :
       {std::pair("segfault", "SIGSEGV"), std::pair("throw", "as asked"),
        std::pair("hang", "timed out")}) {
    Experiment experiment = with_fault("faulty_save", fault);
    const Analysis analysis = run_to_fault(experiment);
    EXPECT_EQ(analysis.trial(0).status, TrialStatus::Error);
    EXPECT_THAT(analysis.trial(0).error, HasSubstr(story));
    EXPECT_THAT(saved_counts(analysis), testing::IsEmpty());
  }
}

TEST(WorkerFaults, AFullDiskEndsTheRunAndNotTheTrial) {
  const test::QuickDir dir;
  Experiment experiment = with_fault("faulty_save", "fill the disk");
  experiment.storage.local_dir = dir.path();
  EXPECT_THAT([&] { run(experiment); }, ThrowsMessage<StorageError>(HasSubstr("disk is full")));
  const TrialInfo trial = Analysis::open(dir.path() / "default").trial(0);
  EXPECT_EQ(trial.status, TrialStatus::Pending);
  EXPECT_EQ(trial.num_failures, 0);
}

// A sanitizer's shadow memory counts against the limit.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
TEST(WorkerFaults, MemoryPastTheLimitFailsTheAttempt) {
  Experiment experiment = in_worker("hog");
  experiment.resources.memory_bytes = 200 << 20;
  EXPECT_THAT(run(experiment).trial(0).error,
              AllOf(HasSubstr("bad_alloc"), HasSubstr("its memory was limited to 200 MiB")));
}
#endif

TEST(WorkerFaults, ACrashTakesTheWorkersDescendantsAlong) {
  const TrialInfo trial = run(with_fault("spawn", "segfault")).trial(0);
  EXPECT_THAT(trial.error, HasSubstr("SIGSEGV"));
  EXPECT_FALSE(is_running(trial.last_result.get<std::int64_t>("daemon")));
}

TEST(WorkerFaults, AWorkerThatDiedWhileIdleCostsNoTrialAnything) {
  Experiment experiment = in_worker("describe_worker");
  experiment.num_samples = 2;
  pid_t worker = 0;
  const auto note_worker = [&](const TrialInfo& trial) {
    worker = trial.last_result.get<pid_t>("pid");
    return Actions();
  };
  experiment.scheduler = Scripted({.after_complete = note_worker});
  // With one slot, the second trial is named between the two attempts.
  experiment.storage.trial_name_creator = [&](const TrialInfo& trial) {
    if (trial.id == 1) {
      EXPECT_EQ(worker > 0 ? ::kill(worker, SIGKILL) : -1, 0);
      EXPECT_TRUE(comes_true([&] { return ::kill(worker, 0) != 0; }));
    }
    return "trial";
  };
  const Analysis analysis = run(experiment);
  EXPECT_THAT(statuses(analysis), Each(TrialStatus::Terminated));
  EXPECT_NE(analysis.trial(0).last_result.at("pid"), analysis.trial(1).last_result.at("pid"));
}

TEST(WorkerFaults, OneAfterTheLastStepIsOnlyAWarning) {
  for (const char* fault : {"segfault", "hang"}) {
    Experiment experiment = with_fault("faulty_end", fault);
    experiment.stop = after_steps(2);
    const Analysis analysis = run_to_fault(experiment);
    EXPECT_EQ(analysis.trial(0).status, TrialStatus::Terminated);
    EXPECT_EQ(analysis.history(0).size(), 2);
    EXPECT_THAT(analysis.warnings(), testing::Contains(HasSubstr("after the last step of trial")));
  }
}

TEST(WorkerFaults, ATrialsWorkingDirectoryIsNotTheNextOnes) {
  Experiment experiment = in_worker("wander");
  experiment.num_samples = 2;
  EXPECT_EQ(run(experiment).trial(1).last_result.at("began_in"),
            Value(std::filesystem::current_path().string()));
}

TEST(WorkerFaults, AWorkerOutlastsOneSigtermSoThatItCanSave) {
  Experiment experiment = in_worker("signalled");
  experiment.stop = after_steps(3);
  EXPECT_EQ(run(experiment).history(0).size(), 3);
}

TEST(WorkerFaults, AWorkerOutlastsEveryHangUp) {
  Experiment experiment = in_worker("hung_up");
  experiment.stop = after_steps(3);
  EXPECT_EQ(run(experiment).history(0).size(), 3);
}

TEST(WorkerFaults, PrintingIntoAClosedPipeEndsNeitherTheTrialNorAHostWithoutAGuard) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto host = [] {
    std::signal(SIGPIPE, SIG_DFL);
    detail::DescriptorPair pipe = detail::make_pipe();
    pipe.ours.close();
    ::dup2(pipe.theirs.number(), STDOUT_FILENO);
    ::dup2(pipe.theirs.number(), STDERR_FILENO);
    Experiment experiment = in_worker("chatter");
    experiment.callbacks = {terminal_progress()};
    const TrialStatus status = run(experiment).trial(0).status;
    const bool is_untouched = std::signal(SIGPIPE, SIG_DFL) == SIG_DFL;
    ::_exit(status == TrialStatus::Terminated && is_untouched ? 0 : 1);
  };
  EXPECT_EXIT(host(), testing::ExitedWithCode(0), "");
}

TEST(WorkerFaults, SignalsToTheWholeJobAreNoFailure) {
  RunHandle handle = start(with_fault("spawn", "wait"));
  ASSERT_TRUE(comes_true([&] { return handle.progress().results > 0; }));
  handle.cancel();
  const auto worker = handle.snapshot().trial(0).last_result.get<pid_t>("pid");
  EXPECT_TRUE(comes_true([&] { return ::kill(worker, SIGTERM) != 0; }));
  const TrialInfo trial = handle.wait().trial(0);
  EXPECT_EQ(trial.status, TrialStatus::Pending);
  EXPECT_EQ(trial.num_failures, 0);
}

TEST(WorkerFaults, WorkersThatCannotServeEndTheRun) {
  for (const auto& [fault, story] :
       {std::pair("no worker_main", "exited with status 2 before rung::worker_main was ready"),
        std::pair("no names", "there is no trainable 'stepper'")}) {
    Experiment experiment = with_fault("stepper", "");
    experiment.failures.max_failures = unlimited;
    ::setenv(worker_fault_variable, fault, 1);  // NOLINT(concurrency-mt-unsafe)
    EXPECT_THAT([&] { run(experiment); }, ThrowsMessage<Error>(HasSubstr(story)));
    ::unsetenv(worker_fault_variable);  // NOLINT(concurrency-mt-unsafe)
  }
}

TEST(AutomaticSave, ThatKillsItsWorkerCostsNoFinishedTrial) {
  const test::QuickDir scratch;
  Experiment experiment = in_worker("dies_saving");
  experiment.storage.local_dir = scratch.path();
  const Analysis analysis = run(experiment);
  EXPECT_EQ(analysis.trial(0).status, TrialStatus::Terminated);
  EXPECT_THAT(analysis.warnings(), testing::Contains(HasSubstr("could not save an automatic")));
}

}  // namespace
}  // namespace rung::rig
