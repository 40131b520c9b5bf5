# rung run -f examples/rl/pbt_pendulum.yaml
# rung lineage rung_results/pbt_pendulum

pbt_pendulum:
  run: PPO
  env: Pendulum-v1
  num_samples: 8
  stop: {timesteps_total: 200000}
  scheduler: PopulationBasedTraining
  # The mean reward is that of the last 20,000 steps, so a shorter interval would judge a trial by
  # its donor's episodes.
  scheduler_config: {time_attr: timesteps_total, perturbation_interval: 20000}
  keep_checkpoints_num: 1
  checkpoint_at_end: true
  config:
    lr: {loguniform: [1e-5, 1e-2]}
    lambda: {uniform: [0.5, 1]}
    clip_param: {uniform: [0.05, 0.4]}
    num_epochs: {randint: [1, 11]}
    gamma: 0.95
    train_batch_size: 2000
    num_envs_per_worker: 5
    observation_filter: MeanStdFilter
    reward_filter: ReturnStdFilter
    model: {fcnet_hiddens: [64, 64], free_log_std: true}
