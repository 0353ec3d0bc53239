"""DcMAW: divide the nodes, connect each part by GrMAW, and join the parts' representatives."""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numba import njit

from ...core.arrays import Floats, Indices, Ints
from ...core.clusters import cluster
from ...core.deadline import Deadline
from ...problems.wtco.candidates import candidate_count, candidates, pairs_of
from ...problems.wtco.instance import Wtco
from ...problems.wtco.network import Links, link_keys
from .growth import Growth, Rule
from .reverse_delete import reverse_delete

Apart = Callable[[list[Ints]], Iterable[Ints]]
"""From the nodes of some parts to the links that GrMAW takes in each, in its order."""

PART_SIZE = 100
MOST_CANDIDATES = 20_000_000
"""A part, or a set of representatives, with more than this is divided in its turn."""

_LANDMARKS = 128


def divide_and_conquer(
    instance: Wtco,
    parts: int | None,
    rng: np.random.Generator,
    deadline: Deadline,
    apart: Apart | None = None,
) -> Growth:
    """Without a number of `parts`, they are the sites where there are any.

    Parts share no pair, so `apart` can connect them all at once, with the same result.
    """
    growth, nodes = Growth(instance), np.arange(instance.nodes)
    sites = instance.network.sites
    if parts is None and sites is not None:
        labels = sites[nodes]
    else:
        labels = _clusters(instance, nodes, parts or _usual_parts(len(nodes)), rng)
    _connect_parts(growth, nodes, labels, rng, deadline, apart)
    if growth.missing and instance.network.listed is not None:
        _grow_among(growth, nodes, deadline)  # the representatives may lack links
    return growth


def mend(instance: Wtco, overlay: Ints, seed: int, deadline: Deadline) -> Ints:
    """For an overlay that was made for other subscriptions or links.

    Keep the links that may still be used. Make the missing joins, among all nodes or else among
    their representatives. Then drop what is spare.
    """
    weight, growth = instance.network.weigh(overlay), Growth(instance)
    lightest_first = np.argsort(weight, kind="stable")
    growth.take(overlay[lightest_first[~np.isnan(weight[lightest_first])]])
    if growth.missing:
        nodes = np.arange(instance.nodes)
        nodes = representatives(growth, nodes) if _too_large(instance, nodes) else nodes
        _connect(growth, nodes, np.random.default_rng(seed), deadline)
    growth.finish()
    return reverse_delete(instance.workload, growth.in_order, deadline)


def representatives(growth: Growth, nodes: Ints) -> Ints:
    """Nodes that between them are in every piece of the given ones: a greedy set cover."""
    pairs, start = pairs_of(growth.instance.workload, nodes)
    labels, piece = np.unique(growth.pieces.label[pairs], return_inverse=True)
    return np.sort(nodes[_greedy_cover(start, piece.astype(np.int32), len(labels))])


def neighbourhoods(instance: Wtco, rng: np.random.Generator, deadline: Deadline) -> Iterator[Links]:
    """The candidates within each of some clusters, for an instance too large to list them all."""
    nodes = np.arange(instance.nodes)
    for part in _parts(nodes, _clusters(instance, nodes, _usual_parts(len(nodes)), rng)):
        if not _too_large(instance, part):
            if (links := candidates(instance, deadline, part)) is None:
                return
            yield links


def _parts(nodes: Ints, labels: np.ndarray) -> list[Ints]:
    order = np.argsort(labels, kind="stable")
    return np.split(nodes[order], np.flatnonzero(np.diff(labels[order])) + 1)


def _usual_parts(nodes: int) -> int:
    """The paper's parts of 100, until the representatives would be the greater work."""
    return max(1, min(nodes // PART_SIZE, math.isqrt(nodes)))


def _connect_parts(
    growth: Growth,
    nodes: Ints,
    labels: np.ndarray,
    rng: np.random.Generator,
    deadline: Deadline,
    apart: Apart | None,
) -> None:
    chosen, parts, ready = [], _parts(nodes, labels), {}
    if apart is not None:
        small = [at for at, part in enumerate(parts) if not _too_large(growth.instance, part)]
        ready = dict(zip(small, apart([parts[at] for at in small]), strict=True))
    for at, part in enumerate(parts):
        if (deadline.expired and not ready) or not growth.missing:
            return
        if at in ready:
            growth.take(ready.pop(at))
        else:
            _connect(growth, part, rng, deadline, apart)
        chosen.append(representatives(growth, part))
    leaders = np.sort(np.concatenate(chosen))
    if 2 * len(leaders) <= len(nodes):
        _connect(growth, leaders, rng, deadline)
    elif not _too_large(growth.instance, leaders):
        _grow_among(growth, leaders, deadline)


def _too_large(instance: Wtco, nodes: Ints) -> bool:
    return candidate_count(instance, nodes) > MOST_CANDIDATES


def _connect(
    growth: Growth,
    nodes: Ints,
    rng: np.random.Generator,
    deadline: Deadline,
    apart: Apart | None = None,
) -> None:
    if _too_large(growth.instance, nodes):
        labels = _clusters(growth.instance, nodes, math.isqrt(_usual_parts(len(nodes))) + 1, rng)
        _connect_parts(growth, nodes, labels, rng, deadline, apart)
    else:
        _grow_among(growth, nodes, deadline)


def _grow_among(growth: Growth, nodes: Ints, deadline: Deadline) -> None:
    if (links := candidates(growth.instance, deadline, nodes)) is not None:
        growth.grow(links, Rule.GREEDY, deadline)


def _clusters(instance: Wtco, nodes: Ints, count: int, rng: np.random.Generator) -> np.ndarray:
    """k-means. Where it cannot tell the nodes apart, they are dealt out at random."""
    network, count = instance.network, min(count, len(nodes))
    if count > 1 and (network.points is not None or network.listed is not None):
        seeds = rng.choice(len(nodes), count, replace=False)
        if network.points is not None:
            points = network.points[nodes]
        else:
            points = _seen_from_landmarks(instance, nodes, seeds)
        labels = cluster(points, count, rng, seeds)
        if labels.min() < labels.max():
            return labels
    return rng.permutation(len(nodes)) % max(count, 1)


def _seen_from_landmarks(instance: Wtco, nodes: Ints, seeds: Ints) -> Floats:
    """As coordinates, the weights of the links to some nodes that are far from one another.

    These landmarks take the first places among the `seeds`. A missing link counts as the heaviest.
    """
    columns, nearest = [], np.full(len(nodes), np.inf)
    for at in range(min(len(seeds), _LANDMARKS)):
        seeds[at] = np.argmax(nearest) if at else seeds[0]
        weight = instance.network.weigh(link_keys(nodes, np.full_like(nodes, nodes[seeds[at]])))
        known = np.isfinite(weight)
        weight[~known] = weight[known].max(initial=0)
        weight[seeds[at]] = weight.min()
        nearest = np.minimum(nearest, weight)
        nearest[seeds[at]] = -1
        columns.append(weight)
    return np.column_stack(columns)


@njit(cache=True)
def _greedy_cover(start: Ints, element: Indices, elements: int) -> Ints:
    """Again and again the set with the most new elements, the first on ties."""
    covered, chosen = np.zeros(elements, np.bool_), [0][:0]
    at_most = np.diff(start)
    while at_most.any():
        level = at_most.max()
        for member in np.flatnonzero(at_most == level):
            own = element[start[member] : start[member + 1]]
            at_most[member] = len(own) - covered[own].sum()
            if at_most[member] == level:
                covered[own], at_most[member] = True, 0
                chosen.append(int(member))
    return np.array(chosen, np.int64)
