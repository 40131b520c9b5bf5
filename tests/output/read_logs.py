"""Prints, as JSON, what Python's own readers make of a trial's log files."""

import csv
import json
import sys
from pathlib import Path


def parse(text):
    return json.loads(text, parse_constant=lambda name: f"bare {name}")


def main(trial):
    with (trial / "progress.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file, strict=True)
    with (trial / "result.json").open(encoding="utf-8") as file:
        results = [parse(line) for line in file]
    logs = {
        "params": parse((trial / "params.json").read_text(encoding="utf-8")),
        "results": results,
        "header": header,
        "columns": dict(zip(header, zip(*rows, strict=True), strict=True)),
    }
    json.dump(logs, sys.stdout)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
