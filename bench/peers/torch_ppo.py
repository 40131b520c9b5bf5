"""A plain PyTorch PPO on CartPole-v1, whose copies step together in NumPy.

It prints one JSON line. The first iteration warms up, and is left out of the rate.
"""

import argparse
import json
import time
from collections import deque
from typing import TypeAlias

import numpy as np
import numpy.typing as npt
import torch
from torch import nn
from torch.distributions import Categorical

GAMMA = 0.99
LAMBDA = 0.95
CLIP = 0.2
VALUE_COEFF = 0.5
MAX_NORM = 0.5
LEARNING_RATE = 3e-4

Flags: TypeAlias = npt.NDArray[np.bool_]
Reals: TypeAlias = npt.NDArray[np.float64]


class CartPoles:
    def __init__(self, copies: int) -> None:
        self.random = np.random.default_rng(0)
        self.state: Reals = self.random.uniform(-0.05, 0.05, (copies, 4))
        self.lengths = np.zeros(copies, dtype=np.int64)
        self.returns: deque[int] = deque(maxlen=100)

    def step(self, actions: npt.NDArray[np.int64]) -> tuple[Reals, Flags, Flags]:
        """Gives the state before any reset, which copies fell, and which ended."""
        _, speed, angle, spin = self.state.T
        sin, cos = np.sin(angle), np.cos(angle)
        push = (20.0 * actions - 10 + 0.05 * spin**2 * sin) / 1.1
        spin_up = (9.8 * sin - cos * push) / (0.5 * (4 / 3 - 0.1 * cos**2 / 1.1))
        speed_up = push - 0.05 * spin_up * cos / 1.1
        reached = self.state + 0.02 * np.stack([speed, speed_up, spin, spin_up], axis=1)

        self.lengths += 1
        fell = (np.abs(reached[:, 0]) > 2.4) | (np.abs(reached[:, 2]) > np.radians(12))
        ended = fell | (self.lengths == 500)
        self.returns.extend(self.lengths[ended].tolist())
        self.lengths[ended] = 0
        self.state = reached.copy()
        self.state[ended] = self.random.uniform(-0.05, 0.05, (int(ended.sum()), 4))
        return reached, fell, ended


def network(width: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(4, width),
        nn.Tanh(),
        nn.Linear(width, width),
        nn.Tanh(),
        nn.Linear(width, outputs),
    )


class Ppo:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.carts = CartPoles(args.copies)
        self.policy = network(args.width, 2).to(args.device)
        self.value = network(args.width, 1).to(args.device)
        self.weights = [*self.policy.parameters(), *self.value.parameters()]
        self.optimizer = torch.optim.Adam(self.weights, LEARNING_RATE)

    def floats(self, numbers: object) -> torch.Tensor:
        return torch.as_tensor(np.asarray(numbers, dtype=np.float32), device=self.args.device)

    def choices(self, observations: torch.Tensor) -> Categorical:
        return Categorical(logits=self.policy(observations), validate_args=False)

    def sample(self) -> list[torch.Tensor]:
        acted, outcomes = [], []
        for _ in range(self.args.fragment):
            observation = self.floats(self.carts.state)
            choices = self.choices(observation)
            action = choices.sample()
            acted.append((observation, action, choices.log_prob(action)))
            outcomes.append(self.carts.step(action.cpu().numpy()))
        observations, actions, log_probs = map(torch.stack, zip(*acted, strict=True))
        reached, fell, ended = map(self.floats, zip(*outcomes, strict=True))

        values = self.value(observations).squeeze(-1)
        advantages = 1 + GAMMA * (1 - fell) * self.value(reached).squeeze(-1) - values
        for t in reversed(range(self.args.fragment - 1)):
            advantages[t] += GAMMA * LAMBDA * (1 - ended[t]) * advantages[t + 1]
        targets = advantages + values
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        return [x.flatten(0, 1) for x in (observations, actions, log_probs, advantages, targets)]

    def update(self, batch: list[torch.Tensor]) -> None:
        for _ in range(self.args.epochs):
            order = torch.randperm(len(batch[0]), device=self.args.device)
            for rows in order.split(self.args.minibatch):
                observations, actions, log_probs, advantages, targets = (x[rows] for x in batch)
                ratio = (self.choices(observations).log_prob(actions) - log_probs).exp()
                gain = torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
                error = self.value(observations).squeeze(-1) - targets
                self.optimizer.zero_grad()
                (VALUE_COEFF * error.square().mean() - gain.mean()).backward()
                nn.utils.clip_grad_norm_(self.weights, MAX_NORM)
                self.optimizer.step()

    def iterate(self) -> None:
        with torch.no_grad():
            batch = self.sample()
        self.update(batch)
        if self.args.device == "cuda":
            torch.cuda.synchronize()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], required=True)
    for name in ("width", "copies", "fragment", "minibatch", "epochs", "iterations"):
        parser.add_argument(f"--{name}", type=int, required=True)
    args = parser.parse_args()

    torch.set_num_threads(1)
    torch.manual_seed(0)
    ppo = Ppo(args)
    ppo.iterate()
    start = time.perf_counter()
    for _ in range(args.iterations - 1):
        ppo.iterate()
    steps = (args.iterations - 1) * args.copies * args.fragment
    rate = steps / (time.perf_counter() - start)
    print(json.dumps({"steps_per_s": rate, "reward": float(np.mean(ppo.carts.returns))}))


if __name__ == "__main__":
    main()
