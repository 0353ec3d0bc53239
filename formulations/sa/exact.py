"""The exact model of subscriber assignment, over all bounding boxes.

Some optimal plan has only boxes around sets of interests: shrink each rectangle, from the leaves
up, to what it must contain. x[k, l] counts the subscribers of kind k on leaf l. Each broker takes
*options*, and a kind may pass it only if an option contains its interest.

* As *filters*, an option is a whole filter at the volume of its union, and a broker takes one.
  Its load is at most what that filter contains.
* As *cells*, which is the paper's model, an option is one box and a broker takes up to α. It pays
  once for each cell of the grid that any of them covers.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.arrays import Flags, Floats, Ints
from ...core.arrow import distinct_rows
from ...core.deadline import Deadline
from ...core.model import ModelBuilder
from ...core.transport import deal
from ...problems.sa.instance import Sa
from ...problems.sa.plan import Assignment
from .enumeration import (
    all_filters,
    bounding_boxes,
    containment,
    grid_cells,
    union_volumes,
    volumes,
)

_MOST_FILTERS = 400_000


class Unfinished(Exception):
    """The model was given up at about `nonzeros`, as too large or for lack of time."""

    def __init__(self, nonzeros: float) -> None:
        self.nonzeros = nonzeros


class _TooManyFilters(Exception):
    pass


@dataclass(frozen=True)
class _Options:
    """One broker's: column ``taken[i]`` stands for the boxes ``sets[i]``, padded by repeats."""

    boxes: Floats
    sets: Ints
    taken: Ints


