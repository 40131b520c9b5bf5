// rllib_defaults.json has the keys and defaults in the source of five releases of RLlib. APPO's go
// over IMPALA's, and APEX's over DQN's.

#include <gmock/gmock.h>

#include "rl/base/metadata.hpp"
#include "rl/training/lane.hpp"
#include "rl/trial_rig.hpp"
#include "support/refusal.hpp"

namespace rung::rl::detail::rig {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class RllibKeys : public Trials {
 protected:
  /// The common keys, under the algorithm's own.
  static Config overlaid(Config config, const Value& map, const std::string& prefix = "") {
    for (const Field& field : map.fields()) {
      const bool is_nested = field.value.kind() == Value::Kind::Map && field.value != Value::map();
      config = is_nested ? overlaid(config, field.value, prefix + field.key + '/')
                         : config.with(prefix + field.key, field.value);
    }
    return config;
  }

  static const char* env_for(const std::string& algorithm) {
    return algorithm == "SAC" ? "Pendulum-v1" : "CartPole-v1";
  }

  static Config inherited_by(const Field& own, const Value& release, const Config& common) {
    if (own.key != "APPO" && own.key != "APEX") {
      return common;
    }
    const Config parent =
        overlaid(common, required_field(release, own.key == "APPO" ? "IMPALA" : "DQN"));
    // APEX replaces this map whole.
    const char* buffer = "replay_buffer_config";
    return own.value.find(buffer) != nullptr ? parent.with(buffer, Value::map()) : parent;
  }

  static void for_each_default_config(
      const std::function<void(const std::string&, const Config&)>& use) {
    const Value releases =
        metadata_from_json(test::text_of(RUNG_TEST_SOURCE_DIR "/rl/rllib_defaults.json"));
    int configs = 0;
    for (const Field& release : releases.fields()) {
      const Config common(required_field(release.value, "common"));
      for (const Field& own : release.value.fields()) {
        if (own.key != "common") {
          SCOPED_TRACE(own.key + " of " + release.key);
          const Config inherited = inherited_by(own, release.value, common);
          use(own.key, overlaid(inherited, own.value).with("env", env_for(own.key)));
          ++configs;
        }
      }
    }
    EXPECT_EQ(configs, 37);
  }

  /// Empty if the config is accepted.
  static std::string refusal_of(const std::string& algorithm, const Config& config) {
    try {
      trainable(algorithm).preflight().check(config);
    } catch (const InputError& error) {
      return error.what();
    }
    return "";
  }

  static std::string refusal_of(const std::string& algorithm, const char* key, const Value& value) {
    return refusal_of(algorithm, brief(algorithm, env_for(algorithm)).with(key, value));
  }

  std::vector<float> learnt(const Config& config, const std::string& algorithm = "PPO") {
    return weights_in(checkpoint(finish(experiment(config, 2, algorithm))));
  }

  void expect_same_effect(const std::string& algorithm, const Config& base,
                          const std::vector<std::pair<Value, Value>>& pairs) {
    const std::vector<float> usual = learnt(base, algorithm);
    for (const auto& [one, other] : pairs) {
      SCOPED_TRACE(to_string(one));
      const std::vector<float> weights = learnt(overlaid(base, one), algorithm);
      EXPECT_TRUE(weights == learnt(overlaid(base, other), algorithm));
      EXPECT_FALSE(weights == usual);
    }
  }

