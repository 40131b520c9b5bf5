# Record some play, and then learn from it alone:
#
#   rung run -f examples/rl/cartpole_ppo.yaml --config '{output: steps}'
#   rung run -f examples/rl/cartpole_offline_dqn.yaml

cartpole_offline_dqn:
  run: DQN
  env: CartPole-v1
  stop: {episode_reward_mean: 200, timesteps_total: 300000}
  checkpoint_at_end: true
  config:
    input: steps
    n_step: 3
    timesteps_per_iteration: 5000
    hiddens: [64]
    model: {fcnet_hiddens: [64]}
