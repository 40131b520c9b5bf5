"""Times rung's searchers, Optuna and Rustuna one after another on two CPUs, as a Markdown table.

It exits with 1 if a target is missed, and with 2 if it cannot measure.
"""

from collections.abc import Callable, Iterator

from compare import Suite, main
from rows import Row, beats, within
from runners import PROGRAM, Runner

RATE = "trials_per_s"


def tpe(run: Runner) -> Iterator[Row]:
    ours = run.rung("tpe_trials")
    timed = f"--timed {run.scaled(1000)}"
    work = f"Trials/s over {run.scaled(1000):,} TPE trials"
    optuna = run.searcher(f"optuna {timed}")
    yield beats(work, RATE, ours, "Optuna", optuna, 30)
    yield beats("The same", RATE, ours, "Rustuna", run.searcher(*[f"rustuna {timed}"] * 3), 3)
    # Optuna slows down as it goes, so its first trials are its best.
    work = f"Trials/s over {run.scaled(10_000):,} trials of `auto`"
    yield beats(work, RATE, run.rung("auto_trials", repeats=1), "Optuna", optuna, 20)


def gp(run: Runner) -> Iterator[Row]:
    flags = f"gp --initial {run.scaled(180)} --untimed {run.scaled(187)} --timed {run.scaled(26)}"
    work = f"GP suggestions/s around trial {run.scaled(200)}"
    yield beats(work, RATE, run.rung("gp_after"), "Optuna", run.searcher(flags), 10)


def scaling(run: Runner) -> Iterator[Row]:
    small, large, larger, largest = (
        run.rung(f"tpe_after/{trials}", repeats=1) for trials in (1000, 10_000, 20_000, 40_000)
    )
    work = f"µs for a TPE suggestion at {run.scaled(10_000):,} trials"
    yield within(work, 1e6 / large[RATE], f"at {run.scaled(1000):,}:", 1e6 / small[RATE], 10)
    early = 1024 * (larger["peak_mib"] - large["peak_mib"]) / run.scaled(10_000)
    late = 1024 * (largest["peak_mib"] - larger["peak_mib"]) / run.scaled(20_000)
    work = f"KiB for each TPE trial from {run.scaled(20_000):,} to {run.scaled(40_000):,}"
    yield within(work, late, f"from {run.scaled(10_000):,}:", max(early, 1e-3), 1.5)


def simulation(run: Runner) -> Iterator[Row]:
    for workers in (1, 10_000):
        rates = {
            name: run.rung(f"simulate_{name}/{workers}", repeats=1)["results_per_s"]
            for name in ("fifo", "median", "asha", "promoting", "hyperband")
        }
        slowest = min(rates, key=rates.__getitem__)
        work = f"Simulated results/s, workers: {workers:,}, the slowest scheduler ({slowest})"
        yield Row(work, rates[slowest], "200,000", holds=rates[slowest] >= 200_000)


ROWS: dict[str, Callable[[Runner], Iterator[Row]]] = {
    "tpe": tpe,
    "gp": gp,
    "scaling": scaling,
    "simulation": simulation,
}

if __name__ == "__main__":
    peers = ("Optuna", "Rustuna", "torch")
    main(Suite("scripts/bench-search speed", __doc__, PROGRAM, ROWS, peers, cpus=2))
