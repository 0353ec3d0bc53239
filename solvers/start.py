"""`--start`: the plan is mended where the instance has changed, and then improved."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from ..core.deadline import Deadline
from ..core.numbers import plain
from ..core.table import Table
from ..problems.base import Instance, Verdict
from .incumbent import Incumbent
from .problem import find_problem
from .search import Search
from .settings import Settings

Mend = Callable[[Any, Any, int, Deadline], Any]
"""From an instance, a faulty plan and a seed to a valid plan, or None if time runs out."""

_MENDING_SHARE = 0.3


class Start(NamedTuple):
    """The incumbent that a search begins with, and what to run on that search."""

    best: Incumbent
    run: Callable[[Search[Any]], None]


def read_start(
    mend: Mend, instance: Instance[Any], tables: Mapping[str, Table], settings: Settings
) -> Start:
    best = Incumbent(instance, find_problem(instance.problem).check, settings.gap)
    return Start(best, partial(_mend_and_search, mend, *instance.read_plan(tables)))


def note_start(search: Search[Any], verdict: Verdict, faults: list[str], **more: Any) -> None:
    """`verdict` is that on the start's sound rows, and `faults` name the others."""
    search.log.measure(
        before={"objective": plain(verdict.objective), "valid": verdict.valid, **more}
    )
    if faults:
        search.log.note(f"rows of the start were left out, the first because of: {faults[0]}")
    if not verdict.strict:
        cause = [*verdict.violations, *verdict.concessions][0]
        search.log.note(f"the start needs mending, as {cause}")


def _mend_and_search(mend: Mend, plan: Any, faults: list[str], search: Search[Any]) -> None:
    verdict = search.best.offer(plan, "start")
    note_start(search, verdict, faults)
    if faults or not verdict.strict:
        deadline = search.deadline.part(_MENDING_SHARE)
        if (mended := mend(search.instance, plan, search.settings.seed, deadline)) is None:
            search.log.note("there was no time to mend the start")
        else:
            search.best.offer(mended, "start, mended")
    search.run_method()
    if search.best.objective is not None:
        search.log.measure(after={"objective": plain(search.best.objective), "valid": True})
