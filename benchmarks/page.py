"""Measure the tables of docs/benchmarks.md again: all, or those of `NAME [PART ...]`.

A table stands between the comments `<!-- NAME PART -->` and `<!-- end -->`.
"""

import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
PAGE = HERE.parent / "docs" / "benchmarks.md"
_SLOT = re.compile(r"^<!-- (\w+) ([\w-]+) -->$", re.MULTILINE)
_TITLE = re.compile(r"^[^|\n].*\n\n(?=\|)", re.MULTILINE)


def fill(name: str, part: str, output: str) -> None:
    """Put what a benchmark printed, less its titles, in its place on the page."""
    opening = f"<!-- {name} {part} -->\n"
    before, rest = PAGE.read_text().split(opening)
    after = rest[rest.index("<!-- end -->") :]
    PAGE.write_text(f"{before}{opening}\n{_TITLE.sub('', output).strip()}\n\n{after}")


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
