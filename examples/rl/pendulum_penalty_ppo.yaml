# rung run -f examples/rl/pendulum_penalty_ppo.yaml

pendulum_penalty_ppo:
  run: PenaltyPPO
  env: Pendulum-v1
  stop: {episode_reward_mean: -300}
  checkpoint_at_end: true
  config:
    steps: 1000000
    num_agents: 20
    update_every: 20
    eval_episodes: 10
    discount: 0.95
    learning_rate: 0.002
    init_std: 0.7
    policy_layers: [64, 64]
    value_layers: [64, 64]
