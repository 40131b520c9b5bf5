"""Ax's client, with the generation strategy that it chooses by itself."""

import logging
import math
from typing import Any

import torch
from ax import ChoiceParameterConfig, Client, RangeParameterConfig
from ax.utils.common.logger import set_ax_logger_levels

from search.tasks import Search


def parameter_config(name: str, parameter: dict[str, Any]) -> Any:
    if "values" in parameter:
        values = parameter["values"]
        kind = float if any(isinstance(value, float) for value in values) else type(values[0])
        return ChoiceParameterConfig(
            name=name,
            values=list(map(kind, values)),
            parameter_type=kind.__name__,
            is_ordered=parameter["type"] == "ordinal",
        )
    return RangeParameterConfig(
        name=name,
        bounds=(parameter["low"], parameter["high"]),
        parameter_type=parameter["type"],
        scaling="log" if parameter["log"] else "linear",
    )


def client(search: Search, seed: int) -> None:
    set_ax_logger_levels(logging.ERROR)
    torch.manual_seed(seed)
    ax = Client(random_seed=seed)
    ax.configure_experiment([parameter_config(*each) for each in search.task.space.items()])
    ax.configure_optimization(objective="-loss")
    while not search.is_over:
        ((number, config),) = ax.get_next_trials(max_trials=1).items()
        loss = search.step(search.start(config), 0)
        if math.isnan(loss):
            ax.mark_trial_failed(number)
        else:
            ax.complete_trial(number, {"loss": loss})
