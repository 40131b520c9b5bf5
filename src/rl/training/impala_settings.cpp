#include "rl/training/impala_settings.hpp"

namespace rung::rl::detail {
namespace {

void allow_only_zero(Keys& keys, std::string_view key, const std::string& reason) {
  if (const auto given = keys.find({key}); given && given->real(at_least_zero) > 0) {
    given->refuse(reason + ", so leave it out");
  }
}

/// IMPALA has names of its own for the paper's RMSprop.
void read_opt_type(Keys& keys, Settings& settings) {
  const std::optional<ConfigEntry> type = keys.find({"opt_type"});
  if (!type || type->choice({"adam", "rmsprop"}) == 0) {
    keys.ignore({"decay", "momentum", "epsilon"}, "has no effect unless 'opt_type' is rmsprop");
    return;
  }
  keys.ignore({"optimizer", "optimizer_config", "adam_epsilon"}, "has no effect beside 'opt_type'");
  allow_only_zero(keys, "momentum", "rung's RMSprop has none");
  settings.optimizer_name = "rmsprop";
  settings.optimizer = {.kind = OptimizerRule::Kind::RmsProp,
                        .beta2 = keys.real({"decay"}, 0.99, {.high = 0.999999}),
                        .epsilon = keys.real({"epsilon"}, 0.1, {.low = 1e-30}),
                        .max_norm = settings.optimizer.max_norm};
}

void list_unread_impala_keys(Keys& keys) {
  keys.note_unread(
      "learner_queue_timeout timeout_s_sampler_manager timeout_s_aggregator_manager "
      "num_aggregation_workers max_sample_requests_in_flight_per_worker "
      "max_requests_in_flight_per_aggregator_worker _dont_auto_sync_env_runner_states",
      "the actors are threads of one process");
  keys.note_unread("num_gpu_loader_threads num_multi_gpu_tower_stacks num_data_loader_buffers",
                   "the one learner loads its own batches");
  keys.note_unread("minibatch_buffer_size", "the passes over a batch follow one another");
  keys.note_unread("replay_buffer_num_slots", "there is no 'replay_proportion'");
  keys.note_unread("broadcast_interval", "the actors always have the newest weights");
  keys.note_unread("vtrace_drop_last_ts", "a fragment's last step is bootstrapped");
  keys.note_unread("_lr_vf", "'_separate_vf_optimizer' is off");
  keys.refuse_unread("_separate_vf_optimizer", "one optimiser steps the policy and the value");
  keys.refuse_unread("shuffle_batch_per_epoch", "a minibatch is consecutive rows");
  keys.refuse_unread("after_train_step", "it is for Python code, which cannot be loaded");
  keys.refuse_unread("_fake_sampler _env_runners_only _skip_learners", "it is for debugging RLlib");
}

/// The newer API stack trains so many times on each batch in a circular buffer.
std::size_t read_reuses(Keys& keys) {
  keys.note_unread("circular_buffer_num_batches simple_queue_size",
                   "batches wait in order, in a queue of 'learner_queue_size'");
  if (!keys.flag({"use_circular_buffer"}, true)) {
    keys.ignore({"circular_buffer_iterations_per_batch"},
                "has no effect without 'use_circular_buffer'");
    return 1;
  }
  return keys.count({"circular_buffer_iterations_per_batch"}, 1);
}

}  // namespace

ImpalaSettings read_impala_keys(Keys& keys, const Catalog& catalog, Settings& settings) {
  constexpr std::int64_t most_actors = 1024;
  settings.workers = 2;
  settings.learning_rate = 5e-4;
  settings.optimizer.max_norm = 40;
  settings.steps_per_iteration = 5000;
  keys.allow_only("model/use_lstm", false, "the predictors keep no state");
  // First, so that these rows go before the common ones.
  list_unread_impala_keys(keys);
  read_rllib_keys(keys, catalog, settings);
  read_actor_critic_keys(keys, true, settings);
  settings.fragment = settings.fragment > 0 ? settings.fragment : 50;
  keys.count({"num_workers", "num_env_runners", "num_rollout_workers"}, 0, 0, most_actors);
  read_opt_type(keys, settings);
  allow_only_zero(keys, "replay_proportion", "old batches are not replayed");

  ImpalaSettings impala;
  impala.batch_size = read_batch_size(keys, {"train_batch_size"}).value_or(impala.batch_size);
  impala.queue_batches = keys.count({"learner_queue_size"}, impala.queue_batches, 1, 1000);
  impala.epochs = keys.count({"num_epochs", "num_sgd_iter"}, impala.epochs);
  if (const auto size = keys.find({"minibatch_size", "_minibatch_size"});
      size && size->value != Value("auto")) {
    impala.minibatch_size = read_learners(keys) * keys.count({size->key}, 0);
  }
  impala.clips = {.rho = keys.real({"vtrace_clip_rho_threshold"}, 1, above_zero),
                  .policy_rho = keys.real({"vtrace_clip_pg_rho_threshold"}, 1, above_zero)};
  impala.value_coeff = keys.real({"vf_loss_coeff"}, impala.value_coeff, at_least_zero);
  impala.entropy_coeff =
      keys.schedule({"entropy_coeff"}, "entropy_coeff_schedule", 0.01, at_least_zero);
  return impala;
}

void read_appo_keys(Keys& keys, ImpalaSettings& impala) {
  impala.clip = keys.real({"clip_param"}, impala.clip, at_least_zero);
  impala.epochs *= read_reuses(keys);
  impala.has_vtrace = keys.flag({"vtrace"}, true);
  if (impala.has_vtrace) {
    keys.ignore({"lambda", "lambda_", "use_gae"}, "has no effect unless 'vtrace' is false");
  } else {
    impala.lambda = read_lambda(keys);
    keys.ignore({"vtrace_clip_rho_threshold", "vtrace_clip_pg_rho_threshold"},
                "has no effect without 'vtrace'");
  }
  if (keys.flag({"use_kl_loss"}, false)) {
    impala.penalty.initial = impala.penalty.weight = keys.real({"kl_coeff"}, 1, at_least_zero);
    impala.penalty.target = keys.real({"kl_target"}, 0.01, at_least_zero);
  } else {
    keys.ignore({"kl_coeff", "kl_target"}, "has no effect without 'use_kl_loss'");
  }
  keys.note_unread("target_network_update_freq target_update_frequency tau",
                   impala.has_vtrace
                       ? "the target policy is the learner's at the start of each batch"
                       : "there is no target policy without 'vtrace'");
  keys.note_unread("target_worker_clipping", "that cap is always 2, as in RLlib's own loss");
}

}  // namespace rung::rl::detail
