"""Steps simulators at random in a plain loop on each CPU, and prints one line of JSON.

The loops never wait for each other, have no wrappers and do nothing with what they see. An Atari
step is four frames and one grey screen.
"""

import argparse
import importlib
import json
import multiprocessing
import os
import time
from typing import Any

import gymnasium
import numpy as np

COPIES = 16


def make(task: str) -> Any:
    if task == "ant":
        importlib.import_module("pybullet_envs_gymnasium")
        return gymnasium.make("AntBulletEnv-v0")
    importlib.import_module("ale_py")
    return gymnasium.make("PongNoFrameskip-v4", frameskip=4, obs_type="grayscale")


def loop(task: str, copies: range, rounds: int, start: Any, times: Any) -> None:
    made = [make(task) for _ in copies]
    time_limit = made[0].spec.max_episode_steps
    envs = [env.unwrapped for env in made]
    for seed, env in zip(copies, envs, strict=True):
        env.reset(seed=seed)
    random = np.random.default_rng(copies[0])
    if task == "ant":
        actions = random.uniform(-1, 1, (rounds, len(envs), 8)).astype(np.float32)
    else:
        actions = random.integers(envs[0].action_space.n, size=(rounds, len(envs))).tolist()
    lengths = [0] * len(envs)

    start.wait()
    began = time.monotonic()
    for row in actions:
        for i, env in enumerate(envs):
            _, _, terminated, truncated, _ = env.step(row[i])
            lengths[i] += 1
            if terminated or truncated or lengths[i] == time_limit:
                env.reset()
                lengths[i] = 0
    times.put(time.monotonic() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["ant", "pong"])
    parser.add_argument("--rounds", type=int, required=True)
    args = parser.parse_args()

    cpus = len(os.sched_getaffinity(0))
    start = multiprocessing.Barrier(cpus, timeout=300)
    times: Any = multiprocessing.SimpleQueue()
    loops = [
        multiprocessing.Process(
            target=loop, args=(args.task, range(i, COPIES, cpus), args.rounds, start, times)
        )
        for i in range(cpus)
    ]
    for each in loops:
        each.start()
    for each in loops:
        each.join()
    if any(each.exitcode for each in loops):
        raise SystemExit("a loop failed")
    seconds = max(times.get() for _ in loops)
    print(json.dumps({"steps_per_s": COPIES * args.rounds / seconds}))


if __name__ == "__main__":
    main()
