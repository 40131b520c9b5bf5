# rung run -f examples/rl/tune_pendulum.yaml
# rung eval rung_results/tune_pendulum --episodes 100

tune_pendulum:
  run: PPO
  env: Pendulum-v1
  num_samples: 64
  scheduler: AsyncHyperBand
  scheduler_config:
    {time_attr: timesteps_total, grace_period: 40000, max_t: 360000, reduction_factor: 3}
  checkpoint_at_end: true
  config:
    lr: {loguniform: [1e-5, 1e-2]}
    gamma: {choice: [0.9, 0.95, 0.99]}
    lambda: {uniform: [0.5, 1]}
    clip_param: {uniform: [0.1, 0.4]}
    num_epochs: {choice: [5, 10, 20]}
    minibatch_size: {choice: [64, 128, 256]}
    train_batch_size: 2000
    num_envs_per_worker: 5
    observation_filter: MeanStdFilter
    reward_filter: ReturnStdFilter
    model: {fcnet_hiddens: [64, 64], free_log_std: true}
