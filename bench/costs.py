"""The CPU time and the memory of `rung` on inputs of a given size."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from runners import COMMAND, Figures, MeasurementError, Runner, run_benchmark

GOAL = ("--metric=loss", "--mode=min")


def cost_of(scratch: Path, *arguments: str) -> Figures:
    """Of one `rung`. GNU time starts it, because the peak of Python's child starts at Python's."""
    print(f"rung {' '.join(arguments)}", file=sys.stderr)
    peak, log = scratch / "peak", scratch / "log"
    command = ["time", "--format=%M", f"--output={peak}", str(COMMAND), *arguments]
    try:
        with log.open("w") as errors:
            child = subprocess.Popen(command, cwd=scratch, stdout=subprocess.DEVNULL, stderr=errors)
    except OSError as error:
        raise MeasurementError(f"cannot start GNU time: {error.strerror}") from error
    _, child.returncode, usage = os.wait4(child.pid, 0)
    if child.returncode != 0:
        raise MeasurementError(f"rung {arguments[0]} failed:\n{log.read_text()[-2000:].strip()}")
    return {"cpu_s": usage.ru_utime + usage.ru_stime, "mib": int(peak.read_text()) / 1024}


def trial_costs(results: list[dict[str, float]], *commands: str) -> dict[str, Figures]:
    """Of a trial that reports these, and of commands that read it."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "lines").write_text("".join(f"RUNG {json.dumps(each)}\n" for each in results))
        run = ("run", "--local-dir=.", "--name=e", *GOAL, "--", "cat", "lines")
        costs = {"run": cost_of(scratch, *run)}
        return costs | {each: cost_of(scratch, *each.split(), "e") for each in commands}


def many_metrics(count: int) -> dict[str, Figures]:
    results = [
        {"loss": 1 / step} | {f"layer{i}/grad": i + step for i in range(count - 1)}
        for step in range(1, 21)
    ]
    return trial_costs(results, "results --csv", "results --table", "report")


def new_keys(steps: int) -> dict[str, Figures]:
    """Each step is the best so far, and brings a key of its own."""
    results = [{"loss": 1 / step, f"key{step}": 1.0} for step in range(1, steps + 1)]
    costs = trial_costs(results, "best --scope best")
    # Its progress.csv has a cell for each step and key.
    del costs["run"]
    return costs


def store_costs(run: Runner, trials: int) -> dict[str, Figures]:
    """Of the experiment of report.cpp."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        os.environ["RUNG_BENCH_REPORT"] = str(scratch / "page.html")
        run_benchmark(run.program, "report", trials / 10_000)
        costs = {
            "results --trial": cost_of(scratch, "results", "default", f"--trial={trials // 2}"),
            "ls --trial": cost_of(scratch, "ls", "default", f"--trial={trials // 2}"),
            "report": cost_of(scratch, "report", "default", "--out=page.html"),
        }
        costs["report"]["page_mib"] = (scratch / "page.html").stat().st_size / 2**20
        return costs


def table_costs(configs: int) -> dict[str, Figures]:
    """Of two repeats of each built-in scheduler, on curves of 100 steps."""
    with tempfile.TemporaryDirectory() as name:
        table = Path(name, "curves.csv")
        with table.open("w") as out:
            out.write("config_id,epoch,loss\n")
            for config in range(configs):
                floor = config * 7919 % 1000 / 1000
                out.writelines(f"{config},{i},{floor + 1 / i:.4f}\n" for i in range(1, 101))
        cost = cost_of(Path(name), "simulate", table.name, *GOAL, "--repeats=2")
        return {"simulate": cost | {"file_mib": table.stat().st_size / 2**20}}
