"""SLP of Yu, Agarwal and Yang: from the publisher down, filters by LP and subscribers by flow.

The LP and its randomized rounding are the paper's. The steps around them come in two forms.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.arrow import distinct_rows
from ...core.backend import Outcome
from ...core.deadline import Deadline
from ...core.errors import InputError
from ...formulations.sa.relaxation import Relaxation
from ...heuristics.sa.covering import Classes, Pool, complete
from ...heuristics.sa.filters import Filters, as_plan, new_filters, rectangles_of, useful_slots
from ...heuristics.sa.fitting import bandwidth, fit_filters, merge_into, tighten
from ...heuristics.sa.preliminary import (
    LocalWeights,
    Preliminary,
    SlpOptions,
    Split,
    Weights,
    filter_assign,
)
from ...heuristics.sa.pruning import prune, prune_by_sample, without_wasteful
from ...problems.sa.instance import Sa
from ...problems.sa.loads import balance, load_limits, sparse_transport
from ...problems.sa.plan import Assignment
from ..exact import write_if_asked
from ..linear import record_relaxation
from ..search import Search
from .paper import overtime, report

_MOST_CHILDREN = 300
_REGROWING_WORK = 600_000
"""Subscribers × the times that filters are grown again."""
_PRUNED_SAMPLE, _LEAST_STRIDE = 50_000, 3
"""An instance with so many times this many subscribers is pruned on a sample of that size."""
_FINISHING_SECONDS = 3e-6
"""For each subscriber and level: the flows, the fitting and the check that follow the LPs."""


def slp(
    search: Search[Sa], weights: Callable[[Split], Weights] = LocalWeights, **given: Any
) -> None:
    tree, options = search.instance.tree, SlpOptions(**given)
    widest = max(range(len(tree)), key=lambda node: len(tree.children[node]))
    if len(tree.children[widest]) > _MOST_CHILDREN and options.steps != "no-lp":
        raise InputError(
            f"{tree.name(widest)!r} has {len(tree.children[widest]):,} children, and the LP of "
            f"slp takes at most {_MOST_CHILDREN}. Use --method auto"
        )
    steps = (_PaperSteps if options.steps == "paper" else _MendedSteps)(search, options)
    report(search, steps.descend(weights))
    search.log.measure(
        coreset_size=max((one.coreset for one in steps.found), default=0),
        rounds=sum(one.rounds for one in steps.found),
        lp_estimate=sum(one.lp_value for one in steps.found),
        filters_cover_all=all(one.missed == 0 for one in steps.found),
    )


def without_lp(search: Search[Sa], deadline: Deadline) -> Assignment:
    """The mended steps from empty filters, less the regrowth: a quick first plan."""
    steps = _MendedSteps(search.child(deadline=deadline), SlpOptions(steps="no-lp"), regrowths=0)
    return steps.descend(LocalWeights)


class _Steps:
    """Each split leaves those below it feasible at the load-balance `factor`, which only rises."""

    def __init__(self, search: Search[Sa], options: SlpOptions) -> None:
        self.search, self.instance, self.options = search, search.instance, options
        self.rng, self.factor = np.random.default_rng(search.settings.seed), self.instance.load_cap
        self.found: list[Preliminary] = []
        self._lps = 0
        reserve = _FINISHING_SECONDS * len(self.instance.interests) * self.instance.tree.depth.max()
        self.deadline = search.deadline.part(at_most=search.deadline.remaining - reserve)

    @property
    def limits(self) -> Ints:
        return load_limits(self.instance.fair, self.factor)

    def descend(self, weights: Callable[[Split], Weights]) -> Assignment:
        instance, tree, solving = self.instance, self.instance.tree, self.deadline.part(0.7)
        node = np.full(len(instance.interests), tree.root)
        waiting = [int(inner) for inner in tree.top_down if len(tree.children[inner])]
        while waiting and not self.deadline.expired:
            split = Split.at(instance, waiting[0], np.flatnonzero(node == waiting[0]))
            if len(split.subscribers):
                share = min(3 / len(waiting), 1.0 if len(waiting) == 1 else 0.6)
                rectangles = self._rounded(split, weights, solving.part(share))
                if (leaf := self.assign(split, rectangles)) is None:
                    break
                node[split.subscribers] = split.judge[leaf]
            waiting.pop(0)
        return self._hurry(node) if waiting else self.finish(np.searchsorted(tree.leaves, node))

    def assign(self, split: Split, rectangles: list[Floats]) -> Ints | None:
        """A leaf for each subscriber, which names the child that it goes to. None if time is up."""
        raise NotImplementedError

    def finish(self, leaf: Ints) -> Assignment:
        raise NotImplementedError

    def _rounded(
        self, split: Split, weights: Callable[[Split], Weights], deadline: Deadline
    ) -> list[Floats]:
        found, search = Preliminary.empty(split), self.search
        if self.options.steps != "no-lp":
            arguments = (self.limits, self.options, self.rng, self._solve, deadline)
            found = filter_assign(split, weights(split), *arguments)
            search.log.say(
                f"{len(split.subscribers):,} subscribers to {len(split.children):,} brokers: "
                f"{found.rounds} LPs, a coreset of {found.coreset:,}"
            )
            search.log.cut_short(deadline.expired)
        self.found.append(found)
        return found.rectangles

    def _solve(self, relaxation: Relaxation, deadline: Deadline) -> Outcome:
        """The first LP is that of the publisher's split, and is the one that a user can ask for."""
        search, model, first = self.search, relaxation.model, not self._lps
        stated, self._lps = replace(model, cost=model.cost * relaxation.unit), self._lps + 1
        if first:
            write_if_asked(search, stated)
        outcome = search.backend.solve(model, deadline)
        if first and search.settings.method.name == "lp":
            record_relaxation(search, "rectangles", stated, outcome, relaxation.unit)
        return outcome

    def _hurry(self, node: Ints) -> Assignment:
        """With no time for the splits that are left: any leaf below the `node` that each is at."""
        instance = self.instance
        self.search.log.cut_short()
        first, kind = distinct_rows(np.column_stack([instance.reach.group, node]))
        allowed = instance.reach.allowed[instance.reach.group[first]]
        allowed &= instance.tree.below[node[first]]
        leaf = sparse_transport(np.bincount(kind), allowed, self.limits).bins_of(kind)
        return fit_filters(instance, leaf, self.rng, overtime(self.search))


