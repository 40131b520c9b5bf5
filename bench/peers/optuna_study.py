"""Optuna's overhead on the workloads of beside_optuna.cpp, as one line of JSON.

It uses the random sampler, with logging off. Imports and making the study are not timed.
"""

import argparse
import json
import tempfile
import time

import optuna
from optuna.storages.journal import JournalFileBackend

AXES = [f"x{axis}" for axis in range(10)]
MAX_STEPS = 81


def sphere(trial: optuna.Trial) -> float:
    return float(sum((trial.suggest_float(axis, -5, 5) - 1) ** 2 for axis in AXES))


def learning_curve(trial: optuna.Trial) -> float:
    x: float = trial.suggest_float("x", 0, 1)
    for step in range(1, MAX_STEPS + 1):
        trial.report(x + 1 / step, step)
        if trial.should_prune():
            raise optuna.TrialPruned
    return x + 1 / MAX_STEPS


def make_study(journal: str | None) -> optuna.Study:
    storage = optuna.storages.JournalStorage(JournalFileBackend(journal)) if journal else None
    return optuna.create_study(
        storage=storage,
        sampler=optuna.samplers.RandomSampler(seed=0),
        pruner=optuna.pruners.SuccessiveHalvingPruner(min_resource=1, reduction_factor=3),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("objective", choices=["sphere", "curve"])
    parser.add_argument("--trials", type=int, required=True)
    parser.add_argument("--journal", action="store_true", help="store in a file, not in memory")
    loop = parser.add_mutually_exclusive_group()
    loop.add_argument("--jobs", type=int, default=1, help="threads for Study.optimize")
    loop.add_argument("--ask-tell", action="store_true", help="ask and tell, not Study.optimize")
    args = parser.parse_args()
    if args.ask_tell and args.objective != "sphere":
        parser.error("--ask-tell needs the objective sphere")
    objective = sphere if args.objective == "sphere" else learning_curve

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        study = make_study(f"{scratch}/journal.log" if args.journal else None)
        start = time.monotonic()
        if args.ask_tell:
            for _ in range(args.trials):
                trial = study.ask()
                study.tell(trial, objective(trial))
        else:
            study.optimize(objective, n_trials=args.trials, n_jobs=args.jobs)
        seconds = time.monotonic() - start
        results = sum(len(done.intermediate_values) or 1 for done in study.trials)
    print(json.dumps({"trials_per_s": args.trials / seconds, "results_per_s": results / seconds}))


if __name__ == "__main__":
    main()
