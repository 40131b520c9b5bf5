#include <array>

#include "rl/algorithm_rig.hpp"
#include "rl/environments.hpp"
#include "rl/training/algorithm.hpp"
#include "rl/training/apex_settings.hpp"

namespace rung::rl::detail::rig {
namespace {

class ApexTrials : public AlgorithmTrials {
 protected:
  static Config small() {
    return brief("DQN").with("rollout_fragment_length", 8).with("train_batch_size", 16);
  }
};

TEST_F(ApexTrials, TheRatesAreThoseOfThePaper) {
  EXPECT_DOUBLE_EQ(epsilon_of_worker(0, 8), 0.4);
  EXPECT_DOUBLE_EQ(epsilon_of_worker(1, 8), 0.16);
  EXPECT_NEAR(epsilon_of_worker(7, 8), 0.00065536, 1e-12);
  EXPECT_DOUBLE_EQ(epsilon_of_worker(0, 1), 0.4);
}

TEST_F(ApexTrials, EachWorkerExploresAtItsOwnRateAndTheCalmestThirdIsReported) {
  using Counts = std::array<double, 16>;
  struct Counter : Callbacks {
    explicit Counter(Counts& counts) : ones(counts) {}
    void on_episode_step(Episode& episode, Action action, const Outcome& /*outcome*/) override {
      ones.at(episode.copy) += action[0];
      episode.custom_metrics["copy"] = static_cast<double>(episode.copy);
    }
    Counts& ones;
  };
  Counts ones{};
  catalog_.add_environment<Steady>("Steady").add_callbacks(
      "counter", [&](const Config&) { return std::make_unique<Counter>(ones); });
  const Result result = result_of({{"env", "Steady"},
                                   {"seed", 1},
                                   {"callbacks", "counter"},
                                   {"num_workers", 8},
                                   {"num_envs_per_worker", 2},
                                   {"timesteps_per_iteration", 16'000},
                                   {"buffer_size", 10},
                                   {"learning_starts", 50'000},
                                   {"hiddens", Value::list({})},
                                   {"model/fcnet_hiddens", Value::list({})}},
                                  1, "APEX");
  // Half of the random actions are the one that the network does not prefer.
  const auto rate = [&](std::size_t copy) {
    return std::min(ones.at(copy), 1000 - ones.at(copy)) / 500;
  };
  EXPECT_NEAR(rate(0), 0.4, 0.1);
  EXPECT_NEAR(rate(1), 0.4, 0.1);
  EXPECT_NEAR(rate(2), 0.16, 0.07);
  EXPECT_LT(rate(15), 0.02);
  EXPECT_EQ(result.get<int>("episodes_total"), 3200);
  EXPECT_EQ(result.get<double>("custom_metrics/copy_min"), 10);
}

TEST_F(ApexTrials, TheTargetNetworkIsRenewedByStepsTrainedOn) {
  // 64 steps, with each trained on 6 times, and a renewal for every 48.
  const Result result = result_of(small().with("training_intensity", 6), 1, "APEX");
  EXPECT_EQ(result.get<int>("num_env_steps_trained"), 384);
  EXPECT_EQ(result.get<int>("info/num_target_updates"), 8);
}

TEST_F(ApexTrials, ItSaysWhatItIsAndTakesRllibsKeys) {
  const std::unique_ptr<Algorithm> apex = make_apex({});
  EXPECT_THAT(apex->configure({{"env", "CartPole-v1"}, {"optimizer/num_replay_buffer_shards", 2}}),
              testing::ElementsAre(testing::HasSubstr("DQN with an exploration rate for each"),
                                   testing::HasSubstr("'optimizer'")));
  EXPECT_EQ(apex->settings().copies(), 32);
  EXPECT_EQ(apex->settings().fragment, 50);
}

TEST_F(ApexTrials, ARestoreChangesNoBitAndAnExportPlays) {
  expect_exact_restore(small(), "APEX");
  expect_exact_restore(on_pictures(small()), "APEX");
  expect_export_to_play_as_checkpoint(small(), "APEX");
}

}  // namespace
}  // namespace rung::rl::detail::rig
