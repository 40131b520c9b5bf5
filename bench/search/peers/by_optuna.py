"""Optuna's TPE and GP samplers."""

import math
from collections.abc import Callable
from typing import Any

import optuna

from search.tasks import Search


def optuna_value(trial: optuna.Trial, name: str, parameter: dict[str, Any]) -> Any:
    if parameter["type"] == "categorical":
        return trial.suggest_categorical(name, parameter["values"])
    if parameter["type"] == "ordinal":
        return parameter["values"][trial.suggest_int(name, 0, len(parameter["values"]) - 1)]
    suggest = trial.suggest_int if parameter["type"] == "int" else trial.suggest_float
    return suggest(name, parameter["low"], parameter["high"], log=parameter["log"])


def run(sampler: Callable[..., Any], search: Search, seed: int) -> None:
    """With successive halving, its best pruner on these curves."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(
        sampler=sampler(seed=seed), pruner=optuna.pruners.SuccessiveHalvingPruner()
    )
    while not search.is_over:
        trial = study.ask()
        space = search.task.space
        seeds = search.start({name: optuna_value(trial, name, space[name]) for name in space})
        for step in range(len(seeds[0])):
            loss = search.step(seeds, step)
            if math.isnan(loss):
                study.tell(trial, state=optuna.trial.TrialState.FAIL)
                break
            if step + 1 == len(seeds[0]):
                study.tell(trial, loss)
                break
            trial.report(loss, step + 1)
            if search.left <= 0 or trial.should_prune():
                study.tell(trial, state=optuna.trial.TrialState.PRUNED)
                break


def tpe(search: Search, seed: int) -> None:
    run(optuna.samplers.TPESampler, search, seed)


def gp(search: Search, seed: int) -> None:
    run(optuna.samplers.GPSampler, search, seed)
