"""Starts each measurement in a process of its own, and reads its figures."""

import functools
import json
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = ROOT / "build/release/bin/rung_bench"
COMMAND = ROOT / "build/release/bin/rung"
PEERS = ROOT / "bench/peers"

Figures = dict[str, float]


class MeasurementError(Exception):
    pass


def output_of(command: list[str], stdin: str = "", **environment: str) -> str:
    try:
        done = subprocess.run(
            command,
            input=stdin,
            env=os.environ | environment,
            capture_output=True,
            text=True,
        )
    except OSError as error:
        raise MeasurementError(f"cannot start {command[0]}: {error.strerror}") from error
    if done.returncode != 0:
        raise MeasurementError(f"{shlex.join(command)} failed:\n{done.stderr[-2000:].strip()}")
    return done.stdout


def with_start_time(figures: Figures, launched_at: float) -> Figures:
    """Both sides stamp their first result on the monotonic clock, so loading counts for both."""
    if "first_result_at" in figures:
        figures["first_result_ms"] = 1000 * (figures["first_result_at"] - launched_at)
    return figures


def run_benchmark(program: Path, name: str, scale: float) -> Any:
    command = [str(program), f"--benchmark_filter=^{name}/", "--benchmark_format=json"]
    return json.loads(output_of(command, RUNG_BENCH_SCALE=str(scale)))


@functools.cache
def build_facts(program: Path = PROGRAM) -> dict[str, str]:
    """The version of rung, and the compiler that built it."""
    context = run_benchmark(program, "nothing", 1)["context"]
    return {key: context[key] for key in ("rung", "compiler")}


@functools.cache
def without_network() -> list[str]:
    """The start of a command that runs in a new network namespace."""
    problem = ""
    for flags in ("-n", "-rn"):
        try:
            output_of(["unshare", flags, "true"])
            return ["unshare", flags]
        except MeasurementError as error:
            problem = str(error)
    raise MeasurementError(
        f"Ray and Chromium are run only in a network namespace of their own, and {problem}\n"
        "Run this as root, choose other rows, or give --no-peers."
    )


@functools.cache
def rung_figures(program: Path, name: str, scale: float, repeats: int) -> Figures:
    print(f"rung: {name}", file=sys.stderr)
    runs = []
    for _ in range(repeats):
        launched_at = time.monotonic()
        (report,) = run_benchmark(program, name, scale)["benchmarks"]
        numbers = {key: value for key, value in report.items() if isinstance(value, float)}
        runs.append(with_start_time(numbers, launched_at))
    return {key: statistics.median(run[key] for run in runs) for key in runs[0]}


