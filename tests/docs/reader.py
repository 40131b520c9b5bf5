"""Follows a page as its reader would, in a scratch directory."""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from collections.abc import Iterator
from pathlib import Path

from contexts import compiled
from markdown import PAGES, ROOT, Snippet, find, snippets

BUILT = Path(os.environ["RUNG_TEST_DOCS_DIR"])
STAND_INS = Path(__file__).resolve().with_name("stand_ins")


def name_of_test(page: str) -> str:
    return "test_" + page.lower().replace("-", "_")


def shape(text: str) -> str:
    """Without what differs from run to run: ids and numbers."""
    return re.sub(r"_[0-9a-f]{5}_|-?\d[\d.]*(e[-+]?\d+)?", "#", text.strip())


@contextlib.contextmanager
def one_cpu() -> Iterator[None]:
    """A run then has one slot, so its search does not depend on which trial ends first."""
    earlier = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(earlier)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, earlier)


class Reader(unittest.TestCase):
    """`test_PAGE` fails unless it takes each snippet of that page that no context compiles."""

    def setUp(self) -> None:
        (self.page,) = [page for page in PAGES if name_of_test(page) == self._testMethodName]
        self.taken: set[Snippet] = set()
        self.dir = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.dir / "examples").symlink_to(ROOT / "examples")

    def tearDown(self) -> None:
        left = set(snippets(self.page)) - self.taken - compiled()
        self.assertFalse(sorted(map(str, left)), "nothing has checked these snippets")

    def take(self, words: str) -> str:
        snippet = find(self.page, words)
        self.taken.add(snippet)
        return snippet.text

    def write(self, name: str, text: str) -> None:
        (self.dir / name).parent.mkdir(parents=True, exist_ok=True)
        (self.dir / name).write_text(text)

    def shell(self, script: str, runs: str = "whole") -> str:
        """Gives stdout. stand_ins/rung says what `runs` may be."""
        environment = {
            "PATH": f"{STAND_INS}:{os.environ['PATH']}",
            "CMAKE_PREFIX_PATH": str(BUILT / "prefix"),
            "RUNG_TEST_DOCS_RUNS": runs,
        }
        if shutil.which("ccache"):
            environment |= {
                "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
                "CCACHE_BASEDIR": str(self.dir),
            }
        done = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=self.dir,
            env=os.environ | environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        self.assertEqual(done.returncode, 0, f"\n{script}\n{done.stdout[-2000:]}{done.stderr}")
        return done.stdout

    def follow(self, words: str, runs: str = "whole") -> str:
        return self.shell(self.take(words), runs)

    def look_over(self, words: str) -> str:
        """For commands that build or install: they parse, and what they name is there."""
        script = self.take(words)
        subprocess.run(["bash", "-n"], input=script, text=True, check=True)
        for path in re.findall(r"(?<![\w/])(?:scripts|tests|examples)/[\w./-]+", script):
            self.assertTrue((ROOT / path).exists(), f"there is no {path}")
        names = r"(?:-D|\b)(RUNG_\w+)|(?:--preset|-R|-L|scripts/setup) (\w+)|/bin/(\w+)"
        for name in map("".join, re.findall(names, script)):
            places = "CMake* cmake scripts src tests --exclude-dir=docs"
            self.shell(f"cd '{ROOT}' && grep -rqwI {name} {places}")
        return script

    def configure(self, body: str, *options: str) -> None:
        head = "cmake_minimum_required(VERSION 3.25)\nproject(reader LANGUAGES CXX)\n"
        self.write("CMakeLists.txt", head + body)
        self.shell(" ".join(["cmake -B configured", *options]))

    def assert_excerpt(self, words: str, path: str) -> None:
        """Its lines are in a file that another test builds or runs, in their order."""
        whole = map(str.strip, (ROOT / path).read_text().splitlines())
        for line in filter(None, map(str.strip, self.take(words).splitlines())):
            self.assertTrue(line in whole, f"{path} lacks: {line}")

    def assert_made(self, *patterns: str) -> None:
        for pattern in patterns:
            self.assertTrue(list(self.dir.glob(pattern)), f"there is no {pattern}")
