"""Tables of real runs: NAME.json, with the `space` and the `mode`, and NAME.csv.gz, with the rows.

Peers are run on them here, by the rules that `rung simulate` applies to rung's methods.
"""

import csv
import gzip
import json
import math
import random
import statistics
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

Config = dict[str, Any]
Curve = list[float]


def cell_value(cell: str, parameter: dict[str, Any]) -> Any:
    example = parameter.get("values", [0])[0]
    if isinstance(example, bool):
        return cell == "true"
    return cell if isinstance(example, str) else float(cell or "nan")


def place(value: Any, parameter: dict[str, Any]) -> list[float]:
    """Its coordinates in the unit cube, where two categories are 1 apart."""
    if parameter["type"] == "categorical":
        return [(value == each) / math.sqrt(2) for each in parameter["values"]]
    if parameter["type"] == "ordinal":
        return [(parameter["values"].index(value) + 0.5) / len(parameter["values"])]
    scale = math.log if parameter["log"] else float
    margin = 0.5 if parameter["type"] == "int" else 0
    low, high = scale(parameter["low"] - margin), scale(parameter["high"] + margin)
    return [0.5 if math.isnan(value) else (scale(value) - low) / (high - low)]


def rung_form(parameter: dict[str, Any]) -> dict[str, Any]:
    if "values" in parameter:
        return {"choice": parameter["values"]}
    low, high, log = parameter["low"], parameter["high"], "log" if parameter["log"] else ""
    if parameter["type"] == "int":
        return {f"{log}randint": [low, high + 1]}
    return {f"{log}uniform": [low, high]}


class Task:
    def __init__(self, file: Path, last_step: bool = False) -> None:
        """With `last_step`, a trial gives only the end of its curve."""
        self.name = file.stem + ("_end" if last_step else "")
        self.last_step = last_step
        self.table = file.with_suffix(".csv.gz")
        self.facts = json.loads(file.read_text())
        self.family: str = self.facts["family"]
        self.space: dict[str, dict[str, Any]] = self.facts["space"]
        self.steps: int = 1 if last_step else self.facts["max_step"]
        self.budget = 100 if self.steps == 1 else 1000
        self.is_finite = all("values" in parameter for parameter in self.space.values())

    def rows(self) -> list[dict[str, str]]:
        with gzip.open(self.table, "rt") as text:
            rows = list(csv.DictReader(text))
        if self.last_step:
            return list({(row["config_id"], row["seed"]): row for row in rows}.values())
        return rows

    @cached_property
    def curves(self) -> dict[tuple[Any, ...], list[Curve]]:
        """By the values of a config, its losses on each seed."""
        sign = 1 if self.facts["mode"] == "min" else -1
        losses: dict[tuple[str, ...], dict[str, Curve]] = defaultdict(lambda: defaultdict(list))
        for row in self.rows():
            cells = tuple(row[name] for name in self.space)
            losses[cells][row["seed"]].append(sign * float(row["metric"]))
        return {
            tuple(map(cell_value, cells, self.space.values())): list(seeds.values())
            for cells, seeds in losses.items()
        }

    @cached_property
    def places(self) -> np.ndarray:
        return np.array([self.place_of(values) for values in self.curves])

    @cached_property
    def best_and_median(self) -> tuple[float, float]:
        """The best of any step, and the median of the last steps."""
        means = [
            list(map(statistics.fmean, zip(*seeds, strict=False))) for seeds in self.curves.values()
        ]
        return (
            min(mean for curve in means for mean in curve if math.isfinite(mean)),
            statistics.median(curve[-1] for curve in means if math.isfinite(curve[-1])),
        )

    def place_of(self, values: tuple[Any, ...]) -> list[float]:
        return [x for each in map(place, values, self.space.values()) for x in each]

    def write_for_rung(self, folder: Path, forbids: bool) -> Path:
        """A task file for `rung simulate`, with the table beside it."""
        table = folder / f"{self.name}.csv"
        rows = self.rows()
        with table.open("w") as plain:
            writer = csv.DictWriter(plain, rows[0])
            writer.writeheader()
            writer.writerows(rows)
        config = {name: rung_form(parameter) for name, parameter in self.space.items()}
        for name, parameter in self.space.items():
            for parent, values in parameter.get("active_if", {}).items():
                listed = values if isinstance(values, list) else [values]
                config[name] = {"when": {"path": parent, "in": listed, "then": config[name]}}
        task = {
            "table": table.name,
            "metric": "metric",
            "mode": self.facts["mode"],
            "scope": "best",
        }
        task["config"] = config | self.facts.get("constants", {})
        if forbids:
            task["forbid"] = [f"not ({rule})" for rule in self.facts.get("constraints", [])]
        file = folder / f"{self.name}.json"
        file.write_text(json.dumps(task))
        return file


class Search:
    """One tuner's run on a task, until it has spent a budget of steps."""

    def __init__(self, task: Task, budget: int, seed: int) -> None:
        self.task, self.left, self.draws = task, budget, random.Random(seed)
        self.is_used = np.zeros(len(task.curves), dtype=bool)
        self.lowest, self.its_mean, self.worst = math.inf, math.nan, math.nan

    def start(self, config: Config) -> list[Curve]:
        """The config's curves, of which the trial follows the first."""
        values = tuple(config[name] for name in self.task.space)
        if self.task.is_finite:
            seeds = self.task.curves.get(values, [[math.nan]])
        else:
            distances = ((self.task.places - self.task.place_of(values)) ** 2).sum(axis=1)
            nearest = int(np.where(self.is_used, np.inf, distances).argmin())
            self.is_used[nearest] = True
            seeds = list(self.task.curves.values())[nearest]
        return self.draws.sample(seeds, len(seeds))

    def step(self, seeds: list[Curve], step: int) -> float:
        """The loss to tell. Peers learn nothing from a failure, so it is the worst so far."""
        self.left -= 1
        loss = seeds[0][step]
        if not math.isfinite(loss):
            return self.worst
        self.worst = loss if math.isnan(self.worst) else max(self.worst, loss)
        if loss < self.lowest:
            self.lowest, self.its_mean = loss, statistics.fmean(curve[step] for curve in seeds)
        return loss

    @property
    def is_over(self) -> bool:
        return self.left <= 0 or bool(self.is_used.all())

    def regret(self) -> float:
        best, median = self.task.best_and_median
        regret = (self.its_mean - best) / (median - best)
        return regret if regret < 1 else 1
