"""FilterAssign, the first step of SLP: filters for the children of one broker.

Iterative reweighted sampling looks for a coreset whose filters, ε-expanded, cover everyone.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ...core.arrays import Flags, Floats, Ints, any_in_rows
from ...core.backend import Outcome
from ...core.deadline import Deadline
from ...formulations.sa.enumeration import containment, volumes
from ...formulations.sa.relaxation import Relaxation, filter_relaxation
from ...problems.sa.instance import Sa
from ...problems.sa.loads import balance
from .candidates import candidate_rectangles, draw_coreset, expanded
from .covering import Pool
from .filters import Filters, new_filters, useful_slots

SolveLp = Callable[[Relaxation, Deadline], Outcome]

LEAST_WEIGHT = 1e-200

_VALID_SHARE = 1 / 8
_DRAWS = 5
_FEW_CHILDREN = 30
"""With more, a second LP costs more than the enlargement that it saves."""
_SMEAR = 0.5
"""A first-order method spreads small values over many rectangles, which rounding would multiply."""
_ROUNDINGS = 20
_FINE_LOAD = 64
"""The LP's loads are fractional. A flow tests them in this many parts of a subscriber."""


@dataclass(frozen=True)
class SlpOptions:
    """`load_sample` and `super_interests` are for each child."""

    steps: str = "mended"
    epsilon: float = 0.1
    load_sample: int = 10
    super_interests: int = 5


@dataclass
class Preliminary:
    """The rectangles of each child, how many subscribers they miss, and how they came about."""

    rectangles: list[Floats]
    missed: int
    rounds: int = 0
    coreset: int = 0
    lp_value: float = 0.0

    @classmethod
    def empty(cls, split: "Split") -> "Preliminary":
        nothing = split.instance.interests.faces[:0]
        return cls([nothing] * len(split.children), len(split.subscribers))


@dataclass(frozen=True)
class Split(Pool):
    """Those who have come to a broker, to be split among its `children`, who are the judges."""

    children: Ints

    @classmethod
    def at(cls, instance: Sa, node: int, subscribers: Ints) -> "Split":
        tree = instance.tree
        above = tree.above_leaves(tree.depth[node] + 1)
        judge = np.where(tree.parent[above] == node, above, -1)
        return cls(instance, subscribers, judge, tree.children[node])

    def by_child(self, values: np.ndarray, combine: np.ufunc) -> np.ndarray:
        """Combine the values of the leaves below each child, along the last axis."""
        leaves = np.argsort(self.judge, kind="stable")
        first = np.searchsorted(self.judge[leaves], self.children)
        return combine.reduceat(values[..., leaves], first, axis=-1)

    def candidates(self, subscribers: Ints) -> Flags:
        """A child is one where some leaf below it is."""
        reach = self.instance.reach
        return self.by_child(reach.allowed[reach.group[subscribers]], np.logical_or)

    def filters(self, rectangles: list[Floats]) -> Filters:
        """The children's, cut loose from the tree, with slots to spare up to α."""
        instance, counts = self.instance, [len(own) for own in rectangles]
        slots = np.zeros(len(instance.tree), np.int64)
        slots[self.children] = np.maximum(counts, useful_slots(instance)[self.children])
        filters = new_filters(instance, slots)
        for child, own in zip(self.children, rectangles, strict=True):
            filters.faces[filters.start[child] :][: len(own)] = own
        return filters._replace(parent=np.where(slots > 0, instance.tree.root, -1))


class Weights(Protocol):
    """A weight for each subscriber of a split, at first 1."""

    def draw(self, size: int, rng: np.random.Generator) -> Ints:
        """Up to `size` subscribers, drawn by weight."""
        ...

    def test(self, filters: Filters) -> int:
        """How many subscribers these filters miss."""
        ...

    def reweight(self) -> int:
        """Double the weights of those missed last, `valid_doublings` times; return how often."""
        ...


class LocalWeights:
    def __init__(self, split: Split) -> None:
        self._split, self._weight = split, np.ones(len(split.subscribers))
        self._missed = np.zeros(len(self._weight), np.bool_)

    def draw(self, size: int, rng: np.random.Generator) -> Ints:
        return self._split.subscribers[draw_coreset(self._weight, size, rng)]

    def test(self, filters: Filters) -> int:
        self._missed = ~any_in_rows(self._split.covering_bits(filters))
        return int(self._missed.sum())

    def reweight(self) -> int:
        weight, missed = self._weight, self._missed
        doublings = valid_doublings(weight[missed].sum(), weight[~missed].sum())
        weight[missed] *= 2.0**doublings
        np.maximum(weight / weight.max(), LEAST_WEIGHT, out=weight)
        return doublings


