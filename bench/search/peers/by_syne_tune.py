"""Syne Tune's conformal quantile regression, alone and with successive halving."""

import itertools
import math
from datetime import datetime
from typing import Any

import numpy as np
import sklearn
from syne_tune import config_space
from syne_tune.backend.trial_status import Trial
from syne_tune.optimizer.baselines import ASHACQR, CQR
from syne_tune.optimizer.scheduler import SchedulerDecision

from search.tasks import Config, Search, Task


def domain(parameter: dict[str, Any]) -> Any:
    if parameter["type"] == "categorical":
        return config_space.choice(parameter["values"])
    if parameter["type"] == "ordinal":
        # CQR encodes Syne Tune's own ordinals as categories, which loses their order.
        return config_space.randint(0, len(parameter["values"]) - 1)
    if parameter["type"] == "int":
        kind = config_space.lograndint if parameter["log"] else config_space.randint
    else:
        kind = config_space.loguniform if parameter["log"] else config_space.uniform
    return kind(parameter["low"], parameter["high"])


def domains(task: Task) -> dict[str, Any]:
    return {name: domain(parameter) for name, parameter in task.space.items()}


def decoded(config: Config, task: Task) -> Config:
    return {
        name: parameter["values"][config[name]] if parameter["type"] == "ordinal" else config[name]
        for name, parameter in task.space.items()
    }


def run_trial(scheduler: Any, search: Search, number: int) -> None:
    """Makes the calls that Syne Tune's `Tuner` would."""
    trial = Trial(number, scheduler.suggest().config, datetime.now())
    scheduler.on_trial_add(trial)
    seeds = search.start(decoded(trial.config, search.task))
    for step in range(len(seeds[0])):
        result = {"loss": search.step(seeds, step), "step": step + 1}
        if math.isnan(result["loss"]):
            scheduler.on_trial_error(trial)
            return
        if scheduler.on_trial_result(trial, result) == SchedulerDecision.STOP or search.left <= 0:
            scheduler.on_trial_remove(trial)
            return
    scheduler.on_trial_complete(trial, result)


def run(scheduler: Any, search: Search, seed: int) -> None:
    # CQR also draws from NumPy's global generator.
    np.random.seed(seed)
    numbers = itertools.count()
    # It fits 500 trees for each suggestion. Leaving out their checks changes only the time.
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        while not search.is_over:
            run_trial(scheduler, search, next(numbers))


def cqr(search: Search, seed: int) -> None:
    run(CQR(domains(search.task), metric="loss", random_seed=seed), search, seed)


def asha_cqr(search: Search, seed: int) -> None:
    task = search.task
    scheduler = ASHACQR(
        domains(task), metric="loss", time_attr="step", max_t=task.steps, random_seed=seed
    )
    run(scheduler, search, seed)