class ExactModel:
    """`name` is "filters", or "paper" where some broker has cells.

    A kind is named after its first subscriber. With `apart`, each subscriber is a kind of its own.
    """

    def __init__(
        self,
        instance: Sa,
        limits: Ints,
        cells: bool,
        largest: float,
        deadline: Deadline,
        apart: bool = False,
    ) -> None:
        self._instance, self._builder = instance, ModelBuilder()
        self._largest, self._deadline, self._nonzeros = largest, deadline, 0.0
        self.name = "paper" if cells else "filters"
        tree, reach = instance.tree, instance.reach
        alike = np.arange(len(reach.group)) if apart else instance.interests.distinct[1]
        first, self._kind = distinct_rows(np.column_stack([reach.group, alike]))
        self._supply = np.bincount(self._kind, minlength=len(first))
        self._faces = instance.interests.faces[first]
        self._spend(3 * np.count_nonzero(reach.allowed, axis=1)[reach.group[first]].sum())
        self._arcs = np.nonzero(reach.allowed[reach.group[first]])
        self._limits = limits
        self._add_assignment(first)
        self._options: dict[int, _Options] = {}
        for node in tree.top_down[1:].tolist():
            self._add_broker(node, cells)
        self.model = self._builder.build()

    @property
    def composite(self) -> Flags:
        """The columns of filters with several boxes. The model is feasible without them."""
        composite = np.zeros(self.model.columns, np.bool_)
        for options in self._options.values():
            composite[options.taken[len(options.boxes) :]] = True
        return composite

    def read(self, values: Floats) -> Assignment:
        tree, units = self._instance.tree, values[self._attached].astype(np.int64)
        leaf = deal(self._kind, self._arcs[1], units)
        return self.with_filters_of(values, tree.leaves[leaf])

    def with_filters_of(self, values: Floats, broker: Ints) -> Assignment:
        filters = [self._faces[:0]] * len(self._instance.tree)
        for node, options in self._options.items():
            filters[node] = options.boxes[np.unique(options.sets[values[options.taken] > 0.5])]
        return Assignment.of(broker, filters)

    def _add_assignment(self, first: Ints) -> None:
        builder, supply, (kind, leaf) = self._builder, self._supply, self._arcs
        leaves = self._instance.tree.leaves
        keys: dict[str, Any] = {"subscriber": first[kind], "broker": leaves[leaf]}
        self._attached = builder.columns("attach", len(kind), upper=supply[kind], **keys)
        rows = builder.rows(len(supply), "attached", lower=supply, upper=supply, subscriber=first)
        builder.add(rows[kind], self._attached)
        most = np.minimum(self._limits, supply.sum())
        builder.add(
            builder.rows(len(most), "load", upper=most, broker=leaves)[leaf], self._attached
        )

    def _add_broker(self, node: int, cells: bool) -> None:
        builder, tree = self._builder, self._instance.tree
        passing = tree.below[node][self._arcs[1]]
        kinds, row = np.unique(self._arcs[0][passing], return_inverse=True)
        if len(kinds) == 0:
            return
        wanted = self._faces[kinds]
        interests = wanted[distinct_rows(wanted)[0]]
        boxes = bounding_boxes(interests, lambda count: self._foresee(count * len(kinds) / 2))
        options = None if cells else self._as_filters(node, boxes, interests, len(kinds))
        self._options[node] = options = options or self._as_cells(node, boxes, interests)
        option, kind = np.nonzero(containment(boxes, wanted)[options.sets].any(axis=1))
        self._spend(len(option) + len(options.sets))
        covered = builder.rows(len(kinds), "covered", upper=0, broker=node, kind=kinds)
        builder.add(covered[row], self._attached[passing])
        builder.add(covered[kind], options.taken[option], -self._supply[kinds[kind]])
        if not cells and len(options.sets) > len(boxes):
            most = min(self._limits[tree.below[node]].sum(), self._supply.sum())
            holds = np.minimum(np.bincount(option, self._supply[kinds[kind]]), most)
            load = builder.rows(1, upper=0)
            builder.add(load, self._attached[passing])
            builder.add(load, options.taken, -holds)
        if tree.depth[node] > 1:
            self._nest(options, self._options[int(tree.parent[node])])

    def _as_filters(
        self, node: int, boxes: Floats, interests: Floats, kinds: int
    ) -> _Options | None:
        """None if there are too many."""

        def guard(count: int) -> None:
            self._foresee(0)
            if count > max(_MOST_FILTERS, len(boxes)) or count * kinds > self._largest:
                raise _TooManyFilters

        instance = self._instance
        leaf = len(instance.tree.children[node]) == 0
        try:
            guard(len(boxes) ** 2 // 500 * (instance.alpha[node] > 1))  # the pairs to look at
            sizes = all_filters(boxes, interests, int(instance.alpha[node]), leaf, guard)
        except _TooManyFilters:
            return None
        cost = np.concatenate([union_volumes(boxes, sets) for sets in sizes])
        padded = [np.pad(sets, ((0, 0), (0, len(sizes) - sets.shape[1])), "edge") for sets in sizes]
        taken = self._builder.columns(
            "filter", len(cost), cost=cost, broker=node, option=range(len(cost))
        )
        self._builder.add(self._builder.rows(1, upper=1), taken)
        return _Options(boxes, np.concatenate(padded), taken)

    def _as_cells(self, node: int, boxes: Floats, interests: Floats) -> _Options:
        """Cells that the same boxes cover are paid for together."""
        builder, self.name = self._builder, "paper"
        taken = builder.columns("box", len(boxes), broker=node, option=range(len(boxes)))
        builder.add(builder.rows(1, upper=min(self._instance.alpha[node], len(boxes))), taken)
        cells = grid_cells(interests, lambda count: self._foresee(count * len(boxes) / 4))
        inside = containment(boxes, cells).T
        first, region = distinct_rows(inside)
        cost = np.bincount(region, volumes(cells), len(first))
        paid = builder.columns("cell", len(first), cost=cost, broker=node, option=range(len(cost)))
        region, box = np.nonzero(inside[first])
        self._spend(2 * len(box))
        rows = builder.rows(len(box), upper=0)
        builder.add(rows, taken[box])
        builder.add(rows, paid[region], -1.0)
        return _Options(boxes, np.arange(len(boxes))[:, None], taken)

    def _nest(self, own: _Options, above: _Options) -> None:
        """A box is in use only if the parent has a box that contains it."""
        self._foresee(len(own.boxes) * len(above.boxes) / 8)
        builder, (outer, inner) = self._builder, np.nonzero(containment(above.boxes, own.boxes))
        self._spend(len(outer) + own.sets.size + above.sets.size)
        offered = builder.columns("offered", len(above.boxes))
        backed, nested = (
            builder.rows(len(above.boxes), lower=0),
            builder.rows(len(own.boxes), upper=0),
        )
        builder.add(backed, offered, -1.0)
        builder.add(nested[inner], offered[outer], -1.0)
        for rows, options in ((backed, above), (nested, own)):
            option, place = np.nonzero(np.diff(options.sets, axis=1, prepend=-1))
            builder.add(rows[options.sets[option, place]], options.taken[option])

    def _spend(self, nonzeros: float) -> None:
        self._foresee(nonzeros)
        self._nonzeros += nonzeros

    def _foresee(self, nonzeros: float) -> None:
        if self._nonzeros + nonzeros > self._largest or self._deadline.expired:
            raise Unfinished(self._nonzeros + nonzeros)
