"""Give a uniform sample of subscribers its sharing back, by folding alike topics into one.

Of a topic's `a` subscribers a small sample has one or none, so nobody shares anything. Let each
drawn pair stand for 1 / a of a topic. Topics of about the same audience and rate are folded until
their parts make a whole one, which then has about that audience again. Topics with a drawn
subscriber in common stay apart, so that everyone keeps their number of topics, and a dense
workload, which loses no sharing, is left as it is.
"""

from dataclasses import dataclass, replace

import numpy as np
from numba import njit

from ...core.arrays import Floats, Indices, Ints, offsets
from ...core.arrow import compute, from_numpy
from ...problems.workload import Workload
from .draw import Drawn

_AUDIENCE_STEP = 3.0
"""Audiences within the same power of this are alike."""
_OPEN_FOLDS = 32


@dataclass(frozen=True)
class Folded:
    """Topic t is named after topic ``origin[t]`` of the whole, and its `parts` are near 1.

    `number` has the fold of each drawn topic.
    """

    workload: Workload
    origin: Ints
    parts: Floats
    number: Ints


def fold(drawn: Drawn, rng: np.random.Generator, apart: Ints | int = 0) -> Folded:
    """A fold has the id and rate of a random one of its pairs, which keeps the rates' distribution.

    Topics of rate 0 fold only with one another, and so do those set `apart` by a 1 or a 2.
    """
    own, audience = drawn.workload, drawn.audience
    size = np.floor(np.log(audience) / np.log(_AUDIENCE_STEP) + 1e-9).astype(np.int64)
    kind = 4 * size + np.where(own.rate == 0, 3, apart)
    order, owner = np.lexsort((rng.random(own.topics), own.rate, kind)), own.subscriber_of_pairs()
    rows = (
        own.start,
        own.topic,
        offsets(own.audience),
        owner[np.argsort(own.topic, kind="stable")],
    )
    fold_of_topic = _first_fit(order, kind[order], own.audience / audience, *rows)
    shuffled = rng.permutation(own.topic)
    named = shuffled[np.unique(fold_of_topic[shuffled], return_index=True)[1]]
    kept, number = np.unique(named, return_inverse=True)
    ids, topic = compute.take(own.topic_ids, from_numpy(kept)), number[fold_of_topic]
    workload = Workload.from_pairs(ids, own.rate[kept], own.subscriber_ids, owner, topic[own.topic])
    parts = np.bincount(topic, own.audience / audience).astype(np.float64)
    workload = replace(workload, traits=own.traits)
    return Folded(workload.with_columns_of(own, kept), drawn.origin[kept], parts, topic)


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
