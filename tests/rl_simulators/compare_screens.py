"""For each `id:obs_type`, prints after how many of 200 turns three copies show the right pixels.

In a turn they step together, or one steps alone, or one is reset.
"""

import sys
from pathlib import Path
from typing import Any

import ale_py
import gymnasium
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[2] / "src/rl/simulators/python"))
from rung_atari import Atari, AtariGroup


def plain_step(env: Any, action: int) -> Any:
    frames = [env.step(action)[0] for _ in range(4)]
    return np.maximum(frames[-2], frames[-1]).reshape(-1)


def count_equal_turns(name: str, obs_type: str) -> int:
    options = {"noop_max": 0, "fire_on_reset": False, "grayscale": obs_type == "grayscale"}
    games = [Atari(gymnasium.make(name), options) for _ in range(3)]
    plain = [gymnasium.make(name, obs_type=obs_type) for _ in games]
    expected = np.array([env.reset(seed=7)[0].reshape(-1) for env in plain])
    seen = np.zeros_like(expected)
    group = AtariGroup(games, seen)
    for game in games:
        game.reset(7)
    random = np.random.default_rng(0)
    equal = 0
    for turn in range(200):
        actions = random.integers(len(games[0].moves), size=3).tolist()
        one = turn % 3
        if turn % 50 == 49:
            games[one].reset(7)
            expected[one] = plain[one].reset()[0].reshape(-1)
        elif turn % 4 == 3:
            games[one].step([actions[one]])
            expected[one] = plain_step(plain[one], actions[one])
        else:
            group.step(actions)
            expected[:] = list(map(plain_step, plain, actions))
        equal += np.array_equal(seen, expected)
    return equal


gymnasium.register_envs(ale_py)
for case in sys.argv[1:]:
    print(count_equal_turns(*case.split(":")))
