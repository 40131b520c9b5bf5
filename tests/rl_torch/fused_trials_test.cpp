#include <gmock/gmock.h>

#include "rl_torch/fused_rig.hpp"
#include "rung/batch_trainable.hpp"
#include "rung/rl/policy.hpp"
#include "rung/schedulers/population_based_training.hpp"
#include "support/refusal.hpp"

namespace rung::rl::detail::rig {
namespace {

void vary(Experiment& planned, const std::string& key, const Parameter& parameter) {
  Value form = planned.space.to_value();
  form.set(key, *Space{{key, parameter}}.to_value().find(key));
  planned.space = Space(form);
}

Value trainer_state(const std::filesystem::path& checkpoint) {
  return Snapshot::read(checkpoint / "trainer.safetensors").metadata;
}

TEST_F(FusedTrials, ATrialLearnsTheSameWhateverSharesItsBatch) {
  for (const char* env : {"CartPole-v1", "Pendulum-v1"}) {
    SCOPED_TRACE(env);
    const auto weights_with = [&](std::int64_t lanes) {
      Experiment planned = fused(experiment(filtered_ppo(env), 100), lanes);
      // They end at different times, so that rows are refilled, moved and dropped.
      vary(planned, "lr", grid({0.001, 0.002, 0.003}));
      vary(planned, "gamma", grid({0.9, 0.99}));
      planned.stop.when = [](const TrialInfo& trial, const Result& result) {
        return result.step() == 1 + (trial.id * 2) % 3;
      };
      const Analysis analysis = finish(std::move(planned));
      std::vector<Floats> weights;
      for (const TrialInfo& trial : analysis.trials()) {
        weights.push_back(weights_in(checkpoint(analysis, trial.id)));
      }
      return weights;
    };
    const std::vector<Floats> alone = weights_with(1);
    ASSERT_EQ(alone.size(), 6);
    EXPECT_FALSE(close(alone[0], alone[3]));
    for (const std::int64_t lanes : {4, 6}) {
      const std::vector<Floats> together = weights_with(lanes);
      for (std::size_t trial = 0; trial < alone.size(); ++trial) {
        EXPECT_TRUE(close(together[trial], alone[trial])) << lanes << " lanes, trial " << trial;
      }
    }
  }
}

TEST_F(FusedTrials, ARestoredTrialGoesOnExactly) {
  catalog_.add_tensor_environment<Drift>("Drift");
  const std::vector<std::pair<const char*, Config>> cases = {
      {"PPO", filtered_ppo()},
      {"PPO",
       filtered_ppo("Pendulum-v1")
           .with("lr_schedule", Value::list({Value::list({0, 0.01}), Value::list({2000, 0})}))},
      {"PPO",
       filtered_ppo("Drift").with("timesteps_per_iteration", 600).with("model/free_log_std", true)},
      {"A2C", brief_steps().with("optimizer", "rmsprop").with("evaluation_interval", 2)}};
  for (const auto& [algorithm, config] : cases) {
    SCOPED_TRACE(to_string(config.to_value()));
    const Analysis half = finish(fused(experiment(config, 2, algorithm)));
    const std::string in_one_go = saved_bytes(finish(fused(experiment(config, 4, algorithm))));
    EXPECT_TRUE(saved_bytes(finish(resumed(fused(experiment(config, 4, algorithm)), half))) ==
                in_one_go);
    EXPECT_FALSE(saved_bytes(half) == in_one_go);
  }
}

TEST_F(FusedTrials, CheckpointsPassBetweenFusedAndOrdinaryTrials) {
  const Config config = filtered_ppo("Pendulum-v1");
  for (const bool is_fused_first : {true, false}) {
    SCOPED_TRACE(is_fused_first);
    const auto planned = [&](const Config& own, int iterations, bool is_fused) {
      return is_fused ? fused(experiment(own, iterations)) : experiment(own, iterations);
    };
    const Analysis first = finish(planned(config, 2, is_fused_first));
    const Analysis second =
        finish(resumed(planned(config.with("lr", 0), 3, !is_fused_first), first));
    EXPECT_EQ(weights_in(checkpoint(second)), weights_in(checkpoint(first)));
    // All counts go on as in three iterations of one kind, also those of episodes under way.
    const Value expected = trainer_state(checkpoint(finish(planned(config, 3, !is_fused_first))));
    const Value actual = trainer_state(checkpoint(second));
    for (const char* path :
         {"iterations", "steps", "trained_steps", "optimizer/updates", "episodes/count",
          "rewards/moments/count", "samplers/0/copies/4/length"}) {
      EXPECT_EQ(required_field(actual, path), required_field(expected, path)) << path;
    }
    EXPECT_GT(required_field<double>(actual, "observations/count"), 900);
    EXPECT_LT(
        Policy(checkpoint(second)).evaluate({.episodes = 2}).get<double>("episode_reward_mean"), 0);
  }
}

TEST_F(FusedTrials, ResultsHaveTheKeysAndTheCountsOfOrdinaryOnes) {
  const std::vector<std::pair<const char*, Config>> cases = {
      {"PPO", filtered_ppo()
                  .with("timesteps_per_iteration", 700)
                  .with("evaluation_interval", 1)
                  .with("weight_summaries", true)},
      {"A2C", brief_steps()}};
  for (const auto& [algorithm, config] : cases) {
    const Result ordinary = result_of(config, 2, algorithm);
    const Result lane = finish(fused(experiment(config, 2, algorithm))).trial(0).last_result;
    ASSERT_EQ(lane.reported().size(), ordinary.reported().size());
    for (const Field& field : ordinary.reported()) {
      EXPECT_TRUE(lane.contains(field.key)) << field.key;
    }
    EXPECT_EQ(lane.at("timesteps_total"), ordinary.at("timesteps_total"));
    EXPECT_EQ(lane.at("num_env_steps_trained"), ordinary.at("num_env_steps_trained"));
    EXPECT_NEAR(stat(lane, "entropy"), stat(ordinary, "entropy"), 0.05);
    EXPECT_EQ(lane.get<std::string>("info/backend"), "fused torch cpu");
  }
}

TEST_F(FusedTrials, EachTrialsKlCoefficientAdaptsInEveryRound) {
  Experiment planned = fused(experiment(brief_ppo().with("timesteps_per_iteration", 768), 1));
  vary(planned, "kl_target", grid({1e-12, 1e3}));
  const Analysis analysis = finish(std::move(planned));
  EXPECT_NEAR(stat(analysis.trial(0).last_result, "cur_kl_coeff"), 0.2 * 1.5 * 1.5 * 1.5, 1e-6);
  EXPECT_NEAR(stat(analysis.trial(1).last_result, "cur_kl_coeff"), 0.2 / 8, 1e-6);
}

TEST_F(FusedTrials, ATrialThatDivergesEndsAloneAndLeavesACleanRow) {
  const auto with_rates = [&](double first) {
    Experiment planned = fused(experiment(filtered_ppo("Pendulum-v1"), 4), 2);
    vary(planned, "lr", grid({first, 0.001, 0.002}));
    planned.execution.max_concurrent = 2;
    return finish(std::move(planned));
  };
  const Analysis sound = with_rates(0.003);
  const Analysis spoilt = with_rates(1e30);
  EXPECT_TRUE(std::isnan(reward(spoilt, 0)));
  EXPECT_LT(spoilt.trial(0).last_result.step(), 4);
  for (const TrialId trial : {1, 2}) {
    EXPECT_TRUE(close(weights_in(checkpoint(spoilt, trial)), weights_in(checkpoint(sound, trial))));
  }
}

TEST_F(FusedTrials, AnEnvironmentsNanFailsOnlyTheTrialThatMetIt) {
  // Only a trial that pushes hard gets so far.
  catalog_.add_tensor_environment("Cliff", [](const Config& /*config*/) {
    return std::make_shared<Drift>([](TensorOutcome& made) {
      made.reward.masked_fill_(made.state[0].abs() > 1.3, std::numeric_limits<float>::quiet_NaN());
    });
  });
  Experiment planned = fused(experiment(brief_ppo("Cliff").with("model/free_log_std", true), 1));
  vary(planned, "init_logstd", grid({3, -20}));
  const Analysis analysis = run(std::move(planned));
  EXPECT_THAT(analysis.trial(0).error, testing::HasSubstr("'Cliff' gave NaN or infinity"));
  EXPECT_EQ(analysis.trial(1).status, TrialStatus::Terminated);

  struct Blind : Drift {
    at::Tensor observe(const at::Tensor& state) const override { return state.log(); }
  };
  catalog_.add_tensor_environment<Blind>("Blind");
  EXPECT_THAT(failure_of(fused(experiment(brief_ppo("Blind"), 1))),
              testing::HasSubstr("'Blind' gave NaN or infinity"));
}

TEST_F(FusedTrials, OnlyTrialsThatDifferInTheirRatesShareABatch) {
  const auto key_with = [&](const char* key, const Value& value) {
    return trainable("PPO").batching()->key(
        brief_ppo("Pendulum-v1").with("clip_rewards", 5).with(key, value));
  };
  const Value plain = key_with("seed", 0);
  for (const char* rate : {"lr", "gamma", "lambda", "clip_param", "entropy_coeff", "vf_loss_coeff",
                           "vf_clip_param", "kl_coeff", "kl_target", "grad_clip", "clip_rewards"}) {
    EXPECT_EQ(key_with(rate, 0.123), plain) << rate;
  }
  const std::vector<std::pair<const char*, Value>> others = {
      {"env", "Pendulum-v0"},
      {"env_config/g", 9},
      {"horizon", 9},
      {"model/fcnet_hiddens", std::vector{32}},
      {"model/fcnet_activation", "relu"},
      {"model/free_log_std", true},
      {"vf_share_layers", true},
      {"adam_epsilon", 0.1},
      {"optimizer_config/beta1", 0.5},
      {"optimizer_config/beta2", 0.5},
      {"num_workers", 2},
      {"train_batch_size", 512},
      {"rollout_fragment_length", 8},
      {"num_sgd_iter", 3},
      {"sgd_minibatch_size", 64},
      {"timesteps_per_iteration", 512},
      {"observation_filter", "NoFilter"},
      {"reward_filter", "StdFilter"},
      {"clip_rewards", true},
      {"clip_rewards", false},
      {"normalize_ranges", true},
      {"normalize_actions", false},
      {"clip_actions", true}};
  for (const auto& [key, value] : others) {
    EXPECT_NE(key_with(key, value), plain) << key;
  }
}

TEST_F(FusedTrials, WarnsWhereFusingGainsNothing) {
  const auto warnings_with = [&](const char* key) {
    Experiment planned = fused(experiment(brief_ppo(), 1), 10);
    vary(planned, key, grid({20, 21, 22, 23, 24, 25, 26, 27, 28, 29}));
    return finish(std::move(planned)).warnings();
  };
  EXPECT_THAT(warnings_with("seed"), testing::ElementsAre(testing::HasSubstr("have no GPU")));
  EXPECT_THAT(warnings_with("horizon"),
              testing::Contains(testing::HasSubstr("a batch to themselves")));
}

TEST_F(FusedTrials, ABatchThatCannotFitInMemoryIsRefused) {
  const Config endless = brief_ppo().with("timesteps_per_iteration", 1e15);
  EXPECT_THAT(failure_of(fused(experiment(endless, 1))),
              testing::HasSubstr("has memory for 0; fuse fewer"));
}

TEST_F(FusedTrials, WhatCannotBeFusedIsRefusedByName) {
  catalog_.add_callbacks<Callbacks>("idle").add_optimizer(
      "own", [](const Config& /*config*/) { return optimizer_rules().at("custom").custom; });
  EXPECT_REFUSED("'optimizer' cannot be fused",
                 run(fused(experiment(brief_steps().with("optimizer", "own"), 1))));
  const std::vector<std::pair<const char*, Value>> keys = {{"env", "Catch-v0"},
                                                           {"callbacks", "idle"},
                                                           {"env_processes", 2},
                                                           {"horizon", 100'000'000},
                                                           {"model/custom_model", "small"},
                                                           {"model/use_lstm", true},
                                                           {"backend", "eigen"},
                                                           {"explore", false},
                                                           {"no_done_at_end", true},
                                                           {"batch_mode", "complete_episodes"},
                                                           {"output", "logdir"},
                                                           {"min_time_s_per_iteration", 5},
                                                           {"mode", "train_and_render"}};
  for (const auto& [key, value] : keys) {
    EXPECT_REFUSED(std::string("'") + key + "' cannot be fused",
                   run(fused(experiment(brief_ppo().with(key, value), 1))));
  }
  EXPECT_REFUSED("DQN", run(fused(experiment(brief_dqn(), 1, "DQN"))));

  struct Geared : Drift {
    EnvironmentSpec spec() const override {
      return {unbounded(1), action_tuple({continuous({-1}, {1}), discrete(3)}), 10};
    }
    TensorOutcome step(const at::Tensor& state, const at::Tensor& action,
                       TensorRandom& random) const override {
      return Drift::step(state, action.prod(0, /*keepdim=*/true), random);
    }
  };
  catalog_.add_tensor_environment<Geared>("Geared");
  EXPECT_THAT(failure_of(fused(experiment(brief_ppo("Geared"), 1))),
              testing::HasSubstr("cannot be fused: its actions"));
}

TEST_F(FusedTrials, PopulationBasedTrainingCopiesLanesAcrossShapesOfBatch) {
  Experiment planned = fused(experiment(brief_ppo(), 6), 6, 6);
  planned.objective = maximize("episode_reward_mean");
  vary(planned, "lr", loguniform(1e-4, 1e-2));
  vary(planned, "num_sgd_iter", choice({1, 2}));
  planned.scheduler = PopulationBasedTraining(
      {.time_attr = "training_iteration",
       .perturbation_interval = 2,
       .hyperparam_mutations = {{"lr", loguniform(1e-4, 1e-2)}, {"num_sgd_iter", choice({1, 2})}}});
  const Analysis analysis = finish(std::move(planned));
  int restarted = 0;
  for (const TrialInfo& trial : analysis.trials()) {
    restarted += trial.num_attempts > 1 ? 1 : 0;
    EXPECT_FLOAT_EQ(static_cast<float>(stat(trial.last_result, "cur_lr")),
                    trial.config.get<float>("lr"));
    EXPECT_EQ(trial.last_result.get<int>("timesteps_total"), 6 * 256);
  }
  EXPECT_GT(restarted, 0);
}

struct Rewards {
  explicit Rewards(const Analysis& analysis) {
    const auto count = static_cast<double>(analysis.trials().size());
    double squares = 0;
    for (const TrialInfo& trial : analysis.trials()) {
      const auto reward = trial.last_result.get<double>("episode_reward_mean");
      mean += reward / count;
      squares += reward * reward / count;
    }
    squared_error = (squares - mean * mean) / (count - 1);
  }

