cycling:
  alg: Slow
  num_trials: 5
  resources: {cpu: 1, driver_cpu_limit: 1}
  config:
    shape: {grid_search: [round, square]}

repeating:
  run: Slow
  repeat: 3
  checkpoint_config: {checkpoint_frequency: 7}
  trial_resources:
    cpu: 1
    extra_cpu: {eval: 2 * spec.config.helpers}
  config:
    helpers: 3
    rate: {eval: "10 ** np.random.uniform(-4, -1)"}