@dataclass(frozen=True)
class Runner:
    program: Path
    scale: float
    with_peers: bool

    def scaled(self, size: int) -> int:
        """As `scaled` in harness.cpp."""
        return max(2, int(size * self.scale))

    def rung(self, name: str, repeats: int = 5) -> Figures:
        """The median of each counter of one benchmark."""
        return rung_figures(self.program, name, self.scale, repeats)

    def ray(self, *variants: str) -> list[Figures]:
        return self._peer("ray_tune.py", variants, isolated=True)

    def ray_import(self) -> list[Figures]:
        """Timed inside Python, so the interpreter's own start is left out."""
        return self._peer("ray_import.py", ("",) * 3, isolated=True)

    def optuna(self, *variants: str) -> list[Figures]:
        return self._peer("optuna_study.py", variants, isolated=False)

    def searcher(self, *variants: str) -> list[Figures]:
        return self._peer("search_speed.py", variants, isolated=False)

    def sb3(self, flags: str) -> list[Figures]:
        return self._peer("sb3_training.py", (flags,), isolated=False)

    def sb3_simulators(self, *variants: str) -> list[Figures]:
        return self._peer("sb3_simulators.py", variants, isolated=False)

    def bare_loops(self, *variants: str) -> list[Figures]:
        return self._peer("bare_simulators.py", variants, isolated=False)

    def rltools(self, flags: str) -> list[Figures]:
        return self._peer("rltools_training.py", (flags,), isolated=False)

    def _peer(self, script: str, variants: tuple[str, ...], isolated: bool) -> list[Figures]:
        """Runs it once with each set of flags."""
        runs = []
        for flags in variants if self.with_peers else ():
            print(f"{script} {flags}", file=sys.stderr)
            prefix = without_network() if isolated else []
            command = [*prefix, sys.executable, str(PEERS / script), *flags.split()]
            launched_at = time.monotonic()
            # Idle BLAS threads would spin on the cores being measured.
            output = output_of(command, OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
            last = [line for line in output.splitlines() if line.startswith("{")][-1]
            runs.append(with_start_time(json.loads(last), launched_at))
        return runs


def command_figures(*arguments: str, space: Any = None, first_line_only: bool = False) -> Figures:
    """The median time of 21 runs of `rung`, given a file with this space if there is one."""
    print(f"rung {shlex.join(arguments)}", file=sys.stderr)
    times = []
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        json.dump({"bench": {"run": "Spin", "config": space}}, file)
        file.flush()
        command = [str(COMMAND), *arguments, *(["-f", file.name] if space else [])]
        for _ in range(21):
            start = time.monotonic()
            with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
                assert process.stdout is not None
                output = process.stdout.readline() if first_line_only else process.stdout.read()
            times.append(time.monotonic() - start)
            if not output or (process.returncode != 0 and not first_line_only):
                raise MeasurementError(f"{shlex.join(command)} failed")
    return {"ms": 1000 * statistics.median(times)}


def command_peak_mib(experiment: dict[str, Any]) -> float:
    """Of `rung run`. It is polled, because the peak that `wait` reports starts at Python's own."""
    print(f"rung run, with {experiment['run']}", file=sys.stderr)
    peak_kib = 0
    with tempfile.TemporaryDirectory() as scratch:
        file, log = Path(scratch, "bench.yaml"), Path(scratch, "log")
        file.write_text(json.dumps({"bench": experiment | {"local_dir": scratch}}))
        command = [str(COMMAND), "run", "-f", str(file)]
        with log.open("w") as out, subprocess.Popen(command, stdout=out, stderr=out) as process:
            while process.poll() is None:
                status = Path(f"/proc/{process.pid}/status").read_text()
                if found := re.search(r"VmHWM:\s*(\d+)", status):
                    peak_kib = int(found[1])
                time.sleep(0.002)
        if process.returncode != 0:
            raise MeasurementError(f"rung run failed:\n{log.read_text()[-2000:].strip()}")
    return peak_kib / 1024


def browser_seconds(page: Path) -> float:
    """From Chromium's launch until it has saved a picture of the page: the median of five."""
    flags = ["--headless", "--no-sandbox", "--window-size=1400,2400"]
    places = [f"--screenshot={page}.png", f"--user-data-dir={page.parent}"]
    times = []
    for _ in range(5):
        start = time.monotonic()
        output_of([*without_network(), "chromium", *flags, *places, str(page)])
        times.append(time.monotonic() - start)
    return statistics.median(times)


def report_figures(run: Runner) -> Figures:
    with tempfile.TemporaryDirectory() as scratch:
        page, empty = Path(scratch, "report.html"), Path(scratch, "empty.html")
        empty.touch()
        os.environ["RUNG_BENCH_REPORT"] = str(page)
        writing = run.rung("report", repeats=1)["writing_s"]
        return {"writing": writing, "whole": browser_seconds(page), "empty": browser_seconds(empty)}


def compile_seconds(header: str) -> float:
    """The best of three compilations of a file that only includes the header."""
    print(f"compiling <{header}>", file=sys.stderr)
    flags = ["-std=c++20", "-O2", f"-I{ROOT / 'include'}", "-xc++", "-S", "-o-", "-"]
    command = [build_facts()["compiler"], *flags]
    times = []
    for _ in range(3):
        start = time.monotonic()
        output_of(command, f"#include <{header}>\n", CCACHE_DISABLE="1")
        times.append(time.monotonic() - start)
    return min(times)
