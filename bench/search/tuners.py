"""One search of a problem, by rung or by a peer. Each returns the values in the order tried."""

import json
import subprocess
from typing import Any

import optuna
import rustuna

from search.problems import COMMAND, Problem

ASK_TELL = COMMAND.with_name("rung_ask_tell")


def by_rung(searcher: str, problem: Problem, trials: int, seed: int) -> list[float]:
    command = [str(ASK_TELL), searcher, json.dumps(problem.space), str(trials), str(seed)]
    values = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        assert run.stdin is not None and run.stdout is not None
        for line in run.stdout:
            values.append(problem.evaluate(json.loads(line)))
            print(values[-1], file=run.stdin, flush=True)
    if run.returncode != 0:
        raise subprocess.CalledProcessError(run.returncode, command)
    return values


def suggested(trial: Any, name: str, form: dict[str, Any]) -> Any:
    ((kind, arguments),) = form.items()
    if kind == "choice":
        return trial.suggest_categorical(name, arguments)
    low, high = arguments
    if kind == "randint":
        return trial.suggest_int(name, low, high - 1)
    return trial.suggest_float(name, low, high, log=kind == "loguniform")


def peer_study(peer: str, seed: int) -> Any:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    if peer == "Rustuna":
        return rustuna.create_study(sampler=rustuna.samplers.TPESampler(seed=seed))
    sampler = optuna.samplers.GPSampler if peer == "Optuna GP" else optuna.samplers.TPESampler
    return optuna.create_study(sampler=sampler(seed=seed))


def by_peer(peer: str, problem: Problem, trials: int, seed: int) -> list[float]:
    values = []

    def objective(trial: Any) -> float:
        point = {name: suggested(trial, name, form) for name, form in problem.space.items()}
        values.append(problem.evaluate(point))
        return values[-1]

    peer_study(peer, seed).optimize(objective, n_trials=trials)
    return values
