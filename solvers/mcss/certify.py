"""The multipliers of a certificate for MCSS."""

import math
from functools import partial

from ...bounds.mcss.shares import all_shares
from ...core.deadline import Deadline
from ...formulations.mcss.choices import unreduced
from ...problems.mcss.instance import Mcss
from ..search import Search
from .ilp import holds_few_topics
from .stages import Stages

_MOST_PAIRS = 200_000


def find_multipliers(search: Search[Mcss]) -> None:
    found = search.best.multipliers
    if "shares" not in found:
        stages = Stages(search)
        found["shares"] = partial(all_shares, search.instance.workload, stages.choices, 0.0)
        stages.share_copies(search.deadline.part(0.6))
    if search.instance.workload.pairs <= _MOST_PAIRS and not search.deadline.expired:
        stages = Stages(search, unreduced(search.instance))
        if holds_few_topics(stages):
            _price_patterns(stages, search.deadline)


def _price_patterns(stages: Stages, deadline: Deadline) -> None:
    """First for the number of machines, and then for the cost. No presolve is involved."""
    from ...bounds.patterns.generation import ColumnGeneration
    from ...formulations.mcss.patterns import McssPatterns
    from ...problems.placement import chunks_of
    from .patterns import is_manageable

    instance, best = stages.instance, stages.search.best
    if not (is_manageable(stages) and instance.prices.machine > 0):
        return
    seeds = None
    for name, part in (("fleet", 0.6), ("cost", 1.0)):
        fleet = stages.bound.machines, stages.most_machines
        own = McssPatterns(instance, stages.choices, *fleet, traffic=name == "cost")
        if name == "cost" and not own.prices_traffic:
            return
        seeds = seeds or own.patterns_of(chunks_of(instance.workload, best.plan))
        generation = ColumnGeneration(
            own.model, seeds, partial(own.cuts, merged_too=False), deadline
        )
        generation.solve(deadline.part(part), share=1e-4)
        chunks, charges = own.multipliers(generation.priced.duals, generation.priced.value)
        best.multipliers[name] = partial(
            dict, {f"{name}_chunks": chunks, f"{name}_charges": charges}
        )
        seeds = generation.patterns
        if name == "fleet":
            stages.require_machines(math.ceil(generation.priced.bound))
