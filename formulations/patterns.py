"""A model with a column for each way to fill a machine, of which there are too many to list.

A *chunk* is some pairs of one topic on one machine, with the topic's copy. A *pattern* is a kind of
machine and the chunks on it, at most one of each topic. Its cost and its column are the sums of
theirs. The rest of the model, such as the subscribers' choices, is an ordinary `Model`.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack, vstack

from ..core.arrays import Floats, Ints, offsets, ranks_within
from ..core.labels import Block
from ..core.model import Model
from ..problems.placement import Chunks

Pattern = tuple[int, ...]
"""The numbers of its chunks in rising order, and last the number of chunks plus its kind."""
Machines = Counter[Pattern]
"""How many machines each pattern fills."""


@dataclass(frozen=True)
class Packing:
    """What fits on a machine. Loads and rooms have a column for each limit.

    Topic t has `count[t]` pairs, and a chunk for each number of them up to `largest[t]`. A chunk
    weighs `host[t]`, and `pair[t]` for each pair. `rooms` has a row for each kind of machine.
    The search for patterns is quickest with the heavy topics first.
    """

    host: Floats
    pair: Floats
    count: Ints
    largest: Ints
    rooms: Floats

    @cached_property
    def start(self) -> Ints:
        """Topic t has the chunks ``start[t]:start[t + 1]``."""
        return offsets(self.largest)

    @cached_property
    def topic(self) -> Ints:
        return np.repeat(np.arange(len(self.largest)), self.largest)

    @cached_property
    def pairs(self) -> Ints:
        return ranks_within(self.largest) + 1

    @cached_property
    def load(self) -> Floats:
        return self.host[self.topic] + self.pairs[:, None] * self.pair[self.topic]

    @property
    def chunks(self) -> int:
        return len(self.topic)

    def pattern(self, kind: int, topics: Ints, pairs: Ints) -> Pattern:
        """With the largest chunks that have no more than these pairs."""
        pairs = np.minimum(pairs, self.largest[topics])
        chunks = (self.start[topics] + pairs - 1)[pairs > 0]
        return (*sorted(chunks.tolist()), self.chunks + kind)

    def contents(self, machines: Machines) -> Chunks:
        """The machines are numbered in the order of their patterns."""
        chunks = np.fromiter(chain.from_iterable(pattern[:-1] for pattern in machines), np.int64)
        sizes = np.array([len(pattern) - 1 for pattern in machines], np.int64)
        own = np.repeat(np.arange(len(machines)), np.array(list(machines.values()), np.int64))
        machine = np.repeat(np.arange(len(own)), sizes[own])
        chunks = chunks[offsets(sizes)[own[machine]] + ranks_within(sizes[own])]
        return Chunks(self.topic[chunks], machine, self.pairs[chunks])


class Cuts(NamedTuple):
    """Rows ``matrix · (the ordinary columns, the chunks, the kinds) ≥ least``."""

    matrix: Any
    least: Floats


@dataclass(frozen=True)
class PatternModel:
    """Minimises. The columns of `whole` are the ordinary ones, the chunks, and the kinds.

    The last two are the *parts* of patterns, and no variables themselves. Each kind is in just one
    row, which has an upper limit: row k counts the machines of kind k. With `rented`, the first
    column is the number of machines. Its upper limit holds for the plans worth finding, but the LP
    may pass it and so is always feasible. `guess` has duals to start from. The costs of plans
    differ from the offset by multiples of `step`.
    """

    whole: Model
    packing: Packing
    guess: Floats
    step: float | None
    rented: bool = False

    @property
    def kinds(self) -> int:
        return len(self.packing.rooms)

    @property
    def ordinary(self) -> int:
        """The number of ordinary columns."""
        return self.whole.columns - self.packing.chunks - self.kinds

    @cached_property
    def matrix(self) -> Any:
        whole = self.whole
        return csr_array((whole.value, whole.index, whole.start), (whole.rows, whole.columns))

    @cached_property
    def by_column(self) -> Any:
        return self.matrix.T.tocsr()

    @cached_property
    def magnitudes(self) -> Any:
        return abs(self.by_column)

    def parts_of(self, patterns: Sequence[Pattern]) -> Any:
        """A sparse row for each pattern, over the columns of `whole`."""
        start = offsets(np.fromiter(map(len, patterns), np.int64, len(patterns)))
        parts = np.fromiter(chain.from_iterable(patterns), np.int64) + self.ordinary
        return csr_array((np.ones(len(parts)), parts, start), (len(patterns), self.whole.columns))

    def with_cuts(self, cuts: Cuts) -> "PatternModel":
        whole, matrix = self.whole, vstack([self.matrix, cuts.matrix], format="csr")
        whole = replace(
            _with_matrix(whole, matrix),
            row_lower=np.concatenate([whole.row_lower, cuts.least]),
            row_upper=np.concatenate([whole.row_upper, np.full(len(cuts.least), np.inf)]),
        )
        return replace(self, whole=whole, guess=np.pad(self.guess, (0, len(cuts.least))))

    def over(self, patterns: Sequence[Pattern]) -> Model:
        """The integer model with the ordinary columns and then these patterns."""
        whole, own, parts = self.whole, self.ordinary, self.parts_of(patterns)
        matrix = hstack([self.matrix[:, :own], self.matrix @ parts.T], format="csr")
        most = np.minimum.reduceat(whole.upper[parts.indices], parts.indptr[:-1])
        return replace(
            _with_matrix(whole, matrix),
            cost=np.concatenate([whole.cost[:own], parts @ whole.cost]),
            upper=np.concatenate([whole.upper[:own], most]),
            integer=np.concatenate([whole.integer[:own], np.ones(len(patterns), np.bool_)]),
            blocks=(*whole.blocks[:-2], Block("patterns", len(patterns))),
            row_blocks=(Block("row", whole.rows),),
        )


def _with_matrix(model: Model, matrix: Any) -> Model:
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    start, index = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32)
    return replace(model, start=start, index=index, value=matrix.data)
