# rung run -f examples/rl/cartpole_ppo.yaml
#
# The mean is that of the last 100 episodes, which take 47,500 steps at a reward of 475.

cartpole_ppo:
  run: PPO
  env: CartPole-v1
  stop: {episode_reward_mean: 475, timesteps_total: 75000}
  checkpoint_at_end: true
  config:
    num_workers: 0
    num_envs_per_worker: 4
    train_batch_size: 512
    minibatch_size: 128
    num_epochs: 20
    gamma: 0.999
    lambda: 0.9
    lr_schedule: [[0, 0.002], [60000, 0]]
    clip_param: 0.2
    kl_coeff: 0
    vf_clip_param: .inf
    reward_filter: ReturnStdFilter
    model: {fcnet_hiddens: [64, 64]}
