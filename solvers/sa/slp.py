"""SLP of Yu, Agarwal and Yang: from the publisher down, filters by LP and subscribers by flow."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.arrow import distinct_rows
from ...core.deadline import Deadline
from ...core.errors import InputError
from ...core.transport import transport
from ...heuristics.sa.covering import Classes, complete
from ...heuristics.sa.filters import Filters, rectangles_of
from ...heuristics.sa.fitting import fit_filters
from ...heuristics.sa.preliminary import (
    LocalWeights,
    Preliminary,
    SlpOptions,
    Split,
    Weights,
    filter_assign,
)
from ...problems.sa.instance import Sa
from ...problems.sa.loads import balance, load_limits, sparse_transport
from ..search import Search
from .paper import overtime, report

_MOST_CHILDREN = 300
_FINISHING_SECONDS = 3e-6
"""For each subscriber and level: the flows, the fitting and the check that follow the LPs."""


def slp(
    search: Search[Sa], weights: Callable[[Split], Weights] = LocalWeights, **options: Any
) -> None:
    instance, tree = search.instance, search.instance.tree
    widest = max(range(len(tree)), key=lambda node: len(tree.children[node]))
    if len(tree.children[widest]) > _MOST_CHILDREN:
        raise InputError(
            f"{tree.name(widest)!r} has {len(tree.children[widest]):,} children, and the LP of "
            f"slp takes at most {_MOST_CHILDREN}. Use --method auto"
        )
    run, node = _Run(search, SlpOptions(**options)), np.full(len(instance.interests), tree.root)
    waiting = [int(inner) for inner in tree.top_down if len(tree.children[inner])]
    while waiting and not run.enlarging.expired:
        split = Split.at(instance, waiting[0], np.flatnonzero(node == waiting[0]))
        if len(split.subscribers):
            share = min(3 / len(waiting), 1.0 if len(waiting) == 1 else 0.6)
            node[split.subscribers] = run.assign(split, weights(split), run.solving.part(share))
        waiting.pop(0)
    leaf = run.hurry(node) if waiting else np.searchsorted(tree.leaves, node)
    report(search, fit_filters(instance, leaf, run.rng, overtime(search), run.filters))
    run.tell()


class _Run:
    """The load-balance factor only rises, so each split leaves the ones below it feasible."""

    def __init__(self, search: Search[Sa], options: SlpOptions) -> None:
        self.rng = np.random.default_rng(search.settings.seed)
        self.filters: dict[int, Floats] = {}
        self._search, self._options, self._factor = search, options, search.instance.load_cap
        self._found: list[Preliminary] = []
        self._enlarged = False
        reserve = (
            _FINISHING_SECONDS * len(search.instance.interests) * search.instance.tree.depth.max()
        )
        self.enlarging = search.deadline.part(at_most=search.deadline.remaining - reserve)
        self.solving = self.enlarging.part(0.9)

    def assign(self, split: Split, weights: Weights, deadline: Deadline) -> Ints:
        """The child that each subscriber goes to."""
        search, instance = self._search, split.instance
        limits = load_limits(instance.fair, self._factor)
        found = filter_assign(
            split, weights, limits, self._options, self.rng, search.backend, deadline
        )
        search.log.say(
            f"{len(split.subscribers):,} subscribers to {len(split.children):,} brokers: "
            f"{found.rounds} LPs, a coreset of {found.coreset:,}"
        )
        search.log.cut_short(not found.covering)
        self._found.append(found)
        filters = split.filters(found.rectangles)
        classes = self._make_room(split, filters)
        self.filters |= {child: rectangles_of(filters, child) for child in split.children.tolist()}
        balanced = balance(classes.supply, classes.allowed, instance.fair, self._factor)
        self._factor = balanced.factor
        return split.judge[balanced.flow.bins_of(classes.kind)]

    def hurry(self, node: Ints) -> Ints:
        """With no time for the splits that are left: any leaf below the `node` that each is at."""
        instance = self._search.instance
        self._search.log.cut_short()
        first, kind = distinct_rows(np.column_stack([instance.reach.group, node]))
        allowed = instance.reach.allowed[instance.reach.group[first]]
        allowed &= instance.tree.below[node[first]]
        limits = load_limits(instance.fair, self._factor)
        return sparse_transport(np.bincount(kind), allowed, limits).bins_of(kind)

    def tell(self) -> None:
        found, search = self._found, self._search
        search.log.metrics |= {
            "coreset_size": max((one.coreset for one in found), default=0),
            "rounds": sum(one.rounds for one in found),
            "lp_estimate": sum(one.lp_value for one in found),
            "filters_cover_all": all(one.covering for one in found),
        }
        if self._enlarged:
            search.log.note(
                "the LP's filters allowed no assignment within max_lbf, and were enlarged"
            )

    def _make_room(self, split: Split, filters: Filters) -> Classes:
        """Classes that fit within `max_lbf`. With no time to enlarge, the stuck go to any leaf."""
        most, earlier = (
            load_limits(split.instance.fair, split.instance.max_lbf),
            filters.faces.copy(),
        )
        complete(split, filters, most, self.rng, self.enlarging)
        self._enlarged |= not np.array_equal(filters.faces, earlier)
        bits = split.covering_bits(filters, last_moment := overtime(self._search))
        anywhere = np.packbits(split.allowed, axis=1)
        while (classes := Classes.of(bits, len(most))).can_flow_by(last_moment):
            flow = transport(classes.supply, classes.allowed, most)
            if flow.left == 0:
                return classes
            stuck, self._enlarged = flow.stuck[classes.kind], True
            self._search.log.cut_short()
            bits[stuck] = anywhere[split.group[stuck]]
        self._search.log.cut_short()
        return Classes.of(anywhere[split.group], len(most))
