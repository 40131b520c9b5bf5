"""An environment without chance, whose copies differ by their number among those of all ranks."""

import itertools
import math
import os

import gymnasium

made = itertools.count()


class Drift(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-2, 2, (2,))
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self):
        self.number = int(os.environ["OMPI_COMM_WORLD_RANK"]) + next(made)

    def reset(self, seed=None, options=None):
        self.time = 0
        return [self.number, 0], {}

    def step(self, action):
        self.time += 1
        place = math.sin(self.time * (1 + self.number) + action)
        return [self.number, place], place + self.number, self.time == 7, False, {}
