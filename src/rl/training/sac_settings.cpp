#include "rl/training/sac_settings.hpp"

#include <fmt/core.h>

#include <array>
#include <string>

namespace rung::rl::detail {
namespace {

/// `names` are the new and the old name of a map that overrides `model` for this network.
void read_sac_model(Keys& keys, const std::array<std::string, 2>& names, Network& network) {
  const auto& [name, old] = names;
  network.shared =
      keys.widths({name + "/fcnet_hiddens", old + "/fcnet_hiddens", old + "/hidden_layer_sizes"},
                  network.shared);
  if (const auto activation = keys.find(
          {name + "/fcnet_activation", old + "/fcnet_activation", old + "/hidden_activation"})) {
    network.shared_activation = activation_in(*activation);
  }
  const std::string reason = "SAC has only the layers of 'fcnet_hiddens'";
  for (const std::string& map : names) {
    keys.allow_only(map + "/post_fcnet_hiddens", Value::list({}), reason);
    keys.ignore({map + "/post_fcnet_activation"}, "has no effect without 'post_fcnet_hiddens'");
    keys.allow_only(map + "/conv_filters", {}, reason);
    keys.allow_only(map + "/use_lstm", false, reason);
    keys.allow_only(map + "/free_log_std", false, reason);
    keys.allow_only(map + "/custom_model", {}, reason);
    keys.allow_only(map + "/custom_model_config", Value::map(), reason);
  }
}

void read_sac_rates(Keys& keys, Settings& settings, SacSettings& sac) {
  const Schedule common = settings.learning_rate;
  const auto rate = [&](std::string_view name, const std::string& old) {
    // RLlib 2's defaults have both, and its newer API stack reads only `name`.
    const auto newer = keys.find({name});
    const auto older = keys.find({"optimization/" + old, "optimization_config/" + old});
    if (newer && older) {
      keys.add_notice(fmt::format("'{}' has no effect beside '{}'", older->key, name));
    }
    const std::optional<ConfigEntry>& given = newer ? newer : older;
    return given ? given->schedule(at_least_zero) : common;
  };
  settings.learning_rate = rate("actor_lr", "actor_learning_rate");
  sac.critic_rate = rate("critic_lr", "critic_learning_rate");
  sac.alpha_rate = rate("alpha_lr", "entropy_learning_rate");
}

void read_sac_exploration(Keys& keys, Settings& settings) {
  if (const auto type = keys.find({"exploration_config/type"})) {
    type->choice({"StochasticSampling"});
  }
  // The rest is RLlib 0.8.0's.
  settings.explore = keys.flag({"explore", "exploration_enabled"}, settings.explore);
  settings.evaluation.explore =
      keys.flag({"evaluation_config/explore", "evaluation_config/exploration_enabled"},
                settings.evaluation.explore);
  keys.note_unread("per_worker_exploration exploration_fraction exploration_final_eps",
                   "SAC explores by drawing from its policy");
  keys.refuse_unread("policy=GaussianLatentSpacePolicy", "SAC's policy is a squashed Gaussian");
}

}  // namespace

SacSettings read_sac_keys(Keys& keys, const Catalog& catalog, Settings& settings) {
  settings.learning_rate = 3e-4;
  settings.steps_per_iteration = 100;
  settings.network.head = Head::SquashedGaussian;
  settings.network.has_value = false;
  settings.network.shared_activation = Activation::Relu;
  keys.add_defaults({{"replay_buffer_config/type", "ReplayBuffer"}});
  keys.allow_only("model/use_lstm", false, "SAC replays single steps");
  keys.allow_only("model/custom_model", {}, "SAC has only dense networks");
  keys.refuse_unread("input=sampler input_=sampler", "only DQN learns from recorded experience");
  read_rllib_keys(keys, catalog, settings);
  if (!settings.filters.scales_actions) {
    settings.filters.scales_actions = true;
    keys.ignore({"normalize_actions"}, "is ignored: SAC's actions always span their bounds");
  }
  read_sac_exploration(keys, settings);
  keys.ignore({"model/vf_share_layers", "model/free_log_std"}, "has no effect on SAC");
  keys.refuse_unread("_deterministic_loss _use_beta_distribution", "it is for debugging RLlib");
  keys.refuse_unread("worker_side_prioritization replay_buffer_config/worker_side_prioritization",
                     "a new step gets the highest priority so far");
  keys.refuse_unread("use_state_preprocessor", "SAC has only dense networks");

  SacSettings sac;
  read_replay_keys(keys, settings, sac.replay);
  sac.critic.shared = settings.network.shared;
  sac.critic.shared_activation = settings.network.shared_activation;
  read_sac_model(keys, {"q_model_config", "Q_model"}, sac.critic);
  read_sac_model(keys, {"policy_model_config", "policy_model"}, settings.network);
  read_sac_rates(keys, settings, sac);
  sac.critics = keys.flag({"twin_q"}, true) ? 2 : 1;
  sac.tau = keys.real({"tau"}, sac.tau, unit_interval);
  sac.initial_alpha = keys.real({"initial_alpha"}, sac.initial_alpha, above_zero);
  if (const auto target = keys.find({"target_entropy"}); target && target->value != Value("auto")) {
    sac.target_entropy = target->real({.low = -1e9, .high = 1e9});
  }
  return sac;
}

}  // namespace rung::rl::detail
