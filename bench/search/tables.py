"""Compares the regret of rung's methods with the peers' on tables of real runs.

A task is NAME.json, with its `space` and `mode`, and NAME.csv.gz, with a row for each config, seed
and step. Those of one step get 100 trials, and those with curves 1,000 steps. It prints Markdown
tables, and exits with 1 if a ratio to Optuna is over its limit.
"""

import argparse
import json
import math
import statistics
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

from search.problems import COMMAND
from search.task_peers import PEERS
from search.tasks import Search, Task

BASELINE = "Optuna"
LIMITS = {"tpe": 0.8, "gp": 0.8, "auto": 0.5, "auto+auto": 0.5}
# Keeps a task that both tuners solve from deciding the ratio.
FLOOR = 0.002
# These have too few configs to rank searchers.
LEFT_OUT = "arl_"
SHORT_BUDGET = ", 40% of the budget"

Regrets = dict[str, dict[str, float]]


def peer_regrets(peer: str, tasks: list[Task], budget: int, args: argparse.Namespace) -> Regrets:
    """A peer's search depends only on its version and seed, so each is run once and kept."""
    kept = json.loads(args.keep.read_text()) if args.keep.exists() else {}
    means = {}
    for task in tasks:
        key = f"{peer} {metadata.version(PEERS[peer].package)}, {task.name}, {budget}"
        runs = kept.setdefault(key, [])
        while len(runs) < args.peer_seeds:
            search = Search(task, budget, len(runs))
            PEERS[peer].run(search, len(runs))
            runs.append(round(search.regret(), 5))
            lines = (f"{json.dumps(name)}: {json.dumps(kept[name])}" for name in sorted(kept))
            args.keep.write_text("{\n" + ",\n".join(lines) + "\n}\n")
        means[task.name] = statistics.fmean(runs)
    return {peer: means}


def own_regrets(method: str, files: list[Path], budget: int, args: argparse.Namespace) -> Regrets:
    searcher, _, scheduler = method.partition("+")
    flags = ["--searcher", searcher, "--scheduler", scheduler or "FIFO", "--steps", str(budget)]
    flags += ["--repeats", str(args.seeds), "--seed", str(args.seed), "--json"]
    command = [str(COMMAND), "simulate", *map(str, files), *flags]
    tasks = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)["tasks"]
    return {
        method: {task["task"]: task["regret"] for task in tasks},
        method + SHORT_BUDGET: {task["task"]: task["trace"][7]["regret"] for task in tasks},
    }


def ratio(regrets: Regrets, tuner: str, tasks: list[Task]) -> float:
    return statistics.geometric_mean(
        (regrets[tuner][task.name] + FLOOR) / (regrets[BASELINE][task.name] + FLOOR)
        for task in tasks
    )


def print_ratios(regrets: Regrets, tasks: list[Task]) -> None:
    families = {
        family: [task for task in tasks if task.family == family]
        for family in sorted({task.family for task in tasks})
    }
    print("| Method", *families, "All", "Tasks lost", sep=" | ", end=" |\n")
    print("| --- |" + " ---: |" * (len(families) + 1) + " --- |")
    for tuner, own in regrets.items():
        ratios = (f"{ratio(regrets, tuner, some):.2f}" for some in [*families.values(), tasks])
        lost = [name for name, regret in own.items() if regret > regrets[BASELINE][name]]
        print(f"| {tuner}", *ratios, ", ".join(lost), sep=" | ", end=" |\n")
    print()


def compare(tasks: list[Task], methods: list[str], budget: int, args: argparse.Namespace) -> bool:
    """Whether the methods are within their limits."""
    regrets: Regrets = {}
    for peer in dict.fromkeys([BASELINE, *args.peers]):
        regrets |= peer_regrets(peer, tasks, budget, args)
    with tempfile.TemporaryDirectory() as folder:
        files = [task.write_for_rung(Path(folder), args.forbid) for task in tasks]
        for method in methods:
            regrets |= own_regrets(method, files, budget, args)
    print_ratios(regrets, tasks)
    return all(ratio(regrets, name, tasks) <= LIMITS.get(name, math.inf) for name in methods)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench-search tables", description=__doc__)
    parser.add_argument("tasks", type=Path, help="the directory of the tasks")
    parser.add_argument("--only", default="*", help="a pattern for the tasks' names")
    parser.add_argument("--searchers", nargs="*", default=["random", "cmaes", "tpe", "gp", "auto"])
    parser.add_argument(
        "--pairs",
        nargs="*",
        default=["random+AsyncHyperBand", "auto+AsyncHyperBand", "auto+auto"],
        help="SEARCHER+SCHEDULER, for the tasks with curves",
    )
    parser.add_argument("--peers", nargs="*", choices=list(PEERS), default=[])
    parser.add_argument("--forbid", action="store_true", help="tell rung the invalid configs")
    parser.add_argument("--last-step", action="store_true", help="use only the curves' ends")
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0, help="from which rung's seeds are derived")
    parser.add_argument("--peer-seeds", type=int, default=1, help="the fewest runs of each peer")
    parser.add_argument("--keep", type=Path, default=Path(__file__).with_name("peer_regrets.json"))
    args = parser.parse_args()

    files = sorted(args.tasks.glob(args.only + ".json"))
    tasks = [Task(file, args.last_step) for file in files if not file.name.startswith(LEFT_OUT)]
    if not tasks:
        parser.error(f"{args.tasks} has no such task")
    groups = [
        ([task for task in tasks if task.steps == 1], args.searchers, 100),
        ([task for task in tasks if task.steps > 1], args.pairs, 1000),
    ]
    held = [compare(some, methods, budget, args) for some, methods, budget in groups if some]
    return int(not all(held))


if __name__ == "__main__":
    sys.exit(main())
