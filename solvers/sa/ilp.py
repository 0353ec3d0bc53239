"""`ilp` for subscriber assignment: a plan from the price search, and then the exact model."""

from dataclasses import replace

import numpy as np

from ...core.arrays import Flags, Floats
from ...core.deadline import Deadline
from ...core.model import most_nonzeros, require_room
from ...formulations.sa.exact import ExactModel, Unfinished
from ...formulations.sifting import sift
from ...heuristics.sa.fitting import measurable
from ...problems.sa.instance import Sa
from ...problems.sa.loads import load_limits
from ..exact import fall_back, write_if_asked
from ..search import Search
from .paper import last_resort
from .stages import Stages

SMALL_MODEL = 1_000_000
TINY_MODEL = 150_000
"""With so few non-zeros, a model needs no better start than the greedy plan."""
_WORTH_SIFTING = 200
_DEAREST = 1000
_SEARCH_RUNS = 4


def ilp(search: Search[Sa]) -> None:
    search.log.measure(formulation="none")
    paper, instance = search.settings.formulation == "paper", search.instance
    limits = load_limits(instance.fair, instance.load_cap)
    building = Deadline() if search.settings.write_model else search.deadline.part(0.5)
    try:
        exact = ExactModel(instance, limits, paper, most_nonzeros(), building)
        write_if_asked(search, exact.model)
    except Unfinished as unfinished:
        require_room("exact", unfinished.nonzeros, "auto", or_more=True)
        exact = None
        search.log.cut_short()
    if not paper:
        stages = Stages(search)
        tiny = exact is not None and len(exact.model.value) <= TINY_MODEL
        for _ in range(0 if tiny else _SEARCH_RUNS):
            stages.search_prices(100, 0.1 if exact else 0.5)
        stages.refine_bound(search.deadline.part(0.05))
    if exact is not None:
        _solve(search, exact, search.deadline)
    fall_back(search, lambda: measurable(instance, last_resort(search)), "balance")


def close_if_within(nonzeros: int, stages: Stages, share: float) -> None:
    """Give a `share` of the time to the model, if it has no more `nonzeros`."""
    search = stages.search
    try:
        exact = ExactModel(stages.instance, stages.limits, False, nonzeros, search.deadline)
    except Unfinished:
        return
    _solve(search, exact, search.deadline.part(share))


def _solve(search: Search[Sa], exact: ExactModel, deadline: Deadline) -> None:
    model, source = exact.model, f"{exact.name} model"
    if not search.has_time_for(len(model.value), deadline):
        return
    dropped = _needless(search, exact, deadline.part(0.5))

    def use(values: Floats) -> None:
        full = np.zeros(model.columns)
        full[~dropped] = values
        search.best.offer(exact.read(full), source)

    if not search.best.closed:
        outcome = search.run_model(exact.name, model.without_columns(dropped), deadline, use)
        search.log.cut_short(outcome.status == "stopped" and not search.best.closed)


def _needless(search: Search[Sa], exact: ExactModel, deadline: Deadline) -> Flags:
    """The columns that are in no better plan, by their own cost or by the LP.

    A box around distant interests can dwarf the optimum, which would then drown in a solver's
    tolerances. So the LP has its costs in units of the best plan, and cut off far above that.
    """
    model, best = exact.model, search.best.objective
    if not best:
        return np.zeros(model.columns, np.bool_)
    least = model.cost
    if (composite := exact.composite).sum() > _WORTH_SIFTING:
        search.log.measure(formulation=exact.name)
        scaled = replace(model, cost=np.minimum(model.cost, _DEAREST * best) / best)
        bound, reduced = sift(scaled, composite, search.backend, deadline)
        search.best.prove(
            bound * best, f"LP of the {exact.name} model on {search.settings.backend}"
        )
        least = np.maximum(least, (bound + reduced) * best)
    return least > best * (1 + 1e-9)
