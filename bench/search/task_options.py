"""The options that choose the tasks, which comparing and running peers share."""

import argparse
from pathlib import Path

from search.kept import DEFAULT_FILE
from search.tasks import Task

# These have too few configs to rank searchers.
LEFT_OUT = "arl_"


def add_to(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tasks", type=Path, help="the directory of the tasks")
    parser.add_argument("--only", nargs="+", default=["*"], help="patterns for the tasks' names")
    parser.add_argument("--last-step", action="store_true", help="use only the curves' ends")
    parser.add_argument("--keep", type=Path, default=DEFAULT_FILE, help="the peers' regrets")


def tasks(parser: argparse.ArgumentParser, args: argparse.Namespace) -> list[Task]:
    files = sorted({file for only in args.only for file in args.tasks.glob(only + ".json")})
    found = [Task(file, args.last_step) for file in files if not file.name.startswith(LEFT_OUT)]
    if not found:
        parser.error(f"{args.tasks} has no such task")
    return found
