"""Results for people. All of it is plain text, so a user's ids are never read as markup."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TextIO

from ..core.text import visible
from ..reports.wording import metric_name, metric_text, sentence


def say(text: str = "") -> None:
    _write(text, sys.stdout)


def note(text: str) -> None:
    _write(text, sys.stderr)


def _write(text: str, stream: TextIO) -> None:
    """What the terminal would obey, or cannot encode, is spelled out."""
    lines, encoding = "\n".join(map(visible, text.split("\n"))), stream.encoding or "utf-8"
    print(lines.encode(encoding, "backslashreplace").decode(encoding), file=stream)


def print_json(content: object) -> None:
    print(json.dumps(content, indent=2))


def print_facts(facts: Iterable[tuple[str, str]]) -> None:
    facts = [(visible(name), visible(value)) for name, value in facts]
    width = max((len(name) for name, _ in facts), default=0)
    for name, value in facts:
        say(f"  {name:<{width}}  {value}")


def metric_facts(metrics: Mapping[str, Any]) -> list[tuple[str, str]]:
    single = [key for key, value in metrics.items() if not isinstance(value, dict | list)]
    return [(metric_name(key), metric_text(key, metrics[key])) for key in single]


def print_remarks(remarks: Iterable[str]) -> None:
    for remark in dict.fromkeys(remarks):
        say(f"  {sentence(remark)}")


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """The first column is flush left and the others flush right."""
    rows = [[visible(cell) for cell in row] for row in rows]
    widths = [max(len(row[i]) for row in [header, *rows]) for i in range(len(header))]
    for row in [header, ["-" * width for width in widths], *rows]:
        cells = [cell.rjust(width) for cell, width in zip(row[1:], widths[1:], strict=True)]
        say("  " + "  ".join([row[0].ljust(widths[0]), *cells]).rstrip())
