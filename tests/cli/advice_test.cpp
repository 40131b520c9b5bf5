#include "cli/run_rig.hpp"

namespace rung::test {
namespace {

class Advised : public RunRig {
 protected:
  /// Two steps of each trial.
  Analysis ran_with(Words flags) const {
    std::filesystem::remove_all(dir_.path() / "rung_results");
    flags.insert(flags.begin(), {"--run", "Picky", "--stop", "{training_iteration: 2}",
                                 "--num-cpus", "4", "--num-gpus", "1"});
    EXPECT_TRUE(ended(run(flags), 0));
    return stored();
  }
};

TEST_F(Advised, ARefusalHasTheLineOfItsKeyOrItsValue) {
  const std::string head = "run: Picky\ntemp_dir: temp\nconfig:\n  x: 1\n";
  EXPECT_TRUE(
      ended(run_file(head + "  model:\n    width: 8\n    use_lstm: {choice: [false, true]}"), 2,
            "tune.yaml:7: 'model/use_lstm' must be false"));
  EXPECT_TRUE(ended(run_file(head + "  mood:\n    grid_search:\n    - fine\n    - grim\n"), 2,
                    "tune.yaml:8: there is no mood 'grim'"));
  EXPECT_TRUE(ended(run_file(head + "  mood: 5"), 2, "tune.yaml:5: mood is 5, not text"));
  EXPECT_TRUE(ended(run_file(head + "points_to_evaluate: [{x: -1}]"), 2,
                    "tune.yaml:3: nothing negative will do"));
  EXPECT_TRUE(ended(run_file(head, {"--config", "{model/use_lstm: true}"}), 2,
                    "--config: 'model/use_lstm'"));
  EXPECT_TRUE(ended(run({"--run", "Picky", "--config", "{x: -1}"}), 2, "host: nothing negative"));
  EXPECT_FALSE(exists("rung_results"));
  EXPECT_FALSE(exists("temp"));
}

TEST_F(Advised, AVariedRunIsCheckedButADryRunIsNot) {
  const std::string file = "{run: {grid_search: [Left, Picky]}, config: {x: -1}}";
  EXPECT_TRUE(ended(run_file(file), 2, "nothing negative"));
  EXPECT_EQ(run_file(file, {"--dry-run"}).lines().size(), 2);
}

TEST_F(Advised, TheObjectiveServesTheSchedulerUnlessOneIsGiven) {
  const Objective advised = ran_with({"--scheduler", "AsyncHyperBand"}).objective();
  EXPECT_EQ(advised.metric, "loss");
  EXPECT_EQ(advised.mode, Mode::Min);
  EXPECT_EQ(ran_with({"--metric", "steps", "--mode", "max"}).objective().metric, "steps");
  EXPECT_TRUE(ran_with({"--config", "{judge: {grid_search: [loss, steps]}}"}).objective().empty());
}

TEST_F(Advised, EveryTrialGetsTheLargestResourcesUnlessTheyAreGiven) {
  const auto granted = [&](Words flags) {
    flags.insert(flags.end(), {"--config", "{cpu: {grid_search: [2, 3, 1]}}"});
    const Result result = ran_with(flags).trial(0).last_result;
    return std::pair(result.get<double>("cpus"), result.get<double>("gpus"));
  };
  EXPECT_EQ(granted({}), std::pair(3.0, 0.5));
  EXPECT_EQ(granted({"--n_gpus", "0"}), std::pair(3.0, 0.0));
  EXPECT_EQ(granted({"--resources-per-trial", "{cpu: 1}"}), std::pair(1.0, 0.0));
  EXPECT_TRUE(ended(run({"--run", "Picky", "--config", "{cpu: 9}", "--num-cpus", "4"}), 2,
                    "each trial asks for cpu 9"));
}

TEST_F(Advised, CheckpointsAreSavedUnlessTheSettingsSpeakOfThem) {
  EXPECT_EQ(ran_with({}).trial(0).checkpoints.size(), 2);
  const auto saved_with = [&](const char* flag, const char* value) {
    return ran_with({flag, value, "--no-auto-checkpoints"}).trial(0).checkpoints.size();
  };
  EXPECT_EQ(saved_with("--checkpoint-freq", "0"), 0);
  EXPECT_EQ(saved_with("--checkpoint-secs", "1e6"), 0);
}

TEST_F(Advised, WhatCheckpointsDependOnReachesTheScheduler) {
  EXPECT_TRUE(ended(run({"--run", "Picky", "--scheduler", "pbt", "--config",
                         "{x: {choice: [1, 2]}}", "--checkpoints-depend-on", "x"}),
                    2, "checkpoints depend on 'x'"));
}

}  // namespace
}  // namespace rung::test
