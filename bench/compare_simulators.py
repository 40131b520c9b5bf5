"""Runs rung::rl and its peers on Bullet and Atari on two CPUs, and prints a Markdown table.

It exits with 1 if a target is missed, and with 2 if it cannot measure.
"""

import os
import statistics
import sys
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from compare import Suite, main
from rows import Row, beats
from runners import ROOT, Runner, run_benchmark

BRIDGE_TURNS = 7
# As in rl/simulators.cpp.
BRIDGE_ROUNDS = 1200
PPO_STEPS = {"ant": 24_576, "pong": 6144}


class Stepping(NamedTuple):
    # Of the benchmark's name.
    suffix: str
    words: str
    # The part of the bare loops' speed that it needs.
    share: float


LOCKSTEP = Stepping("", "in lockstep", 0.9)
TWO_WORKERS = Stepping("_2_workers", "on 2 workers", 0.95)
# Twice as many processes as the loops have, so two take turns on each CPU.
FOUR_WORKERS = Stepping("_4_workers", "on 4 workers", 0.95)


def bridge(task: str, ways: tuple[Stepping, ...], run: Runner) -> Iterator[Row]:
    """rung and the loops take turns, since a shared machine's speed drifts within a minute."""
    own: dict[Stepping, list[float]] = {way: [] for way in ways}
    runs = []
    for _ in range(BRIDGE_TURNS):
        for way in ways:
            name = f"bridge_{task}{way.suffix}"
            (report,) = run_benchmark(run.program, name, run.scale)["benchmarks"]
            own[way].append(report["steps_per_s"])
        runs += run.bare_loops(f"{task} --rounds {run.scaled(BRIDGE_ROUNDS)}")
    for way in ways:
        ours = statistics.median(own[way])
        work, needed = f"Steps/s of 16 copies {way.words}, {task.title()}", f"{way.share:.0%}"
        if runs:
            bare = statistics.median(one["steps_per_s"] for one in runs)
            yield Row(work, ours, needed, "bare loops", bare, ours / bare, ours >= way.share * bare)
        else:
            yield Row(work, ours, needed)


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
                "bridge-ant": partial(bridge, "ant", (LOCKSTEP,)),
                "bridge-pong": partial(bridge, "pong", (LOCKSTEP, TWO_WORKERS, FOUR_WORKERS)),
                "ppo-ant": partial(ppo, "ant", 2),
                "ppo-pong": partial(ppo, "pong", 1),
            },
            ("Stable-Baselines3", "torch", "Gymnasium", "ale-py", "pybullet"),
            cpus=2,
        )
    )
