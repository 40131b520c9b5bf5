# rung run -f examples/rl/pendulum_ppo.yaml

pendulum_ppo:
  run: PPO
  env: Pendulum-v1
  stop: {episode_reward_mean: -200, timesteps_total: 400000}
  checkpoint_at_end: true
  config:
    num_workers: 0
    num_envs_per_worker: 8
    train_batch_size: 2048
    minibatch_size: 128
    num_epochs: 10
    gamma: 0.95
    lambda: 0.9
    lr: 0.001
    clip_param: 0.2
    kl_coeff: 0
    observation_filter: MeanStdFilter
    reward_filter: ReturnStdFilter
    model: {fcnet_hiddens: [64, 64], free_log_std: true}
