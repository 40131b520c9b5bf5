"""Runs rung and its peers one after another on two CPUs, and prints a Markdown table.

Stores go in TMPDIR. It exits with 1 if a ratio falls short, and with 2 if it cannot measure.
"""

import argparse
import contextlib
import math
import os
import platform
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from rows import ROWS, Row
from runners import PROGRAM, MeasurementError, Runner, build_facts, output_of


@dataclass(frozen=True)
class Suite:
    script: str
    description: str
    program: Path
    rows: dict[str, Callable[[Runner], Iterator[Row]]]
    # The packages whose versions are printed.
    peers: tuple[str, ...]
    cpus: int


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"


def markdown(row: Row) -> str:
    peer = "" if row.peer_figure is None else f"{row.peer} {number(row.peer_figure)}"
    ratio = "" if row.ratio is None else f"{number(row.ratio)}x"
    holds = {None: "", True: "yes", False: "**no**"}[row.holds]
    return f"| {row.work} | {number(row.figure)} | {peer} | {ratio} | {row.needed} | {holds} |"


def versions(suite: Suite) -> str:
    facts = build_facts(suite.program)
    found = [
        f"rung {facts['rung']}",
        output_of([facts["compiler"], "--version"]).splitlines()[0],
    ]
    for package in suite.peers:
        with contextlib.suppress(metadata.PackageNotFoundError):
            found.append(f"{package} {metadata.version(package)}")
    return ", ".join([*found, f"Python {platform.python_version()}"])


def hardware() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    file_system = output_of(["df", "--output=fstype", tempfile.gettempdir()]).split()[-1]
    cpus = len(os.sched_getaffinity(0))
    return (
        f"{cpus} CPU{'' if cpus == 1 else 's'} of {model[1] if model else platform.machine()}, "
        f"{memory_gib:.0f} GiB, stores on {file_system}, Linux {platform.release()}"
    )


def parse_arguments(suite: Suite) -> argparse.Namespace:
    names = ", ".join(suite.rows)
    parser = argparse.ArgumentParser(prog=suite.script, description=suite.description)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"{names}; all if none")
    parser.add_argument("--no-peers", action="store_true", help="measure only rung")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every size")
    args = parser.parse_args()
    if unknown := [name for name in args.rows if name not in suite.rows]:
        parser.error(f"there is no row '{unknown[0]}'; the rows are {names}")
    if not 0 < args.scale < math.inf:
        parser.error(f"--scale is {args.scale}, needs to be finite and above 0")
    return args


def compare(suite: Suite) -> int:
    args = parse_arguments(suite)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: suite.cpus])
    runner = Runner(suite.program, args.scale, with_peers=not args.no_peers)

    rows: list[Row] = []
    all_measured = True
    for name in args.rows or suite.rows:
        try:
            rows.extend(suite.rows[name](runner))
        except MeasurementError as error:
            print(f"{suite.script}: {name} was not measured: {error}", file=sys.stderr)
            all_measured = False
    if rows:
        print("| Work | rung | Compared with | Ratio | Needed | Holds |")
        print("| --- | ---: | ---: | ---: | --- | --- |")
        print(*map(markdown, rows), sep="\n")
        print(f"\n{versions(suite)}.\n{hardware()}.")
        if args.scale != 1:
            print(f"Sizes were scaled by {args.scale}; the needed ratios are for the full sizes.")
    if not all_measured:
        return 2
    return 1 if any(row.holds is False for row in rows) else 0


def main(suite: Suite) -> None:
    try:
        sys.exit(compare(suite))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main(Suite("scripts/bench", __doc__, PROGRAM, ROWS, ("Ray", "Optuna"), cpus=2))
