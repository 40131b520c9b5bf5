"""Measures one driver on a Slurm of three nodes on this machine, and MPI on one and two ranks.

It needs root. It exits with 1 if a target is missed, and with 2 if it cannot measure.
"""

import json
import os
import statistics
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

from compare import Suite, main
from rows import Row
from runners import COMMAND, ROOT, Runner, output_of

PROGRAM = ROOT / "build/release/bin/rung_cluster_bench"
ISOLATED = str(ROOT / "scripts/isolated")
# As in cluster.cpp.
REAL_WORKERS = 200
SIMULATED_WORKERS = (1000, 2000, 3000, 4096)


def driver(run: Runner) -> Iterator[Row]:
    print("rung: sleeping_workers", file=sys.stderr)
    slurm = [ISOLATED, sys.executable, "-B", str(ROOT / "tests/cluster/services.py")]
    allocation = ["salloc", "--quiet", "--nodes=3", "--ntasks=3"]
    flags = ["--benchmark_filter=^sleeping_workers/", "--benchmark_format=json"]
    output = output_of([*slurm, *allocation, str(PROGRAM), *flags], RUNG_BENCH_SCALE=str(run.scale))
    (real,) = json.loads(output)["benchmarks"]
    busy, peak = real["busy_percent"], real["peak_mib"]
    yield Row(f"Busy, {run.scaled(REAL_WORKERS)} real workers, %", busy, "99%", holds=busy >= 99)
    yield Row("Peak MiB of their driver", peak, "under 300", holds=peak < 300)
    yield Row("MiB of its `srun`s and their keepers", real["helpers_mib"], "")
    yield Row("µs of the driver's CPU for each event", real["event_us"], "")

    os.environ["RUNG_BENCH_EVENT_US"] = str(real["event_us"])
    for workers in SIMULATED_WORKERS:
        busy = run.rung(f"simulated_workers/{workers}", repeats=1)["busy_percent"]
        work = f"Busy, {workers:,} simulated workers, %"
        yield Row(work, busy, "99%", holds=busy >= 99) if workers == 1000 else Row(work, busy, "")


def steps_per_second(algorithm: str, ranks: int, config: dict[str, Any], iterations: int) -> float:
    """From the end of the first iteration on, which leaves out the start of the ranks."""
    print(f"rung-mpi {algorithm}, ranks: {ranks}", file=sys.stderr)
    stop = json.dumps({"training_iteration": iterations})
    mpirun = ["mpirun", "--allow-run-as-root", "--use-hwthread-cpus", "--bind-to", "hwthread"]
    rank = [f"{COMMAND}-mpi", algorithm, "--checkpoint-freq=0"]
    with tempfile.TemporaryDirectory() as scratch:
        flags = ["--config", json.dumps(config), "--stop", stop, "--local-dir", scratch]
        output_of([ISOLATED, str(COMMAND), "run", *flags, "--", *mpirun, "-n", str(ranks), *rank])
        lines = output_of([str(COMMAND), "results", f"{scratch}/default"]).splitlines()
    first, last = json.loads(lines[0]), json.loads(lines[-1])
    steps = last["timesteps_total"] - first["timesteps_total"]
    return float(steps / (last["time_total_s"] - first["time_total_s"]))


def mpi(run: Runner) -> Iterator[Row]:
    ppo = {"env": "CartPole-v1", "num_workers": 0, "train_batch_size": 4096, "num_epochs": 10}
    ba3c = {"env": "Catch-v0", "timesteps_per_iteration": 2560}
    for work, algorithm, config, iterations in (
        ("PPO, 64 x 64", "PPO", ppo | {"model": {"fcnet_hiddens": [64, 64]}}, 60),
        ("PPO, 256 x 256", "PPO", ppo | {"model": {"fcnet_hiddens": [256, 256]}}, 12),
        ("BA3C, Catch", "BA3C", ba3c, 8),
    ):
        one, two = (
            statistics.median(
                steps_per_second(algorithm, ranks, config, run.scaled(iterations)) for _ in range(3)
            )
            for ranks in (1, 2)
        )
        yield Row(f"Steps/s of two ranks, {work}", two, "", "one rank", one, two / one)


if __name__ == "__main__":
    main(Suite("scripts/bench-cluster", __doc__, PROGRAM, {"driver": driver, "mpi": mpi}, (), 2))
