"""Optuna's or Rustuna's rate on the workloads of search_speed.cpp, as one line of JSON.

The study is in memory, with logging off. Imports, and the trials before the timed ones, are left
out.
"""

import argparse
import json
import time
from typing import Any

import optuna
import rustuna
import torch

AXES = [f"x{axis}" for axis in range(10)]


def sphere(trial: Any) -> float:
    return float(sum((trial.suggest_float(axis, -5, 5) - 1) ** 2 for axis in AXES))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sampler", choices=["optuna", "rustuna", "gp"])
    parser.add_argument("--initial", type=int, default=10, help="trials that are drawn at random")
    parser.add_argument("--untimed", type=int, default=0)
    parser.add_argument("--timed", type=int, required=True)
    args = parser.parse_args()

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    torch.set_num_threads(1)
    library = rustuna if args.sampler == "rustuna" else optuna
    sampler = library.samplers.GPSampler if args.sampler == "gp" else library.samplers.TPESampler
    study = library.create_study(sampler=sampler(seed=0, n_startup_trials=args.initial))
    study.optimize(sphere, n_trials=args.untimed)
    start = time.monotonic()
    study.optimize(sphere, n_trials=args.timed)
    print(json.dumps({"trials_per_s": args.timed / (time.monotonic() - start)}))


if __name__ == "__main__":
    main()
