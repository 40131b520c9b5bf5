"""Prints what Ray's Result.from_path finds in each of the trial directories given.

It starts no Ray cluster. Even so it switches Ray's outside requests off, and runs only in a network
namespace with nothing but the loopback.
"""

import os
import socket
import sys
from pathlib import Path

if outside := [name for _, name in socket.if_nameindex() if name != "lo"]:
    import psutil

    if any(psutil.net_if_stats()[name].isup for name in outside):
        raise SystemExit("refusing to import Ray with a network up; use `unshare -rn`")

# Ray reads these on import.
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"

from ray.tune import Result

for trial in sys.argv[1:]:
    result = Result.from_path(trial)
    print(
        result.config,
        result.metrics_dataframe["loss"].tolist(),
        [metrics["training_iteration"] for _, metrics in result.best_checkpoints],
        Path(result.checkpoint.path).name,
        Path(result.get_best_checkpoint("loss", "min").path).name,
    )
