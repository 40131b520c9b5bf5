"""What the searchers are compared on. Every problem is minimised."""

import functools
import json
import math
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ioh
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.svm import SVC

COMMAND = Path(__file__).resolve().parents[2] / "build/release/bin/rung"

Point = dict[str, Any]


@dataclass(frozen=True)
class Problem:
    # Flat, and in the forms of an experiment file.
    space: dict[str, Any]
    evaluate: Callable[[Point], float]


def bbob(function: int, dimensions: int, seed: int) -> Problem:
    """Each seed has its own instance, so the optimum moves. Values are distances from it."""
    shifted = ioh.get_problem(function, seed + 1, dimensions, ioh.ProblemClass.BBOB)
    names = [f"x{i}" for i in range(dimensions)]
    return Problem(
        {name: {"uniform": [-5.0, 5.0]} for name in names},
        lambda point: float(shifted([point[name] for name in names]) - shifted.optimum.y),
    )


def digits_svm(seed: int) -> Problem:
    """The share of scikit-learn's digits that a machine trained on 250 others gets wrong."""
    images, labels = load_digits(return_X_y=True)
    train, test, train_labels, test_labels = train_test_split(
        images / 16, labels, train_size=250, test_size=600, random_state=seed
    )

    def error(point: Point) -> float:
        return float(1 - SVC(**point).fit(train, train_labels).score(test, test_labels))

    space = {
        "C": {"loguniform": [1e-3, 1e3]},
        "gamma": {"loguniform": [1e-5, 10.0]},
        "coef0": {"uniform": [-2.0, 2.0]},
        "degree": {"randint": [1, 6]},
        "kernel": {"choice": ["rbf", "poly", "sigmoid"]},
    }
    return Problem(space, error)


def pendulum_ppo(seed: int) -> Problem:
    """Minus the mean reward of a small PPO after 30,000 steps."""

    def cost(point: Point) -> float:
        config = point | {
            "seed": seed,
            "num_envs_per_worker": 5,
            "train_batch_size": 1000,
            "timesteps_per_iteration": 30_000,
            "observation_filter": "MeanStdFilter",
            "model/fcnet_hiddens": [16],
        }
        with tempfile.TemporaryDirectory(dir="/dev/shm") as results:
            command = [str(COMMAND), "run", "--run", "PPO", "--env", "Pendulum-v1"]
            command += ["--stop", "{training_iteration: 1}", "--local-dir", results]
            subprocess.run(
                [*command, "--config", json.dumps(config)], check=True, capture_output=True
            )
            result = json.loads(next(Path(results).rglob("result.json")).read_text())
        reward = float(result["episode_reward_mean"])
        # A run that diverges is as bad as hanging still.
        return -reward if math.isfinite(reward) else 2000.0

    space = {
        "lr": {"loguniform": [1e-4, 0.3]},
        "gamma": {"uniform": [0.8, 1.0]},
        "lambda": {"uniform": [0.0, 1.0]},
        "clip_param": {"uniform": [0.05, 0.6]},
        "entropy_coeff": {"loguniform": [1e-4, 0.3]},
        "num_epochs": {"randint": [1, 7]},
        "minibatch_size": {"choice": [32, 128, 512]},
        "reward_filter": {"choice": ["NoFilter", "StdFilter", "ReturnStdFilter"]},
    }
    return Problem(space, cost)


def bbob_group(functions: range) -> dict[str, Callable[[int], Problem]]:
    return {f"f{f} {d}d": functools.partial(bbob, f, d) for f in functions for d in (5, 10)}


# rung's defaults were chosen on the first group alone.
GROUPS: dict[str, dict[str, Callable[[int], Problem]]] = {
    "tuned": bbob_group(range(1, 25, 2)),
    "held-out": bbob_group(range(2, 25, 2)),
    "real": {"digits SVM": digits_svm, "Pendulum PPO": pendulum_ppo},
}
