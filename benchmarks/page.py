"""Measure the tables of docs/benchmarks.md again: all, or those of `NAME [PART ...]`.

A table stands below a line that holds only its command.
"""

import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
PAGE = HERE.parent / "docs" / "benchmarks.md"
_SLOT = re.compile(r"^`\./run benchmark (\w+) ([\w-]+)`$", re.MULTILINE)
_TABLE = re.compile(r"(?:^\|.*\n)+", re.MULTILINE)


def fill(name: str, part: str, output: str) -> None:
    """Put the table that a benchmark printed in its place on the page."""
    before, command, rest = PAGE.read_text().partition(f"`./run benchmark {name} {part}`\n")
    table = _TABLE.findall(output)[0]
    PAGE.write_text(before + command + _TABLE.sub(lambda _: table, rest, count=1))


def main(name: str | None = None, *parts: str) -> None:
    slots = _SLOT.findall(PAGE.read_text())
    slots = [slot for slot in slots if name in (None, slot[0]) and slot[1] in (parts or slot)]
    if not slots:
        sys.exit(f"{PAGE.name} has no such table")
    failed = []
    for name, part in slots:
        print(name, part, flush=True)
        command = [sys.executable, HERE / f"{name}.py", part]
        run = subprocess.run(command, stdout=subprocess.PIPE, text=True)
        if run.returncode:
            failed.append(f"{name} {part}")
        else:
            fill(name, part, run.stdout)
    if failed:
        sys.exit(f"these failed, and keep their old figures: {', '.join(failed)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
