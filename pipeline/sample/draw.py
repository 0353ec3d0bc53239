"""A uniform draw of subscribers. The lowest random keys, from the seed and the id, win.

So neither the order of the rows nor their partitioning has any part in it.
"""

import math
import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from ...core.arrays import Indices, Ints, ranks_within
from ...core.arrow import compute, from_numpy, to_numpy
from ...core.errors import InputError
from ...core.id_index import fingerprints
from ...core.random import random_keys
from ...problems.ids import number_ids, positions
from ...problems.workload import Workload

Gather = Callable[[Callable[[Workload, Indices], list[pa.Table]]], list[list[pa.Table]]]
"""Applies a function to each part of a workload, and the numbers of its topics in the whole."""


@dataclass(frozen=True)
class Drawn:
    """A `share` of the subscribers and the topics that they follow, both in the order of their ids.

    For each of those topics: its number in the whole workload, and its `audience` there.
    """

    workload: Workload
    origin: Ints
    audience: Ints
    share: float


def winners(ids: pa.Array, size: int, seed: int) -> Ints:
    """The positions of the drawn ids, in the order of the ids."""
    draws = random_keys(seed, fingerprints(ids))
    near = np.flatnonzero(draws <= np.partition(draws, size - 1)[size - 1])
    near = near[_order(compute.take(ids, from_numpy(near)))]
    return near[np.sort(np.argsort(draws[near], kind="stable")[:size])]


def draw_workloads(
    whole: Workload, subscribers: int, gather: Gather, size: int, seeds: Sequence[int]
) -> list[Drawn]:
    """One for each seed, in one pass. Only those with a low key leave their parts.

    Of `whole` this reads the topics alone.
    """
    highest = (size + 5 * math.sqrt(size) + 10) / subscribers
    while True:
        parts = gather(partial(_pairs_with_low_keys, seeds, highest))
        tables = [pa.concat_tables(own) for own in zip(*parts, strict=True)]
        if all(len(compute.unique(table["subscriber"])) >= size for table in tables):
            break
        highest *= 2
    return [
        _drawn(whole, table, size, seed, size / subscribers)
        for table, seed in zip(tables, seeds, strict=True)
    ]


def _pairs_with_low_keys(
    seeds: Sequence[int], highest: float, part: Workload, topics: Indices
) -> list[pa.Table]:
    keys, tables = fingerprints(part.subscriber_ids), []
    for seed in seeds:
        low = np.flatnonzero(random_keys(seed, keys) < highest)
        follows = part.start[low + 1] - part.start[low]
        owner = np.repeat(low, follows)
        topic = topics[part.topic[part.start[owner] + ranks_within(follows)]]
        rows = part.traits.rows(part.subscriber_ids, owner)
        tables.append(rows.append_column("topic", from_numpy(topic)))
    return tables


def _drawn(whole: Workload, pairs: pa.Table, size: int, seed: int, share: float) -> Drawn:
    candidates = number_ids(pairs["subscriber"])[0]
    ids = compute.take(candidates, from_numpy(winners(candidates, size, seed)))
    subscriber = positions(pairs["subscriber"], ids)
    followed, topic = np.unique(to_numpy(pairs["topic"])[subscriber >= 0], return_inverse=True)
    order = _order(compute.take(whole.topic_ids, from_numpy(followed)))
    origin = followed[order].astype(np.int64)
    workload = Workload.from_pairs(
        compute.take(whole.topic_ids, from_numpy(origin)),
        whole.rate[origin],
        ids,
        subscriber[subscriber >= 0],
        np.argsort(order)[topic],
    )
    workload = replace(workload, traits=replace(whole.traits.of(pairs, ids), unmatched=0))
    return Drawn(workload.with_columns_of(whole, origin), origin, whole.audience[origin], share)


def _order(ids: pa.Array) -> Ints:
    return to_numpy(compute.sort_indices(ids)).astype(np.int64)


def require_drawable(size: object, seeds: Sequence[object]) -> None:
    if not (isinstance(size, numbers.Integral) and int(size) >= 1):
        raise InputError(f"subscribers is {size!r}: must be a whole number, 1 or more")
    for seed in seeds:
        if not (isinstance(seed, numbers.Integral) and 0 <= int(seed) < 2**63):
            raise InputError(f"seed is {seed!r}: must be a whole number, from 0 to below 2^63")


def require_enough(size: int, everyone: int) -> None:
    if size > everyone:
        raise InputError(
            f"a sample of {size:,} subscribers is more than the {everyone:,} there are"
        )
