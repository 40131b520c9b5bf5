# Procgen's CoinRun, with the PPO settings of Cobbe et al. (2020) but a quarter of their batch, and
# RLlib's small network in place of IMPALA's, so that a CPU gets somewhere.
coinrun_ppo:
  run: PPO
  env: procgen_env_wrapper
  stop: {timesteps_total: 8000000}
  checkpoint_freq: 25
  checkpoint_at_end: true
  keep_checkpoints_num: 2
  config:
    env_config: {env_name: coinrun, num_levels: 0, distribution_mode: easy}
    seed: 1
    num_workers: 1
    num_envs_per_worker: 32
    train_batch_size: 4096
    sgd_minibatch_size: 512
    num_sgd_iter: 3
    gamma: 0.999
    lambda: 0.95
    lr: 0.0005
    kl_coeff: 0
    clip_param: 0.2
    entropy_coeff: 0.01
    vf_loss_coeff: 0.5
    grad_clip: 0.5
    model: {vf_share_layers: true}
