#include <cstdlib>
#include <sstream>

#include "rl_cli/rl_rig.hpp"

namespace rung::test {
namespace {

class RlLearning : public RlRig {
 protected:
  static std::string example(const std::string& name) {
    return RUNG_TEST_SOURCE_DIR "/../examples/rl/" + name;
  }

  /// Those that RUNG_LEARNING_FILES names, or else the tuned examples.
  static Words files_with_a_goal() {
    const char* named = std::getenv("RUNG_LEARNING_FILES");  // NOLINT(concurrency-mt-unsafe)
    if (named == nullptr) {
      return {example("cartpole_ppo.yaml"), example("pendulum_ppo.yaml"),
              example("pendulum_penalty_ppo.yaml"), example("cartpole_apex.yaml"),
              example("cartpole_rainbow.yaml")};
    }
    Words files;
    std::istringstream lines(named);
    for (std::string line; std::getline(lines, line);) {
      files.push_back(line);
    }
    return files;
  }

  /// The mean reward in its `stop`, under any spelling.
  double goal_of(const std::string& file) const {
    const Config trial(value_from(rung({"run", "-f", file, "--dry-run"}).lines().at(0)));
    for (const std::string key :
         {"sampler_results/episode_reward_mean", "env_runners/episode_return_mean"}) {
      if (trial.contains("stop/" + key)) {
        return trial.get<double>("stop/" + key);
      }
    }
    return trial.get<double>("stop/episode_reward_mean");
  }

  double last_reward(const std::string& name = "default") const {
    return stored(name).best().last_result.get<double>("episode_reward_mean");
  }
};

TEST_F(RlLearning, EachFileStopsOnItsRewardAndNotOnItsSteps) {
  const Words files = files_with_a_goal();
  ASSERT_FALSE(files.empty());
  for (int number = 0; const std::string& file : files) {
    SCOPED_TRACE(file);
    const std::string name = std::to_string(++number);
    ASSERT_TRUE(ended(rung({"run", "-f", file, "--name", name}), 0));
    EXPECT_GE(last_reward(name), goal_of(file));
  }
}

TEST_F(RlLearning, EachAlgorithmLearnsCartPole) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"PPO", "{}"},
      {"APEX", "{seed: 0}"},
      {"A2C",
       "{lr: 0.001, gamma: 0.95, timesteps_per_iteration: 1000, model: {fcnet_hiddens: [64]}}"},
      {"A3C", "{lr: 0.001, gamma: 0.95, model: {fcnet_hiddens: [64]}}"},
      {"BA3C",
       "{lr: 0.003, gamma: 0.95, cpu_devices: 4, trainer: sync, batch_size: 32, model: "
       "{fcnet_hiddens: [64]}}"},
      {"IMPALA", "{lr: 0.003, gamma: 0.95, model: {fcnet_hiddens: [64]}}"},
      {"APPO", "{lr: 0.003, gamma: 0.95, model: {fcnet_hiddens: [64]}}"},
      {"DQN", "{n_step: 3, hiddens: [64], model: {fcnet_hiddens: [64]}}"},
  };
  for (const auto& [algorithm, config] : cases) {
    ASSERT_TRUE(ended(
        rung({"run", "--run", algorithm, "--name", algorithm, "--env", "CartPole-v1", "--config",
              config, "--stop", "{episode_reward_mean: 100, timesteps_total: 200000}"}),
        0));
    EXPECT_GE(last_reward(algorithm), 100) << algorithm;
  }
}

TEST_F(RlLearning, PpoSwingsThePendulumUpWithNoConfig) {
  ASSERT_TRUE(ended(rung({"run", "--run", "PPO", "--env", "Pendulum-v1", "--stop",
                          "{episode_reward_mean: -800, timesteps_total: 400000}"}),
                    0));
  // Random play earns about -1,200.
  EXPECT_GE(last_reward(), -800);
}

TEST_F(RlLearning, TheSacExampleSwingsUpAndPlaysFromItsCheckpoint) {
  ASSERT_TRUE(ended(rung({"run", "-f", example("pendulum_sac.yaml")}), 0));
  EXPECT_LT(stored("pendulum_sac").best().last_result.get<int>("timesteps_total"), 20'000);
  // Random play earns about -1,200.
  EXPECT_GT(evaluated({"rung_results/pendulum_sac", "--episodes", "100"})
                .get<double>("episode_reward_mean"),
            -300);
}

TEST_F(RlLearning, ASecondCpuChangesNoBit) {
  const auto trained_on = [&](const std::string& cpus) {
    EXPECT_TRUE(ended(
        train(3, {"--name", cpus, "--num-cpus", "2", "--resources-per-trial", "{cpu: " + cpus + '}',
                  "--config", "{model: {fcnet_hiddens: [200, 200]}}", "--checkpoint-at-end"}),
        0));
    return text_of(stored(cpus).trial(0).checkpoints.at(0).path / "policy.safetensors");
  };
  EXPECT_TRUE(trained_on("1") == trained_on("2"));
}

#ifdef RUNG_HAS_TORCH
TEST_F(RlLearning, Ba3cLearnsCatchFromPixels) {
  ASSERT_TRUE(ended(
      rung({"run", "-f", example("catch_ba3c.yaml"), "--stop", "{episode_reward_mean: 0.8}"}), 0));
  EXPECT_GE(last_reward("catch_ba3c"), 0.8);
}
#endif

TEST_F(RlLearning, DqnLearnsFromARecordingBesideItsFile) {
  ASSERT_TRUE(ended(
      rung({"run", "-f", example("cartpole_ppo.yaml"), "--config", "{output: files/steps}"}), 0));
  dir_.write("files/offline.yaml", text_of(example("cartpole_offline_dqn.yaml")));
  ASSERT_TRUE(ended(rung({"run", "-f", "files/offline.yaml"}), 0));
  EXPECT_GE(last_reward("cartpole_offline_dqn"), 200);
  EXPECT_EQ(stored("cartpole_offline_dqn").trial(0).last_result.get<int>("episodes_total"), 0);
}

TEST_F(RlLearning, ThePopulationExampleLiftsEveryTrial) {
  ASSERT_TRUE(ended(rung({"run", "-f", example("pbt_pendulum.yaml"), "--max-concurrent", "1"}), 0));
  for (const TrialInfo& trial : stored("pbt_pendulum").trials()) {
    EXPECT_GT(trial.last_result.get<double>("episode_reward_mean"), -300) << trial.name;
  }
}

TEST_F(RlLearning, TheTuningExampleFindsAPolicyThatSwingsUp) {
  // With several slots, the order of the results would decide which trials are stopped.
  ASSERT_TRUE(ended(rung({"run", "-f", example("tune_pendulum.yaml"), "--num-samples", "6",
                          "--max-concurrent", "1"}),
                    0));
  EXPECT_GT(evaluated({"rung_results/tune_pendulum", "--episodes", "100"})
                .get<double>("episode_reward_mean"),
            -200);
}

#ifdef RUNG_HAS_TORCH
TEST_F(RlLearning, TheFusedExampleFindsAPolicyThatBalances) {
  ASSERT_TRUE(ended(
      rung({"run", "-f", example("fused_cartpole.yaml"), "--num-samples", "24", "--fuse", "24"}),
      0));
  EXPECT_EQ(stored("fused_cartpole").best().last_result.get<std::string>("info/backend"),
            "fused torch cpu");
  EXPECT_GT(evaluated({"rung_results/fused_cartpole", "--episodes", "20"})
                .get<double>("episode_reward_mean"),
            300);
}
#endif

}  // namespace
}  // namespace rung::test
