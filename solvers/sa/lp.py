"""`lp` for subscriber assignment, and the model that a user can add to."""

import numpy as np

from ...core.deadline import Deadline
from ...core.model import most_nonzeros, require_room
from ...formulations.sa.exact import ExactModel, Unfinished
from ...heuristics.sa.fitting import measurable
from ...problems.sa.instance import Sa
from ...problems.sa.loads import load_limits
from ..exact import Stated
from ..linear import can_relax, solve_relaxation
from ..search import Search
from .mend import mend
from .paper import last_resort, offer
from .slp import slp


def lp(search: Search[Sa]) -> None:
    """The LP over SLP's candidate rectangles is an estimate. That of an exact model is a bound."""
    instance, name = search.instance, search.settings.formulation
    search.log.measure(formulation="rectangles", lp_value=None)
    if name in ("auto", "rectangles"):
        slp(search)
        search.log.note("the LP's rectangles and subscribers are samples, so its value is no bound")
        return
    building = Deadline() if search.settings.write_model else search.deadline.part(0.5)
    exact = _exact(instance, name == "paper", building)
    search.log.cut_short(exact is None)
    solved = exact and can_relax(search, exact.name, len(exact.model.value))
    if exact and solved and (values := solve_relaxation(search, exact.model).values) is not None:
        rounded = exact.with_filters_of(values, np.zeros(len(instance.interests), np.int64))
        offer(search, mend(instance, rounded, search.settings.seed, search.deadline), "rounded LP")
    if search.best.plan is None:
        search.best.offer(measurable(instance, last_resort(search)), "balance")


def stated(instance: Sa) -> Stated:
    exact = _exact(instance, False, Deadline(), apart=True)
    assert exact is not None
    return Stated(exact.model, exact.read)


def _exact(instance: Sa, cells: bool, deadline: Deadline, apart: bool = False) -> ExactModel | None:
    limits = load_limits(instance.fair, instance.load_cap)
    try:
        return ExactModel(instance, limits, cells, most_nonzeros(), deadline, apart)
    except Unfinished as unfinished:
        require_room("exact", unfinished.nonzeros, "auto", or_more=True)
        return None