def valid_doublings(missed: float, others: float) -> int:
    """How often the weight of those `missed` can double, each time as a valid round.

    A round is valid while they have at most an eighth of the weight. Up to then the same filters
    serve as its answer, which saves an LP for each doubling.
    """
    doublings = 0
    while missed <= _VALID_SHARE * (missed + others):
        missed, doublings = 2 * missed, doublings + 1
    return doublings


def filter_assign(
    split: Split,
    weights: Weights,
    limits: Ints,
    options: SlpOptions,
    rng: np.random.Generator,
    solve: SolveLp,
    deadline: Deadline,
) -> Preliminary:
    """The filters that left out the fewest. Only the paper's steps go on until they cover all."""
    count, children = len(split.subscribers), len(split.children)
    found, guess, valid_rounds = Preliminary.empty(split), max(children, 4), 0
    spared, most_rounds = count // 100, min(1 + _FEW_CHILDREN // children, 3)
    if options.steps == "paper":
        spared, most_rounds = 0, math.inf
    while found.missed > spared and found.rounds < most_rounds and not deadline.expired:
        coreset = weights.draw(math.ceil(guess * math.log(guess)), rng)
        solved = _lp_relax(split, coreset, limits, options, rng, solve, deadline)
        if solved is None:
            break
        rectangles = [expanded(own, options.epsilon) for own in solved[0]]
        missed = weights.test(split.filters(rectangles))
        found.rounds += 1
        if missed <= found.missed:
            found.missed, found.rectangles = missed, rectangles
            found.coreset, found.lp_value = len(coreset), solved[1]
        doublings = weights.reweight() if found.missed else 0
        valid_rounds += doublings
        if doublings == 0 or valid_rounds > 4 * guess * math.log(max(count / guess, 1)):
            guess, valid_rounds = 2 * guess, 0
    return found


def _lp_relax(
    split: Split,
    coreset: Ints,
    limits: Ints,
    options: SlpOptions,
    rng: np.random.Generator,
    solve: SolveLp,
    deadline: Deadline,
) -> tuple[list[Floats], float] | None:
    """Each child's rectangles after rounding, and the LP's value."""
    instance, children = split.instance, split.children
    size = options.load_sample * len(children)
    if options.steps != "paper" and len(instance.interests.distinct[0]) <= len(children):
        size *= 3  # alike subscribers merge, so the LP stays small
    loading, room = _load_sample(split, limits, size, rng)
    sample = np.union1d(coreset, loading)
    faces, clusters = instance.interests.faces[sample], options.super_interests * len(children)
    rectangles = candidate_rectangles(instance.interests.points[sample], faces, clusters, rng)
    allowed, inside = split.candidates(sample), containment(rectangles, faces).T
    volume, load = volumes(rectangles), np.isin(sample, loading).astype(np.float64)
    alpha = instance.alpha[children]
    relaxation = filter_relaxation(
        allowed, inside, load, volume, alpha, room, deadline, sample, children
    )
    if relaxation is None:
        return None
    outcome = solve(relaxation, deadline)
    if outcome.values is None:
        return None
    share = np.clip(outcome.values[: len(relaxation.broker)], 0, 1)
    cut_off = 0.0 if options.steps == "paper" else _SMEAR
    chosen = _round(relaxation, np.where(share > cut_off, share, 0), allowed, inside, rng)
    return [rectangles[own] for own in chosen], float(volume[relaxation.rectangle] @ share)


def _load_sample(
    split: Split, limits: Ints, size: int, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """S_b, and each child's room in it. A draw that would make the LP infeasible is repeated.

    If all are, the best one gets the room that it needs.
    """
    size = min(size, len(split.subscribers))
    room = split.by_child(limits, np.add).astype(np.float64)
    room *= size / len(split.subscribers)
    draws = []
    while len(draws) < _DRAWS and not (draws and draws[-1][0] == 1):
        sample = rng.choice(split.subscribers, size, replace=False)
        parts = np.full(size, _FINE_LOAD)
        draws.append(
            (balance(parts, split.candidates(sample), room * _FINE_LOAD, 1).factor, sample)
        )
    factor, sample = min(draws, key=lambda draw: draw[0])
    return sample, np.minimum(room * factor, size)


def _round(
    relaxation: Relaxation, share: Floats, allowed: Flags, inside: Flags, rng: np.random.Generator
) -> Flags:
    """Take each with probability 1 − (1 − y) ** ln |S_a|, again until the sample is covered."""
    odds = 1 - (1 - share) ** max(math.log(len(allowed)), 1)
    chosen = np.zeros((allowed.shape[1], inside.shape[1]), np.bool_)
    for _ in range(_ROUNDINGS):
        chosen[relaxation.broker, relaxation.rectangle] = rng.random(len(odds)) < odds
        used = chosen.any(axis=0)
        if np.all(np.any(allowed & (inside[:, used] @ chosen[:, used].T), axis=1)):
            break
    return chosen
