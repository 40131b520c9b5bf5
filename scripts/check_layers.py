"""Usage: check_layers.py

For scripts/lint: holds the includes under src/ to the table of layers in docs/architecture.md.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

MOST_LAYERS = 12
ROW = re.compile(r"^\| `(\w+)/` \| ([^|]*)\| ([^|]*)\|", re.MULTILINE)
NAME = re.compile(r"`([\w/]+?)/?`")
INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)


def allowed_includes(page: str) -> dict[str, set[str]]:
    """Maps each folder of the table to the folders that it may include."""
    allowed: dict[str, set[str]] = {}
    for layer, parts, limit in ROW.findall(page):
        only = tuple(f"{name}/" for name in NAME.findall(limit))
        usable = {folder for folder in allowed if not only or f"{folder}/".startswith(only)}
        for folder in [f"{layer}/{part}" for part in NAME.findall(parts)] or [layer]:
            usable = usable | {folder}
            allowed[folder] = usable
    return allowed


def faults(root: Path) -> Iterator[str]:
    allowed = allowed_includes((root / "docs/architecture.md").read_text())
    source = root / "src"
    if len({folder.partition("/")[0] for folder in allowed}) > MOST_LAYERS:
        yield f"the table has more than {MOST_LAYERS} layers"
    for folder in allowed:
        if not (source / folder).is_dir():
            yield f"the table has src/{folder}/, which does not exist"
    for file in sorted(source.rglob("*.[ch]pp")):
        folder = file.parent.relative_to(source).as_posix()
        if folder not in allowed:
            yield f"{file.relative_to(root)}: the table lacks its folder"
            continue
        for header in INCLUDE.findall(file.read_text()):
            if header.startswith("..") or (
                (source / header).exists() and Path(header).parent.as_posix() not in allowed[folder]
            ):
                yield f"{file.relative_to(root)}: {folder}/ may not include {header}"


def main() -> None:
    sys.exit("\n".join(faults(Path.cwd())) or None)


if __name__ == "__main__":
    main()
