"""`--start` for every problem: the plan is mended where the instance has changed, and improved."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ...core.deadline import Deadline, clock
from ...core.numbers import plain
from ...problems.base import Instance
from ...problems.replan.baseline import Placing, read_baseline
from ..check import PlanSource, plan_tables, read_plan
from ..methods import load_entry
from ..search import Search
from ..settings import Settings
from .notes import note_start

_MENDING_SHARE = 0.3


def started(
    instance: Instance[Any], settings: Settings, start: PlanSource
) -> tuple[Search[Any], Callable[..., None]]:
    """A search, and what to run on it in place of the method. Reading the start counts as load."""
    began = clock()
    if isinstance(instance, Placing):
        from .placement import replan
        from .search import Replanning

        baseline, faults = read_baseline(instance, plan_tables(instance, start), settings.terms)
        search = Replanning(instance, settings, Deadline(settings.timeout), baseline)
        run = partial(replan, faults=faults)
    else:
        plan, faults = read_plan(instance, start)
        search = Search(instance, settings, Deadline(settings.timeout))
        run = partial(_mend_and_search, plan=plan, faults=faults)
    search.seconds["load"] = clock() - began
    return search, lambda search, **_: run(search)


def _mend_and_search(search: Search[Any], plan: Any, faults: list[str]) -> None:
    instance, settings = search.instance, search.settings
    verdict = search.offer(plan, "start")
    note_start(search, verdict, faults)
    if faults or not verdict.strict:
        mend = load_entry(instance.problem, "mend:mend")
        mended = mend(instance, plan, settings.seed, search.deadline.part(_MENDING_SHARE))
        if mended is None:
            search.notes.append("there was no time to mend the start")
        else:
            search.offer(mended, "start, mended")
    settings.method.load()(search, **settings.options)
    if search.objective is not None:
        search.metrics["after"] = {"objective": plain(search.objective), "valid": True}
