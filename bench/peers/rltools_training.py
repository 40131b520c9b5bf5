"""Compiles rltools_training.cc, and prints the best of three runs of each workload as JSON.

The flags are those of RLtools' own Python wrapper, with the widest vectors allowed as well. It
needs MKL, without which it is about ten times slower.
"""

import argparse
import json
import os
import subprocess
import tempfile
from importlib import metadata
from pathlib import Path


def installed_file(package: str, pattern: str) -> Path:
    try:
        found = next(file for file in metadata.files(package) or [] if file.match(pattern))
    except (metadata.PackageNotFoundError, StopIteration):
        raise SystemExit(f"{pattern} is missing; install {package}, or give --no-peers") from None
    return Path(str(found.locate())).resolve()


def build(program: Path) -> None:
    parts = ("intel_lp64", "sequential", "core")
    mkl = [installed_file("mkl", f"libmkl_{part}.so*") for part in parts]
    subprocess.run(
        [
            os.environ.get("CXX", "c++"),
            *("-std=c++17", "-O3", "-march=native", "-mprefer-vector-width=512", "-ffast-math"),
            "-DNDEBUG",
            "-DRL_TOOLS_BACKEND_ENABLE_MKL",
            "-DRL_TOOLS_DISABLE_UNALIGNED_MEMORY_ALLOCATIONS",
            f"-I{installed_file('rltools', 'rl_tools/rl_tools.h').parent.parent}",
            f"-I{installed_file('mkl-include', 'include/mkl.h').parent}",
            Path(__file__).with_suffix(".cc"),
            f"-Wl,--no-as-needed,-rpath,{mkl[0].parent}",
            *mkl,
            f"-o{program}",
        ],
        check=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for workload in ("relu", "tanh"):
        parser.add_argument(f"--{workload}", type=int, required=True, metavar="STEPS")
    args = parser.parse_args()

    figures: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch, "rltools_training")
        build(program)
        for workload, steps in vars(args).items():
            command = [str(program), workload, str(steps)]
            runs = [json.loads(subprocess.check_output(command)) for _ in range(3)]
            best = max(runs, key=lambda run: run["steps_per_s"])
            figures |= {f"{workload}/{key}": value for key, value in best.items()}
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
