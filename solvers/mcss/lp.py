"""`lp` for MCSS, and the model that a user can add to."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...bounds.mcss.quick import quick_bound
from ...core.arrays import Flags, Floats, totals
from ...core.backend import Outcome
from ...core.errors import InputError
from ...core.labels import Block, with_parts
from ...core.model import Model, ModelBuilder, require_room
from ...formulations.mcss.arcflow import ArcFlowModel
from ...formulations.mcss.choices import Choices, unreduced
from ...formulations.mcss.compact import CompactModel
from ...formulations.mcss.merged import Merged, add_merged, merged_size
from ...formulations.mcss.paper import paper_model, paper_size
from ...problems.mcss.instance import Mcss
from ..exact import Stated
from ..linear import can_relax, record_solution, solve_relaxation
from ..search import Search
from .ilp import choose_model, first_plan_and_fleet
from .paper import gsp_cbp
from .stages import Stages

_USED = 1e-3
_MOST_NAMED = 5
_PRICES = (
    "the prices are the LP's: what is saved if every machine's limit rises by 1%, "
    "and what one more unit of a subscriber's need costs. They hold for small changes, and count "
    "parts of machines"
)


def lp(search: Search[Mcss]) -> None:
    """The pairs that the LP uses at all cover every need. Each subscriber keeps the cheapest."""
    name = search.settings.formulation
    if name == "patterns":
        _patterns(search)
        return
    relax = _merged if name in ("auto", "merged") else _paper if name == "paper" else _exact
    if (used := relax(search)) is not None and not search.deadline.expired:
        stages = Stages(search)
        stages.improve(used[stages.choices.pair], search.deadline, "rounded LP")
    if search.best.plan is None:
        gsp_cbp(search)


def stated(instance: Mcss, machines: int | None = None) -> Stated:
    """By default the fleet is twice that of a good plan."""
    pairs = int(instance.workload.audience[instance.servable | (instance.workload.rate == 0)].sum())
    if machines is None:
        machines = 2 * len(first_plan_and_fleet(instance)[0].names()) + 1
    elif not isinstance(machines, int) or machines < 1:
        raise InputError(f"machines is {machines!r}: must be a whole number, 1 or more")
    machines = min(machines, pairs)
    require_room("paper's", paper_size(instance, machines), "auto")
    model, columns = paper_model(instance, machines, exact=True)
    if machines == pairs:
        return Stated(model, columns.read)
    scope = f" on up to {machines:,} machines. model(instance, machines=N) allows more"
    beyond = instance.prices.machine * (machines + 1) + quick_bound(instance).traffic
    return Stated(model, columns.read, beyond, scope)


def _merged(search: Search[Mcss]) -> Flags | None:
    """Without presolve and cuts, so that the duals are prices of the needs as they are stated."""
    instance, builder = search.instance, ModelBuilder()
    choices = _capped(unreduced(instance))
    if not can_relax(search, "merged", merged_size(instance, choices)):
        return None
    most = first_plan_and_fleet(instance)[1] + 1
    merged = add_merged(builder, instance, choices, 0, most, cuts=False)
    model = builder.build()
    enough = model.upper.copy()
    enough[merged.copies] = choices.copies(choices.forced + choices.candidates)[merged.topics]
    outcome = solve_relaxation(search, model, enough=enough)
    if outcome.status == "optimal" and outcome.values is not None and outcome.duals is not None:
        _tell_prices(search, model, merged, outcome.values, outcome.duals)
    return _selection(search, model, choices, outcome)


def _capped(choices: Choices) -> Choices:
    """A topic counts for no more than the need, or a sliver of a heavy one would meet it."""
    need = np.repeat(choices.need, np.diff(choices.start))
    return replace(choices, weight=np.minimum(choices.weight, need))


def _exact(search: Search[Mcss]) -> Flags | None:
    stages, most = Stages(search), first_plan_and_fleet(search.instance)[1]
    named = CompactModel if search.settings.formulation == "compact" else ArcFlowModel
    kind, size = choose_model(stages, stages.choices, named, most)
    if not can_relax(search, kind.name, size):
        return None
    model = kind(search.instance, stages.choices, stages.bound.machines, most).model
    return _selection(search, model, stages.choices, solve_relaxation(search, model))


def _paper(search: Search[Mcss]) -> Flags | None:
    machines = first_plan_and_fleet(search.instance)[1]
    if not can_relax(search, "paper", paper_size(search.instance, machines)):
        return None
    model, columns = paper_model(search.instance, machines)
    values = solve_relaxation(search, model).values
    return None if values is None else columns.served(values) > _USED


def _patterns(search: Search[Mcss]) -> None:
    from .patterns import PatternStage

    gsp_cbp(search)
    stages = Stages(search)
    if can_relax(search, "patterns", 3 * merged_size(search.instance, stages.choices)):
        stage = PatternStage(stages)
        if (model := stage.patterns.relaxation(search.deadline.part(0.7))) is not None:
            solve_relaxation(search, model, proves=False)
            stage.dive(0, search.deadline)


def _selection(
    search: Search[Mcss], model: Model, choices: Choices, outcome: Outcome
) -> Flags | None:
    """The first columns are the open pairs. The table of the solution gets the forced ones too."""
    if outcome.values is None:
        return None
    if outcome.status == "optimal":
        workload, forced = search.instance.workload, choices.is_forced
        who = {
            "subscriber": workload.subscriber_of_pairs()[forced],
            "topic": workload.topic[forced],
        }
        block = Block("serve", int(forced.sum()), who)
        record_solution(search, (block, *model.blocks), np.r_[np.ones(block.size), outcome.values])
    return choices.selection(outcome.values[: len(choices.pair)] > _USED)


def _tell_prices(
    search: Search[Mcss], model: Model, merged: Merged, values: Floats, duals: Floats
) -> None:
    """The part of a need that topics heavier than it meet can grow for free."""
    instance, choices, limits, needs = search.instance, merged.choices, {}, []
    machines = float(values[merged.machines][0])
    owner = np.repeat(np.arange(choices.subscribers), np.diff(choices.start))
    heavier = instance.workload.rate[choices.topic] > choices.weight
    free = totals(owner, values[merged.taken] * heavier, choices.subscribers)
    for block, own in with_parts(model.row_blocks, duals):
        if block.name == "limit":
            limit = int(block.keys["limit"][0])
            per_unit = abs(float(own[0])) / block.unit * machines
            limits[instance.limits.names[limit]] = per_unit * instance.limits.capacity[limit] / 100
        elif block.name == "need":
            own = own * np.where(free < 1 - _USED, 1 - free, 0)
            dearest = np.argsort(-own, kind="stable")[: min(_MOST_NAMED, np.sum(own > 0))]
            ids: list[Any] = instance.ids(
                "subscriber", block.keys["subscriber"][dearest]
            ).to_pylist()
            costs = (own[dearest] / block.unit).tolist()
            needs = [{"subscriber": id, "cost": cost} for id, cost in zip(ids, costs, strict=True)]
    search.log.measure(
        saving_if_a_limit_rises_1_percent=limits, cost_of_one_more_unit_of_need=needs
    )
    search.log.note(_PRICES)
