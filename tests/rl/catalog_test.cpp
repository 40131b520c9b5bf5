#include <gmock/gmock.h>

#include <numeric>

#include "rl/environments.hpp"
#include "rl/trial_rig.hpp"
#include "support/refusal.hpp"

namespace rung::rl::detail::rig {
namespace {

class Cataloguing : public Trials {
 protected:
  Cataloguing() { catalog_.add_environment<Steady>("Steady"); }
};

class Counting final : public Callbacks {
 public:
  explicit Counting(const Config& options) : worth_(options.get_or("worth", 1.0)) {}

  void on_episode_start(Episode& episode) override { episode.user_data["sum"] = 100; }
  void on_episode_step(Episode& episode, Action /*action*/, const Outcome& outcome) override {
    episode.user_data["sum"] += worth_ * outcome.reward;
  }
  void on_episode_end(Episode& episode) override {
    episode.custom_metrics["sum"] = episode.user_data["sum"];
  }
  void on_postprocess_trajectory(const Steps& trajectory, Metrics& metrics) override {
    metrics["run"] = static_cast<double>(trajectory.size());
  }
  void on_sample_end(const Steps& batch, Metrics& metrics) override {
    metrics["paid"] += std::accumulate(batch.rewards.begin(), batch.rewards.end(), 0.0);
  }
  void on_train_result(Result& result) override {
    result.set("doubled", 2 * result.get<double>("episode_reward_mean"));
  }

 private:
  double worth_;
};

TEST_F(Cataloguing, CallbacksSeeEveryStageAndAddMetrics) {
  catalog_.add_callbacks<Counting>("counting");
  for (const char* algorithm : {"PPO", "PenaltyPPO", "A2C", "A3C", "DQN"}) {
    SCOPED_TRACE(algorithm);
    const Config config =
        brief(algorithm, "Steady").with("callbacks", "counting").with("callbacks_config/worth", 2);
    const Result result = result_of(config, 1, algorithm);
    EXPECT_EQ(result.get<double>("custom_metrics/sum_min"), 110);
    EXPECT_EQ(result.get<double>("custom_metrics/sum_max"), 110);
    EXPECT_LE(result.get<double>("custom_metrics/run_max"), 5);
    EXPECT_GT(result.get<double>("custom_metrics/paid_mean"), 0);
    EXPECT_EQ(result.get<double>("doubled"), 10);
  }
  expect_exact_restore(brief("PPO", "Steady").with("callbacks", "counting"), "PPO");
}

TEST_F(Cataloguing, ACallbackMayChangeWhatIsLearntFrom) {
  struct Doubling final : Callbacks {
    void on_sample_end(const Steps& batch, Metrics& /*metrics*/) override {
      std::ranges::fill(batch.rewards, 2);
    }
  };
  catalog_.add_callbacks<Doubling>("doubling");
  const auto trained = [&](const char* key, const Value& value) {
    return weights_in(
        checkpoint(finish(experiment(brief("DQN", "Steady").with(key, value), 1, "DQN"))));
  };
  EXPECT_EQ(trained("callbacks", "doubling"), trained("env_config/reward", 2));
}

TEST_F(Cataloguing, AnOptimiserKeepsItsMemoryThroughACheckpoint) {
  catalog_.add_optimizer("heavy_ball", [](const Config& options) {
    return Optimizer{.slots = 1,
                     .update = [decay = options.get<float>("momentum")](const Update& at) {
                       for (std::size_t i = 0; i < at.weights.size(); ++i) {
                         at.memory[i] = decay * at.memory[i] + at.gradients[i];
                         at.weights[i] -= static_cast<float>(at.learning_rate) * at.memory[i];
                       }
                     }};
  });
  const Config config = brief("PPO").with("optimizer_config/momentum", 0.9);
  const auto trained = [&](const char* name) {
    return weights_in(checkpoint(finish(experiment(config.with("optimizer", name), 1))));
  };
  EXPECT_THAT(trained("heavy_ball"), testing::Pointwise(testing::FloatNear(1e-5F), trained("sgd")));
  expect_exact_restore(config.with("optimizer", "heavy_ball"), "PPO");
}

TEST_F(Cataloguing, AConfigOverridesItsPreset) {
  catalog_.add_preset("mine", brief("PPO", "Steady"));
  EXPECT_EQ(result_of({{"preset", "mine"}}).get<int>("timesteps_total"), 64);
  // Even under another spelling.
  EXPECT_EQ(
      result_of({{"preset", "mine"}, {"timesteps_per_batch", 32}}).get<int>("timesteps_total"), 32);
  const Config pendulum = brief("PenaltyPPO")
                              .with("env", nullptr)
                              .with("max_length", nullptr)
                              .with("preset", "pendulum");
  EXPECT_EQ(result_of(pendulum, 1, "PenaltyPPO").get<int>("timesteps_total"), 3 * 200);
  EXPECT_REFUSED("mine", result_of({{"preset", "mien"}}));
}

TEST_F(Cataloguing, AnAlgorithmUsesTheCatalogsEnvironments) {
  struct OneStep final : Trainable {
    explicit OneStep(const Catalog& catalog) : environment(catalog.make_environment("Steady")) {}

    Result step() override {
      const std::size_t copy = 0;
      const float action = 0;
      float observation = 0;
      Outcome outcome;
      environment->reset(copy, 1, {&observation, 1});
      environment->step({&copy, 1}, {&action, 1}, {&observation, 1}, {&outcome, 1});
      return {{"paid", outcome.reward}, {"done", true}};
    }

    std::unique_ptr<VectorEnvironment> environment;
  };
  // The environment and the algorithm come from two catalogs, as from two plug-ins.
  Registry registry;
  add_to(registry, Catalog().add_algorithm("OneStep", [](const Catalog& catalog) {
    return std::make_unique<OneStep>(catalog);
  }));
  add_to(registry, catalog_);
  const Analysis analysis = finish({.trainable = registry.trainable("OneStep")});
  EXPECT_EQ(analysis.trial(0).last_result.get<double>("paid"), 1);
  EXPECT_REFUSED("registered twice", add_to(registry, catalog_));
}

TEST_F(Cataloguing, ANameOfTheUsersHidesABuiltInOne) {
  const Catalog before = catalog_;
  catalog_.add_environment<Steady>("CartPole-v1");
  EXPECT_EQ(catalog_.make_environment("CartPole-v1")->spec().time_limit, 5);
  EXPECT_EQ(before.make_environment("CartPole-v1")->spec().time_limit, 500);
  EXPECT_REFUSED("both a name and a maker", catalog_.add_environment("Nothing", nullptr));
}

}  // namespace
}  // namespace rung::rl::detail::rig
