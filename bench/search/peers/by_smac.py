"""SMAC3's facade for hyperparameters, which has a random forest."""

import math
import tempfile
from pathlib import Path
from typing import Any

from ConfigSpace import Categorical, ConfigurationSpace, Float, Integer
from smac import HyperparameterOptimizationFacade, Scenario
from smac.runhistory import TrialValue

from search.tasks import Search


def hyperparameter(name: str, parameter: dict[str, Any]) -> Any:
    if "values" in parameter:
        return Categorical(name, parameter["values"], ordered=parameter["type"] == "ordinal")
    kind = Integer if parameter["type"] == "int" else Float
    return kind(name, (parameter["low"], parameter["high"]), log=parameter["log"])


def forest(search: Search, seed: int) -> None:
    space = ConfigurationSpace(seed=seed)
    space.add([hyperparameter(*each) for each in search.task.space.items()])
    with tempfile.TemporaryDirectory() as folder:
        # A run is judged by its best single result, so repeating configs would waste trials.
        scenario = Scenario(
            space,
            deterministic=True,
            n_trials=search.left,
            seed=seed,
            output_directory=Path(folder),
        )
        smac = HyperparameterOptimizationFacade(scenario, logging_level=False)
        early_failures = []
        while not search.is_over:
            trial = smac.ask()
            loss = search.step(search.start(dict(trial.config)), 0)
            if math.isnan(loss):
                # The forest cannot fit a crash's infinite cost, so it waits for a worst loss.
                early_failures.append(trial)
                continue
            while early_failures:
                smac.tell(early_failures.pop(), TrialValue(search.worst), save=False)
            smac.tell(trial, TrialValue(loss), save=False)
