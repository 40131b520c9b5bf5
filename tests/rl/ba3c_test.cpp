#include <gmock/gmock.h>

#include <future>
#include <thread>

#include "rl/eigen/eigen_learner.hpp"
#include "rl/environments.hpp"
#include "rl/training/predictors.hpp"
#include "rl/training/step_queue.hpp"
#include "rl/training/towers.hpp"
#include "rl/trial_rig.hpp"

namespace rung::rl::detail::rig {
namespace {

TEST(Towers, TheLastHalfPredicts) {
  using Devices = std::vector<int>;
  const auto split = [](const Devices& all) {
    return std::pair(split_devices(all).training, split_devices(all).predicting);
  };
  EXPECT_EQ(split({7}), std::pair(Devices{7}, Devices{7}));
  EXPECT_EQ(split({0, 1}), std::pair(Devices{0}, Devices{1}));
  EXPECT_EQ(split({0, 2, 5}), std::pair(Devices{0}, Devices{2, 5}));
  EXPECT_EQ(split({0, 1, 2, 3}), std::pair(Devices{0, 1}, Devices{2, 3}));
}

class Ba3cParts : public testing::Test {
 protected:
  /// Its outputs are x and -x, and its value is 2x.
  static std::unique_ptr<Learner> line() {
    auto learner = make_eigen_learner({.network = {.inputs = 1, .outputs = 2}});
    learner->set_weights(std::vector<float>{1, -1, 0, 0, 2, 0});
    return learner;
  }

  static Rollout fragment(const std::vector<float>& observations) {
    Rollout steps;
    steps.observations = steps.rewards = observations;
    return steps;
  }

  std::unique_ptr<Learner> learner_ = line();
  SharedWeights weights_{*learner_};
};

TEST_F(Ba3cParts, PredictorsGiveEachSimulatorItsOwnRowsFromTheNewestWeights) {
  std::vector<Tower> towers;
  towers.push_back({line()});
  towers.push_back({line()});
  Predictors predictors(weights_, std::move(towers), 4);
  learner_->set_weights(std::vector<float>{3, -1, 0, 0, 2, 0});
  weights_.version = 5;
  const auto simulate = [&](float own) {
    Predictors::Client client(predictors);
    std::vector<float> outputs(4);
    std::vector<float> values(2);
    for (int turn = 0; turn < 50; ++turn) {
      client.infer({std::vector{own, own + 1}}, outputs, values);
      ASSERT_THAT(outputs, testing::ElementsAre(3 * own, -own, 3 * own + 3, -own - 1));
      ASSERT_THAT(values, testing::ElementsAre(2 * own, 2 * own + 2));
    }
    EXPECT_EQ(client.take_version(), 5);
  };
  std::vector<std::jthread> simulators;
  for (const float own : {10.0F, 20.0F, 30.0F, 40.0F, 50.0F, 60.0F}) {
    simulators.emplace_back(simulate, own);
  }
  simulators.clear();
  EXPECT_THAT(predictors.take_mean_batch(), testing::AllOf(testing::Ge(2), testing::Le(4)));
}

TEST_F(Ba3cParts, TheQueueIsBoundedKeepsOrderAndDropsStaleSteps) {
  StepQueue queue(4, weights_, 2);
  weights_.version = 3;
  queue.push(fragment({1, 2, 3}), 1);
  queue.push(fragment({4, 5}), 3);
  auto blocked = std::async(std::launch::async, [&] { queue.push(fragment({6}), 2); });
  EXPECT_EQ(blocked.wait_for(std::chrono::milliseconds(30)), std::future_status::timeout);
  QueuedSteps batch;
  ASSERT_TRUE(queue.pop({&batch, 1}, 2));
  EXPECT_THAT(batch.steps.observations, testing::ElementsAre(1, 2));
  blocked.get();

  weights_.version = 4;
  ASSERT_TRUE(queue.pop({&batch, 1}, 3));
  EXPECT_THAT(batch.steps.observations, testing::ElementsAre(4, 5, 6));
  EXPECT_THAT(batch.versions, testing::ElementsAre(3, 3, 2));
  EXPECT_EQ(queue.take_dropped(), 1);
  queue.close();
  EXPECT_FALSE(queue.pop({&batch, 1}, 1));
}

class Ba3c : public Trials {
 protected:
  static Config on_devices(int devices, const char* trainer) {
    return {{"env", "CartPole-v1"},
            {"cpu_devices", devices},
            {"trainer", trainer},
            {"num_workers", 4},
            {"batch_size", 16},
            {"timesteps_per_iteration", 1280},
            {"model/fcnet_hiddens", std::vector{8}}};
  }

