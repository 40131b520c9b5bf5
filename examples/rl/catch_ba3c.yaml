# rung run -f examples/rl/catch_ba3c.yaml
# rung play rung_results/catch_ba3c --episodes 10 --out catch.gif

catch_ba3c:
  run: BA3C
  env: Catch-v0
  stop: {episode_reward_mean: 0.95, timesteps_total: 500000}
  checkpoint_at_end: true
  config:
    timesteps_per_iteration: 2560
