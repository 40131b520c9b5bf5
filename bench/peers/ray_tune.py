"""Ray Tune's overhead on the workloads of beside_ray.cpp, as one line of JSON.

Rates cover Tuner.fit, not imports or ray.init. Left to itself Ray contacts outside addresses, so
that is switched off here, and this runs only where there is no network: start it with `unshare -n`,
or `unshare -rn` when not root.
"""

import argparse
import contextlib
import fcntl
import json
import logging
import math
import os
import socket
import struct
import tempfile
import threading
import time
from typing import Any

import psutil

# Ray reads these on import, and its child processes inherit them.
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
# Otherwise it finds its own address by opening a route to a public DNS server.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
# Its workers lower their own priority by default, which would count against it.
os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112

import ray
from ray import tune
from ray._private.node import Node
from ray._private.resource_and_label_spec import ResourceAndLabelSpec

CPUS = 2
GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


def require_loopback_only() -> None:
    """Exits if there is a way out. Raises the loopback, which a new namespace has down."""
    up = {name for name, stats in psutil.net_if_stats().items() if "up" in stats.flags.split(",")}
    if outside := sorted(up - {"lo"}):
        raise SystemExit(f"refusing to run Ray with {', '.join(outside)} up; use `unshare -rn`")
    if not up:
        set_interface_flags, flag_up = 0x8914, 1
        with socket.socket() as handle:
            fcntl.ioctl(handle, set_interface_flags, struct.pack("16sH22x", b"lo", flag_up))


def replace(owner: type, name: str, stand_in: object) -> None:
    if not hasattr(owner, name):
        raise SystemExit(f"this Ray has no {name}; check its source for outside requests again")
    setattr(owner, name, stand_in)


def start_ray(scratch: str) -> None:
    """Checked against the source of Ray 2.61."""
    require_loopback_only()
    # The API server asks for cloud metadata even with usage statistics and the dashboard off.
    replace(Node, "start_api_server", lambda *_, **__: None)
    # So does the search for accelerators, if it finds a TPU.
    replace(
        ResourceAndLabelSpec,
        "_get_current_node_accelerator",
        staticmethod(lambda *_: (None, 0)),
    )
    ray.init(
        address="local",
        num_cpus=CPUS,
        num_gpus=0,
        include_dashboard=False,
        logging_level=logging.ERROR,
        _node_ip_address="127.0.0.1",
        _temp_dir=scratch,
    )


class Spin(tune.Trainable):  # type: ignore[misc, unused-ignore]
    """Keeps a core busy for `step_s` seconds a step."""

    def step(self) -> dict[str, float]:
        start = time.monotonic()
        while time.monotonic() - start < self.config["step_s"]:
            pass
        loss = self.config["x"] + 1 / (self.iteration + 1)
        return {"loss": loss, "busy_s": time.monotonic() - start}

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        """Allows reuse_actors. There is nothing to do: `step` reads the current config."""
        return True


class Tally(tune.Callback):  # type: ignore[misc, unused-ignore]
    def __init__(self) -> None:
        self.first_result_at = math.inf
        self.results = 0
        self.busy_s = 0.0

    def on_trial_result(
        self,
        iteration: int,
        trials: list[Any],
        trial: Any,
        result: dict[str, Any],
        **info: Any,
    ) -> None:
        self.first_result_at = min(self.first_result_at, time.monotonic())
        self.results += 1
        self.busy_s += result["busy_s"]


class MemoryWatch(threading.Thread):
    """The peak proportional set size of this process tree, which counts a shared page once."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.peak_mib = 0.0

    def run(self) -> None:
        driver = psutil.Process()
        while True:
            total = 0
            for process in [driver, *driver.children(recursive=True)]:
                with contextlib.suppress(psutil.Error):  # It may have ended since it was listed.
                    total += process.memory_full_info().pss
            self.peak_mib = max(self.peak_mib, total / 2**20)
            time.sleep(0.25)


def make_tuner(args: argparse.Namespace, storage: str, tally: Tally) -> tune.Tuner:
    xs = [(trial + 1) * GOLDEN_RATIO % 1 for trial in range(args.trials)]
    scheduler = None
    if args.asha:
        scheduler = tune.schedulers.ASHAScheduler(max_t=args.steps, reduction_factor=3)
    return tune.Tuner(
        Spin,
        param_space={"x": tune.grid_search(xs), "step_s": args.step_seconds},
        tune_config=tune.TuneConfig(
            metric="loss",
            mode="min",
            scheduler=scheduler,
            reuse_actors=args.reuse_actors,
        ),
        run_config=tune.RunConfig(
            storage_path=storage,
            stop={"training_iteration": args.steps},
            checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            callbacks=[tally],
            verbose=0,
        ),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=CPUS)
    parser.add_argument("--steps", type=int, default=1, help="the most that a trial takes")
    parser.add_argument("--step-seconds", type=float, default=0.0)
    parser.add_argument("--asha", action="store_true")
    parser.add_argument("--reuse-actors", action="store_true")
    parser.add_argument("--memory", action="store_true", help="sample it, which slows the rest")
    args = parser.parse_args()

    tally, memory = Tally(), MemoryWatch()
    if args.memory:
        memory.start()
    # Ray's own files include sockets, whose paths must be short, so they ignore TMPDIR.
    with (
        tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as scratch,
        tempfile.TemporaryDirectory() as storage,
    ):
        start_ray(scratch)
        try:
            tuner = make_tuner(args, storage, tally)
            start = time.monotonic()
            failed = tuner.fit().num_errors
            seconds = time.monotonic() - start
        finally:
            ray.shutdown()
    if failed:
        raise SystemExit(f"{failed} trials failed")
    figures = {
        "trials_per_s": args.trials / seconds,
        "results_per_s": tally.results / seconds,
        "busy_percent": 100 * tally.busy_s / (CPUS * seconds),
        "first_result_at": tally.first_result_at,
    }
    if args.memory:
        figures["peak_mib"] = memory.peak_mib
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
