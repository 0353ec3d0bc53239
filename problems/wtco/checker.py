"""The checker of WTCO: the definition of the problem, applied to an overlay."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from numba import njit

from ...core.arrays import Indices, Ints
from ...core.numbers import plain
from ...core.table import Table
from ...core.text import listing
from ..base import Infeasibility, Verdict, name_each, row_faults
from ..ids import positions
from ..workload import Workload, pair_keys
from .network import ends_of, graph_of, link_keys

if TYPE_CHECKING:
    from .instance import Wtco


def check_overlay(instance: "Wtco", overlay: Ints) -> Verdict:
    workload, network, (a, b) = instance.workload, instance.network, ends_of(overlay)
    weight = network.weigh(overlay)
    barred = np.isnan(weight)
    piece, broken = _broken_topics(workload, overlay[~barred])
    names = network.node_id
    violations = name_each(
        np.flatnonzero(barred),
        lambda at: f"there is no link between {names(a[at])!r} and {names(b[at])!r}",
        "links that are not listed",
    )
    violations += name_each(
        np.arange(len(broken)),
        lambda at: _in_pieces(workload, *broken[at], piece)[0],
        "disconnected topics",
    )
    total, nodes = float(weight[~barred].sum()), max(workload.subscribers, 1)
    metrics = {
        "links": len(overlay),
        "average_weighted_degree": plain(2 * total / nodes),
        "average_degree": plain(2 * len(overlay) / nodes),
        "largest_degree": int(np.bincount(np.r_[a, b]).max(initial=0)),
    }
    return Verdict(total, violations, metrics)


def check_trees(instance: "Wtco", overlay: Ints, tables: Mapping[str, Table]) -> list[str]:
    """A violation for each row that is no use of the overlay, and each topic that is no tree."""
    workload, trees = instance.workload, tables["trees"]
    ids = {name: trees.ids(name) for name in ("topic", "a", "b")}
    topic = positions(ids["topic"], workload.topic_ids)
    a, b = (positions(ids[end], instance.network.node_ids) for end in ("a", "b"))
    pairs = np.append(pair_keys(workload.subscriber_of_pairs(), workload.topic), 2**63 - 1)
    tail, head = (np.searchsorted(pairs, pair_keys(end, topic)) for end in (a, b))
    follow = (pairs[tail] == pair_keys(a, topic)) & (pairs[head] == pair_keys(b, topic))
    sound = follow & np.isin(link_keys(a, b), overlay)
    causes = {
        "{a} and {b} do not both subscribe to {topic}": ~follow,
        "the overlay does not link {a} and {b}": follow & ~sound,
    }
    return row_faults(trees, ids, causes) + _not_trees(workload, tail[sound], head[sound])


def _not_trees(workload: Workload, tail: Ints, head: Ints) -> list[str]:
    """Without a cycle, a graph has as many vertices as edges and pieces together."""
    from scipy.sparse.csgraph import connected_components

    graph = graph_of(tail, head, np.ones(len(tail)), workload.pairs)
    heads = np.unique(connected_components(graph, directed=False)[1], return_index=True)[1]
    pieces, edges = (
        np.bincount(workload.topic[some], minlength=workload.topics) for some in (heads, tail)
    )
    return name_each(
        np.flatnonzero(pieces > 1),
        lambda t: f"the tree of topic {workload.topic_id(t)!r} is in {pieces[t]:,} pieces",
        "trees in pieces",
    ) + name_each(
        np.flatnonzero(edges + pieces > workload.audience),
        lambda t: f"the tree of topic {workload.topic_id(t)!r} has a cycle",
        "trees with a cycle",
    )


def find_infeasibility(instance: "Wtco") -> Infeasibility | None:
    """An overlay exists unless all the listed links together leave a topic in pieces."""
    workload, listed = instance.workload, instance.network.listed
    if listed is None:
        return None
    piece, broken = _broken_topics(workload, listed.keys)
    if not broken:
        return None
    sentence, pieces = _in_pieces(workload, *broken[0], piece)
    others = f" Other topics in pieces: {len(broken) - 1:,}." if len(broken) > 1 else ""
    topics = [workload.topic_id(topic) for topic, _ in broken]
    return Infeasibility(
        f"even with every listed link, {sentence}.{others} List a link between its pieces",
        {"topic": topics[0], "pieces": pieces, "topics": topics},
    )


def _broken_topics(workload: Workload, links: Ints) -> tuple[Indices, list[tuple[int, Ints]]]:
    """The piece of each pair, and each topic that has several, with its pairs."""
    piece = _pieces(workload.start, workload.topic, links, workload.pairs - workload.topics)
    heads = workload.topic[piece == np.arange(workload.pairs)]
    broken = np.bincount(heads, minlength=workload.topics) > 1
    pairs = np.flatnonzero(broken[workload.topic])
    pairs = pairs[np.argsort(workload.topic[pairs], kind="stable")]
    groups = np.split(pairs, np.cumsum(workload.audience[broken]))
    return piece, list(zip(np.flatnonzero(broken).tolist(), groups, strict=False))


def _in_pieces(
    workload: Workload, topic: int, pairs: Ints, piece: Indices
) -> tuple[str, list[list[str]]]:
    """A sentence on a topic's pieces, and the subscribers of each, the smallest piece first."""
    subscribers = np.searchsorted(workload.start, pairs, side="right") - 1
    members: dict[int, list[str]] = {}
    for head, name in zip(piece[pairs], workload.subscriber_ids.take(subscribers), strict=True):
        members.setdefault(head, []).append(name.as_py())
    pieces = sorted(members.values(), key=len)
    shown = listing([f"{{{listing(list(map(repr, names)))}}}" for names in pieces])
    return f"topic {workload.topic_id(topic)!r} is in {len(pieces):,} pieces: {shown}", pieces


@njit(cache=True, nogil=True)
def _pieces(start: Ints, topic: Indices, links: Ints, missing: int) -> Indices:
    """For each pair, the first pair that it can reach through subscribers of its topic."""
    head = np.arange(len(topic), dtype=np.int32)
    for link in links:
        a, b = link >> 32, link & 0xFFFFFFFF
        if missing == 0:
            break
        if b >= len(start) - 1:
            continue
        other = start[b]
        for pair in range(start[a], start[a + 1]):
            while other < start[b + 1] and topic[other] < topic[pair]:
                other += 1
            if other < start[b + 1] and topic[other] == topic[pair]:
                one, two = _head_of(head, pair), _head_of(head, other)
                head[max(one, two)] = min(one, two)
                missing -= one != two
    for pair in range(len(topic)):
        head[pair] = head[head[pair]]
    return head


@njit(cache=True)
def _head_of(head: Indices, pair: int) -> int:
    while head[pair] != pair:
        head[pair] = head[head[pair]]
        pair = head[pair]
    return pair
