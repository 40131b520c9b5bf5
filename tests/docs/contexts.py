"""Usage: contexts.py OUTPUT_DIR

Makes a source of each template in contexts/. A line `@PAGE: WORDS` becomes the snippet of that page
which holds those words.
"""

import re
import sys
from pathlib import Path

from markdown import Snippet, find

TEMPLATES = sorted(Path(__file__).resolve().parent.glob("contexts/*.in"))
SLOT = re.compile(r" *@([\w-]+): (.+)")


def compiled() -> set[Snippet]:
    lines = [line for template in TEMPLATES for line in template.read_text().splitlines()]
    return {find(slot[1], slot[2]) for slot in map(SLOT.fullmatch, lines) if slot}


def filled(template: Path) -> str:
    lines = []
    for line in template.read_text().splitlines():
        if slot := SLOT.fullmatch(line):
            snippet = find(slot[1], slot[2])
            # A line number here would change with the prose above it.
            line = f"// From {snippet.path.name}\n{snippet.text}"
        lines.append(line)
    return "\n".join(lines) + "\n"


def main() -> None:
    for template in TEMPLATES:
        source, text = Path(sys.argv[1]) / template.stem, filled(template)
        if not source.exists() or source.read_text() != text:
            source.write_text(text)


if __name__ == "__main__":
    main()
