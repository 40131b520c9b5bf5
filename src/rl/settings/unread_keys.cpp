// The keys of RLlib 0.8, 1.13 and 2 that rung does not read, in the form that `Keys` describes. An
// algorithm that does read one of them overrides its row.

#include "rl/settings/settings.hpp"

namespace rung::rl::detail {
namespace {

void list_harmless_keys(Keys& keys) {
  keys.note_unread(
      "framework framework_str use_pytorch eager eager_tracing eager_max_retraces "
      "no_eager_on_workers enable_tf1_exec_eagerly tf_session_args local_tf_session_args "
      "simple_optimizer _fake_gpus torch_ddp_kwargs torch_compile_learner "
      "torch_compile_learner_what_to_compile torch_compile_learner_dynamo_backend "
      "torch_compile_learner_dynamo_mode torch_compile_worker torch_compile_worker_dynamo_backend "
      "torch_compile_worker_dynamo_mode enable_connectors enable_rl_module_and_learner "
      "enable_env_runner_and_connector_v2 _enable_new_api_stack _enable_learner_api "
      "_enable_rl_module_api _disable_execution_plan_api _use_trajectory_view_api "
      "_disable_preprocessor_api _disable_action_flattening "
      "_disable_initialize_loss_from_dummy_batch _tf_policy_handles_more_than_one_loss "
      "_validate_config _is_frozen __prior_exploration_config algo_class trainer_class "
      "episodes_to_numpy episode_lookback_horizon never_skip_update action_mask_key "
      "model/_disable_preprocessor_api model/_disable_action_flattening model/_time_major "
      "model/_use_default_native_models model/always_check_shapes model/state_shape "
      "replay_buffer_config/_enable_replay_buffer_api",
      "rung has none of RLlib's Python back ends");
  keys.note_unread(
      "devices local_gpu_idx placement_strategy memory memory_per_worker object_store_memory "
      "object_store_memory_per_worker num_cpus_for_driver num_cpus_for_local_worker "
      "num_cpus_for_main_process num_cpus_per_worker num_cpus_per_env_runner num_cpus_per_learner "
      "num_cpus_per_learner_worker num_gpus_per_worker num_gpus_per_env_runner "
      "custom_resources_per_worker custom_resources_per_env_runner custom_resources_per_learner "
      "custom_resources_for_main_process num_aggregator_actors_per_learner evaluation_num_workers "
      "evaluation_num_env_runners evaluation_config/num_envs_per_worker "
      "evaluation_config/num_envs_per_env_runner",
      "a trial runs on what resources_per_trial gives it");
  keys.note_unread(
      "sample_async compress_observations remote_worker_envs remote_env_batch_wait_ms "
      "gym_env_vectorize_mode create_env_on_driver create_env_on_local_worker "
      "create_local_env_runner sample_timeout_s collect_metrics_timeout "
      "metrics_episode_collection_timeout_s sync_filters_on_rollout_workers_timeout_s "
      "max_requests_in_flight_per_sampler_worker max_requests_in_flight_per_env_runner "
      "max_requests_in_flight_per_aggregator_actor max_requests_in_flight_per_learner "
      "use_env_runner_state_server env_runner_state_server_max_concurrency "
      "extra_python_environs_for_driver extra_python_environs_for_worker",
      "rung has no remote workers");
  keys.note_unread(
      "ignore_worker_failures ignore_env_runner_failures recreate_failed_workers "
      "restart_failed_env_runners restart_failed_sub_environments max_num_worker_restarts "
      "max_num_env_runner_restarts delay_between_worker_restarts_s "
      "delay_between_env_runner_restarts_s num_consecutive_worker_failures_tolerance "
      "num_consecutive_env_runner_failures_tolerance worker_health_probe_timeout_s "
      "env_runner_health_probe_timeout_s worker_restore_timeout_s env_runner_restore_timeout_s "
      "validate_workers_after_construction validate_env_runners_after_construction",
      "a trial fails as a whole, and max_failures says how often it is retried");
  keys.note_unread("disable_env_checking auto_wrap_old_gym_envs",
                   "rung always checks an environment, and takes either API of Gym");
  keys.note_unread(
      "render_env record_env monitor evaluation_config/render_env evaluation_config/record_env "
      "evaluation_config/monitor",
      "episodes are recorded by 'mode: train_and_render'");
  keys.note_unread(
      "log_level log_sys_usage log_gradients write_logs logger_config logger_creator "
      "stats_cls_lookup sampler_perf_stats_ema_coef keep_per_episode_custom_metrics "
      "always_attach_evaluation_results",
      "rung has its own logs and results");
  keys.note_unread(
      "store_buffer_in_checkpoints export_native_model_files checkpoint_trainable_policies_only "
      "_use_msgpack_checkpoints",
      "a checkpoint always holds the whole state, in rung's format");
  keys.note_unread(
      "evaluation_parallel_to_training enable_async_evaluation evaluation_sample_timeout_s "
      "evaluation_force_reset_envs_before_iteration evaluation_unhealthy_workers_timeout_s "
      "evaluation_error_after_n_consecutive_skips "
      "evaluation_auto_duration_min_env_steps_per_sample "
      "evaluation_auto_duration_max_env_steps_per_sample",
      "an evaluation plays new episodes, after its iteration");
  keys.note_unread(
      "input_evaluation off_policy_estimation_methods ope_split_batch_by_episode "
      "offline_evaluation_interval offline_evaluation_type offline_evaluation_duration "
      "offline_evaluation_parallel_to_training offline_evaluation_timeout_s "
      "offline_loss_for_module_fn num_offline_eval_runners offline_eval_runner_class "
      "num_cpus_per_offline_eval_runner num_gpus_per_offline_eval_runner "
      "custom_resources_per_offline_eval_runner restart_failed_offline_eval_runners "
      "ignore_offline_eval_runner_failures max_num_offline_eval_runner_restarts "
      "offline_eval_runner_restore_timeout_s max_requests_in_flight_per_offline_eval_runner "
      "validate_offline_eval_runners_after_construction offline_eval_runner_health_probe_timeout_s "
      "offline_eval_rl_module_inference_only broadcast_offline_eval_runner_states "
      "offline_eval_batch_size_per_runner dataset_num_iters_per_eval_runner",
      "rung evaluates only by playing episodes");
  keys.note_unread(
      "output_compress_columns output_max_file_size output_max_rows_per_file "
      "output_write_remaining_data output_write_episodes input_compress_columns "
      "input_spaces_jsonable input_read_batch_size materialize_data materialize_mapped_data "
      "postprocess_inputs",
      "rung works out how to write and read a recording");
  keys.note_unread(
      "count_steps_by replay_mode policy_mapping_fn policy_map_capacity policy_map_cache "
      "policy_states_are_swappable multiagent/count_steps_by multiagent/replay_mode "
      "multiagent/policy_mapping_fn multiagent/policy_map_capacity multiagent/policy_map_cache "
      "multiagent/policy_states_are_swappable replay_buffer_config/replay_mode",
      "there is one agent");
  keys.note_unread(
      "model/attention_num_transformer_units model/attention_dim model/attention_num_heads "
      "model/attention_head_dim model/attention_memory_inference model/attention_memory_training "
      "model/attention_position_wise_mlp_dim model/attention_init_gru_gate_bias "
      "model/attention_use_n_prev_actions model/attention_use_n_prev_rewards",
      "'model/use_attention' is off");
}

void list_absent_features(Keys& keys) {
  keys.refuse_unread(
      "env_task_fn custom_eval_function custom_evaluation_function "
      "custom_async_evaluation_function before_learn_on_batch observation_fn "
      "multiagent/observation_fn worker_cls env_runner_cls _learner_class learner_config_dict "
      "rl_module_spec _rl_module_spec _env_to_module_connector _module_to_env_connector "
      "_learner_connector _torch_grad_scaler_class _torch_lr_scheduler_classes "
      "sample_collector=*SimpleListCollector model/custom_action_dist model/custom_preprocessor",
      "it is for Python code, which cannot be loaded");
  keys.refuse_unread(
      "callbacks_on_algorithm_init callbacks_on_env_runners_recreated "
      "callbacks_on_offline_eval_runners_recreated callbacks_on_checkpoint_loaded "
      "callbacks_on_environment_created callbacks_on_episode_created callbacks_on_episode_start "
      "callbacks_on_episode_step callbacks_on_episode_end callbacks_on_evaluate_start "
      "callbacks_on_evaluate_end callbacks_on_evaluate_offline_start "
      "callbacks_on_evaluate_offline_end callbacks_on_sample_end callbacks_on_train_result",
      "Python code cannot be loaded, and 'callbacks' names a class in C++");
  keys.refuse_unread(
      "policies/default_policy policies/ multiagent/policies/default_policy multiagent/policies/ "
      R"(policies_to_train=["default_policy"] multiagent/policies_to_train=["default_policy"] )"
      "algorithm_config_overrides_per_module _per_module_overrides",
      "rung trains one policy for one agent");
  keys.refuse_unread("observation_space action_space _is_atari=null",
                     "the environment says what it is");
  keys.refuse_unread(
      "fake_sampler in_evaluation offline_sampling _is_online=1 "
      "add_default_connectors_to_env_to_module_pipeline=1 "
      "add_default_connectors_to_module_to_env_pipeline=1 "
      "add_default_connectors_to_learner_pipeline=1",
      "it switches a part of RLlib's own sampler that rung does not have");
  keys.refuse_unread(
      "model/fcnet_weights_initializer model/fcnet_weights_initializer_config "
      "model/fcnet_bias_initializer model/fcnet_bias_initializer_config "
      "model/post_fcnet_weights_initializer model/post_fcnet_weights_initializer_config "
      "model/post_fcnet_bias_initializer model/post_fcnet_bias_initializer_config "
      "model/conv_kernel_initializer model/conv_kernel_initializer_config "
      "model/conv_bias_initializer model/conv_bias_initializer_config "
      "model/conv_transpose_kernel_initializer model/conv_transpose_kernel_initializer_config "
      "model/conv_transpose_bias_initializer model/conv_transpose_bias_initializer_config "
      "model/lstm_weights_initializer model/lstm_weights_initializer_config "
      "model/lstm_bias_initializer model/lstm_bias_initializer_config",
      "only a custom model can choose how its weights start");
  keys.refuse_unread("model_config _model_config model/encoder_latent_dim",
                     "rung's networks have no such option");
  keys.refuse_unread("model/use_attention", "rung has no attention models");
  keys.refuse_unread("model/no_final_linear", "a model always ends in its heads");
  keys.refuse_unread("model/log_std_clip_param=20", "rung has no such limit to set");
  keys.refuse_unread("soft_horizon", "the horizon always resets the environment");
  keys.refuse_unread("torch_skip_nan_gradients", "a NaN ends the trial");
  keys.refuse_unread("num_learners=0|1 num_learner_workers=0|1", "this algorithm has one learner");
  keys.refuse_unread("num_epochs=1 minibatch_size shuffle_batch_per_epoch",
                     "this algorithm learns from a whole batch at once");
  keys.refuse_unread(
      "replay_sequence_length=1 replay_buffer_config/replay_sequence_length=1 burn_in_len "
      "replay_buffer_config/replay_burn_in replay_buffer_config/storage_unit=timesteps",
      "rung replays no sequences");
  keys.refuse_unread("exploration_config/random_timesteps exploration_config/warmup_timesteps",
                     "rung has no phase of purely random actions at the start");
  keys.refuse_unread(
      "evaluation_config/input=sampler evaluation_config/input_=sampler "
      "evaluation_config/in_evaluation=1 evaluation_config/",
      "an evaluation differs from training only in 'explore' and 'env_config'");
}

/// These are harmless unless another key gives them something to act on.
void list_dependent_keys(Keys& keys, const Settings& settings) {
  const auto list = [&](KeyList names, bool matters, std::string_view why_refused,
                        std::string_view why_harmless) {
    matters ? keys.refuse_unread(names, why_refused) : keys.note_unread(names, why_harmless);
  };
  list("grad_clip_by=global_norm", settings.optimizer.max_norm < no_limit,
       "rung clips by the global norm", "there is no 'grad_clip'");
  // The first release took any value, so stored trials may have one.
  keys.note_unread("synchronize_filters=1", "all workers always share one observation filter");
  list(
      "update_worker_filter_stats=1 use_worker_filter_stats=1 "
      "merge_env_runner_states=training_only|1 broadcast_env_runner_states=1 "
      "_dont_auto_sync_env_runner_states",
      settings.filters.standardises && settings.remote_workers > 0,
      "all workers share one observation filter", "no worker has a filter to share");
  list(
      "input_config input_read_method=read_parquet|read_json input_read_method_kwargs "
      "input_read_schema input_read_episodes input_read_sample_batches=0|1 input_filesystem "
      "input_filesystem_kwargs map_batches_kwargs iter_batches_kwargs offline_data_class "
      "prelearner_class prelearner_buffer_class prelearner_buffer_kwargs "
      "prelearner_module_synch_period=10 prelearner_use_recorded_module_states "
      "dataset_num_iters_per_learner ignore_final_observation actions_in_input_normalized "
      "shuffle_buffer_size",
      !settings.inputs.empty(), "rung reads local lines of JSON, in order and as they are",
      "there is no recorded 'input'");
  list(
      "output_config output_write_method=write_parquet|write_json output_write_method_kwargs "
      "output_filesystem output_filesystem_kwargs",
      !settings.output.empty(), "rung writes local lines of JSON, with fixed columns",
      "there is no 'output'");
}

}  // namespace

void list_retired_keys(Keys& keys) {
  keys.retire(
      "sample_batch_size use_pytorch eager simple_optimizer monitor evaluation_num_episodes "
      "metrics_smoothing_episodes timesteps_per_iteration min_iter_time_s collect_metrics_timeout "
      "min_time_s_per_reporting min_train_timesteps_per_reporting "
      "min_sample_timesteps_per_reporting input_evaluation policy_map_cache worker_cls "
      "synchronize_filters env_task_fn enable_connectors enable_async_evaluation "
      "custom_async_evaluation_function _enable_rl_module_api _enable_new_api_stack "
      "auto_wrap_old_gym_envs always_attach_evaluation_results _disable_execution_plan_api "
      "sgd_minibatch_size vf_share_layers buffer_size learning_starts replay_batch_size "
      "replay_sequence_length replay_mode prioritized_replay prioritized_replay_alpha "
      "prioritized_replay_beta prioritized_replay_eps replay_buffer_config/prioritized_replay "
      "schedule_max_timesteps exploration_final_eps exploration_fraction beta_annealing_fraction "
      "per_worker_exploration softmax_temp soft_q parameter_noise grad_norm_clipping "
      "model/custom_options model/lstm_use_prev_action_reward model/_use_default_native_models "
      "use_critic vtrace_drop_last_ts num_data_loader_buffers num_aggregation_workers "
      "max_requests_in_flight_per_aggregator_worker target_update_frequency "
      "worker_side_prioritization use_state_preprocessor Q_model/hidden_activation "
      "Q_model/hidden_layer_sizes policy_model/hidden_activation policy_model/hidden_layer_sizes");
}

void list_unread_keys(Keys& keys, const Settings& settings) {
  list_harmless_keys(keys);
  list_absent_features(keys);
  list_dependent_keys(keys, settings);
}

}  // namespace rung::rl::detail
