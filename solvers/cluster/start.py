"""`--start`: the plan in service becomes part of the instance, with the limits on moves."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from ...bounds.cluster.loads import Loads
from ...bounds.cluster.quick import find_infeasibility
from ...core.numbers import plain
from ...core.table import Table
from ...problems.base import Verdict
from ...problems.cluster.checker import check_connections
from ...problems.cluster.instance import Cluster
from ..incumbent import Incumbent
from ..log import log
from ..search import Search
from ..settings import Settings
from ..start import Start, note_start

_COMPARED = ("machines", "peak", "busiest_messages", "forwarded", "growth")


def read_start(instance: Cluster, tables: Mapping[str, Table], settings: Settings) -> Start:
    started, faults = instance.started(tables, settings.moves)
    if "backup" in tables["connections"].data.column_names and not instance.survive:
        log.warning("The start's backups are not kept without --survive.")
    return Start(
        Incumbent(started, check_connections, settings.gap), partial(_run, instance, faults)
    )


def _run(unstarted: Cluster, faults: list[str], search: Search[Cluster]) -> None:
    assert search.instance.start is not None
    plan = search.instance.start.plan
    with search.log.timing("check"):
        before = check_connections(unstarted, plan)
    note_start(search, before, faults, **_figures(before))
    if guessed := before.metrics.get("zones_assumed"):
        search.log.note(f"the start is taken to have {guessed}. A machines table can say otherwise")
    search.log.infeasibility = find_infeasibility(Loads.of(search.instance))
    if search.log.infeasibility is None:
        if before.valid:
            search.best.offer(plan, "start")
        if search.best.objective is not None and _is_only_plan(search.instance):
            search.best.prove(search.best.objective, "limit on moves")
        search.run_method()
    if (after := search.best.verdict) is not None:
        figures = {"objective": plain(after.objective), "valid": True, **_figures(after)}
        search.log.measure(after=figures)


def _is_only_plan(instance: Cluster) -> bool:
    """Whether a valid start leaves no choice."""
    return instance.start is not None and instance.start.max_moves == 0 and not instance.survive


def _figures(verdict: Verdict) -> dict[str, Any]:
    return {name: verdict.metrics.get(name) for name in _COMPARED}
