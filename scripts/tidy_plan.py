"""Usage: tidy_plan.py BUILD_DIR SOURCE...

For scripts/lint: prints the batches for scripts/tidy-batch, a line each, and writes the database
that it reads, in which a source that is compiled several ways has only the first.
"""

import json
import re
import sys
from collections import defaultdict
from pathlib import Path


def can_be_joined(source: Path) -> bool:
    is_test = source.parts[0] == "tests" and source.name.endswith("_test.cpp")
    return source.parts[0] == "src" or source.parent == Path("tests/support") or is_test


def main() -> None:
    build = Path(sys.argv[1])
    entries: dict[Path, dict[str, str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if "/torch/csrc/api/include" in entry["command"]:
            header = Path(__file__).resolve().with_name("tidy_libtorch.h")
            entry["command"] = entry["command"].replace(" -o ", f' -include "{header}" -o ', 1)
        entries.setdefault(Path(entry["file"]).resolve(), entry)
    (build / "once").mkdir(exist_ok=True)
    (build / "once/compile_commands.json").write_text(json.dumps(list(entries.values())))

    batches: dict[tuple[Path, str], list[Path]] = defaultdict(list)
    for source in map(Path, sys.argv[2:]):
        # clang-tidy lends a source that is not compiled here the flags of a neighbour.
        command = entries.get(source.resolve(), {}).get("command", "")
        if not command and re.search(r'#include [<"](.*/)?torch[/.]', source.read_text()):
            print(f"Passing over {source}: this build has no LibTorch for it", file=sys.stderr)
            continue
        if not command and source.parent == Path("src/rl/mpi"):
            print(f"Passing over {source}: this build has no MPI for it", file=sys.stderr)
            continue
        flags = command.partition(" -o ")[0]
        batches[source.parent if can_be_joined(source) else source, flags].append(source)
    # The largest go first, so that no core is left alone with one at the end.
    for batch in sorted(batches.values(), key=len, reverse=True):
        print(*batch)


if __name__ == "__main__":
    main()
