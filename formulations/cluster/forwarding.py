"""The forwarding in one state of the cluster, as columns and rows of a model.

With x(c, m) = 1 where client c is on machine m, and the groups j of an audience in some order:

    G(j, m) ≥ Σ_c share(c, j) · max(x(c, m), G(j − 1, m))      1 − Π (1 − q), a factor at a time
    F(m)    ≥ G(j, m), and ≥ x(c, m) for each plain subscriber c
    T(p, m) ≥ max(x(p, m), F(m))                               publisher p's message is on m
    Σ_m Y(p, m) ≥ Σ_m T(p, m) − 1, and Y(p, m) = 0 off p's own machine: the copies that it forwards

Every load rises with each of these, so lower limits make the model exact.
"""

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Flags, Floats, Ints, totals
from ...core.model import ModelBuilder
from .audiences import Audiences

_FINEST = 2**16
_PARTS = 1024
"""The uncovered traffic counts in so many parts, so that a solver's tolerance is a slight one."""


class Forwarding:
    """`wants` is F, `takes` T and `copies` Y. An audience's columns count in parts of its `scale`.

    That makes them whole, unless its groups are too large. Solvers gain much by branching on them.
    """

    def __init__(self, builder: ModelBuilder, audiences: Audiences, x: Ints) -> None:
        self._builder, self._audiences, self._x = builder, audiences, x
        logarithm = totals(
            audiences.of_row, np.log(np.maximum(audiences.row_size, 1)), len(audiences)
        )
        self._whole = logarithm < np.log(_FINEST)
        self.scale = np.rint(np.exp(logarithm * self._whole))
        everyone, sender = np.arange(len(audiences)), audiences.of_sender
        self.wants = self._columns("wants", everyone)
        plain = audiences.plain.tocoo()
        self._at_least(self.wants[plain.row], x[plain.col], self.scale[plain.row])
        self._groups()
        self.takes, at = self._columns("takes", sender), x[audiences.senders.indices]
        self._at_least(self.takes, at, self.scale[sender])
        self._at_least(self.takes, self.wants[sender])
        most = np.minimum(np.ceil(audiences.shares.sum(axis=1)), x.shape[1] - 1)[sender]
        self.copies = self._columns("copies", sender, most)
        rows = builder.rows(at.shape, "from_its_machine", upper=0)
        builder.add(rows, self.copies)
        builder.add(rows, at, -(most * self.scale[sender])[:, None])
        rows = builder.rows(len(sender), "copies_made", lower=-self.scale[sender])[:, None]
        builder.add(rows, self.copies)
        builder.add(rows, self.takes, -1)

    def spanning(self, spans: Floats) -> None:
        """Cuts: each audience is wanted on at least so many machines, and copied to all but one."""
        wide = np.flatnonzero(spans > 1)
        rows = self._builder.rows(len(wide), "span", lower=(spans * self.scale)[wide])
        self._builder.add(rows[:, None], self.wants[wide])
        own = self._audiences
        sent = np.flatnonzero(spans[own.of_sender] > 1)
        least = ((spans - 1) * self.scale)[own.of_sender[sent]]
        self._at_least(self.copies[sent], self._x[own.senders.indices[sent]], least)

    def per_sender(self, values: Floats) -> Floats:
        """Coefficients for `takes` or `copies`, from an amount for each publication."""
        return (values / self.scale[self._audiences.of_sender])[:, None]

    def between(self, zone: Ints) -> Ints:
        """Columns by publication and zone: the copies that go there from another zone."""
        sender, zones = self._audiences.of_sender, np.bincount(zone)
        scale, at = self.scale[sender, None], self._x[self._audiences.senders.indices]
        far = self._builder.columns(
            "far", (len(sender), len(zones)), upper=scale * zones, integer=self._whole[sender, None]
        )
        rows = self._builder.rows(far.shape, "far_copies", lower=0)
        self._builder.add(rows, far)
        self._builder.add(rows[:, zone], self.wants[sender], -1)
        self._builder.add(rows[:, zone], at, scale * zones[zone])
        return far

    def _groups(self) -> None:
        own, builder = self._audiences, self._builder
        groups = np.flatnonzero(own.row_size)
        audience, members = own.of_row[groups], own.rows[groups].tocoo()
        reached = self._columns("reached", audience)
        self._at_least(self.wants[audience], reached)
        rows = builder.rows(reached.shape, "group", lower=0)
        builder.add(rows, reached, own.row_size[groups, None])
        later = (np.diff(audience, prepend=-1) == 0)[members.row]
        scale, at = self.scale[audience[members.row]], self._x[members.col]
        builder.add(rows[members.row[~later]], at[~later], -(members.data * scale)[~later, None])
        either = self._columns("either", audience[members.row[later]])
        self._at_least(either, at[later], scale[later])
        self._at_least(either, reached[members.row[later] - 1])
        builder.add(rows[members.row[later]], either, -members.data[later, None])

    def _columns(self, name: str, audience: Ints, most: ArrayLike = 1.0) -> Ints:
        shape, upper = (len(audience), self._x.shape[1]), (most * self.scale[audience])[:, None]
        return self._builder.columns(name, shape, upper=upper, integer=self._whole[audience, None])

    def _at_least(self, larger: Ints, smaller: Ints, times: Floats | None = None) -> None:
        rows = self._builder.rows(larger.shape, "at_least", lower=0)
        self._builder.add(rows, larger)
        self._builder.add(rows, smaller, -1 if times is None else -times[:, None])


