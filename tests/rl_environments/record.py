"""Writes recordings/*.txt from the real environments.

    pip install gymnasium==1.4.0 && pip install --no-deps gym==0.17.3
    python tests/rl_environments/record.py

Gymnasium has no Pendulum-v0, so that one comes from gym. Each line of a recording is a word and
then numbers. An episode is its `option` lines, a `start` state, and a `step` line for each action:
the action, the reward, whether it terminated, and the observation.
"""

import math
import random
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import gym
import gymnasium
import numpy as np

Policy = Callable[[Sequence[float]], float]
Check = Callable[[Sequence[float]], bool]

CHANCE = random.Random(0)


@dataclass
class Episode:
    purpose: str
    start: Sequence[float]
    policy: Policy
    steps: int
    terminates: bool = False
    # Some observation must pass this, or the episode has missed its purpose.
    reaches: Check = lambda _: True
    options: dict[str, float] = field(default_factory=dict)


def always(action: float) -> Policy:
    return lambda _: action


def any_of(*actions: float) -> Policy:
    return lambda _: CHANCE.choice(actions)


def at(index: int, value: float) -> Check:
    return lambda seen: math.isclose(seen[index], value, rel_tol=1e-6)


def balance(seen: Sequence[float]) -> float:
    return int(seen[2] + 0.3 * seen[3] > 0)


def cart_pole() -> list[Episode]:
    near_rest = [0.01, -0.04, 0.03, 0.02]
    penalty = {"sutton_barto_reward": True}
    return [
        Episode("balances", near_rest, balance, 25),
        Episode("falls right", near_rest, always(0), 30, terminates=True),
        Episode("falls left", near_rest, always(1), 30, terminates=True),
        Episode("leaves on the right", [2.3, 1, 0, 0], balance, 20, terminates=True),
        Episode("leaves on the left", [-2.3, -1, 0, 0], balance, 20, terminates=True),
        Episode("pays only for failing", near_rest, always(0), 30, True, options=penalty),
    ]


def pendulum() -> list[Episode]:
    # Quarters keep the peer's single-precision arithmetic on the torque exact.
    torque = any_of(-2, -1.25, -0.5, 0, 0.25, 1, 2)
    return [
        Episode("swings through the bottom", [2, 0.5], torque, 40),
        Episode("spins at the upper limit", [1, 6], always(2), 25, reaches=at(2, 8)),
        Episode("spins at the lower limit", [-1, -6], always(-2), 25, reaches=at(2, -8)),
        Episode("clips the torque", [-0.5, 0], any_of(-50, -2.5, 3, 1000), 10),
        Episode("has weaker gravity", [1, 0], torque, 10, options={"g": 3.71}),
    ]


def acrobot() -> list[Episode]:
    def pump(seen: Sequence[float]) -> float:
        return 2 if seen[5] > 0 else 0

    shoulder, elbow = 4 * math.pi, 9 * math.pi
    return [
        Episode("wanders", [0.05, -0.08, 0.02, 0.09], any_of(0, 1, 2), 20),
        Episode("swings up", [0.05, -0.08, 0.02, 0.09], pump, 150, terminates=True),
        Episode("limits the shoulder", [-2, 2, 12, 0], always(1), 1, reaches=at(4, shoulder)),
        Episode("and backwards", [2, -2, -12, 0], always(1), 1, reaches=at(4, -shoulder)),
        Episode("limits the elbow", [0, 0, 0, 28], always(2), 1, reaches=at(5, elbow)),
        Episode("and backwards", [0, 0, 0, -28], always(0), 1, reaches=at(5, -elbow)),
    ]


def mountain_car(left: float, right: float, wander: Policy) -> list[Episode]:
    def rock(seen: Sequence[float]) -> float:
        return right if seen[1] >= 0 else left

    fast = {"goal_velocity": 0.06}
    return [
        Episode("rocks out of the valley", [-0.55, 0], rock, 200, terminates=True),
        Episode("wanders", [-0.45, 0], wander, 15),
        Episode("hits the wall", [-0.7, -0.069], always(left), 14, reaches=at(0, -1.2)),
        Episode("limits forward speed", [-0.9, 0.068], always(right), 4, reaches=at(1, 0.07)),
        Episode("limits reverse speed", [-0.1, -0.068], always(left), 4, reaches=at(1, -0.07)),
        Episode("creeps to the goal", [0.42, 0.009], always(right), 30, terminates=True),
        Episode("backs over the goal", [0.58, -0.02], always(left), 4),
        Episode("is too slow", [0.42, 0.04], always(right), 8, reaches=at(0, 0.6), options=fast),
        Episode("is fast enough", [0.42, 0.065], always(right), 4, True, options=fast),
    ]


def make(name: str, options: dict[str, float]) -> Any:
    if name == "Pendulum-v0":
        env = gym.make(name, **options)
        env.seed(0)
        env.reset()
    else:
        env = gymnasium.make(name, **options)
        env.reset(seed=0)
    return env


def line(word: str, numbers: Iterable[float], digits: int = 7) -> str:
    return " ".join([word, *(f"{float(number):.{digits}g}" for number in numbers)])


def describe(name: str) -> Iterator[str]:
    env = make(name, {})
    yield line("time_limit", [env.spec.max_episode_steps])
    yield line("observation_low", env.observation_space.low, 9)
    yield line("observation_high", env.observation_space.high, 9)
    if hasattr(env.action_space, "n"):
        yield line("choices", [env.action_space.n])
    else:
        yield line("action_low", env.action_space.low)
        yield line("action_high", env.action_space.high)
    starts = []
    for _ in range(20_000):
        env.reset()
        starts.append(np.array(env.unwrapped.state))
    for quantile in (0, 25, 50, 75, 100):
        yield line(f"start_percentile_{quantile}", np.percentile(starts, quantile, axis=0), 4)


def play(name: str, episode: Episode) -> Iterator[str]:
    env = make(name, episode.options).unwrapped
    env.state = np.array(episode.start, dtype=np.float64)
    yield f"episode {episode.purpose}"
    for key, value in episode.options.items():
        yield f"option {key} {str(value).lower()}"
    yield line("start", episode.start)

    discrete = hasattr(env.action_space, "n")
    seen, terminated, reached = [0.0] * env.observation_space.shape[0], False, False
    for _ in range(episode.steps):
        action = episode.policy(seen)
        given = action if discrete else np.array([action], dtype=np.float32)
        seen, reward, terminated, *_ = env.step(given)
        reached = reached or episode.reaches(seen)
        yield line("step", [action, reward, terminated, *seen])
        if terminated:
            break
    if not reached or terminated != episode.terminates:
        raise SystemExit(f"{name}: the episode that {episode.purpose} missed its purpose")


def main() -> None:
    warnings.simplefilter("ignore", DeprecationWarning)
    plans = {
        "Acrobot-v1": acrobot(),
        "CartPole-v0": cart_pole(),
        "CartPole-v1": cart_pole(),
        "MountainCar-v0": mountain_car(0, 2, any_of(0, 1, 2)),
        "MountainCarContinuous-v0": mountain_car(-1, 1, any_of(-3, -0.75, 0, 0.5, 1.5)),
        "Pendulum-v0": pendulum(),
        "Pendulum-v1": pendulum(),
    }
    for name, episodes in plans.items():
        peer = gym if name == "Pendulum-v0" else gymnasium
        lines = [f"source {peer.__name__} {peer.__version__}", *describe(name)]
        for episode in episodes:
            lines += play(name, episode)
        (Path(__file__).parent / "recordings" / f"{name}.txt").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
