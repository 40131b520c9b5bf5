"""How long Python takes to import Ray Tune, as one line of JSON."""

import importlib
import json
import os
import time

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

start = time.monotonic()
importlib.import_module("ray.tune")
print(json.dumps({"ms": 1000 * (time.monotonic() - start)}))