class Entry:
    """The uncovered traffic in one state: each of the k machines with clients has a part in k.

    `live` is 1 for those machines, and ``few[j]`` where they number ``counts[j]`` or fewer.
    """

    def __init__(self, builder: ModelBuilder, x: Ints, flows: Forwarding, fewest: int) -> None:
        self._builder, self._flows, machines = builder, flows, x.shape[1]
        self._live = in_use(builder, [x], builder.columns("live", machines))
        self._counts = np.arange(min(max(fewest, 1), machines), machines + 1)
        self._few = builder.columns("few", len(self._counts))
        builder.add(builder.rows(1, "enough_live", lower=self._counts[0]), self._live)
        rows = builder.rows(len(self._counts), "more_live", lower=self._counts + 1)
        builder.add(rows[:, None], self._live)
        builder.add(rows, self._few, self._counts + 1 - self._counts[0])

    def amounts(
        self, of_audiences: Floats, total: float, inward: float, to: Flags
    ) -> tuple[Ints, Floats]:
        """Columns for each machine, and their coefficients. With W(m) = Σ F(m) · `of_audiences`:

        inward · (W(m) + (total − W(m)) / k)  +  Σ W(s) / k, over the s that ``to[m]`` flags
        """
        builder, flows, machines = self._builder, self._flows, len(self._live)
        wanted, part = (
            builder.columns(name, machines, upper=_PARTS, integer=False)
            for name in ("wanted", "part")
        )
        rows = builder.rows(machines, "uncovered", lower=0)
        builder.add(rows, wanted)
        builder.add(rows, flows.wants, -(of_audiences / total * _PARTS / flows.scale)[:, None])
        big = _PARTS * (inward + to.sum(axis=1))
        rows = builder.rows((len(self._counts), machines), "even", lower=inward * _PARTS - 2 * big)
        builder.add(rows, part, self._counts[:, None])
        builder.add(rows, wanted, inward)
        builder.add(rows[:, :, None], wanted, -1.0 * to)
        builder.add(rows, self._few[:, None], -big)
        builder.add(rows, self._live, -big)
        return np.stack([wanted, part]), np.array([[inward], [1.0]]) * total / _PARTS


def in_use(builder: ModelBuilder, places: list[Ints], used: Ints) -> Ints:
    """Tie a column for each machine to whether any of the `places` has a client there."""
    none = builder.rows(len(used), "unused", upper=0)
    builder.add(none, used)
    for x in places:
        rows = builder.rows(x.shape, "used", upper=0)
        builder.add(rows, x)
        builder.add(rows, used, -1)
        builder.add(none, x, -1)
    return used
