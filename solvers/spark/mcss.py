"""MCSS on Spark: the shards select pairs, the driver packs their counts, and the shards deal."""

import numpy as np

from ...bounds.mcss.measures import cost_bound
from ...core.arrays import Ints
from ...core.arrow import numbered
from ...core.deadline import Deadline, clock
from ...core.errors import InputError
from ...heuristics.mcss.custom_packing import custom_packing
from ...heuristics.mcss.tight_packing import TightPacker
from ...pipeline.engine.dealing import Selection, count_selections, deal
from ...pipeline.engine.instance import ShardedMcss
from ...pipeline.engine.mcss import Chosen, SpreadChoices, SpreadSharing, greedy_selections
from ...pipeline.engine.shards import Shards
from ...problems.placement import UNSERVED, Chunks
from ..mcss.stages import packing_attempts
from ..search import Search

_MILESTONES = (4, 12, 24, 40, 80, 120)
"""The sweeps whose choices are turned into a plan."""
_RESELECTIONS = 3
_WORTHWHILE = 0.98


def gsp_cbp(search: Search[ShardedMcss], steps: str = "e") -> None:
    if steps == "a":
        raise InputError("step a is first fit, which goes pair by pair. Use --engine local")
    held, selections = search.instance.held, greedy_selections(search.instance)
    count = count_selections(selections, held.workload.topics)
    offer_dealt(search, selections, count, custom_packing(held, count, steps), "gsp-cbp")


def auto(search: Search[ShardedMcss]) -> None:
    began = clock()
    gsp_cbp(search)
    plan_seconds = clock() - began
    with search.timing("bound"):
        choices = SpreadChoices.of(search.instance)
    search.bound_quickly(choices=choices)
    Stages(search, choices, plan_seconds).share_copies()


def quick_bounds(instance: ShardedMcss, choices: SpreadChoices | None = None) -> dict[str, float]:
    choices = choices or SpreadChoices.of(instance)
    return {"paper": choices.paper_bound, "forced pairs": choices.bound.cost}


def offer_dealt(
    search: Search[ShardedMcss],
    selections: Shards[Selection],
    count: Ints,
    chunks: Chunks,
    source: str,
) -> None:
    machine_ids = numbered("m", int(chunks.machine.max(initial=UNSERVED)) + 1)
    search.offer(deal(selections, count, chunks, machine_ids), source)


class Stages:
    """No round can be cut short, so one is begun only where there is time for a plan after it."""

    def __init__(
        self, search: Search[ShardedMcss], choices: SpreadChoices, plan_seconds: float
    ) -> None:
        self.search, self.choices = search, choices
        self._rng = np.random.default_rng(search.settings.seed)
        self._plan_seconds, self._round_seconds = plan_seconds, plan_seconds / 3

    def share_copies(self) -> None:
        """Raise the Lagrangian bound and follow it with plans, for as long as the gap shrinks."""
        search, choices = self.search, self.choices
        sharings = [SpreadSharing(choices, measure) for measure in choices.measures]
        done, gap, idle = 0, np.inf, 0
        for milestone in _MILESTONES if sharings else ():
            begun = done
            while done < milestone and self._has_time_for(len(sharings) + _RESELECTIONS):
                done += 1
                self._sweep(
                    sharings, exact=done == milestone or not self._has_time_for(2 + _RESELECTIONS)
                )
            if done == begun:
                return
            for sharing in sharings:
                self.improve(sharing.chosen)
            earlier, gap = gap, (search.objective or 0.0) - (search.bound or 0.0)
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
            options.append((TightPacker(search.instance.held, choices.counts(chosen)), chosen))
        packer, chosen = min(options, key=lambda option: option[0].least_cost)
        if not search.improves(packer.least_cost * (1 + 1e-12)):
            return
        count, packing_time = choices.counts(chosen), Deadline(self._round_seconds, search.deadline)
        packing = packer.search(packing_attempts(count), packing_time, self._rng)
        if search.improves(packing.cost * (1 + 1e-12)):
            offer_dealt(search, choices.selections(chosen), count, packing.chunks, "reselection")

    def _sweep(self, sharings: list[SpreadSharing], exact: bool) -> None:
        began, choices = clock(), self.choices
        for sharing in sharings:
            sharing.sweep(exact)
        least, held = [sharing.bound for sharing in sharings], self.search.instance.held
        bound = cost_bound(held, choices.measures, least, choices.bound.machines)
        self.search.prove(bound.cost, "Lagrangian")
        self._round_seconds = (clock() - began) / len(sharings)

    def _has_time_for(self, rounds: int) -> bool:
        deadline = self.search.deadline
        if deadline.remaining > self._plan_seconds + (rounds + 1) * self._round_seconds:
            return True
        self.search.cut_short = self.search.cut_short or not deadline.stopped
        return False
