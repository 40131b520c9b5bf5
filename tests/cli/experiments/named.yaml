.common: &common
  stop: {timesteps_total: 5000}
  env: Maze-v0

walkers:
  <<: *common
  run: {grid_search: [Slow, Fast]}
  config:
    rate: 3e-4
    width: {grid_search: [8, 16]}
    depth: 1
    depth: 2

mazes:
  <<: *common
  run: Fast
  num_samples: 2
  env:
    grid_search: [Small-v0, Large-v0]
  config:
    layers: [32, {grid_search: [4, 2]}]
