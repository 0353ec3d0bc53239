"""The pattern stage of MCSS, for topics that take a large share of a machine."""

import math

from ...bounds.patterns.generation import ColumnGeneration
from ...core.arrays import Flags, Floats
from ...core.deadline import Deadline
from ...formulations.mcss.choices import Choices
from ...formulations.mcss.patterns import McssPatterns, items_of
from ...formulations.patterns import Machines, Pattern
from ...problems.placement import chunks_of
from ..patterns import PatternSearch
from .stages import Stages

_MOST_ITEMS, _MOST_CHUNKS, _MOST_PAIRS = 3000, 50_000, 5_000_000
_SEEDS = 5000
"""The machines of a plan are the first patterns, unless they are more than this."""
_SELECTIONS = 3


def is_manageable(stages: Stages) -> bool:
    """Whether the LP is small enough to be solved hundreds of times."""
    if stages.choices.forced.sum() > _MOST_PAIRS:
        return False
    packing = items_of(stages.instance, stages.choices)[1]
    return len(packing.count) <= _MOST_ITEMS and packing.largest.sum() <= _MOST_CHUNKS


class PatternStage:
    def __init__(self, stages: Stages) -> None:
        self.stages, self.search = stages, stages.search
        self.search.log.measure(formulation="patterns")
        self.formulation = self._formulate(stages.choices)
        self.patterns = self._search(self.formulation, self._of_best_plan(_SEEDS))

    def run(self, deadline: Deadline, alone: bool = False) -> None:
        """With no stage after this one, it is `alone`."""
        if self.formulation.prices_traffic and self.search.instance.prices.machine > 0:
            self._count_machines(deadline.part(0.3))
        self.patterns.relax(deadline.part(0.7))
        self.patterns.close_gap(self.dive, deadline, alone)

    def dive(self, effort: int, deadline: Deadline) -> None:
        (self._select if self.stages.choices.subscribers else self.patterns.dive)(effort, deadline)

    def write(self) -> None:
        self.patterns.write(self._of_best_plan(math.inf))

    def _count_machines(self, deadline: Deadline) -> None:
        """Find the fewest machines first, so that the LP with traffic pays for whole ones."""
        counting = self._formulate(self.stages.choices, traffic=False)
        generation = ColumnGeneration(
            counting.model, self.patterns.generation.patterns, counting.cuts, deadline
        )
        generation.solve(deadline, share=1e-3)
        self.stages.require_machines(math.ceil(generation.priced.bound))
        self.formulation = self._formulate(self.stages.choices)
        self.patterns = self._search(self.formulation, generation.patterns)

    def _select(self, effort: int, deadline: Deadline) -> None:
        for attempt in range(_SELECTIONS * (effort + 1)):
            self._select_and_pack(0.3 if effort or attempt else 0.0, deadline)

    def _select_and_pack(self, noise: float, deadline: Deadline) -> None:
        """Dive on the subscribers' choices, and then on the patterns for the pairs chosen."""
        patterns, formulation = self.patterns, self.formulation
        if patterns.settled:
            return
        solution = patterns.diver.choices(patterns.root.duals, noise, deadline)
        if solution is None:
            return
        taken = formulation.taken(solution.ordinary)
        settled = self._formulate(self.stages.choices.settled(taken))
        seeds = settled.patterns_of(formulation.hosted(solution.patterns))
        packing = self._search(settled, seeds, taken)
        packing.relax(deadline)
        packing.dive(0, deadline)

    def _formulate(self, choices: Choices, traffic: bool = True) -> McssPatterns:
        stages = self.stages
        fewest, most = stages.bound.machines, stages.most_machines
        return McssPatterns(stages.instance, choices, fewest, most, traffic)

    def _search(
        self, formulation: McssPatterns, seeds: list[Pattern], selection: Flags | None = None
    ) -> PatternSearch:
        """With a `selection`, the formulation only packs those of the open pairs."""

        def offer(ordinary: Floats, machines: Machines, source: str) -> None:
            taken = formulation.taken(ordinary)
            chunks = formulation.chunks(taken, machines)
            self.stages.offer_or_mend(taken if selection is None else selection, chunks, source)

        generation = ColumnGeneration(
            formulation.model, seeds, formulation.cuts, self.search.deadline
        )
        return PatternSearch(self.search, generation, offer, self.stages.rng, selection is None)

    def _of_best_plan(self, most: float) -> list[Pattern]:
        plan = self.stages.own_plan or self.search.best.plan
        if plan is None or plan.machine.max(initial=0) > most:
            return []
        return self.formulation.patterns_of(chunks_of(self.search.instance.workload, plan))
