"""Regret ratios, and the Markdown tables that show them."""

import statistics
from collections.abc import Iterable

from search.task_peers import BASELINE
from search.tasks import Task

# Keeps a task that both tuners solve from deciding the ratio.
FLOOR = 0.002

# Both are by the task's name.
Regrets = dict[str, float]
Runs = dict[str, list[float]]


def means(runs: Runs) -> Regrets:
    return {name: statistics.fmean(regrets) for name, regrets in runs.items()}


def ratio(one: Regrets, other: Regrets, names: Iterable[str]) -> float:
    return statistics.geometric_mean((one[name] + FLOOR) / (other[name] + FLOOR) for name in names)


def few_seeds_ratio(baseline: Runs, peer: Runs) -> float:
    """The baseline's ratio to itself, were it given only as many seeds as the peer.

    Regrets are skewed, so a mean of few seeds is usually too low, which flatters that peer.
    """
    ratios = []
    for name, runs in peer.items():
        ring, count = baseline[name] * 2, len(baseline[name])
        size = min(len(runs), count)
        typical = statistics.geometric_mean(
            statistics.fmean(ring[start : start + size]) + FLOOR for start in range(count)
        )
        ratios.append(typical / (statistics.fmean(baseline[name]) + FLOOR))
    return statistics.geometric_mean(ratios)


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|")


def print_by_family(tuners: dict[str, Regrets], tasks: list[Task]) -> None:
    """Ratios to the baseline, of tuners that have every task."""
    baseline = tuners[BASELINE.name]
    families = {
        family: [task.name for task in tasks if task.family == family]
        for family in sorted({task.family for task in tasks})
    }
    print_row("Method", *families, "All", "Tasks lost")
    print_row("---", *["---:"] * (len(families) + 1), "---")
    for tuner, own in tuners.items():
        ratios = (f"{ratio(own, baseline, names):.2f}" for names in [*families.values(), baseline])
        lost = [name for name, regret in own.items() if regret > baseline[name]]
        print_row(tuner, *ratios, ", ".join(lost))
    print()


def print_by_peer(methods: dict[str, Regrets], peers: dict[str, Runs]) -> None:
    """Each method's ratio to each peer, on the tasks that the peer has."""
    baseline = peers[BASELINE.name]
    titles = [f"Peer / {BASELINE.name}", f"{BASELINE.name} on as few seeds"]
    titles += [f"{method} / peer" for method in methods]
    print_row("Peer", "Tasks", "Seeds", *titles)
    print_row("---", *["---:"] * (len(titles) + 2))
    for peer, runs in peers.items():
        fewest, most = min(map(len, runs.values())), max(map(len, runs.values()))
        seeds = str(most) if fewest == most else f"{fewest} to {most}"
        ratios = [ratio(means(runs), means(baseline), runs), few_seeds_ratio(baseline, runs)]
        ratios += [ratio(own, means(runs), runs) for own in methods.values()]
        print_row(peer, len(runs), seeds, *(f"{each:.2f}" for each in ratios))
    print()
