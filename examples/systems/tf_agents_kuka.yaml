# The batched PPO of TensorFlow Agents, with one of its named hyperparameter sets.
#
#   scripts/setup simulators
#   rung run -f examples/systems/tf_agents_kuka.yaml

tf_agents_kuka:
  run: PenaltyPPO
  config:
    hparam_set_id: pybullet_kuka_grasping
    num_agents: 4
    update_every: 8
    eval_episodes: 4
    mode: train_and_render
    render_secs: 600
    render_max_steps: 200
    weight_summaries: {policy: .*/policy/.*, value: .*/value/.*}
