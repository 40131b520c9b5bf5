# Ray Tune's experiment specification: a grid, repeated, under the median rule.
#
#   rung run -f examples/systems/ray_tune.yaml

ray_tune:
  run: PPO
  stop: {episode_reward_mean: 400, training_iteration: 20}
  resources_per_trial: {cpu: 1, gpu: 0}
  num_samples: 2
  checkpoint_freq: 5
  checkpoint_at_end: true
  keep_checkpoints_num: 1
  checkpoint_score_attr: episode_reward_mean
  export_formats: [model]
  max_failures: 2
  scheduler: MedianStopping
  scheduler_config: {time_attr: training_iteration, grace_period: 5}
  config:
    env: CartPole-v1
    lr: {grid_search: [0.00001, 0.0001, 0.001]}
    gamma: {uniform: [0.95, 0.999]}
    num_sgd_iter: 10
    model: {fcnet_hiddens: [64, 64]}
