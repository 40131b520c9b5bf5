"""Every relative link and anchor of the manual leads somewhere."""

import re
import unittest
from pathlib import Path

from markdown import PAGES, ROOT, prose


def anchors(path: Path) -> list[str]:
    """As GitHub makes them."""
    found: list[str] = []
    seen: list[str] = []
    for heading in re.findall(r"^#+ +(.+?) *$", prose(path), re.M):
        name = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        found.append(f"{name}-{seen.count(name)}" if name in seen else name)
        seen.append(name)
    return found


def links(path: Path) -> list[str]:
    text = re.sub(r"`[^`]*`", "", prose(path))
    targets = re.findall(r"\]\(([^)\s]+)", text) + re.findall(r"^\[.+\]: +(\S+)", text, re.M)
    return [target for target in targets if not re.match(r"\w+://", target)]


class Links(unittest.TestCase):
    def test_each_resolves(self) -> None:
        for page in PAGES.values():
            for link in links(page):
                with self.subTest(page=page.name, link=link):
                    file, _, anchor = link.partition("#")
                    target = (page.parent / file).resolve() if file else page
                    self.assertTrue(target.exists() and target.is_relative_to(ROOT))
                    if anchor:
                        self.assertIn(anchor, anchors(target))

    def test_the_readme_lists_each_page(self) -> None:
        table = prose(PAGES["README"]).partition("## Documentation")[2]
        for page in PAGES.keys() - {"README"}:
            self.assertTrue(f"(docs/{page}.md)" in table, f"it lacks {page}")
