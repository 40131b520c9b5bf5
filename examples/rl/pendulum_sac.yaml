# rung run -f examples/rl/pendulum_sac.yaml

pendulum_sac:
  run: SAC
  env: Pendulum-v1
  # The last 100 training episodes are 20,000 steps, so their mean lags far behind the policy.
  metric: evaluation/episode_reward_mean
  mode: max
  stop: {evaluation/episode_reward_mean: -200, timesteps_total: 20000}
  checkpoint_at_end: true
  config:
    lr: 0.003
    gamma: 0.98
    tau: 0.02
    initial_alpha: 0.2
    learning_starts: 200
    train_batch_size: 128
    timesteps_per_iteration: 1000
    evaluation_interval: 1
    evaluation_duration: 100
    model: {fcnet_hiddens: [64, 64]}
