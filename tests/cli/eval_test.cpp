// The host's evaluator answers with its request, so these need no reinforcement learning.

#include "cli/run_rig.hpp"
#include "cli/rung_command.hpp"

namespace rung::test {
namespace {

class EvalCommand : public RunRig {
 protected:
  Captured eval(Words words) const {
    words.insert(words.begin(), {RUNG_TEST_PROGRAM_DIR "/tuning_host", "eval"});
    return CapturedProcess(words, {.dir = dir_.path()}).wait();
  }

  /// The second of three trials is the best.
  Analysis train(Words flags) const {
    flags.insert(flags.end(), {"--run", "Counter", "--config", "{x: {grid_search: [2, 1, 3]}}",
                               "--stop", "{training_iteration: 3}"});
    EXPECT_TRUE(ended(run(flags), 0));
    return stored();
  }

  void expect_to_take(const std::filesystem::path& given,
                      const std::filesystem::path& taken) const {
    const Captured ran = eval({given, "--json"});
    ASSERT_TRUE(ended(ran, 0, given == taken ? "" : taken.string()));
    EXPECT_EQ(Config(value_from(ran.out)).at("checkpoint"), taken.string());
  }
};

TEST_F(EvalCommand, PassesOnWhatWasGivenAndNoMore) {
  dir_.write("policy.safetensors", "");
  EXPECT_EQ(eval({"policy.safetensors"}).out,
            "checkpoint  \"policy.safetensors\"\nspread      nan\n");
  const Captured ran = eval({"policy.safetensors", "--json", "--episodes", "7", "--seed", "0",
                             "--explore", "--env", "Maze", "--env-config", "{size: 3}"});
  EXPECT_EQ(ran.lines().size(), 1) << ran;
  EXPECT_EQ(Config(value_from(ran.out)),
            Config(value_from(R"({checkpoint: policy.safetensors, episodes: 7, seed: 0, env: Maze,
                                  explore: true, env_config: {size: 3}, spread: "NaN"})")));
}

TEST_F(EvalCommand, RefusesBadFlagsAndPaths) {
  EXPECT_TRUE(ended(eval({".", "--episodes", "0"}), 2, "--episodes is '0'"));
  EXPECT_TRUE(ended(eval({".", "--seed", "many"}), 2, "--seed is 'many'"));
  EXPECT_TRUE(ended(eval({".", "--env-config", "[1]"}), 2, "must be a map"));
  EXPECT_TRUE(ended(eval({".", "--plugin", "none.so"}), 2, "'none.so' cannot be loaded"));
  EXPECT_TRUE(ended(eval({"nowhere"}), 2, "there is no checkpoint 'nowhere'"));
}

TEST_F(EvalCommand, TakesTheNewestCheckpointOfATrialOrOfTheBest) {
  const Analysis analysis = train({"--checkpoint-freq", "1"});
  const std::filesystem::path oldest = analysis.trial(0).checkpoints.at(0).path;
  expect_to_take(analysis.dir(), analysis.trial(1).checkpoints.at(2).path);
  expect_to_take(analysis.dir(2), analysis.trial(2).checkpoints.at(2).path);
  expect_to_take(oldest, oldest);
  std::ofstream(oldest / "steps") << "other";
  EXPECT_TRUE(ended(eval({oldest}), 2, "is damaged"));
}

TEST_F(EvalCommand, FallsBackOnAnExportAndElseSaysHowToSave) {
  const Analysis analysis = train(
      {"--export-formats", "model", "--no-auto-checkpoints", "--metric", "loss", "--mode", "max"});
  expect_to_take(analysis.dir(), analysis.dir(2) / "export/model");
  std::filesystem::remove_all(analysis.dir(2) / "export");
  EXPECT_TRUE(ended(eval({analysis.dir()}), 2, "--checkpoint-at-end"));
  EXPECT_TRUE(ended(eval({analysis.dir(2)}), 2, "--checkpoint-at-end"));
}

TEST_F(EvalCommand, AMissingRlPluginMattersOnlyToWhatNeedsIt) {
  const Launch launch{.dir = dir_.path(), .variables = {"RUNG_RL_PLUGIN=absent.so"}};
  EXPECT_TRUE(ended(run_rung({"eval", "."}, launch), 2, "there is none at absent.so"));
  EXPECT_TRUE(ended(run_rung({"run", "--run", "PPO"}, launch), 2,
                    "--run names PPO, which needs rung's reinforcement learning plug-in"));
  EXPECT_TRUE(ended(run_rung({"run", "--run", "mlp"}, launch), 2, "none is registered"));
  EXPECT_TRUE(ended(run_rung({"run", "--run", "PPO", "--dry-run"}, launch), 0));
  EXPECT_TRUE(ended(run_rung({"eval", "--help"}, launch), 0));
}

}  // namespace
}  // namespace rung::test
