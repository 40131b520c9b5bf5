#include <csignal>

#include "rl_cli/rl_rig.hpp"

namespace rung::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class RlRun : public RlRig {
 protected:
  /// Any difference in the weights or the draws would show in these.
  std::vector<double> rewards_of(const std::string& name) const {
    std::vector<double> rewards;
    for (const Result& result : stored(name).history(0)) {
      rewards.push_back(result.get<double>("episode_reward_mean"));
    }
    return rewards;
  }

  void await_result(RungProcess& running, const std::string& name) const {
    EXPECT_TRUE(comes_true([&] {
      return !rung({"results", "rung_results/" + name, "--limit", "1"}).out.empty() ||
             !running.is_running();
    }));
  }

  /// The files that an endless run has mapped after its first step.
  std::string mapped_by(const std::string& name, Words words) const {
    words.insert(words.begin(), {"run", "--name", name});
    RungProcess running(words, {.dir = dir_.path()});
    await_result(running, name);
    std::string maps = text_of("/proc/" + std::to_string(running.pid()) + "/maps");
    EXPECT_THAT(maps, HasSubstr("/bin/rung")) << running.err();
    return maps;
  }
};

TEST_F(RlRun, AWorkerProcessAndAResumeLearnWhatOneThreadDoes) {
  ASSERT_TRUE(ended(train(4, {"--name", "thread"}), 0));
  ASSERT_TRUE(ended(train(4, {"--name", "process", "--executor", "process"}), 0));
  EXPECT_EQ(rewards_of("thread").size(), 4);
  EXPECT_EQ(rewards_of("process"), rewards_of("thread"));

  const Words endless{"run", "--run", "PPO", "--env", "CartPole-v1", "--config", small_ppo};
  RungProcess running(endless, {.dir = dir_.path()});
  await_result(running, "default");
  running.send(SIGINT);
  ASSERT_TRUE(ended(running.wait(), 130));
  const int iterations = static_cast<int>(rewards_of("default").size()) + 3;
  ASSERT_TRUE(ended(train(iterations, {"--resume"}), 0));
  ASSERT_TRUE(ended(train(iterations, {"--name", "whole"}), 0));
  EXPECT_EQ(rewards_of("default"), rewards_of("whole"));
  EXPECT_LE(stored().trial(0).last_result.get<int>("iterations_since_restore"), 4);
}

TEST_F(RlRun, AGridOverAlgorithmsIsJudgedByItsMeanReward) {
  dir_.write("tune.yaml", R"(
run: {grid_search: [A2C, A3C, DQN, PPO]}
config: {env: CartPole-v0, model: {fcnet_hiddens: [8]}}
stop: {training_iteration: 0}
)");
  ASSERT_TRUE(ended(rung({"run", "-f", "tune.yaml", "--max-failures", "0"}), 0));
  EXPECT_EQ(stored().trials().size(), 4);
  EXPECT_EQ(stored().objective().metric, "episode_reward_mean");
}

TEST_F(RlRun, BadInputIsRefusedBeforeAnythingIsWritten) {
  EXPECT_TRUE(ended(rung({"run", "--run", "PPO"}), 2, "env"));
  EXPECT_TRUE(ended(train(1, {"--env", "CartPole-v9"}), 2, "CartPole-v1"));
  EXPECT_TRUE(ended(train(1, {"--config", "{gama: 0.9}"}), 2, "gamma"));
  EXPECT_TRUE(ended(train(1, {"--run", "MARWIL"}), 2, "BA3C, DQN, IMPALA, PPO, PenaltyPPO"));
  dir_.write("tune.yaml",
             "run: PPO\nenv: CartPole-v1\nconfig:\n  lr: 0.1\n  model:\n"
             "    use_attention: {grid_search: [false, true]}\n");
  EXPECT_TRUE(ended(rung({"run", "-f", "tune.yaml"}), 2, "tune.yaml:6: "));
  EXPECT_FALSE(exists("rung_results"));
}

TEST_F(RlRun, OnlyAResumeOfSomethingStoredMayStopOnAFieldThatIsNeverReported) {
  const auto resume = [&](Words flags) {
    flags.insert(flags.end(), {"--resume", "--stop", "{training_iteration: 1, accuracy: 1}"});
    return train(1, flags);
  };
  const Words upload{"--upload-dir", dir_.path() / "uploads"};
  for (const Words& flags : {Words(), upload}) {
    EXPECT_TRUE(ended(resume(flags), 2, "'accuracy', which 'PPO' never reports"));
  }
  EXPECT_FALSE(exists("rung_results") || exists("uploads"));

  ASSERT_TRUE(ended(train(1, {"--resume", upload[0], upload[1]}), 0));
  EXPECT_TRUE(ended(resume({}), 0));
  std::filesystem::remove_all(dir_.path() / "rung_results");
  EXPECT_TRUE(ended(resume(upload), 0));
  EXPECT_EQ(stored().history(0).size(), 1);
}

TEST_F(RlRun, NumGpusFallsBackOnTheCpuButARequestForOneIsRefused) {
  EXPECT_TRUE(ended(train(1, {"--num-gpus", "0", "--resources-per-trial", "{gpu: 1}"}), 2,
                    "to run on the CPU"));
  EXPECT_TRUE(ended(train(1, {"--gpu", "0,999"}), 2, "GPUs are visible"));
  EXPECT_TRUE(ended(train(1, {"--gpu", "0,0"}), 2, "as in 0,1"));
  ASSERT_TRUE(ended(train(1, {"--num-gpus", "0", "--config", "{num_gpus: 1}"}), 0));
  EXPECT_THAT(stored().warnings(), testing::Contains(HasSubstr("num_gpus")));
}

TEST_F(RlRun, AFileForALargerMachineRunsOnThisOne) {
  dir_.write("tune.yaml", "run: PPO\nresources: {cpu: 64}\n");
  EXPECT_TRUE(ended(train(1, {"-f", "tune.yaml", "--num-cpus", "2"}), 0, "each trial gets 1"));
  EXPECT_TRUE(
      ended(train(1, {"--resources-per-trial", "{cpu: 64}", "--num-cpus", "2"}), 2, "cpu 64"));
}

TEST_F(RlRun, APluginBringsItsOwnEnvironment) {
  const std::string plugin = plugin_path("guess");
  ASSERT_TRUE(ended(train(5, {"--plugin", plugin, "--env", "Guess", "--executor", "process",
                              "--checkpoint-at-end"}),
                    0));
  EXPECT_TRUE(
      ended(rung({"eval", "rung_results/default"}), 2, "registered by a catalog or a plug-in"));
  EXPECT_EQ(evaluated({"rung_results/default", "--plugin", plugin, "--env-config", "{prize: 7}"})
                .get<double>("episode_reward_min"),
            7);
}

TEST_F(RlRun, OnlyRlLoadsItsPluginAndADenseNetworkNoLibTorch) {
  EXPECT_THAT(mapped_by("other", {"--plugin", plugin_path("working"), "--run", "Square", "--config",
                                  "{x: 1}"}),
              Not(HasSubstr("/rung/rl.so")));
  EXPECT_THAT(mapped_by("rl", {"--run", "PPO", "--env", "CartPole-v1", "--config", small_ppo}),
              testing::AllOf(HasSubstr("/rung/rl.so"), Not(HasSubstr("libtorch"))));
}

}  // namespace
}  // namespace rung::test
