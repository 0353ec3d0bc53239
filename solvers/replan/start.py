"""`--start` for every problem: the plan is mended where the instance has changed, and improved."""

from collections.abc import Callable
from typing import Any

from ...core.deadline import Deadline
from ...core.numbers import plain
from ...problems.base import Instance
from ...problems.replan.baseline import Placing
from ..check import PlanSource, read_plan
from ..methods import load_entry
from ..search import Search
from ..settings import Settings
from .notes import note_start

_MENDING_SHARE = 0.3


def started(
    instance: Instance[Any], settings: Settings, start: PlanSource
) -> tuple[Search[Any], Callable[..., None]]:
    """A search that knows its start, and what to run on it in place of the method."""
    if isinstance(instance, Placing):
        from .placement import replan
        from .search import Replanning

        search = Replanning(instance, settings, Deadline(settings.timeout), start)
        return search, lambda search, **_: replan(search)
    method, mend = settings.method.load(), load_entry(instance.problem, "mend:mend")
    deadline = Deadline(settings.timeout)
    plan, faults = read_plan(instance, start)

    def run(search: Search[Any], **options: Any) -> None:
        verdict = search.offer(plan, "start")
        note_start(search, verdict, faults)
        if faults or not verdict.strict:
            if (
                mended := mend(instance, plan, settings.seed, deadline.part(_MENDING_SHARE))
            ) is None:
                search.notes.append("there was no time to mend the start")
            else:
                search.offer(mended, "start, mended")
        method(search, **options)
        if search.objective is not None:
            search.metrics["after"] = {"objective": plain(search.objective), "valid": True}

    return Search(instance, settings, deadline), run
