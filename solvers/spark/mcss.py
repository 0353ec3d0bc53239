"""MCSS on Spark: the shards select pairs, the driver packs counts, and the shards assign."""

import numpy as np

from ...bounds.mcss.measures import cost_bound
from ...core.arrays import Ints
from ...core.arrow import numbered
from ...core.deadline import Deadline, clock
from ...core.errors import InputError
from ...heuristics.mcss.custom_packing import custom_packing
from ...heuristics.mcss.tight_packing import TightPacker
from ...problems.placement import UNSERVED, Chunks
from ..mcss.stages import packing_attempts
from ..search import Search
from .assigning import Selection, assign_pairs, count_selections
from .instance import ShardedMcss
from .mcss_shards import Chosen, ShardedChoices, ShardedLagrangian, greedy_selections
from .shards import Shards

_MILESTONES = (4, 12, 24, 40, 80, 120)
"""The sweeps whose choices are turned into a plan."""
_RESELECTIONS = 3
_WORTHWHILE = 0.98


def gsp_cbp(search: Search[ShardedMcss], steps: str = "e") -> None:
    if steps == "a":
        raise InputError("step a is first fit, which goes pair by pair. Use --engine local")
    on_driver, selections = search.instance.on_driver, greedy_selections(search.instance)
    count = count_selections(selections, on_driver.workload.topics)
    offer_assigned(search, selections, count, custom_packing(on_driver, count, steps), "gsp-cbp")


def auto(search: Search[ShardedMcss]) -> None:
    began = clock()
    gsp_cbp(search)
    plan_seconds = clock() - began
    with search.log.timing("bound"):
        choices = ShardedChoices.of(search.instance)
    search.bound_quickly(choices=choices)
    Stages(search, choices, plan_seconds).share_copies()


def quick_bounds(instance: ShardedMcss, choices: ShardedChoices | None = None) -> dict[str, float]:
    choices = choices or ShardedChoices.of(instance)
    return {"paper": choices.paper_bound, "forced pairs": choices.bound.cost}


def offer_assigned(
    search: Search[ShardedMcss],
    selections: Shards[Selection],
    count: Ints,
    chunks: Chunks,
    source: str,
) -> None:
    machine_ids = numbered("m", int(chunks.machine.max(initial=UNSERVED)) + 1)
    search.best.offer(assign_pairs(selections, count, chunks, machine_ids), source)


class Stages:
    """No round can be cut short, so one is begun only where there is time for a plan after it."""

    def __init__(
        self, search: Search[ShardedMcss], choices: ShardedChoices, plan_seconds: float
    ) -> None:
        self.search, self.choices = search, choices
        self._rng = np.random.default_rng(search.settings.seed)
        self._plan_seconds, self._round_seconds = plan_seconds, plan_seconds / 3

    def share_copies(self) -> None:
        """Raise the Lagrangian bound and follow it with plans, for as long as the gap shrinks."""
        search, choices = self.search, self.choices
        lagrangians = [ShardedLagrangian(choices, measure) for measure in choices.measures]
        done, gap, idle = 0, np.inf, 0
        for milestone in _MILESTONES if lagrangians else ():
            begun = done
            while done < milestone and self._has_time_for(len(lagrangians) + _RESELECTIONS):
                done += 1
                self._sweep(
                    lagrangians,
                    exact=done == milestone or not self._has_time_for(2 + _RESELECTIONS),
                )
            if done == begun:
                return
            for lagrangian in lagrangians:
                self.improve(lagrangian.chosen)
            earlier, gap = gap, (search.best.objective or 0.0) - (search.best.bound or 0.0)
            idle = 0 if gap < _WORTHWHILE * earlier else idle + 1
            if idle == 2 or not len(choices.topics):
                return

    def improve(self, chosen: Chosen) -> None:
        """Let the subscribers choose again, and pack the selection that could cost least."""
        search, choices, options = self.search, self.choices, []
        for _ in range(_RESELECTIONS):
            if options and not self._has_time_for(1):
                break
            if search.deadline.stopped:
                return
            chosen = choices.reselect(chosen)
            options.append((TightPacker(search.instance.on_driver, choices.counts(chosen)), chosen))
        packer, chosen = min(options, key=lambda option: option[0].least_cost)
        if not search.best.improves(packer.least_cost * (1 + 1e-12)):
            return
        count, packing_time = choices.counts(chosen), Deadline(self._round_seconds, search.deadline)
        packing = packer.search(packing_attempts(count), packing_time, self._rng)
        if search.best.improves(packing.cost * (1 + 1e-12)):
            offer_assigned(search, choices.selections(chosen), count, packing.chunks, "reselection")

    def _sweep(self, lagrangians: list[ShardedLagrangian], exact: bool) -> None:
        began, choices = clock(), self.choices
        for lagrangian in lagrangians:
            lagrangian.sweep(exact)
        least, on_driver = (
            [lagrangian.bound for lagrangian in lagrangians],
            self.search.instance.on_driver,
        )
        bound = cost_bound(on_driver, choices.measures, least, choices.bound.machines)
        self.search.best.prove(bound.cost, "Lagrangian")
        self._round_seconds = (clock() - began) / len(lagrangians)

    def _has_time_for(self, rounds: int) -> bool:
        seconds = self._plan_seconds + (rounds + 1) * self._round_seconds
        return self.search.has_seconds(seconds, self.search.deadline)
