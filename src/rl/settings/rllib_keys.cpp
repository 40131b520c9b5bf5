#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "rl/settings/settings.hpp"
#include "rung/error.hpp"

namespace rung::rl::detail {
namespace {

void read_sampling(Keys& keys, Settings& settings) {
  settings.remote_workers = keys.count({"num_workers", "num_env_runners", "num_rollout_workers"},
                                       settings.workers, 0, most_copies);
  settings.workers = std::max<std::size_t>(settings.remote_workers, 1);
  settings.envs_per_worker = keys.count({"num_envs_per_worker", "num_envs_per_env_runner"},
                                        settings.envs_per_worker, 1, most_copies);
  if (std::cmp_greater(settings.copies(), most_copies)) {
    throw InputError(ErrorDetails{
        .key = "num_workers",
        .message = fmt::format(
            "the config's 'num_workers' and 'num_envs_per_worker' make {} environments; "
            "the limit is {}",
            settings.copies(), most_copies)});
  }
  if (const auto fragment = keys.find({"rollout_fragment_length", "sample_batch_size"})) {
    settings.fragment = fragment->value == Value("auto")
                            ? 0
                            : static_cast<std::size_t>(fragment->integer(1, 100'000'000));
  }
  if (const auto mode = keys.find({"batch_mode"})) {
    settings.takes_whole_episodes = mode->choice({"truncate_episodes", "complete_episodes"}) == 1;
  }
  settings.task.horizon = keys.integer({"horizon"}, 0, 1);
  settings.explore = keys.flag({"explore"}, true);
}

void read_reporting(Keys& keys, Settings& settings) {
  settings.steps_per_iteration =
      keys.integer({"timesteps_per_iteration", "min_sample_timesteps_per_iteration",
                    "min_sample_timesteps_per_reporting"},
                   settings.steps_per_iteration);
  settings.trained_per_iteration =
      keys.integer({"min_train_timesteps_per_iteration", "min_train_timesteps_per_reporting"}, 0);
  settings.seconds_per_iteration =
      keys.real({"min_time_s_per_iteration", "min_time_s_per_reporting", "min_iter_time_s"}, 0,
                at_least_zero);
  settings.episodes_in_mean =
      keys.count({"metrics_num_episodes_for_smoothing", "metrics_smoothing_episodes"},
                 settings.episodes_in_mean, 1, 100'000);
}

void read_trunk(Keys& keys, Settings& settings) {
  Network& network = settings.network;
  settings.has_given_activation = keys.find({"model/fcnet_activation"}).has_value();
  settings.has_given_trunk = keys.find({"model/fcnet_hiddens"}).has_value();
  network.shared = keys.widths({"model/fcnet_hiddens"}, {256, 256});
  if (const auto activation = keys.find({"model/fcnet_activation"})) {
    network.shared_activation = activation_in(*activation);
  }
  // As in RLlib, these layers lengthen a dense trunk, and have its activation if there is one.
  const std::vector<std::size_t> after = keys.widths({"model/post_fcnet_hiddens"}, {});
  if (network.shared.empty() && !after.empty()) {
    network.shared_activation = settings.vision.dense_activation.value_or(Activation::Relu);
  }
  network.shared.insert(network.shared.end(), after.begin(), after.end());
  settings.post_dense_layers = after.size();
  std::erase_if(settings.vision.given_keys,
                [](const std::string& key) { return key.starts_with("model/post_fcnet_"); });
}

bool read_sharing(Keys& keys, bool shares_by_default) {
  const std::optional<ConfigEntry> inner = keys.find({"model/vf_share_layers"});
  // As in RLlib, the older key overrides the model's.
  const bool shares = keys.flag({"vf_share_layers"}, inner ? inner->flag() : shares_by_default);
  if (inner && inner->flag() != shares) {
    keys.add_notice("'model/vf_share_layers' has no effect beside 'vf_share_layers'");
  }
  return shares;
}

}  // namespace

void read_rllib_keys(Keys& keys, const Catalog& catalog, Settings& settings) {
  list_retired_keys(keys);
  read_shared_keys(keys, catalog, settings);
  read_sampling(keys, settings);
  read_reporting(keys, settings);
  read_trunk(keys, settings);
  read_lstm_keys(keys, settings);
  double& gpus = settings.placement.gpu_share;
  gpus = std::max(
      gpus, keys.real({"num_gpus_per_learner", "num_gpus_per_learner_worker"}, 0, at_least_zero));
  list_unread_keys(keys, settings);
}

double read_lambda(Keys& keys) {
  const double lambda = keys.real({"lambda", "lambda_"}, 1, unit_interval);
  if (keys.flag({"use_gae"}, true)) {
    return lambda;
  }
  keys.ignore({"lambda", "lambda_"}, "has no effect without 'use_gae'");
  return 1;
}

std::size_t read_learners(Keys& keys) {
  return std::max<std::size_t>(keys.count({"num_learners", "num_learner_workers"}, 0, 0, 1024), 1);
}

std::optional<std::size_t> read_batch_size(Keys& keys, Names names) {
  constexpr std::int64_t most_rows = 100'000'000;
  const std::size_t learners = read_learners(keys);
  const std::optional<ConfigEntry> whole = keys.find(names);
  const auto each = keys.find({"train_batch_size_per_learner", "_train_batch_size_per_learner"});
  if (each && whole) {
    keys.add_notice(fmt::format("'{}' has no effect beside '{}'", whole->key, each->key));
  }
  if (each) {
    return static_cast<std::size_t>(each->integer(1, most_rows)) * learners;
  }
  return whole ? std::optional(static_cast<std::size_t>(whole->integer(1, most_rows)))
               : std::nullopt;
}

void read_actor_critic_keys(Keys& keys, bool shares_by_default, Settings& settings) {
  Network& network = settings.network;
  settings.splits_trunk = !read_sharing(keys, shares_by_default);
  network.has_free_log_std = keys.flag({"model/free_log_std"}, false);
  if (network.has_free_log_std) {
    settings.initialisation.log_std = keys.real({"init_logstd"}, 0, {.low = -20, .high = 20});
  } else {
    keys.ignore({"init_logstd"}, "has no effect without 'model/free_log_std'");
  }
  keys.refuse_unread("input=sampler input_=sampler", "only DQN learns from recorded experience");
  keys.refuse_unread("use_gae=1", "this algorithm has its own estimate of advantages");
  keys.allow_only("use_critic", true, "there is always a value network");
  if (const auto type = keys.find({"exploration_config/type"})) {
    type->choice({"StochasticSampling"});
  }
}

}  // namespace rung::rl::detail
