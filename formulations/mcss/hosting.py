"""The core model of MCSS: which of the open topics to host, with machines priced into the load.

minimise    Σ host[t] · y[t] + Σ pair[t] · x[p]
subject to  each subscriber's x covers its need
            x[p] ≤ y[t] for an open topic. The others that a subscriber lists are hosted anyway.
"""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Flags, Floats, Indices, Ints
from ...core.model import Model, ModelBuilder
from .choices import Choices
from .merged import add_covers


class Hosting(NamedTuple):
    """For each topic: whether it is `hosted`, and the prices of hosting it and of a pair."""

    hosted: Flags
    host: Floats
    pair: Floats

    @classmethod
    def of(cls, choices: Choices, count: Ints, host: Floats, pair: Floats) -> "Hosting":
        """For a plan with this `count` of pairs. Pairs share a topic's further copies."""
        shared = (count > choices.per_copy) * host / choices.per_copy
        return cls(count > 0, host * (choices.forced == 0), pair + shared)

    def among(self, topics: Ints | Indices) -> "Hosting":
        return Hosting(self.hosted[topics], self.host[topics], self.pair[topics])

    def price(self, available: Flags) -> Floats:
        """That of a pair, to a subscriber who may take only the `available` topics."""
        return np.where(available, self.pair, 1e6 * (self.pair.max() + self.host.max()) + 1e-100)


def hosting_model(
    start: Ints, need: Floats, topic: Indices, weight: Floats, hosting: Hosting, opened: Ints
) -> Model:
    """The columns are those of the `opened` topics, and then those of the pairs."""
    builder = ModelBuilder()
    host = builder.columns("host", len(opened), cost=hosting.host[opened])
    serve = builder.columns("serve", len(topic), cost=hosting.pair[topic])
    add_covers(builder, start, weight, need, serve)
    optional = np.flatnonzero(np.isin(topic, opened))
    hosted = builder.rows(len(optional), upper=0)
    builder.add(hosted, serve[optional])
    builder.add(hosted, host[np.searchsorted(opened, topic[optional])], -1.0)
    return builder.build()
