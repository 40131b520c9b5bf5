# In this directory: rung run -f descend.yaml
descend:
  command: [./descend.sh, "{lr}"]
  config:
    lr: {loguniform: [0.001, 1]}
  metric: loss
  mode: min
  num_samples: 12
  scheduler: asha
  scheduler_config: {max_t: 9}
