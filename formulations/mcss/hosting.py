"""The core model of MCSS: which of the open topics to host, with machines priced into the load.

minimise    Σ host[t] · y[t] + Σ weight · pair[t] · x[p]
subject to  each group's x covers its need
            x[p] ≤ y[t] for an open topic. The others that a group lists are hosted anyway.
"""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Flags, Floats
from ...core.model import ModelBuilder
from ..groups import SubscriberGroups
from .merged import add_covers


class Hosting(NamedTuple):
    """For each topic: whether it is `hosted`, and the prices of hosting it and of a pair."""

    hosted: Flags
    host: Floats
    pair: Floats

    def price(self, free: Flags) -> Floats:
        """That of a pair, to a subscriber who must pay for hosting any topic but the `free`."""
        return self.pair + self.host * ~free


class HostingModel:
    def __init__(self, groups: SubscriberGroups, hosting: Hosting, is_open: Flags) -> None:
        self._hosted, host, pair = hosting
        builder, owner = ModelBuilder(), groups.owner()
        self._topics = np.flatnonzero(is_open)
        cost = groups.weight[owner] * pair[groups.topic]
        serve = builder.columns("serve", len(owner), cost=cost)
        self._host = builder.columns("host", len(self._topics), cost=host[self._topics])
        add_covers(builder, groups.start, groups.gives, groups.need, serve)
        optional = np.flatnonzero(is_open[groups.topic])
        hosted = builder.rows(len(optional), upper=0)
        builder.add(hosted, serve[optional])
        builder.add(hosted, self._host[np.searchsorted(self._topics, groups.topic[optional])], -1.0)
        self.model = builder.build()

    def lift(self, values: Floats) -> Flags:
        """The hosted topics, with the open ones as the solution has them."""
        hosted = self._hosted.copy()
        hosted[self._topics] = values[self._host] > 0.5
        return hosted
