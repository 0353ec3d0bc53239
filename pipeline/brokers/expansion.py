"""From filters to pairs. (Receivers × filters) times (filters × topics) counts the copies."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice

import numpy as np
import pyarrow as pa
from scipy import sparse

from ...core.arrays import Indices, Ints, offsets, ranks_within
from ...core.arrow import compute, text_column, to_numpy
from ...problems.workload import pair_keys
from ..report import Unmatched
from .export import Export, Receiver
from .wildcards import require_room


@dataclass(frozen=True)
class Expansion:
    """The pairs, in the order of their ids.

    `further_subscribers` stand for second and later copies. In `overlaps_merged` pairs several
    filters match, and one copy is sent.
    """

    subscriber_ids: pa.Array
    subscriber: Indices
    topic: Indices
    further_subscribers: int
    overlaps_merged: int
    unmatched: list[Unmatched]


def expand(export: Export, topics: int) -> Expansion:
    receivers = list(dict.fromkeys(each.receiver for each in export.subscriptions))
    copies = _count_copies(export, receivers, topics)
    owner = np.repeat(np.arange(len(receivers)), np.diff(copies.indptr))
    once = np.array([each.once for each in receivers], np.bool_)[owner]
    sent = np.where(once, 1, copies.data)
    most = np.zeros(len(receivers), sent.dtype)
    np.maximum.at(most, owner, sent)
    names = _distinct_names(receivers)
    ids = text_column(list(_with_copies(names, most)))
    order = compute.sort_indices(ids)
    rank = np.argsort(to_numpy(order))
    subscriber = rank[np.repeat(offsets(most)[owner], sent) + ranks_within(sent)]
    keys = np.sort(
        pair_keys(subscriber, np.repeat(copies.indices.astype(np.int32, copy=False), sent))
    )
    name_of = dict(zip(receivers, names, strict=True))
    return Expansion(
        subscriber_ids=ids.take(order),
        subscriber=(keys >> 32).astype(np.int32),
        topic=keys.astype(np.int32),  # the low half of a key
        further_subscribers=len(ids) - int(np.count_nonzero(most)),
        overlaps_merged=int(np.count_nonzero(copies.data > sent)),
        unmatched=[
            Unmatched(name_of[receiver], *its_filter)
            for receiver, its_filter in dict.fromkeys(export.subscriptions)
            if not len(export.matches.get(its_filter, ()))
        ],
    )


def _count_copies(export: Export, receivers: list[Receiver], topics: int) -> sparse.csr_array:
    matches = export.matches
    row_of = {receiver: row for row, receiver in enumerate(receivers)}
    column_of = {each: column for column, each in enumerate(matches)}
    cells = [(row_of[who], column_of[it]) for who, it in export.subscriptions if it in column_of]
    rows, columns = np.array(cells, np.int64).reshape(-1, 2).T
    sizes = np.array([len(found) for found in matches.values()], np.int64)
    require_room(int(sizes[columns].sum()))
    shape = (len(receivers), len(matches))
    holds = sparse.csr_array((np.ones(len(rows), np.int32), (rows, columns)), shape)
    matched = np.concatenate([np.empty(0, np.int32), *matches.values()])
    entries = (np.ones(len(matched), np.int32), matched, offsets(sizes))
    return sparse.csr_array(holds @ sparse.csr_array(entries, (len(matches), topics)))


def _distinct_names(receivers: Sequence[Receiver]) -> list[str]:
    """A name that several have is followed by each one's detail."""
    holders, names = Counter(each.name for each in receivers), []
    taken = set(holders)
    for name, detail, _ in receivers:
        if holders[name] > 1:
            while name in taken:
                name = f"{name} ({detail})"
            taken.add(name)
        names.append(name)
    return names


def _with_copies(names: list[str], most: Indices | Ints) -> Iterator[str]:
    """Each name, then ``name#2`` and so on, passing over any that is a receiver's own."""
    taken = set(names)
    for name, copies in zip(names, most.tolist(), strict=True):
        if copies:
            yield name
            numbered = (f"{name}#{number}" for number in count(2))
            yield from islice((each for each in numbered if each not in taken), copies - 1)
