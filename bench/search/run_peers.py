"""Runs peers on tables of real runs, and keeps their regrets for `scripts/bench-search tables`.

It goes seed by seed and saves after each run, so it can be stopped and started again. It prints a
line for each run, with the CPU time that it took.
"""

import argparse
import itertools
import time

from search import task_options
from search.kept import Kept
from search.task_peers import PEERS


def main() -> None:
    by_name = {peer.name: peer for peer in PEERS}
    parser = argparse.ArgumentParser(prog="scripts/bench-search peers", description=__doc__)
    task_options.add_to(parser)
    parser.add_argument("--peers", nargs="+", choices=list(by_name), required=True)
    parser.add_argument("--seeds", type=int, default=1, help="how many runs each task is to have")
    args = parser.parse_args()

    tasks, kept = task_options.tasks(parser, args), Kept(args.keep)
    peers = [by_name[name] for name in args.peers]
    for peer in peers:
        if not any(map(peer.takes, tasks)):
            needs = "curves" if peer.takes_curves else "one step, such as --last-step makes"
            parser.error(f"{peer.name} needs tasks with {needs}")
    for seed, peer, task in itertools.product(range(args.seeds), peers, tasks):
        if peer.takes(task) and len(kept.runs(peer, task)) == seed:
            start = time.process_time()
            regret = kept.add_run(peer, task)
            seconds = time.process_time() - start
            print(f"{peer.name}, {task.name}, seed {seed}: {regret}, {seconds:.1f} s", flush=True)


if __name__ == "__main__":
    main()