class _MendedSteps(_Steps):
    """The filters have at most α rectangles before the flow, and grow until it keeps the cap."""

    def __init__(self, search: Search[Sa], options: SlpOptions, regrowths: int = 8) -> None:
        super().__init__(search, options)
        count = len(self.instance.interests)
        self._regrowths = min(regrowths, _REGROWING_WORK // count) if count else 0
        self._filters = new_filters(self.instance, useful_slots(self.instance))

    def assign(self, split: Split, rectangles: list[Floats]) -> Ints | None:
        loose = split.filters(rectangles)
        if any(map(len, rectangles)):
            self._fit_flow(split, loose)
        for child in split.children.tolist():
            merge_into(self._filters, child, rectangles_of(loose, child))
        return self._fit_flow(split, self._filters)

    def finish(self, leaf: Ints) -> Assignment:
        """Pruning frees slots, so the most wasteful rectangles are dropped and grown again."""
        instance, best, leaves = self.instance, self._filters, self.instance.tree.leaves
        tighten(instance, best, leaves[leaf])
        everyone = Pool.everyone(instance)
        for _ in range(self._regrowths):
            filters = without_wasteful(instance, best, leaf, self.rng)
            if (found := self._fit_flow(everyone, filters)) is None:
                break
            tighten(instance, filters, leaves[found])
            if bandwidth(filters) < bandwidth(best):
                best, leaf = filters, found
        return as_plan(best, leaves[leaf])

    def _fit_flow(self, pool: Pool, filters: Filters) -> Ints | None:
        """Enlarge the filters until all have a place, and cut off what the flow can spare."""
        leaf = complete(pool, filters, self.limits, self.rng, self.deadline)
        stride = len(self.instance.interests) // _PRUNED_SAMPLE
        if leaf is not None and stride >= _LEAST_STRIDE:
            prune_by_sample(pool, filters, self.limits, leaf, stride, self.deadline)
            leaf = complete(pool, filters, self.limits, self.rng, self.deadline)
        elif leaf is not None:
            leaf = prune(pool, filters, self.limits, leaf, self.deadline)
        self.search.log.cut_short(self.deadline.ran_out)
        return leaf


class _PaperSteps(_Steps):
    """The flow may use every rounded rectangle, and k-means reduces them to α afterwards."""

    def __init__(self, search: Search[Sa], options: SlpOptions) -> None:
        super().__init__(search, options)
        self._earlier: dict[int, Floats] = {}

    def assign(self, split: Split, rectangles: list[Floats]) -> Ints | None:
        instance, filters = self.instance, split.filters(rectangles)
        most, rounded = load_limits(instance.fair, instance.max_lbf), filters.faces.copy()
        if complete(split, filters, most, self.rng, self.deadline) is None:
            return None
        if not np.array_equal(filters.faces, rounded):
            self.search.log.note(
                "the LP's filters allowed no assignment within max_lbf, and were enlarged"
            )
        self._earlier |= {child: rectangles_of(filters, child) for child in split.children.tolist()}
        classes = Classes.of(split.covering_bits(filters), len(most))
        balanced = balance(classes.supply, classes.allowed, instance.fair, self.factor)
        self.factor = balanced.factor
        return balanced.flow.bins_of(classes.kind)

    def finish(self, leaf: Ints) -> Assignment:
        return fit_filters(self.instance, leaf, self.rng, overtime(self.search), self._earlier)
