#include "cli/run_rig.hpp"

namespace rung::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class RunExperiments : public RunRig {};

TEST_F(RunExperiments, RunsWhatFlagsDescribeAndSumsUp) {
  const Captured ran =
      run({"--run", "Counter", "--config", R"({"x": {"grid_search": [4, 2, 6]}})", "--stop",
           R"({"training_iteration": 2})", "--metric", "loss", "--mode", "min"});
  ASSERT_TRUE(ended(ran, 0, R"(config {"x": 2})"));
  EXPECT_THAT(ran.err, HasSubstr("stored in " + stored().dir().string()));
  EXPECT_EQ(ran.out, "");
  EXPECT_EQ(stored().trials().size(), 3);
  EXPECT_EQ(stored().best().last_result.number("loss"), 1);
}

TEST_F(RunExperiments, RunsNamedExperimentsAtOnceFromOnePool) {
  const std::string file =
      "a: {run: Counter, stop: {steps: 2}, config: {waits_at: 1, tag: a}}\n"
      "b: {run: Counter, stop: {steps: 3}, config: {waits_at: 1, tag: b}}\n";
  dir_.write("tune.yaml", file);
  CapturedProcess both(run_command_line({"-f", "tune.yaml", "--ray-num-cpus", "2"}),
                       {.dir = dir_.path()});
  ASSERT_TRUE(comes_true([&] { return exists("waiting_a") && exists("waiting_b"); }));
  dir_.write("released", "");
  ASSERT_TRUE(ended(both.wait(), 0));
  EXPECT_EQ(stored("a").trial(0).last_result.step(), 2);
  EXPECT_EQ(stored("b").trial(0).last_result.step(), 3);
}

TEST_F(RunExperiments, AGridOverRunGivesEachTrialItsTrainable) {
  for (const std::string executor : {"thread", "process"}) {
    ASSERT_TRUE(ended(run_file("run: {grid_search: [Right, Left]}\n"
                               "config: {z: {grid_search: [1, 2]}}\n",
                               {"--executor", executor, "--name", executor}),
                      0));
    std::vector<std::string> signers;
    for (const TrialInfo& trial : stored(executor).trials()) {
      signers.push_back(trial.last_result.get<std::string>("by"));
    }
    EXPECT_THAT(signers, testing::ElementsAre("Right", "Right", "Left", "Left"));
  }
}

TEST_F(RunExperiments, AnRllibFileIsJudgedByItsMeanReward) {
  ASSERT_TRUE(ended(run_file("pole:\n  run: Counter\n  env: CartPole-v1\n"
                             "  config: {x: {grid_search: [1, 2, 3]}}\n",
                             {"--scheduler", "AsyncHyperBand", "--scheduler-config",
                              R"({"max_t": 8})", "--max-concurrent", "1"}),
                    0));
  const Analysis analysis = stored("pole");
  EXPECT_EQ(analysis.objective(), maximize("episode_reward_mean"));
  EXPECT_EQ(analysis.best().config, Config({{"env", "CartPole-v1"}, {"x", 1}}));
  EXPECT_EQ(analysis.trial(0).last_result.step(), 8);
  EXPECT_EQ(analysis.trial(2).last_result.step(), 1);
}

TEST_F(RunExperiments, UsesTheHostsOwnMethods) {
  ASSERT_TRUE(ended(run_file("{run: Counter, num_samples: 3, searcher: numbers, scheduler: StopAt, "
                             "scheduler_config: {step: 4}}"),
                    0));
  EXPECT_EQ(stored().trial(2).config, Config({{"x", 2}}));
  EXPECT_EQ(stored().trial(2).last_result.step(), 4);
}

TEST_F(RunExperiments, KeepsExportsAndRestoresCheckpoints) {
  ASSERT_TRUE(
      ended(run({"--run", "Counter", "--stop", "{steps: 5}", "--checkpoint-freq", "2",
                 "--checkpoint-at-end", "--keep-checkpoints-num", "1", "--checkpoint-score-attr",
                 "min-steps", "--export-formats", "checkpoint,model"}),
            0));
  const TrialInfo first = stored().trial(0);
  ASSERT_EQ(first.checkpoints.size(), 2);
  EXPECT_EQ(text_of(first.checkpoints[0].path / "steps"), "2");
  EXPECT_EQ(text_of(first.checkpoints[1].path / "steps"), "5");
  EXPECT_EQ(text_of(stored().dir(0) / "export/model/model"), "5");
  EXPECT_EQ(text_of(stored().dir(0) / "export/checkpoint/steps"), "5");

  ASSERT_TRUE(ended(run({"--run", "Counter", "--stop", "{steps: 1}", "--name", "again", "--restore",
                         first.checkpoints[0].path}),
                    0));
  EXPECT_EQ(stored("again").trial(0).last_result.number("steps"), 3);
}

