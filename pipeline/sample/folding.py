"""Give a uniform sample of subscribers its sharing back, by folding alike topics into one.

Of a topic's `a` subscribers a small sample has one or none, so that nobody shares anything. Let each
drawn pair stand for 1 / a of a topic. Topics of about the same audience and rate are folded until
their parts make a whole one, which then has about that audience again. Topics with a drawn
subscriber in common stay apart, so that everyone keeps their number of topics, and a dense
workload, which loses no sharing, is left as it is.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from ...core.arrays import Flags, Floats, Indices, Ints, offsets
from ...core.arrow import compute, from_numpy
from ...problems.workload import Workload

_AUDIENCE_STEP = 3.0
"""Audiences within the same power of this are alike."""
_OPEN_FOLDS = 32


@dataclass(frozen=True)
class Folded:
    """Topic t of the `workload` has the id and rate of topic ``origin[t]``, and `parts` near 1."""

    workload: Workload
    origin: Ints
    parts: Floats


def fold(drawn: Workload, audience: Ints, alone: Flags, rng: np.random.Generator) -> Folded:
    """`drawn` has the sampled subscribers and all the topics, whose true `audience` is given.

    Topics marked `alone` are not folded. A fold is named after the topic of a random one of its
    pairs, which keeps the distribution of the pairs' rates.
    """
    topics = np.flatnonzero(drawn.audience)
    size = np.floor(np.log(audience[topics]) / np.log(_AUDIENCE_STEP) + 1e-9).astype(np.int64)
    kind = np.where(alone[topics], -1 - topics, size)
    order = np.lexsort((rng.random(len(topics)), drawn.rate[topics], kind))
    part, owner = drawn.audience / np.maximum(audience, 1), drawn.subscriber_of_pairs()
    followers = owner[np.argsort(drawn.topic, kind="stable")]
    rows = (drawn.start, drawn.topic, offsets(drawn.audience), followers)
    fold_of_pair = _first_fit(topics[order], kind[order], part, *rows)[drawn.topic]
    shuffled = rng.permutation(drawn.pairs)
    named = drawn.topic[shuffled[np.unique(fold_of_pair[shuffled], return_index=True)[1]]]
    origin, number = np.unique(named.astype(np.int64), return_inverse=True)
    ids, topic = compute.take(drawn.topic_ids, from_numpy(origin)), number[fold_of_pair]
    workload = Workload.from_pairs(ids, drawn.rate[origin], drawn.subscriber_ids, owner, topic)
    return Folded(workload, origin, np.bincount(topic, 1 / audience[drawn.topic], len(origin)))


@njit(cache=True)
def _first_fit(
    order: Ints,
    kind: Ints,
    part: Floats,
    start: Ints,
    topic: Indices,
    first_follower: Ints,
    followers: Indices,
) -> Ints:
    """Each topic's fold: the first recent one of its kind that it brings nearer to a whole."""
    fold, folds, oldest = np.full(len(part), -1), 0, 0
    filled, barred_for = np.zeros(len(order)), np.full(len(order), -1)
    for place, t in enumerate(order):
        oldest = max(oldest if kind[place] == kind[place - 1] else folds, folds - _OPEN_FOLDS)
        for v in followers[first_follower[t] : first_follower[t + 1]]:
            for other in topic[start[v] : start[v + 1]]:
                if fold[other] >= 0:
                    barred_for[fold[other]] = t
        chosen = oldest
        while chosen < folds and (barred_for[chosen] == t or filled[chosen] + part[t] / 2 > 1):
            chosen += 1
        fold[t], folds = chosen, max(folds, chosen + 1)
        filled[chosen] += part[t]
    return fold