  static Value fused_key_of(const Config& config) {
    const std::unique_ptr<Algorithm> ppo = make_ppo({});
    ppo->configure(config);
    return batch_key_of(*ppo, {});
  }
};

TEST_F(RllibKeys, AllAreAcceptedAtTheirDefaultsTogetherAndAlone) {
  for_each_default_config([](const std::string& algorithm, const Config& defaults) {
    EXPECT_EQ(refusal_of(algorithm, defaults), "");
    const Value& all = defaults.to_value();
    for (const Field& field : all.fields()) {
      EXPECT_EQ(
          refusal_of(algorithm, Config{{"env", env_for(algorithm)}}.with(field.key, field.value)),
          "");
    }
  });
}

TEST_F(RllibKeys, TheDefaultsHoldBesideTheKeysThatTheyDependOn) {
  for_each_default_config([](const std::string& algorithm, const Config& defaults) {
    const Config busy = defaults.with("observation_filter", "MeanStdFilter")
                            .with("grad_clip", 40)
                            .with("output", "logdir");
    EXPECT_EQ(refusal_of(algorithm, busy), "");
    if (algorithm == "DQN") {
      const char* input = defaults.contains("input") ? "input" : "input_";
      EXPECT_NO_THROW(make_dqn({})->configure(busy.with(input, "steps.json")));
    }
  });
}

TEST_F(RllibKeys, NoOtherValueMakesOneUnknown) {
  for_each_default_config([](const std::string& algorithm, const Config& defaults) {
    const Value& all = defaults.to_value();
    for (const Field& field : all.fields()) {
      // RLlib 2 lists the retired keys of DQN's replay buffer for every algorithm.
      const bool is_of_dqn = field.key.find("replay") != std::string::npos ||
                             field.key == "buffer_size" || field.key == "learning_starts";
      if (algorithm == "DQN" || algorithm == "APEX" || algorithm == "SAC" || !is_of_dqn) {
        EXPECT_THAT(refusal_of(algorithm, field.key.c_str(), 7),
                    testing::Not(HasSubstr("not a key")));
      }
    }
  });
}

TEST_F(RllibKeys, AValueThatWouldChangeLearningIsRefusedWithItsReason) {
  const std::vector<std::tuple<const char*, const char*, Value, const char*>> cases = {
      {"PPO", "multiagent/policies", {{"red", nullptr}}, "one policy"},
      {"PPO", "policies_to_train", Value::list({}), "one policy"},
      {"PPO", "use_worker_filter_stats", false, "one observation filter"},
      {"PPO", "model/custom_action_dist", "beta", "Python code"},
      {"PPO", "sample_collector", "mine.Collector", "Python code"},
      {"PPO", "callbacks", "mine.DefaultCallbacks", "Python code"},
      {"PPO", "evaluation_config/horizon", 0, "only in 'explore'"},
      {"PPO", "evaluation_config/input", "steps.json", "only in 'explore'"},
      {"PPO", "input_", "steps.json", "recorded experience"},
      {"PPO", "model/log_std_clip_param", 20.5, "no such limit"},
      {"A2C", "grad_clip_by", "value", "global norm"},
      {"A2C", "num_epochs", 2, "whole batch"},
      {"A3C", "num_learners", 2, "one learner"},
      {"IMPALA", "_separate_vf_optimizer", true, "one optimiser"},
      {"IMPALA", "shuffle_batch_per_epoch", true, "consecutive rows"},
      {"APPO", "after_train_step", "mine.hook", "Python code"},
      {"APPO", "_skip_learners", true, "debugging"},
      {"SAC", "policy", "BetaPolicy", "squashed Gaussian"},
      {"SAC", "q_model_config/use_lstm", true, "only the layers"},
      {"DQN", "tau", 0.01, "replaced whole"},
      {"DQN", "td_error_loss_fn", "mse", "Huber"},
      {"DQN", "parameter_noise", true, "no noise"}};
  for (const auto& [algorithm, key, value, reason] : cases) {
    EXPECT_THAT(refusal_of(algorithm, key, value),
                testing::AllOf(HasSubstr(std::string("'") + key), HasSubstr(reason)));
  }
  EXPECT_EQ(refusal_of("PPO", "grad_clip_by", "value"), "");
  EXPECT_EQ(refusal_of("PPO", "soft_horizon", "False,"), "");
  EXPECT_THAT(refusal_of("PPO", "gamma", -1), HasSubstr("from 0"));
}

TEST_F(RllibKeys, ThoseOfOneKindShareANotice) {
  const Config config = brief("PPO").with("render_env", false).with("record_env", true);
  EXPECT_THAT(make_ppo({})->configure(config.with("monitor", -1).with("multiagent", Value::map())),
              ElementsAre(HasSubstr("'record_env', 'render_env' are ignored")));
}

TEST_F(RllibKeys, OnlyANearOneIsSuggested) {
  EXPECT_THAT(refusal_of("PPO", "rendr_env", 1), HasSubstr("did you mean 'render_env'?"));
  EXPECT_THAT(refusal_of("PPO", "colour", 1), testing::EndsWith("is not a key of PPO"));
}

TEST_F(RllibKeys, EachOfPposMeansWhatItsEquivalentDoes) {
  const Config base = brief("PPO").with("lambda", 0.9).with("train_batch_size", 128);
  const std::vector<std::pair<Value, Value>> pairs = {
      {{{"use_gae", false}}, {{"lambda", 1}}},
      {{{"use_kl_loss", false}}, {{"kl_coeff", 0}}},
      {{{"shuffle_sequences", false}}, {{"shuffle_batch_per_epoch", false}}},
      {{{"train_batch_size_per_learner", 32}, {"num_learners", 2}},
       {{"train_batch_size", 64}, {"minibatch_size", 32}}},
      {{{"min_train_timesteps_per_iteration", 200}}, {{"min_sample_timesteps_per_reporting", 200}}},
      {{{"model/post_fcnet_hiddens", std::vector{4}}},
       {{"model/fcnet_hiddens", std::vector{8, 4}}}},
      {{{"model/fcnet_hiddens", Value::list({})},
        {"model/post_fcnet_hiddens", std::vector{4}},
        {"model/post_fcnet_activation", "elu"}},
       {{"model/fcnet_hiddens", std::vector{4}}, {"model/fcnet_activation", "elu"}}},
      {{{"vf_share_layers", true}, {"model/vf_share_layers", false}},
       {{"model/vf_share_layers", true}}}};
  expect_same_effect("PPO", base, pairs);
}

TEST_F(RllibKeys, TheNewerModelConfigIsReadAsModel) {
  const std::vector narrow{4};
  const std::vector<std::pair<Value, Value>> pairs = {
      {{{"model_config",
         {{"fcnet_hiddens", narrow},
          {"fcnet_use_layernorm", false},
          {"conv_bias_initializer", nullptr}}}},
       {{"model/fcnet_hiddens", narrow}}},
      {{{"_model_config", {{"head_fcnet_hiddens", narrow}, {"vf_share_layers", true}}}},
       {{"model/post_fcnet_hiddens", narrow}, {"model/vf_share_layers", true}}}};
  expect_same_effect("PPO", brief("PPO"), pairs);
  EXPECT_TRUE(learnt(brief("PPO").with("model_config/fcnet_hiddens", nullptr)) ==
              learnt(brief("PPO")));
  EXPECT_THAT(refusal_of("PPO", "model_config/use_lsmt", false), HasSubstr("did you mean"));
  EXPECT_THAT(refusal_of("PPO", "model_config/fcnet_use_layernorm", true),
              HasSubstr("fcnet_use_layernorm"));
}

TEST_F(RllibKeys, ApexsOwnBatchSizeGivesWayToTheOlderName) {
  expect_same_effect("APEX", brief("APEX"),
                     {{{{"replay_batch_size", 8}}, {{"train_batch_size", 8}}}});
}

TEST_F(RllibKeys, AFormOfAValueThatRungLacksIsRefusedForItsReason) {
  EXPECT_THAT(refusal_of("PPO", "evaluation_duration", "auto"), HasSubstr("between iterations"));
  EXPECT_THAT(refusal_of("DQN", "n_step", std::vector{1, 3}), HasSubstr("give one length"));
}

TEST_F(RllibKeys, EachOfDqnsMeansWhatItsEquivalentDoes) {
  const std::vector<std::pair<Value, Value>> pairs = {
      {{{"grad_norm_clipping", 0.01}}, {{"grad_clip", 0.01}}},
      {{{"soft_q", true}, {"softmax_temp", 0.01}},
       {{"exploration_config", {{"type", "SoftQ"}, {"temperature", 0.01}}}}},
      {{{"replay_buffer_config/prioritized_replay", false}}, {{"prioritized_replay", false}}},
      {{{"replay_buffer_config/replay_batch_size", 8}}, {{"train_batch_size_per_learner", 8}}},
      {{{"replay_buffer_config/replay_batch_size", 32}, {"train_batch_size", 8}},
       {{"train_batch_size", 8}}},
      {{{"replay_buffer_config/min_size_for_sampling", 40}, {"learning_starts", nullptr}},
       {{"learning_starts", 40}}}};
  expect_same_effect("DQN", brief("DQN"), pairs);
}

TEST_F(RllibKeys, EachOfApposMeansWhatItsEquivalentDoes) {
  // One actor with one fragment in an iteration makes a run repeatable.
  const Config base = brief("APPO").with("num_workers", 1).with("timesteps_per_iteration", 0);
  const char* reuses = "circular_buffer_iterations_per_batch";
  const std::vector<std::pair<Value, Value>> pairs = {
      {{{reuses, 2}, {"num_epochs", 3}}, {{"num_epochs", 6}}},
      {{{reuses, 2}, {"num_epochs", 3}, {"use_circular_buffer", false}}, {{"num_epochs", 3}}},
      {{{"_minibatch_size", 10}}, {{"minibatch_size", 10}}}};
  expect_same_effect("APPO", base, pairs);
}

TEST_F(RllibKeys, EachOfSacsMeansWhatItsEquivalentDoes) {
  const Config base = brief("SAC", "Pendulum-v1")
                          .with("learning_starts", 16)
                          .with("train_batch_size", 16)
                          .with("buffer_size", 100);
  const std::vector<std::pair<Value, Value>> pairs = {
      {{{"Q_model/hidden_layer_sizes", std::vector{4}}},
       {{"q_model_config/fcnet_hiddens", std::vector{4}}}},
      {{{"policy_model/hidden_activation", "tanh"}},
       {{"policy_model_config/fcnet_activation", "tanh"}}},
      {{{"actor_lr", 0.1}, {"optimization/actor_learning_rate", 0.2}}, {{"actor_lr", 0.1}}},
      {{{"exploration_enabled", false}}, {{"explore", false}}}};
  expect_same_effect("SAC", base, pairs);

  const auto evaluated = [&](const char* key, bool explores) {
    return result_of(base.with("evaluation_interval", 1)
                         .with("evaluation_duration", 1)
                         .with(key, explores),
                     1, "SAC")
        .get<double>("evaluation/episode_reward_mean");
  };
  const double greedy = evaluated("evaluation_config/exploration_enabled", false);
  EXPECT_EQ(greedy, evaluated("evaluation_config/explore", false));
  EXPECT_NE(greedy, evaluated("evaluation_config/explore", true));
}

TEST_F(RllibKeys, ApposNoticeOfTauSaysWhatItsTargetIs) {
  const Config config = brief("APPO").with("tau", 0.5);
  EXPECT_THAT(
      make_appo({})->configure(config),
      ElementsAre(
          "'tau' is ignored: the target policy is the learner's at the start of each batch"));
  EXPECT_THAT(make_appo({})->configure(config.with("vtrace", false)),
              ElementsAre("'tau' is ignored: there is no target policy without 'vtrace'"));
}

TEST_F(RllibKeys, TheModelsOfProcgensStarterKitAreBuiltIn) {
  const auto layers_of = [](const Config& config, const Value& model) {
    const std::unique_ptr<Algorithm> dqn = make_dqn({});
    dqn->configure(
        config.with("model/custom_model", model).with("model/custom_options", Value::map()));
    const Network network =
        fitted(dqn->settings(), Catalog().make_environment("Catch-v0", 1, {})->spec());
    std::vector<std::size_t> widths(network.convolutions.size());
    std::ranges::transform(network.convolutions, widths.begin(), &Convolution::channels);
    widths.insert(widths.end(), network.shared.begin(), network.shared.end());
    return widths;
  };
  const Config config{{"env", "Catch-v0"}};
  for (const char* model : {"impala_cnn_tf", "impala_cnn_torch", "dqn_impala_cnn_tf"}) {
    EXPECT_THAT(layers_of(config, model), ElementsAre(16, 32, 32, 256)) << model;
  }
  EXPECT_THAT(make_dqn({})->configure(config.with("model/custom_model", "dqn_impala_cnn_tf")),
              ElementsAre(HasSubstr("whose widths may differ")));
  EXPECT_THAT(layers_of(config, "my_vision_network"), ElementsAre(16, 32, 256));
  const Value filters = Value::list({Value::list({5, 3, 1})});
  EXPECT_THAT(layers_of(config.with("model/conv_filters", filters), "my_vision_network"),
              ElementsAre(5));
}

TEST_F(RllibKeys, TheMeanIsOfTheNewestEpisodesWhenARestoreChangesTheirNumber) {
  const auto mean_after = [](std::size_t saved_window, std::size_t window) {
    EpisodeLog before(saved_window);
    for (int reward = 1; reward <= 6; ++reward) {
      before.add(Episode{.reward = static_cast<double>(reward)});
    }
    EpisodeLog after(window);
    after.restore(before.save(), false);
    after.add(Episode{.reward = 7});
    Result result;
    after.report(result, "");
    return result.get<double>("episode_reward_mean");
  };
  EXPECT_EQ(mean_after(4, 2), 6.5);
  EXPECT_EQ(mean_after(4, 4), 5.5);
  EXPECT_EQ(mean_after(4, 9), 5);
  EXPECT_EQ(mean_after(9, 6), 4.5);
  const Result last = result_of(brief("PPO").with("metrics_smoothing_episodes", 1), 4);
  EXPECT_GT(last.get<int>("episodes_total"), 1);
  EXPECT_EQ(last.get<double>("episode_reward_min"), last.get<double>("episode_reward_max"));
}

TEST_F(RllibKeys, FusedTrialsShareThoseThatShapeTheirWork) {
  const Config base = brief("PPO");
  EXPECT_NE(fused_key_of(base.with("metrics_smoothing_episodes", 5)), fused_key_of(base));
  EXPECT_NE(fused_key_of(base.with("num_gpus_per_learner", 1)), fused_key_of(base));
  EXPECT_NE(fused_key_of(base.with("min_train_timesteps_per_iteration", 200)), fused_key_of(base));
  EXPECT_EQ(fused_key_of(base.with("use_kl_loss", false).with("use_gae", false)),
            fused_key_of(base));
  EXPECT_REFUSED("'shuffle_batch_per_epoch' cannot be fused",
                 fused_key_of(base.with("shuffle_sequences", false)));
}

}  // namespace
}  // namespace rung::rl::detail::rig
