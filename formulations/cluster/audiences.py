"""Presolve: the loads as each client's own, plus what is forwarded to each audience.

Topics with the same subscribers in the same groups are wanted on the same machines, so together
they are one *audience*. Its subscribers stand in *rows*: one for the plain ones, and one for each
group. An amount is a message count, a byte count or a connection, as in `Fleet.counted`.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, diags_array, vstack

from ...core.arrays import Flags, Floats, Ints, offsets, totals
from ...problems.cluster.instance import Cluster
from ...problems.cluster.messaging import Messaging, Sparse

IN, OUT, CONNECTED = [0, 2], [1, 3], 4
"""Among the amounts: messages and bytes in, the same out, and connections."""


@dataclass(frozen=True)
class Audiences:
    """A pair of columns is messages and bytes.

    Attributes
    ----------
    own
        The amounts that each client puts on its machine, wherever the others are.
    rows, row_start, row_size
        Each row's subscriptions by client, the first row of each audience, and a group's number of
        subscriptions. A plain row has size 0, and a 1 for each of its clients.
    senders, sender_bytes
        The messages that each client publishes to each audience, and the bytes of each entry.
    uncovered
        What each audience gets from publishers that are not known.
    entering
        The amounts that the machines in use share equally: all that those publishers send.
    """

    own: Floats
    rows: Sparse
    row_start: Ints
    row_size: Floats
    senders: Sparse
    sender_bytes: Floats
    uncovered: Floats
    entering: Floats

    @classmethod
    def of(cls, instance: Cluster) -> "Audiences":
        given = instance.messaging
        size = np.zeros(len(given.rate)) if instance.size is None else instance.size
        weight = np.column_stack([np.ones(len(size)), size])
        first, merging = _alike(given)
        rows, row_start, row_size = _rows(given, first)
        both = merging @ diags_array(1 + 1j * size) @ given.published  # bytes are imaginary
        senders = csr_array((both.data.real.copy(), both.indices, both.indptr), both.shape)
        entering = np.zeros(5)
        entering[IN] = given.uncovered @ weight
        uncovered = merging @ (given.uncovered[:, None] * weight)
        sent = both.data.imag.copy()
        own = _own(given, weight)
        return cls(own, rows, row_start, row_size, senders, sent, uncovered, entering)

    @property
    def clients(self) -> int:
        return len(self.own)

    def __len__(self) -> int:
        return len(self.uncovered)

    @cached_property
    def of_row(self) -> Ints:
        return np.repeat(np.arange(len(self)), np.diff(self.row_start))

    @cached_property
    def of_sender(self) -> Ints:
        return np.repeat(np.arange(len(self)), np.diff(self.senders.indptr))

    @cached_property
    def sent(self) -> Floats:
        """For each entry of `senders`."""
        return np.column_stack([self.senders.data, self.sender_bytes])

    @cached_property
    def covered(self) -> Floats:
        """What each audience gets from its known publishers."""
        return self.by(self.of_sender, self.sent, len(self))

    @cached_property
    def plain(self) -> Sparse:
        """For each audience, a 1 for each of its plain subscribers."""
        rows = np.flatnonzero(self.row_size == 0)
        if len(rows) == len(self.row_size):
            return self.rows
        own, sizes = self.rows[rows], np.zeros(len(self), np.int64)
        sizes[self.of_row[rows]] = np.diff(own.indptr)
        return csr_array(
            (own.data, own.indices, offsets(sizes).astype(own.indptr.dtype)), self.senders.shape
        )

    @cached_property
    def shares(self) -> Sparse:
        """For each audience, a client's share of each of its groups, and 1 if it is plain.

        A client can so have several entries, which count as their sum.
        """
        rows, size = self.rows, np.maximum(self.row_size, 1)
        data = (
            rows.data / np.repeat(size, np.diff(rows.indptr))
            if size.max(initial=1) > 1
            else rows.data
        )
        return csr_array((data, rows.indices, rows.indptr[self.row_start]), self.senders.shape)

    @staticmethod
    def by(group: np.ndarray, pairs: Floats, groups: int) -> Floats:
        return np.column_stack([totals(group, column, groups) for column in pairs.T])

    def heaviest(self, kept: Flags, machines: int) -> "Audiences":
        """Only these audiences. The others count as if no two of their clients ever met.

        So no load comes out too low, and a plan that fits here fits.
        """
        own, entering, dropped = self.own.copy(), self.entering.copy(), ~kept[:, None]
        copies = np.minimum(self.shares.sum(axis=1), machines - 1)[:, None] * dropped
        own[:, IN] += self.shares.T @ ((self.covered + self.uncovered) * dropped)
        own[:, OUT] += self.by(self.senders.indices, self.sent * copies[self.of_sender], len(own))
        entering[OUT] += (self.uncovered * (copies + dropped)).sum(axis=0)
        rows, start = kept[self.of_row], offsets(np.diff(self.row_start)[kept])
        sending = self.senders[np.flatnonzero(kept)], self.sender_bytes[kept[self.of_sender]]
        listening = self.rows[np.flatnonzero(rows)], start, self.row_size[rows]
        return Audiences(own, *listening, *sending, self.uncovered[kept], entering)


def _own(given: Messaging, weight: Floats) -> Floats:
    own, carried = np.ones((given.clients, 5)), given.rate[:, None] * weight
    for_each = carried[given.queue_topic] / given.members.sum(axis=1)[:, None]
    own[:, IN] = given.published.T @ weight
    own[:, OUT] = given.plain.T @ carried + given.members.T @ for_each
    return own


def _alike(given: Messaging) -> tuple[Ints, Sparse]:
    """A topic for each audience, and the matrix that sums the audiences' topics.

    Subscribers are compared by a random fingerprint of 128 bits.
    """
    rng = np.random.default_rng(0)
    marks = rng.integers(0, 2**64, (given.clients, 2), np.uint64)
    key = given.plain.sign().astype(np.uint64) @ marks
    of_queues = given.members.astype(np.uint64) @ marks
    np.add.at(key, given.queue_topic, (of_queues ^ of_queues >> 29) * (of_queues[:, ::-1] | 1))
    heard = np.diff(given.plain.indptr) + np.bincount(given.queue_topic, minlength=len(key)) > 0
    topics = np.flatnonzero(heard & (given.rate > 0))
    order = topics[np.lexsort(key[topics].T)]
    leads = np.r_[True, np.any(key[order[1:]] != key[order[:-1]], axis=1)][: len(order)]
    first, number = np.unique(order[leads][np.cumsum(leads) - 1], return_inverse=True)
    return first, csr_array((np.ones(len(order)), (number, order)), (len(first), len(key)))


def _rows(given: Messaging, topics: Ints) -> tuple[Sparse, Ints, Floats]:
    number = np.full(len(given.rate), -1)
    number[topics] = np.arange(len(topics))
    plain = topics[np.diff(given.plain.indptr)[topics] > 0]
    queues = np.flatnonzero(number[given.queue_topic] >= 0)
    audience, members = (
        np.r_[number[plain], number[given.queue_topic[queues]]],
        given.members[queues],
    )
    order, rows = np.argsort(audience, kind="stable"), given.plain[plain].sign()
    if len(queues):
        rows = csr_array(vstack([rows, members]))[order]
    size = np.r_[np.zeros(len(plain)), members.sum(axis=1)][order]
    return rows, offsets(np.bincount(audience, minlength=len(topics))), size
