#include <gmock/gmock.h>
#include <unistd.h>

#include <set>

#include "process/worker_rig.hpp"
#include "runtime/scripted_scheduler.hpp"
#include "support/captured_process.hpp"
#include "support/processes.hpp"
#include "support/refusal.hpp"
#include "support/scratch_dir.hpp"

namespace rung::rig {
namespace {

using test::text_of;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::set<std::string> distinct(const Analysis& analysis, std::string_view key) {
  std::set<std::string> values;
  for (const TrialInfo& trial : analysis.trials()) {
    values.insert(to_string(trial.last_result.at(key)));
  }
  return values;
}

TEST(Workers, ShowATrialWhatAThreadWould) {
  std::vector<Result> results;
  for (const Executor executor : {Executor::Threads, Executor::Processes}) {
    Experiment experiment = in_worker("describe_trial");
    experiment.space = {{"x", list({uniform(0, 1), "text"})}};
    experiment.objective = minimize("id");
    experiment.num_samples = 2;
    experiment.resources = {.cpu = 0.5, .gpu = 0.25, .custom = {{"disk", 2}}};
    experiment.execution = {.executor = executor,
                            .pool = ResourcePool({.gpu = 1, .custom = {{"disk", 2}}})};
    results.push_back(run(experiment).trial(1).last_result);
  }
  EXPECT_EQ(results[0].reported().size(), 10);
  EXPECT_TRUE(results[0].reported() == results[1].reported());
}

TEST(Workers, PassOnEachWarningOnceAsThreadsDo) {
  for (const Executor executor : {Executor::Threads, Executor::Processes}) {
    Experiment experiment = in_worker("grumble");
    experiment.num_samples = 2;
    experiment.execution = {.executor = executor, .pool = ResourcePool({.cpu = 2})};
    EXPECT_THAT(
        run(experiment).warnings(),
        testing::UnorderedElementsAre("all say this", "last words of 0", "last words of 1"));
  }
}

TEST(Workers, AreReusedAndGoneAfterTheRun) {
  Experiment experiment = in_worker("describe_worker");
  experiment.num_samples = 20;
  const Analysis analysis = run(experiment);
  EXPECT_THAT(statuses(analysis), Each(TrialStatus::Terminated));
  EXPECT_EQ(distinct(analysis, "pid").size(), 1);
  const Result& result = analysis.trial(0).last_result;
  EXPECT_EQ(result.at("pid"), result.at("own_pid"));
  EXPECT_NE(result.at("pid"), ::getpid());
  EXPECT_FALSE(test::is_running(result.get<std::int64_t>("pid")));
  EXPECT_EQ(result.at("devices"), "");
  EXPECT_EQ(result.at("marker"), "unset");
}

TEST(Workers, SeeOnlyTheirOwnDevicesOnTheirOwnNode) {
  Experiment experiment = in_worker("describe_worker");
  experiment.num_samples = 40;
  experiment.resources = {.cpu = 3, .gpu = 1};
  experiment.execution.pool = ResourcePool({.cpu = 8, .gpu = 2, .nodes = 2});
  const Analysis analysis = run(experiment);
  EXPECT_THAT(distinct(analysis, "gpus"), ElementsAre("[0]"));
  EXPECT_THAT(distinct(analysis, "threads"), ElementsAre(R"("3")"));
  EXPECT_THAT(distinct(analysis, "devices"), testing::IsSubsetOf({R"("0")", R"("1")"}));
  EXPECT_THAT(distinct(analysis, "node"), testing::IsSubsetOf({R"("0")", R"("1")"}));
}

TEST(Workers, SaveExportPauseAndRestore) {
  Experiment experiment = in_worker("stepper");
  experiment.num_samples = 2;
  experiment.scheduler = Scripted({.decide = decide_at(2, Decision::Yield)});
  experiment.stop = after_steps(4);
  experiment.checkpoints = {.at_end = true, .exports = {Export::Model}};
  const Analysis analysis = run(experiment);
  EXPECT_EQ(analysis.trial(0).num_attempts, 2);
  EXPECT_THAT(column(analysis.history(0), "count"), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(saved_counts(analysis), ElementsAre(2, 4));
  EXPECT_EQ(count_in(analysis.dir(0) / "export/model"), -40);
  EXPECT_THAT(analysis.warnings(), IsEmpty());
}

TEST(Workers, CarryOnWithAClassThatTurnsOutNotToSave) {
  Experiment experiment = in_worker("forgetful");
  experiment.num_samples = 2;
  experiment.scheduler = Scripted({.decide = decide_at(1, Decision::Yield)});
  experiment.stop = after_steps(3);
  const Analysis analysis = run(experiment);
  EXPECT_THAT(statuses(analysis), Each(TrialStatus::Terminated));
  EXPECT_EQ(analysis.trial(0).num_attempts, 1);
}

TEST(Workers, TellWhichParametersWereRead) {
  Experiment experiment = in_worker("faulty");
  experiment.stop = after_steps(3);
  experiment.failures.max_failures = 1;
  experiment.space = {{"fault", grid({"throw", "exit"})}, {"idle", uniform(0, 1)}};
  EXPECT_THAT(run(experiment).warnings(), ElementsAre(HasSubstr("'idle' is varied")));
}

TEST(Workers, RunTheTrainableThatTheConfigNames) {
  Experiment experiment = in_worker("stepper");
  experiment.trainable = worker_registry().trainable_named_by("run");
  experiment.space = {{"run", grid({"stepper", "describe_worker", "steper"})}};
  experiment.stop = after_steps(2);
  const Analysis analysis = run(experiment);
  EXPECT_EQ(analysis.trial(0).last_result.at("count"), 2);
  EXPECT_TRUE(analysis.trial(1).last_result.contains("own_pid"));
  EXPECT_THAT(analysis.trial(2).error, HasSubstr("did you mean 'stepper'?"));
}

TEST(Workers, PrintIntoEachTrialsOwnFiles) {
  Experiment experiment = in_worker("chatter");
  experiment.num_samples = 3;
  experiment.storage.logs = {.stdout_file = "out.log", .stderr_file = "logs/err"};
  const Analysis analysis = run(experiment);
  for (const TrialId id : {0, 1, 2}) {
    EXPECT_EQ(text_of(analysis.dir(id) / "out.log"), "out of " + std::to_string(id));
    EXPECT_TRUE(text_of(analysis.dir(id) / "logs/err") ==
                std::string(200'000, '.') + "err of " + std::to_string(id));
  }
}

TEST(Workers, CheckpointOnACancelAndCarryOnAfterIt) {
  const test::QuickDir dir;
  Experiment experiment = in_worker("stepper");
  experiment.storage = {.local_dir = dir.path(), .resume = true};
  RunHandle handle = start(experiment);
  ASSERT_TRUE(test::comes_true([&] { return handle.progress().results > 0; }));
  handle.cancel();
  const TrialInfo cancelled = handle.wait().trial(0);
  EXPECT_EQ(cancelled.status, TrialStatus::Pending);
  ASSERT_EQ(cancelled.checkpoints.size(), 1);
  const int reached = cancelled.last_result.get<int>("count");
  EXPECT_EQ(count_in(cancelled.checkpoints[0].path), reached);

  experiment.stop = after_steps(reached + 2);
  const Result last = run(experiment).trial(0).last_result;
  EXPECT_EQ(last.at("count"), reached + 2);
  EXPECT_EQ(last.at("iterations_since_restore"), 2);
}

TEST(Workers, HearAStopInTheMiddleOfAStep) {
  RunHandle handle = start(in_worker("patient"));
  ASSERT_TRUE(test::comes_true([&] { return handle.progress().results > 0; }));
  handle.cancel();
  const TrialInfo trial = handle.wait().trial(0);
  EXPECT_EQ(trial.last_result.at("loss"), 1);
  EXPECT_EQ(trial.num_failures, 0);
}

TEST(Workers, AreRefusedWhatTheyCannotDo) {
  Experiment experiment = in_worker("stepper");
  for (const char* file : {"/tmp/log", "a/../../log", ".", "result.json"}) {
    experiment.storage.logs.stderr_file = file;
    EXPECT_REFUSED("the file for a trial's output", run(experiment));
  }
  experiment.storage.logs.stderr_file = "log";
  experiment.execution.executor = Executor::Threads;
  EXPECT_REFUSED("use the process executor", run(experiment));
  experiment.execution.executor = Executor::Processes;
  experiment.trainable = stepper();
  EXPECT_REFUSED("take it from there with Registry::trainable", run(experiment));
}

}  // namespace
}  // namespace rung::rig
