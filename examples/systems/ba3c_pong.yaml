# BA3C on Pong, with a network small enough for a CPU. Leave `model` out for the original's.
#
#   scripts/setup simulators
#   rung run -f examples/systems/ba3c_pong.yaml

ba3c_pong:
  run: BA3C
  env: PongNoFrameskip-v4
  stop: {episode_reward_mean: 18, timesteps_total: 10000000}
  checkpoint_freq: 10
  keep_checkpoints_num: 1
  checkpoint_at_end: true
  config:
    num_workers: 2
    num_envs_per_worker: 16
    timesteps_per_iteration: 25600
    lr: 0.001
    adam_epsilon: 0.00001
    grad_clip: 0.5
    frame_history: 4
    model:
      conv_filters: [[16, 8, 4, valid], [32, 4, 2, valid]]
      post_fcnet_hiddens: [256]
