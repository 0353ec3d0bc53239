"""The checker of WTCO: the definition of the problem, applied to an overlay."""

import numpy as np
from numba import njit

from ...core.arrays import Indices, Ints
from ...core.numbers import plain
from ..base import Infeasibility, Verdict, name_each
from ..workload import Workload
from .network import Network, ends_of

_SHOWN = 5


def check_overlay(workload: Workload, network: Network, overlay: Ints) -> Verdict:
    a, b = ends_of(overlay)
    weight = network.weigh(overlay)
    barred = np.isnan(weight)
    piece, broken = _broken_topics(workload, overlay[~barred])
    violations = [
        *name_each(
            np.flatnonzero(barred),
            lambda at: (
                f"there is no link between {network.node_id(a[at])!r} "
                f"and {network.node_id(b[at])!r}"
            ),
            "links that are not listed",
        ),
        *name_each(
            np.arange(len(broken)),
            lambda at: _in_pieces(workload, *broken[at], piece)[0],
            "disconnected topics",
        ),
    ]
    total, nodes = float(weight[~barred].sum()), max(workload.subscribers, 1)
    metrics = {
        "links": len(overlay),
        "average_weighted_degree": plain(2 * total / nodes),
        "average_degree": plain(2 * len(overlay) / nodes),
        "largest_degree": int(np.bincount(np.r_[a, b]).max(initial=0)),
    }
    return Verdict(total, violations, metrics)


def find_infeasibility(workload: Workload, network: Network) -> Infeasibility | None:
    """An overlay exists unless all the listed links together leave a topic in pieces."""
    if network.listed is None:
        return None
    piece, broken = _broken_topics(workload, network.listed.keys)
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
    shown = _some([f"{{{_some(list(map(repr, names)))}}}" for names in pieces])
    return f"topic {workload.topic_id(topic)!r} is in {len(pieces):,} pieces: {shown}", pieces


def _some(items: list[str]) -> str:
    rest = f" and {len(items) - _SHOWN:,} more" if len(items) > _SHOWN else ""
    return ", ".join(items[:_SHOWN]) + rest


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
