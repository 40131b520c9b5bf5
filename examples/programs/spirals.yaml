# In this directory, with PyTorch installed: rung run -f spirals.yaml
spirals:
  command: [python3, spirals.py]
  config:
    width: {choice: [16, 32, 64]}
    optimizer:
      lr: {loguniform: [0.001, 1]}
      momentum: {uniform: [0, 0.95]}
  metric: loss
  mode: min
  num_samples: 16
  scheduler: asha
  scheduler_config: {max_t: 27, grace_period: 3}
  keep_checkpoints_num: 1
