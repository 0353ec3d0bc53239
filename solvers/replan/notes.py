"""What a result says of its start."""

from typing import Any

from ...core.numbers import plain
from ...problems.base import Verdict
from ..search import Search


def note_start(search: Search[Any], verdict: Verdict, faults: list[str]) -> None:
    """`verdict` is that on the start's sound rows, and `faults` name the others."""
    search.metrics["before"] = {"objective": plain(verdict.objective), "valid": verdict.valid}
    if faults:
        search.notes.append(f"rows of the start were left out, the first because of: {faults[0]}")
    if not verdict.strict:
        cause = [*verdict.violations, *verdict.concessions][0]
        search.notes.append(f"the start needs mending, as {cause}")
