"""What a full mesh carries, given each client's machine. This is the definition of the loads.

For a topic published at rate r on machine h, let P(s) be its plain subscriptions on s, and q(g, s)
the share of group g's that are on s. Then a message is wanted on s with the probability

    F(s) = 1 if P(s) > 0, else 1 − Π_g (1 − q(g, s))

    in(h)  += r                                also if nobody listens
    out(s) += r · (P(s) + Σ_g q(g, s))         every s
    out(h) += r · F(s);  in(s) += r · F(s)     every s ≠ h; their sum is the *forwarded* traffic

What no client is known to publish enters in equal parts on the machines that have a client.
No sum here has a negative term, so a small load stays exact beside a large one.
"""

from operator import add
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array

from ...core.arrays import Floats, Indices, Ints, totals
from .messaging import Messaging, Sparse


class Flow(NamedTuple):
    """One period's traffic, in messages or in bytes. Each array has an entry for each machine.

    Attributes
    ----------
    published, delivered
        What comes from clients, and what goes to them.
    routes
        What the machine of a row forwards to that of a column, for the known publishers.
    entry, wanted
        A machine's part in the entry of the other traffic, and how much of that it wants.
    """

    published: Floats
    delivered: Floats
    routes: Sparse
    entry: Floats
    wanted: Floats

    def __add__(self, other: "Flow") -> "Flow":  # pyright: ignore[reportIncompatibleMethodOverride]
        """With the traffic of other topics, on the same machines."""
        return Flow(*map(add, self, other))._replace(entry=self.entry)

    @property
    def received(self) -> Floats:
        return self.published + self.routes.sum(axis=0) + self.wanted * _of_others(self.entry)

    @property
    def sent(self) -> Floats:
        return self.delivered + self.routes.sum(axis=1) + self.entry * _of_others(self.wanted)

    def between(self, part: Ints) -> float:
        """What is forwarded between machines that are in different parts, such as zones."""
        routes, parts = self.routes.tocoo(), int(part.max(initial=0)) + 1
        entry, wanted = totals(part, self.entry, parts), totals(part, self.wanted, parts)
        known = routes.data[part[routes.row] != part[routes.col]].sum()
        return float(known + wanted @ _of_others(entry))

    def all_routes(self) -> Sparse:
        others = csr_array(self.entry[:, None]) @ csr_array(self.wanted[None, :])
        return self.routes + _without_diagonal(others)


def traffic(
    messaging: Messaging, size: Floats | None, machine: Indices, machines: int
) -> tuple[Flow, Flow]:
    """In messages and in bytes. A client whose `machine` is −1 has no part in it."""
    plain, share, published = (
        by_machine(own, machine, machines)
        for own in (messaging.plain, messaging.members, messaging.published)
    )
    share.data /= np.repeat(messaging.members.sum(axis=1), np.diff(share.indptr))
    wanted = wanted_by(plain, share, messaging.queue_topic)
    live = np.bincount(machine[machine >= 0], minlength=machines) > 0
    entry, sources = live / max(live.sum(), 1), published.T.tocsr()

    def flow(weight: Floats) -> Flow:
        rate, uncovered = messaging.rate * weight, messaging.uncovered * weight
        return Flow(
            published=weight @ published + uncovered.sum() * entry,
            delivered=rate @ plain + rate[messaging.queue_topic] @ share,
            routes=_without_diagonal(sources @ diags_array(weight) @ wanted),
            entry=entry,
            wanted=uncovered @ wanted,
        )

    nothing = Flow(0 * entry, 0 * entry, csr_array((machines, machines)), entry, 0 * entry)
    return flow(np.ones(len(messaging.rate))), nothing if size is None else flow(size)


def bytes_of_clients(messaging: Messaging, size: Floats) -> Floats:
    """What each client sends and gets."""
    data, members = messaging.rate * size, messaging.members
    in_groups = (data[messaging.queue_topic] / members.sum(axis=1)) @ members
    return size @ messaging.published + data @ messaging.plain + in_groups


def by_machine(by_client: Sparse, machine: Indices | Ints, machines: int) -> Sparse:
    """The sums of the columns of each machine's clients."""
    column = np.where(machine < 0, machines, machine).astype(by_client.indices.dtype)
    entries = by_client.data, column[by_client.indices], by_client.indptr
    return csr_array(entries, (by_client.shape[0], machines + 1)) @ eye_array(
        machines + 1, machines, format="csr"
    )


def wanted_by(plain: Sparse, share: Sparse, queue_topic: Indices) -> Sparse:
    """F, with a row for each topic. The product is taken as a sum of logarithms."""
    wanted = csr_array((np.ones(plain.nnz), plain.indices, plain.indptr), plain.shape)
    if share.nnz == 0:
        return wanted
    entries = share.tocoo()
    with np.errstate(divide="ignore"):
        missed = np.log1p(-entries.data)
    by_groups = csr_array((missed, (queue_topic[entries.row], entries.col)), plain.shape)
    by_groups.data = -np.expm1(by_groups.data)
    return wanted.maximum(by_groups)


def _without_diagonal(matrix: Sparse) -> Sparse:
    entries = matrix.tocoo()
    off = entries.row != entries.col
    return csr_array((entries.data[off], (entries.row[off], entries.col[off])), matrix.shape)


def _of_others(values: Floats) -> Floats:
    """For each entry, the sum of all the others."""
    before, after = (np.cumsum(np.r_[0.0, own])[:-1] for own in (values, values[::-1]))
    return before + after[::-1]