  static std::int64_t updates_of(const Analysis& analysis) {
    return required_field<std::int64_t>(
        Snapshot::read(checkpoint(analysis) / "trainer.safetensors").metadata, "optimizer/updates");
  }
};

TEST_F(Ba3c, SynchronousTrainersShareAnUpdateAndAsynchronousOnesTakeOneEach) {
  for (const auto& [trainer, rows_in_update] : {std::pair{"sync", 32}, {"async", 16}}) {
    SCOPED_TRACE(trainer);
    const Analysis analysis = finish(experiment(on_devices(5, trainer), 2, "BA3C"));
    const Result& last = analysis.trial(0).last_result;
    EXPECT_EQ(last.get<std::string>("info/training_devices"), "[0, 1]");
    EXPECT_EQ(last.get<std::string>("info/predicting_devices"), "[2, 3, 4]");
    EXPECT_GT(last.get<int>("num_env_steps_trained"), 1280);
    EXPECT_EQ(last.get<int>("num_env_steps_trained"), rows_in_update * updates_of(analysis));
    EXPECT_GT(updates_of(finish(resumed(experiment(on_devices(1, trainer), 3, "BA3C"), analysis))),
              updates_of(analysis));
  }
}

TEST_F(Ba3c, BoundsItsPolicyLagAndCountsWhatThatCosts) {
  const Config config = on_devices(4, "async").with("batch_size", 4);
  EXPECT_GT(stat(result_of(config, 1, "BA3C"), "policy_lag_max"), 1);
  const Result bounded = result_of(config.with("max_policy_lag", 1), 1, "BA3C");
  EXPECT_EQ(stat(bounded, "policy_lag_max"), 1);
  EXPECT_GT(bounded.get<int>("info/steps_dropped"), 0);
  EXPECT_NEAR(bounded.get<int>("info/steps_dropped") + bounded.get<int>("num_env_steps_trained"),
              bounded.get<int>("timesteps_total"), 4);
}

TEST_F(Ba3c, ClipsRewardsUnlessToldNotToAndWarnsIfItsDefaultChangesAny) {
  struct Watcher : Callbacks {
    explicit Watcher(float& seen) : reward(seen) {}
    void on_sample_end(const Steps& steps, Metrics& /*metrics*/) override {
      reward = steps.rewards.front();
    }
    float& reward;
  };
  float reward = 0;
  catalog_.add_environment<Steady>("Steady").add_callbacks(
      "watcher", [&](const Config&) { return std::make_unique<Watcher>(reward); });
  const Config config = on_devices(1, "async")
                            .with("env", "Steady")
                            .with("env_config/reward", 3)
                            .with("callbacks", "watcher")
                            .with("timesteps_per_iteration", 80);
  const auto warnings = [&](const Config& given) {
    return finish(experiment(given, 1, "BA3C")).warnings();
  };
  EXPECT_THAT(warnings(config), testing::ElementsAre(testing::HasSubstr("'clip_rewards'")));
  EXPECT_EQ(reward, 1);
  EXPECT_THAT(warnings(config.with("clip_rewards", false)), testing::IsEmpty());
  EXPECT_EQ(reward, 3);
  EXPECT_THAT(warnings(config.with("clip_rewards", 2)), testing::IsEmpty());
  EXPECT_EQ(reward, 2);
  EXPECT_THAT(warnings(config.with("env_config/reward", 1)), testing::IsEmpty());
}

TEST_F(Ba3c, ASimulatorThatThrowsEndsEveryThread) {
  catalog_.add_environment<Lever>("Lever");
  for (const char* trainer : {"sync", "async"}) {
    const Config config = on_devices(4, trainer).with("env", "Lever").with("env_config/lazy", true);
    EXPECT_THAT(failure_of(experiment(config, 1, "BA3C")), testing::HasSubstr("did not write"));
  }
}

}  // namespace
}  // namespace rung::rl::detail::rig
