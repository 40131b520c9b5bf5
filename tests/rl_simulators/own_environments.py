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
