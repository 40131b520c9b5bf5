# scripts/setup simulators
# rung run -f examples/rl/ant_ppo.yaml
# rung play rung_results/ant_ppo --out ant.gif

ant_ppo:
  run: PPO
  env: AntBulletEnv-v0
  stop: {timesteps_total: 1998848}
  checkpoint_freq: 100
  keep_checkpoints_num: 1
  checkpoint_at_end: true
  config:
    num_workers: 0
    num_envs_per_worker: 4
    train_batch_size: 2048
    minibatch_size: 128
    num_epochs: 10
    lambda: 0.95
    lr_schedule: [[0, 0.0003], [2000000, 0]]
    clip_param: 0.2
    kl_coeff: 0
    grad_clip: 0.5
    vf_loss_coeff: 0.5
    init_logstd: -0.5
    observation_filter: MeanStdFilter
    reward_filter: ReturnStdFilter
    model: {fcnet_hiddens: [64, 64], free_log_std: true}
