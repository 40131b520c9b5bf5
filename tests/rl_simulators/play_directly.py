"""For each id, prints the observation's sum and the reward of 40 steps through gymnasium.make."""

import sys

import ale_py
import gymnasium
import numpy as np

gymnasium.register_envs(ale_py)
for name in sys.argv[1:]:
    is_game = "NoFrameskip" in name
    env = gymnasium.make(name, **({"obs_type": "grayscale"} if is_game else {}))
    env.reset(seed=7)
    numbers = []
    for step in range(40):
        action = step % 4 if is_game else np.full(env.action_space.shape, step % 4 / 4, np.float32)
        frames = [env.step(action) for _ in range(4 if is_game else 1)]
        seen = np.max([frame[0] for frame in frames[-2:]], axis=0)
        numbers += [seen.sum(dtype=np.float64), sum(frame[1] for frame in frames)]
    print(*numbers)
