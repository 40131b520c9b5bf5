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
  settings.steps_per_iteration =
      keys.integer({"timesteps_per_iteration", "min_sample_timesteps_per_iteration"},
                   settings.steps_per_iteration);
  settings.seconds_per_iteration =
      keys.real({"min_time_s_per_iteration", "min_iter_time_s"}, 0, at_least_zero);
}

void read_trunk(Keys& keys, Settings& settings) {
  Network& network = settings.network;
  settings.has_given_trunk = keys.find({"model/fcnet_hiddens"}).has_value();
  network.shared = keys.widths({"model/fcnet_hiddens"}, {256, 256});
  if (const auto activation = keys.find({"model/fcnet_activation"})) {
    network.shared_activation = activation_in(*activation);
  }
}

void refuse_what_is_absent(Keys& keys) {
  keys.allow_only("model/use_attention", false, "rung has no attention models");
  keys.allow_only("model/no_final_linear", false, "a model always ends in its heads");
  keys.allow_only("soft_horizon", false, "the horizon always resets the environment");
  keys.allow_only("no_done_at_end", false, "only an episode that is cut off is bootstrapped");
}

void note_what_is_harmless(Keys& keys) {
  keys.ignore({"framework", "use_pytorch", "eager_tracing", "enable_connectors", "tf_session_args",
               "simple_optimizer"},
              "is for RLlib's Python back ends, and is ignored");
  keys.ignore({"devices", "num_gpus_per_worker", "num_gpus_per_env_runner", "num_cpus_per_worker",
               "num_cpus_per_env_runner", "num_cpus_for_driver", "evaluation_num_workers",
               "evaluation_num_env_runners"},
              "is ignored: a trial runs on what resources_per_trial gives it");
  keys.ignore({"compress_observations", "synchronize_filters", "ignore_worker_failures",
               "log_sys_usage", "write_logs", "log_level"},
              "is for RLlib's remote workers and logs, and is ignored");
  keys.ignore({"model/state_shape", "output_compress_columns", "output_max_file_size"},
              "is ignored: rung works it out");
}

}  // namespace

void read_rllib_keys(Keys& keys, const Catalog& catalog, Settings& settings) {
  read_shared_keys(keys, catalog, settings);
  read_sampling(keys, settings);
  read_trunk(keys, settings);
  read_lstm_keys(keys, settings);
  refuse_what_is_absent(keys);
  note_what_is_harmless(keys);
}

void read_actor_critic_keys(Keys& keys, bool shares_by_default, Settings& settings) {
  Network& network = settings.network;
  settings.splits_trunk =
      !keys.flag({"model/vf_share_layers", "vf_share_layers"}, shares_by_default);
  network.has_free_log_std = keys.flag({"model/free_log_std"}, false);
  if (network.has_free_log_std) {
    settings.initialisation.log_std = keys.real({"init_logstd"}, 0, {.low = -20, .high = 20});
  } else {
    keys.ignore({"init_logstd"}, "has no effect without 'model/free_log_std'");
  }
  keys.allow_only("input", "sampler", "only DQN learns from recorded experience");
  keys.allow_only("use_gae", true, "'lambda' 1 gives plain returns");
  keys.allow_only("use_critic", true, "there is always a value network");
  if (const auto type = keys.find({"exploration_config/type"})) {
    type->choice({"StochasticSampling"});
  }
}

}  // namespace rung::rl::detail