  double mean = 0;
  double squared_error = 0;
};

TEST_F(FusedTrials, Over64SeedsItLearnsAsOrdinaryTrialsDo) {
  const Config small = learning_ppo()
                           .with("backend", "auto")
                           .with("model/fcnet_hiddens", std::vector{16})
                           .with("lr", 0.01);
  const Config pendulum = small.with("env", "Pendulum-v1")
                              .with("gamma", 0.9)
                              .with("num_envs_per_worker", 8)
                              .with("reward_filter", "ReturnStdFilter")
                              .with("model/free_log_std", true);
  const Config a2c = brief_steps()
                         .with("backend", "auto")
                         .with("num_envs_per_worker", 8)
                         .with("lr", 0.01)
                         .with("model/fcnet_hiddens", std::vector{16});
  // The last is a reward that random play is far from.
  const std::vector<std::tuple<const char*, Config, int, double>> cases = {
      {"PPO", small, 8'192, 50}, {"PPO", pendulum, 24'576, -1100}, {"A2C", a2c, 8'192, 30}};
  for (const auto& [algorithm, config, steps, least] : cases) {
    const auto rewards_of = [&](std::int64_t lanes) {
      Experiment planned = experiment(config.with("timesteps_per_iteration", steps), 1, algorithm);
      planned.num_samples = 64;
      planned.checkpoints = {};
      planned.storage = {};
      return Rewards(finish(lanes > 0 ? fused(std::move(planned), lanes, 64) : std::move(planned)));
    };
    const Rewards ordinary = rewards_of(0);
    const Rewards lanes = rewards_of(64);
    SCOPED_TRACE(to_string(config.to_value()));
    EXPECT_GT(lanes.mean, least);
    EXPECT_NEAR(lanes.mean, ordinary.mean,
                4 * std::sqrt(lanes.squared_error + ordinary.squared_error));
  }
}

}  // namespace
}  // namespace rung::rl::detail::rig
