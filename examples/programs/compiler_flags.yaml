# In this directory: rung run -f compiler_flags.yaml
compiler_flags:
  command:
    - sh
    - -c
    - cc "$@" multiply.c -o "$RUNG_TRIAL_DIR/multiply" && exec "$RUNG_TRIAL_DIR/multiply"
    - sh
    - -O{level}
    - "{unroll}"
    - -DTILE={tile}
  config:
    level: {grid_search: [s, 2, 3]}
    unroll: {grid_search: [-funroll-loops, -fno-unroll-loops]}
    tile: {grid_search: [16, 256]}
  metric_regex:
    - 'checksum (?<checksum>\d+)'
    - 'runs: (?<milliseconds>\S+) ms'
  metric: milliseconds
  mode: min
  # Trials that share the machine would disturb each other's timings.
  max_concurrent: 1
