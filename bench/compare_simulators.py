"""Runs rung::rl and its peers on Bullet and Atari on two CPUs, and prints a Markdown table.

It exits with 1 if a target is missed, and with 2 if it cannot measure.
"""

import os
import statistics
import sys
from collections.abc import Iterator
from functools import partial

from compare import Suite, main
from rows import Row, beats
from runners import ROOT, Runner, run_benchmark

BRIDGE_TURNS = 7
# As in rl/simulators.cpp.
BRIDGE_ROUNDS = 1200
PPO_STEPS = {"ant": 24_576, "pong": 6144}


def bridge(task: str, run: Runner) -> Iterator[Row]:
    """The two take turns, since a shared machine's speed drifts within a minute."""
    own, runs = [], []
    for _ in range(BRIDGE_TURNS):
        (report,) = run_benchmark(run.program, f"bridge_{task}", run.scale)["benchmarks"]
        own.append(report["steps_per_s"])
        runs += run.bare_loops(f"{task} --rounds {run.scaled(BRIDGE_ROUNDS)}")
    ours = statistics.median(own)
    work = f"Steps/s of 16 copies, {task.title()}"
    if not runs:
        yield Row(work, ours, "90%")
        return
    bare = statistics.median(one["steps_per_s"] for one in runs)
    yield Row(work, ours, "90%", "bare loops", bare, ours / bare, ours >= 0.9 * bare)


def ppo(task: str, times: int, run: Runner) -> Iterator[Row]:
    ours = {"steps_per_s": run.rung(f"ppo_{task}", repeats=3)["started_steps_per_s"]}
    theirs = run.sb3_simulators(
        *(
            f"{task} --steps {run.scaled(PPO_STEPS[task])} --threads {threads} {hosting}"
            for threads in (1, 2)
            for hosting in ("", "--processes")
        )
    )
    yield beats(f"Steps/s of PPO, {task.title()}", "steps_per_s", ours, "SB3", theirs, times)


if __name__ == "__main__":
    os.environ["RUNG_PYTHON"] = sys.executable
    main(
        Suite(
            "scripts/bench-simulators",
            __doc__,
            ROOT / "build/cuda/bin/rung_rl_bench",
            {
                "bridge-ant": partial(bridge, "ant"),
                "bridge-pong": partial(bridge, "pong"),
                "ppo-ant": partial(ppo, "ant", 2),
                "ppo-pong": partial(ppo, "pong", 1),
            },
            ("Stable-Baselines3", "torch", "Gymnasium", "ale-py", "pybullet"),
            cpus=2,
        )
    )