TEST_F(RunExperiments, NamesTrialsAndTheirDirectoriesByTemplates) {
  ASSERT_TRUE(ended(run_file("run: Left\nconfig: {model: {kind: wide}, lr: 0.5}\n"
                             "trial_name_creator: '{run}-{model/kind}-{trial_number}'\n"
                             "trial_dirname_creator: '{experiment}_{trial_name}_lr={lr}'\n"),
                    0));
  EXPECT_EQ(stored().trial(0).name, "Left-wide-0");
  EXPECT_TRUE(exists("rung_results/default/default_Left-wide-0_lr=0.5/result.json"));
}

TEST_F(RunExperiments, LogToFileTakesWhatTrialsPrint) {
  const std::string file = "run: Counter\nstop: {steps: 1}\nconfig: {talks: true}\nlog_to_file: ";
  const Captured ran = run_file(file + "[out.txt, err.txt]");
  ASSERT_TRUE(ended(ran, 0));
  EXPECT_THAT(ran.out + ran.err, Not(HasSubstr("to std")));
  EXPECT_EQ(text_of(stored().dir(0) / "out.txt"), "to stdout\n");
  EXPECT_EQ(text_of(stored().dir(0) / "err.txt"), "to stderr\n");
}

TEST_F(RunExperiments, EmulatedNodesRunTrialsInOtherProcesses) {
  CapturedProcess driver(run_command_line({"--run", "Left", "--ray-num-nodes", "2"}),
                         {.dir = dir_.path()});
  const pid_t driver_pid = driver.pid();
  ASSERT_TRUE(ended(driver.wait(), 0));
  EXPECT_NE(stored().trial(0).last_result.get<int>("pid"), driver_pid);
}

TEST_F(RunExperiments, RunsARoboNetFileWithItsDefaults) {
  const std::string file =
      "train_class: Counter\nname: robots\nsave_freq: 2\nx: search/grid([1, 2])\n";
  ASSERT_TRUE(ended(run_file(file, {"--stop", "{steps: 3}", "--n_gpus", "2", "--num-gpus", "2",
                                    "--temp_dir", "t"}),
                    0));
  const TrialInfo trial = stored("robots").trial(1);
  EXPECT_EQ(trial.config, Config({{"n_gpus", 2}, {"x", 2}}));
  EXPECT_EQ(trial.last_result.number("gpus"), 2);
  EXPECT_EQ(trial.last_result.get<std::string>("temp"), dir_.path() / "t");
  EXPECT_EQ(trial.checkpoints.size(), 2);
}

TEST_F(RunExperiments, RunsAProgramFromAFileOrFromTheCommandLine) {
  const std::string file =
      "command: [printf, 'x=%s code=%s\\n', {x}, 007]\n"
      "metric_regex: 'x=(?<loss>\\S+) code=00(?<code>\\d)'\n"
      "config: {x: 0.25}\n";
  ASSERT_TRUE(ended(run_file(file), 0));
  EXPECT_EQ(stored().trial(0).last_result.number("loss"), 0.25);
  EXPECT_EQ(stored().trial(0).last_result.number("code"), 7);

  ASSERT_TRUE(ended(run_file("{run: Left, config: {x: 3}}",
                             {"--name", "echo", "--", "echo", R"(RUNG {"loss": {x}})"}),
                    0));
  EXPECT_EQ(stored("echo").trial(0).last_result.number("loss"), 3);
}

TEST_F(RunExperiments, SaysMoreWhenVerbose) {
  const std::string file = "{run: Counter, stop: {steps: 2}, checkpoint_at_end: true}";
  EXPECT_THAT(run_file(file).err, Not(HasSubstr("started with")));
  const Captured trials = run_file(file, {"-v", "--name", "v"});
  EXPECT_THAT(trials.err,
              testing::AllOf(HasSubstr("started with {}"), HasSubstr("saved checkpoint_"),
                             HasSubstr("ended: "), Not(HasSubstr("step 2"))));
  EXPECT_TRUE(ended(run_file(file, {"-vv", "--name", "vv"}), 0, "step 2: loss=0.5"));
}

TEST_F(RunExperiments, GivesOneNoticeForEachFlagWithoutMeaning) {
  const Words flags{"--torch",
                    "--eager",
                    "--trace",
                    "--queue-trials",
                    "--ray-redis-max-memory=1",
                    "--ray-object-store-memory=1"};
  const Captured ran = run_file("{a: {run: Left}, b: {run: Right}}", flags);
  ASSERT_TRUE(ended(ran, 0));
  for (const std::string& flag : flags) {
    const std::string notice = "notice: " + flag.substr(0, flag.find('=')) + " has no ";
    EXPECT_THAT(ran.err, HasSubstr(notice));
    EXPECT_EQ(ran.err.find(notice), ran.err.rfind(notice));
  }
}

}  // namespace
}  // namespace rung::test
