"""Compares the best values that rung, Optuna and Rustuna find in 100 trials.

It prints Markdown tables, and exits with 1 if a claim does not hold.
"""

import argparse
import json
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from search.problems import GROUPS, Problem
from search.tuners import by_peer, by_rung

TRIALS = 100
PEERS = {"Optuna": "optuna", "Rustuna": "rustuna", "Optuna GP": "optuna"}
SEARCHERS = ["random", "sobol", "cmaes", "tpe", "gp", "auto"]


@dataclass(frozen=True)
class Claim:
    ours: str
    theirs: str
    # The least share of all problems that it must win.
    needed: float | None = None


CLAIMS = [
    Claim("auto", "Optuna", 0.75),
    Claim("gp", "Optuna", 0.75),
    Claim("gp", "Optuna GP", 0.5),
    Claim("tpe", "Optuna", 0.5),
    Claim("tpe", "Rustuna"),
    Claim("cmaes", "Optuna"),
    Claim("sobol", "random"),
]

# By tuner and problem, the best value of each seed.
Bests = dict[str, dict[str, list[float]]]


class PeerRecord:
    """A peer's search follows from its version and seed, so one that was run is not run again."""

    def __init__(self, file: Path | None) -> None:
        self.file = file
        lines = file.read_text().splitlines() if file and file.exists() else []
        self.known: dict[str, float] = dict(map(json.loads, lines))

    def best(self, peer: str, name: str, make: Callable[[int], Problem], seed: int) -> float:
        key = f"{peer} {metadata.version(PEERS[peer])}, {name}, {seed}"
        if key not in self.known:
            self.known[key] = min(by_peer(peer, make(seed), TRIALS, seed))
            if self.file:
                with self.file.open("a") as out:
                    print(json.dumps([key, self.known[key]]), file=out)
        return self.known[key]


def measure(args: argparse.Namespace) -> Bests:
    record = PeerRecord(args.keep)
    bests: Bests = {}
    for tuner in args.tuners:
        print(tuner, file=sys.stderr)
        seeds = range(args.gp_seeds if tuner == "Optuna GP" else args.seeds)
        bests[tuner] = {
            name: [
                record.best(tuner, name, make, seed)
                if tuner in PEERS
                else min(by_rung(tuner, make(seed), TRIALS, seed))
                for seed in seeds
            ]
            for group in args.groups
            for name, make in GROUPS[group].items()
        }
    return bests


def lead(ours: list[float], theirs: list[float]) -> float:
    """Above 0 if ours is better, by the medians over the seeds that both have."""
    seeds = min(len(ours), len(theirs))
    return statistics.median(theirs[:seeds]) - statistics.median(ours[:seeds])


def print_claim(claim: Claim, bests: Bests, groups: list[str]) -> bool:
    ours, theirs = bests[claim.ours], bests[claim.theirs]
    leads = {name: lead(ours[name], theirs[name]) for name in ours}
    counts = [
        f"{sum(leads[name] > 0 for name in GROUPS[group])} of {len(GROUPS[group])}"
        for group in groups
    ]
    share = statistics.fmean(ahead > 0 for ahead in leads.values())
    lost = [name for name, ahead in leads.items() if ahead < 0]
    holds = share >= (claim.needed or 0)
    needed = "" if claim.needed is None else f"{claim.needed:.0%}: {'yes' if holds else '**no**'}"
    shown = ", ".join(lost) if len(lost) <= 20 else f"{len(lost)} problems"
    cells = [f"`{claim.ours}`", claim.theirs, *counts, f"{share:.0%}", needed, shown]
    print("|", " | ".join(cells), "|")
    return holds


def print_medians(bests: Bests) -> None:
    print("\n| Problem", *bests, sep=" | ", end=" |\n")
    print("| --- |" + " ---: |" * len(bests))
    for name in next(iter(bests.values())):
        medians = (f"{statistics.median(values[name]):.3g}" for values in bests.values())
        print(f"| {name}", *medians, sep=" | ", end=" |\n")


def main() -> int:
    tuners = [*SEARCHERS, *PEERS]
    parser = argparse.ArgumentParser(prog="scripts/bench-search quality", description=__doc__)
    parser.add_argument("--tuners", nargs="+", choices=tuners, default=tuners)
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--gp-seeds", type=int, default=5, help="for Optuna's GP, which is slow")
    parser.add_argument("--keep", type=Path, help="a file that keeps the peers' results")
    args = parser.parse_args()

    bests = measure(args)
    print("| rung | Against", *args.groups, "All", "Needed", "Lost", sep=" | ", end=" |\n")
    print("| --- " * (len(args.groups) + 5) + "|")
    claims = [claim for claim in CLAIMS if {claim.ours, claim.theirs} <= bests.keys()]
    outcomes = [print_claim(claim, bests, args.groups) for claim in claims]
    print_medians(bests)
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
