#include <gmock/gmock.h>

#include "rl/training/algorithm.hpp"
#include "rl/trial_rig.hpp"
#include "support/refusal.hpp"

namespace rung::rl::detail::rig {
namespace {

using testing::HasSubstr;

class RlKeys : public Trials {
 protected:
  static void check(const std::string& algorithm, const char* key, const Value& value) {
    trainable(algorithm).preflight().check(Config{{"env", "CartPole-v1"}}.with(key, value));
  }

  std::vector<float> trained(const std::string& algorithm, const Config& config) {
    return weights_in(checkpoint(finish(experiment(config, 2, algorithm))));
  }

  void expect_each_to_matter(const std::string& algorithm, const Config& base,
                             const std::vector<std::pair<const char*, Value>>& changes) {
    const std::vector<float> usual = trained(algorithm, base);
    ASSERT_EQ(trained(algorithm, base), usual);
    for (const auto& [key, value] : changes) {
      EXPECT_FALSE(trained(algorithm, base.with(key, value)) == usual) << key;
    }
  }
};

TEST_F(RlKeys, EachOfPposChangesWhatIsLearnt) {
  expect_each_to_matter("PPO", brief("PPO", "Pendulum-v1").with("vf_clip_param", 1e9),
                        {{"gamma", 0.5},
                         {"lambda", 0.5},
                         {"clip_param", 0.001},
                         {"kl_coeff", 9},
                         {"kl_target", 1e-9},
                         {"entropy_coeff", 0.5},
                         {"vf_clip_param", 0.1},
                         {"vf_loss_coeff", 0},
                         {"grad_clip", 0.01},
                         {"num_epochs", 1},
                         {"minibatch_size", 32},
                         {"num_envs_per_worker", 2},
                         {"rollout_fragment_length", 4},
                         {"horizon", 7},
                         {"clip_rewards", 0.5},
                         {"observation_filter", "NoFilter"},
                         {"reward_filter", "StdFilter"},
                         {"normalize_actions", false},
                         {"explore", false},
                         {"seed", 5},
                         {"vf_share_layers", true},
                         {"model/free_log_std", true},
                         {"model/fcnet_activation", "elu"},
                         {"optimizer_config/beta1", 0.5},
                         {"env_config/g", 3}});
}

TEST_F(RlKeys, EachOfDqnsChangesWhatIsLearnt) {
  expect_each_to_matter("DQN", brief("DQN"),
                        {{"double_q", false},
                         {"dueling", false},
                         {"n_step", 3},
                         {"train_batch_size", 8},
                         {"learning_starts", 64},
                         {"buffer_size", 20},
                         {"target_network_update_freq", 8},
                         {"prioritized_replay", false},
                         {"replay_buffer_config/type", "MultiAgentReplayBuffer"},
                         {"prioritized_replay_alpha", 1},
                         {"final_prioritized_replay_beta", 1},
                         {"adam_epsilon", 0.1},
                         {"exploration_config/type", "SoftQ"},
                         {"exploration_config/epsilon_timesteps", 10},
                         {"exploration_config/initial_epsilon", 0.1}});
}

TEST_F(RlKeys, EachOfThePenaltyFormsChangesWhatIsLearnt) {
  expect_each_to_matter("PenaltyPPO", brief("PenaltyPPO", "Pendulum-v1").with("kl_target", 1e-4),
                        {{"discount", 0.5},
                         {"gae_lambda", 0.5},
                         {"num_agents", 3},
                         {"update_every", 4},
                         {"update_epochs", 3},
                         {"init_mean_factor", 1},
                         {"init_std", 1},
                         {"init_logstd", -2},
                         {"kl_init_penalty", 99},
                         {"kl_cutoff_factor", 1e6},
                         {"kl_cutoff_coef", 0},
                         {"normalize_ranges", false},
                         {"optimizer", "tf.train.RMSPropOptimizer"}});
}

TEST_F(RlKeys, OldSpellingsMeanTheSame) {
  const Config old{{"env", "CartPole-v1"},
                   {"sgd_stepsize", 0.01},
                   {"num_env_runners", 2},
                   {"timesteps_per_batch", 64},
                   {"sgd_batchsize", 16},
                   {"num_sgd_iter", 2},
                   {"sample_batch_size", 32},
                   {"observation_filter", "MeanStdFilter"},
                   {"model/fcnet_hiddens", std::vector{8}}};
  EXPECT_EQ(trained("PPO", old), trained("PPO", brief("PPO")));
  EXPECT_EQ(trained("A2C", brief("A2C").with("entropy_coeff", -0.5)),
            trained("A2C", brief("A2C").with("entropy_coeff", 0.5)));
  EXPECT_REFUSED("another name", run(experiment(old.with("lr", 0.5), 1)));
}

TEST_F(RlKeys, DefaultsAreThoseOfTheSystemsReplaced) {
  const auto settings_of = [](const std::unique_ptr<Algorithm>& algorithm) {
    algorithm->configure({{"env", "CartPole-v1"}, {"lr", nullptr}});
    const Settings& all = algorithm->settings();
    const Network network = fitted(all, Catalog().make_environment("CartPole-v1")->spec());
    return std::tuple(all.learning_rate.at(0), all.gamma, all.copies(), all.fragment,
                      all.optimizer.max_norm, network.shared.size());
  };
  using testing::FieldsAre;
  EXPECT_THAT(settings_of(make_ppo({})), FieldsAre(5e-5, 0.99, 2, 0, no_limit, 0));
  EXPECT_THAT(settings_of(make_a2c({})), FieldsAre(1e-4, 0.99, 2, 20, 40, 2));
  EXPECT_THAT(settings_of(make_a3c({})), FieldsAre(1e-4, 0.99, 2, 10, 40, 2));
  EXPECT_THAT(settings_of(make_dqn({})), FieldsAre(5e-4, 0.99, 1, 4, 40, 2));
  EXPECT_THAT(settings_of(make_penalty_ppo({})), FieldsAre(1e-4, 0.995, 30, 0, no_limit, 0));
}

TEST_F(RlKeys, PpoScalesRewardsUnlessAKeyIsInTheirUnits) {
  const Config plain = brief("PPO", "Pendulum-v1");
  const std::vector<float> unscaled = trained("PPO", plain.with("reward_filter", "NoFilter"));
  EXPECT_EQ(trained("PPO", plain), trained("PPO", plain.with("reward_filter", "ReturnStdFilter")));
  EXPECT_NE(trained("PPO", plain), unscaled);
  EXPECT_EQ(trained("PPO", plain.with("vf_clip_param", 10)), unscaled);
  EXPECT_EQ(trained("PPO", plain.with("vf_loss_coeff", 1)), trained("PPO", plain));
  const Config shared = plain.with("vf_share_layers", true);
  const std::vector<float> weighed = trained("PPO", shared.with("vf_loss_coeff", 1));
  EXPECT_EQ(weighed, trained("PPO", shared.with("reward_filter", "NoFilter")));
  EXPECT_NE(weighed, trained("PPO", shared));
}

TEST_F(RlKeys, PpoWarnsIfItsValueErrorsStayCapped) {
  const Config plain = brief("PPO", "Pendulum-v1");
  EXPECT_THAT(finish(experiment(plain.with("vf_clip_param", 0.01), 12)).warnings(),
              testing::ElementsAre(HasSubstr("stay above 'vf_clip_param'")));
  EXPECT_THAT(finish(experiment(plain, 12)).warnings(), testing::IsEmpty());
}

TEST_F(RlKeys, WeightsThatLearntUnscaledRewardsGoOnWithThem) {
  const Config plain = brief("PPO", "Pendulum-v1");
  const Config unscaled = plain.with("reward_filter", "NoFilter");
  const Analysis before = finish(experiment(unscaled, 1));
  const auto restored = [&](const Config& config) {
    return saved_bytes(finish(resumed(experiment(config, 3), before)));
  };
  EXPECT_TRUE(restored(plain) == restored(unscaled));
  EXPECT_FALSE(restored(plain.with("reward_filter", "ReturnStdFilter")) == restored(unscaled));
  const std::string stage = checkpoint(before).string();
  EXPECT_EQ(trained("PPO", plain.with("previous_stage", stage)),
            trained("PPO", unscaled.with("previous_stage", stage)));
}

TEST_F(RlKeys, AnExportSaysWhetherItsRewardsWereScaledAndAChangeGetsAWarning) {
  const Config plain = brief("PPO", "Pendulum-v1");
  for (const char* filter : {"NoFilter", "ReturnStdFilter"}) {
    const Config own = plain.with("reward_filter", filter);
    const std::filesystem::path exported = dir_.path() / filter;
    std::filesystem::create_directory(exported);
    std::filesystem::copy(checkpoint(finish(experiment(own, 1))) / policy_file_name, exported);
    EXPECT_EQ(trained("PPO", plain.with("previous_stage", exported.string())),
              trained("PPO", own.with("previous_stage", exported.string())))
        << filter;
  }
  const Analysis scaled = finish(experiment(plain, 1));
  EXPECT_THAT(finish(resumed(experiment(plain.with("vf_clip_param", 10), 2), scaled)).warnings(),
              testing::ElementsAre(HasSubstr("trained on scaled rewards and now get unscaled")));
}

TEST_F(RlKeys, ACheckpointWithoutThePostLayersGoesOnWithoutThem) {
  for (const char* algorithm : {"PPO", "A2C", "DQN"}) {
    const Config plain = brief(algorithm);
    const Config longer =
        plain.with("model/post_fcnet_hiddens", std::vector{4}).with("synchronize_filters", false);
    const Analysis before = finish(experiment(plain, 1, algorithm));
    EXPECT_TRUE(saved_bytes(finish(resumed(experiment(longer, 2, algorithm), before))) ==
                saved_bytes(finish(experiment(plain, 2, algorithm))))
        << algorithm;
    expect_exact_restore(longer, algorithm);
  }
}

TEST_F(RlKeys, HarmlessOnesGetANoticeAndChangeNothing) {
  const Config noisy = brief("PPO")
                           .with("framework", "torch")
                           .with("model/use_lstm", false)
                           .with("model/max_seq_len", 20)
                           .with("num_gpus", 0);
  const Analysis analysis = finish(experiment(noisy, 2));
  EXPECT_THAT(analysis.warnings(), testing::UnorderedElementsAre(HasSubstr("'framework'"),
                                                                 HasSubstr("'model/max_seq_len'")));
  EXPECT_EQ(weights_in(checkpoint(analysis)), trained("PPO", brief("PPO")));
}

TEST_F(RlKeys, WhatCannotBeHonouredIsRefusedByName) {
  EXPECT_REFUSED("'model/use_lstm'", check("DQN", "model/use_lstm", true));
  EXPECT_REFUSED("'soft_horizon'", check("A3C", "soft_horizon", true));
  EXPECT_REFUSED("'model/custom_model'", check("PPO", "model/custom_model", "impala_cnn"));
  EXPECT_REFUSED("'n_step' is not a key of PPO", check("PPO", "n_step", 3));
  EXPECT_REFUSED("fcnet_hiddens", check("PPO", "model/fcnet_hidden", 3));
  EXPECT_REFUSED("a key of PenaltyPPO", check("PPO", "update_every", 3));
  EXPECT_REFUSED("'preset' sets 'max_length'", check("PPO", "preset", "cartpole"));
  EXPECT_REFUSED("needs discrete actions", check("DQN", "env", "Pendulum-v1"));
  EXPECT_REFUSED("env_config/gravity", check("PPO", "env_config/gravity", 3));
  EXPECT_REFUSED("PPO", trainable("ppo2"));
}

TEST_F(RlKeys, AValueOutOfRangeIsRefusedBeforeAnythingIsBuilt) {
  EXPECT_REFUSED("'gamma' is 1.5", check("PPO", "gamma", 1.5));
  EXPECT_REFUSED("'lr'", check("PPO", "lr", std::nan("")));
  EXPECT_REFUSED("whole number", check("PPO", "train_batch_size", 0.5));
  EXPECT_REFUSED("true or false", check("DQN", "dueling", "maybe"));
  EXPECT_REFUSED("'num_workers'", check("PPO", "num_workers", 1e12));
  EXPECT_REFUSED("the limit is", check("PPO", "model/fcnet_hiddens", std::vector{60'000, 60'000}));
  EXPECT_REFUSED(
      "'lr_schedule/1/0'",
      check("A2C", "lr_schedule", Value::list({Value::list({9, 1}), Value::list({0, 0})})));
}

TEST_F(RlKeys, AGpuThatIsNotThereIsAnErrorUnlessRllibAsksForIt) {
  EXPECT_THAT(failure_of(experiment(brief("PPO").with("use_gpu", true), 1)),
              HasSubstr("to run on the CPU"));
  EXPECT_THAT(finish(experiment(brief("PPO").with("num_gpus", 1), 1)).warnings(),
              testing::ElementsAre(HasSubstr("runs on the CPU")));
}

}  // namespace
}  // namespace rung::rl::detail::rig
