"""Prints what pandas finds in a trial's files, and in the output of `rung` beside them."""

import sys
from pathlib import Path

import pandas as pd

trial, listings = Path(sys.argv[1]), Path(sys.argv[2])
# A label such as 12e45_00001 would otherwise be taken for a number.
text_ids = {"trial_id": str}
for frame in (
    pd.read_csv(trial / "progress.csv", dtype=text_ids),
    pd.read_json(trial / "result.json", lines=True, dtype=text_ids),
    pd.read_csv(listings / "results.csv", dtype=text_ids),
    pd.read_json(listings / "results.jsonl", lines=True, dtype=text_ids),
):
    print(frame["trial_id"][0], frame["training_iteration"].tolist(), frame["loss"].tolist())
