"""Compares the regret of rung's searchers with Optuna's on tables of real runs.

A task is NAME.json, with its `space` and `mode`, and NAME.csv.gz, with a row for each config and
seed. Tasks with curves are skipped. It prints a Markdown table, and exits with 1 if a ratio is over
its limit.
"""

import argparse
import csv
import gzip
import json
import math
import random
import statistics
import sys
from collections import defaultdict
from importlib import metadata
from pathlib import Path
from typing import Any

from search.problems import Point, Problem
from search.tuners import by_peer, by_rung

PEER = "Optuna"
LIMITS = {"tpe": 0.8, "gp": 0.8}
# Keeps a task that both tuners solve from deciding the ratio.
FLOOR = 0.002


class Table:
    """Tuners choose a position among each parameter's values, in order if it is an ordinal."""

    def __init__(self, file: Path, task: dict[str, Any]) -> None:
        parameters = task["space"]
        self.space = {
            name: {"randint": [0, len(each["values"])]}
            if each["type"] == "ordinal"
            else {"choice": list(range(len(each["values"])))}
            for name, each in parameters.items()
        }
        sign = 1 if task["mode"] == "min" else -1
        self.losses: dict[tuple[int, ...], list[float]] = defaultdict(list)
        with gzip.open(file.with_suffix(".csv.gz"), "rt") as text:
            for row in csv.DictReader(text):
                key = tuple(position(row[name], parameters[name]["values"]) for name in parameters)
                self.losses[key].append(sign * float(row["metric"]))
        means = [statistics.fmean(runs) for runs in self.losses.values()]
        means = [mean for mean in means if math.isfinite(mean)]
        self.best, self.median = min(means), statistics.median(means)

    def regret(self, tuner: str, trials: int, seed: int) -> float:
        """Of the config with the best single run, by its mean over all of its runs."""
        draws = random.Random(seed)
        seen: list[tuple[float, float]] = []

        def evaluate(point: Point) -> float:
            runs = self.losses.get(tuple(point[name] for name in self.space), [math.nan])
            loss = draws.choice(runs)
            if math.isfinite(loss):
                seen.append((loss, statistics.fmean(runs)))
            elif tuner == PEER and seen:
                # Optuna learns nothing from a failure, so it is told the worst loss so far.
                return max(seen)[0]
            return loss

        (by_peer if tuner == PEER else by_rung)(tuner, Problem(self.space, evaluate), trials, seed)
        _, score = min(seen, key=lambda each: each[0], default=(0, math.nan))
        regret = (score - self.best) / (self.median - self.best)
        return regret if regret < 1 else 1


def position(cell: str, values: list[Any]) -> int:
    return values.index(cell if isinstance(values[0], str) else float(cell))


def measure(args: argparse.Namespace) -> dict[str, dict[str, float]]:
    """By task and tuner, the mean regret."""
    kept = json.loads(args.keep.read_text()) if args.keep and args.keep.exists() else {}
    regrets = {}
    for file in sorted(args.tasks.glob("*.json")):
        task = json.loads(file.read_text())
        if task["max_step"] > 1:
            continue
        table = Table(file, task)

        def mean_regret(tuner: str, table: Table = table) -> float:
            return statistics.fmean(
                table.regret(tuner, args.trials, seed) for seed in range(args.seeds)
            )

        key = f"{metadata.version('optuna')}, {file.stem}, {args.trials}, {args.seeds}"
        if key not in kept:
            kept[key] = mean_regret(PEER)
            if args.keep:
                args.keep.write_text(json.dumps(kept))
        regrets[file.stem] = {PEER: kept[key]} | {name: mean_regret(name) for name in args.tuners}
    return regrets


def main() -> int:
    searchers = ["random", "cmaes", "tpe", "gp"]
    parser = argparse.ArgumentParser(prog="scripts/bench-search tables", description=__doc__)
    parser.add_argument("tasks", type=Path, help="the directory of the tasks")
    parser.add_argument("--tuners", nargs="*", choices=searchers, default=searchers)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--keep", type=Path, help="a file that keeps Optuna's results")
    args = parser.parse_args()

    regrets = measure(args)
    if not regrets:
        parser.error(f"{args.tasks} has no task of one step")
    tuners = [PEER, *args.tuners]
    ratios = {
        tuner: statistics.geometric_mean(
            (row[tuner] + FLOOR) / (row[PEER] + FLOOR) for row in regrets.values()
        )
        for tuner in tuners
    }
    print("| Task", *tuners, sep=" | ", end=" |\n")
    print("| --- |" + " ---: |" * len(tuners))
    for name, row in regrets.items():
        print(f"| {name}", *(f"{row[tuner]:.4f}" for tuner in tuners), sep=" | ", end=" |\n")
    print("| Ratio", *(f"{ratios[tuner]:.2f}" for tuner in tuners), sep=" | ", end=" |\n")
    return int(any(ratio > LIMITS.get(tuner, math.inf) for tuner, ratio in ratios.items()))


if __name__ == "__main__":
    sys.exit(main())
