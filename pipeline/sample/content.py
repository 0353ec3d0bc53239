"""A scale model of subscriber assignment: the drawn subscribers, and fewer brokers for them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.arrays import Ints
from ...core.arrow import compute, from_numpy
from ...core.numbers import plain
from ...problems.sa.instance import Sa
from ...problems.sa.interests import Interests
from ...problems.sa.tree import Tree
from .draw import require_enough, winners

_LEAST_LOAD = 5
"""Leaves are dropped until each has about this many subscribers, or two are left."""


def sample_sa(instance: Any, size: int, seeds: Sequence[int]) -> list[Any]:
    whole = getattr(instance, "on_driver", instance)
    require_enough(size, len(whole.interests))
    drawn = ((winners(whole.interests.ids, size, seed), seed) for seed in seeds)
    return [shrink_sa(whole, own, np.random.default_rng(seed)) for own, seed in drawn]


def shrink_sa(whole: Sa, subscribers: Ints, rng: np.random.Generator) -> Sa:
    """A latency limit keeps its ratio to the shortest path. `max_lbf` rises if it has to."""
    tree, everyone = whole.tree, whole.interests
    facts = (own[subscribers] for own in (everyone.points, everyone.faces, everyone.max_latency))
    interests = Interests(compute.take(everyone.ids, from_numpy(subscribers)), *facts)
    drawn = Sa(tree, interests, whole.parameters)
    useful, wanted = np.flatnonzero(tree.share), max(len(interests) // _LEAST_LOAD, 2)
    if len(useful) > wanted and len(interests) < len(everyone):
        sample = Sa(_thinned(tree, rng.choice(useful, wanted, False)), interests, drawn.parameters)
        before = drawn.reach.shortest
        longer = np.divide(sample.reach.shortest, before, np.ones(len(before)), where=before > 0)
        limits = replace(interests, max_latency=interests.max_latency * longer)
        drawn = replace(sample, interests=limits)
    if not drawn.max_lbf < drawn.balanced.factor < math.inf:
        return drawn
    return replace(drawn, parameters=drawn.parameters | {"max_lbf": plain(drawn.balanced.factor)})


def _thinned(tree: Tree, kept: Ints) -> Tree:
    """The paths to the `kept` leaves. Each leaf's share goes to the nearest of these."""
    from scipy.spatial.distance import cdist

    places = tree.points[tree.leaves]
    heir = np.argmin(cdist(places, places[kept]), axis=1)
    heir[kept] = np.arange(len(kept))
    share = np.full(len(tree), np.nan)
    share[tree.leaves[kept]] = np.bincount(heir, tree.share)
    nodes = np.flatnonzero(tree.below[:, kept].any(axis=1))
    parent = np.where(nodes == tree.root, -1, np.searchsorted(nodes, tree.parent[nodes]))
    return Tree(
        tree.names(nodes), parent, tree.points[nodes], share[nodes], tree.given_alpha[nodes]
    )
