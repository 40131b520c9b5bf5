"""For each game, prints how many of 400 frames from rung's adapter equal the emulator's own."""

import sys
from pathlib import Path

import ale_py
import gymnasium
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[2] / "src/rl/simulators/python"))
from rung_atari import Atari

gymnasium.register_envs(ale_py)
for name in sys.argv[1:]:
    ours = Atari(gymnasium.make(name), {"noop_max": 0, "fire_on_reset": False})
    theirs = gymnasium.make(name, obs_type="grayscale")
    random = np.random.default_rng(0)
    equal = 0
    for seed in (7, None):
        equal += np.array_equal(ours.reset(7), theirs.reset(seed=seed)[0].reshape(-1))
        for action in random.integers(len(ours.moves), size=199):
            frames = [theirs.step(action)[0].reshape(-1) for _ in range(4)]
            equal += np.array_equal(ours.step([action])[0], np.maximum(*frames[-2:]))
    print(equal)
