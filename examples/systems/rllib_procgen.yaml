# RLlib's launcher, as the Procgen starter kit uses it. Procgen's wheels end at Python 3.10. From
# the top of the checkout:
#
#   python3.10 -m pip install procgen 'numpy<2'
#   RUNG_PYTHON=python3.10 rung run -f examples/systems/rllib_procgen.yaml

procgen_ppo:
  run: PPO
  env: examples.systems.procgen_wrapper:ProcgenWrapper
  stop: {timesteps_total: 8000000}
  checkpoint_freq: 25
  checkpoint_at_end: true
  keep_checkpoints_num: 2
  config:
    env_config: {env_name: coinrun, num_levels: 200, distribution_mode: easy}
    num_workers: 4
    num_envs_per_worker: 16
    train_batch_size: 16384
    sgd_minibatch_size: 2048
    num_sgd_iter: 3
    gamma: 0.999
    lambda: 0.95
    lr: 0.0005
    kl_coeff: 0
    clip_param: 0.2
    entropy_coeff: 0.01
    vf_loss_coeff: 0.5
    grad_clip: 0.5
    model: {custom_model: impala}
