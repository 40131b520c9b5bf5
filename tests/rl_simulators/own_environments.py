"""Environments as users write them."""

import ctypes
import os
import subprocess
import time
from pathlib import Path

import gymnasium
import numpy as np


class Counter(gymnasium.Env):
    """With keywords, a Dict of observations, and choices that start at 5."""

    observation_space = gymnasium.spaces.Dict(
        {"count": gymnasium.spaces.Box(0, np.inf, (1,)), "parity": gymnasium.spaces.Discrete(2)}
    )
    action_space = gymnasium.spaces.Discrete(2, start=5)

    def __init__(self, length=3):
        self.length = length

    def observe(self):
        return {"count": np.float32([self.count]), "parity": self.count % 2}

    def reset(self, seed=None, options=None):
        self.count = 0
        return self.observe(), {}

    def step(self, action):
        self.count += 1
        print("stepped")
        return self.observe(), action, self.count == self.length, False, {}


class Old:
    """With RLlib's one argument, and Gym's calls from before 0.26."""

    observation_space = gymnasium.spaces.Box(0, 100, (1,))
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, config):
        self.config = config

    def seed(self, seed):
        self.first = seed

    def reset(self):
        return [self.first]

    def step(self, action):
        return [0], 1, True, {"TimeLimit.truncated": action == 1}


class Unseeded(Old):
    first = 3

    def seed(self):
        raise NotImplementedError


class Faulty(Old):
    """It goes wrong while the file `fuse` is there, and removes that."""

    def step(self, action):
        fuse = Path(self.config["fuse"])
        if fuse.exists():
            fuse.unlink()
            getattr(self, self.config["fault"])()
        return super().step(action)

    def divide(self):
        return 1 / 0

    def crash(self):
        ctypes.string_at(0)

    def hang(self):
        time.sleep(1000)

    def spawn(self):
        helper = subprocess.Popen(["sleep", "1000"])
        Path("pids").write_text(f"{os.getpid()} {helper.pid}\n")
        self.hang()


def wrapped(config):
    import gym

    return gym.Wrapper(Old({"worker": config.worker_index}))


class Board(gymnasium.Env):
    """One of four cells holds `mark`, and naming it pays 1."""

    action_space = gymnasium.spaces.Discrete(4)

    def __init__(self, mark=1, dtype="uint8", shape=(2, 2)):
        self.observation_space = gymnasium.spaces.Box(0, mark, tuple(shape), dtype)

    def reset(self, seed=None, options=None):
        self.cell = seed % 4
        self.board = np.zeros_like(self.observation_space.high)
        self.board.flat[self.cell] = self.observation_space.high.max()
        return self.board, {}

    def step(self, action):
        return self.board, float(action == self.cell), True, False, {}


class Placed(Old):
    """It prints what RLlib's context tells it."""

    def __init__(self, config):
        config.set_defaults({"given": 0, "usual": 2})
        other = config.copy_with_overrides(vector_index=9)
        assert other == {"given": 1, "usual": 2} and other.vector_index == 9
        assert other.worker_index == config.worker_index
        assert config.remote is False and config.recreated_worker is False
        print(f"worker {config.worker_index} of {config.num_workers}, copy {config.vector_index}")


class Spaces(gymnasium.Env):
    """Its spaces are given as Python. It prints each action, and pays 1 if that is in its space."""

    def __init__(self, actions="Discrete(2)", observations="Discrete(2)", library="gymnasium"):
        names = vars(__import__(library).spaces) | {"np": np}
        self.action_space = eval(actions, names)
        self.observation_space = eval(observations, names)

    def reset(self, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        print(action)
        return self.observation_space.sample(), self.action_space.contains(action), True, False, {}


def misdescribed(observations, size=1):
    """Its observations are divided by 255, or of another size, but its space is as it was."""

    def spoil(seen):
        if isinstance(seen, dict):
            return {key: spoil(part) for key, part in seen.items()}
        return seen.repeat(size, 0) / 255

    return gymnasium.wrappers.TransformObservation(Spaces(observations=observations), spoil, None)


class Echo(gymnasium.Env):
    """It shows whether the action was in its space, and then the action."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (2,))

    def __init__(self, low, high, dtype):
        self.action_space = gymnasium.spaces.Box(low, high, (1, 1), dtype)

    def reset(self, seed=None, options=None):
        return np.zeros(2), {}

    def step(self, action):
        return [self.action_space.contains(action), action.item()], 0, False, False, {}
