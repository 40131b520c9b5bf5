"""The manual's pages, as prose and fenced snippets."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = {path.stem: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}

# Also in a list or a quotation, so that no snippet hides there.
FENCED = re.compile(r"^([ \t>]*)(```+|~~~+)([^\n]*)\n(.*?)^[ \t>]*\2[ \t]*$", re.M | re.S)


@dataclass(frozen=True)
class Snippet:
    path: Path
    line: int
    language: str
    text: str

    def __str__(self) -> str:
        return f"{self.path.relative_to(ROOT)}:{self.line}"


def prose(path: Path) -> str:
    text = FENCED.sub("", path.read_text())
    if re.search(r"^[ \t>]*(```|~~~)", text, re.M):
        raise ValueError(f"{path} has a fence that is not closed")
    return text


def snippets(page: str) -> list[Snippet]:
    text = PAGES[page].read_text()
    return [
        Snippet(
            PAGES[page],
            text.count("\n", 0, match.start(4)) + 1,
            match[3].strip(),
            re.sub(f"(?m)^{re.escape(match[1])}", "", match[4]),
        )
        for match in FENCED.finditer(text)
    ]


def find(page: str, words: str) -> Snippet:
    """Snippets are named by words that they hold, so the pages need no markers."""
    found = [snippet for snippet in snippets(page) if words in snippet.text]
    if len(found) != 1:
        raise LookupError(f"{len(found)} snippets of {PAGES[page]} hold '{words}'; one should")
    return found[0]
