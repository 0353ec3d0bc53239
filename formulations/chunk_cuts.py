"""Cuts that keep the pattern LP from buying a fraction of a topic's copy.

Seven pairs need two chunks where a chunk has at most five, but the LP would take 1.4 chunks of
five. Let z[k] count the topic's chunks of k pairs. Take n of its pairs and any divisor d that
leaves a remainder r, and let u be the number of those pairs that go unserved. Mixed-integer
rounding of Σ k · z[k] + u ≥ n gives

    Σ (r · ⌊k / d⌋ + min(k mod d, r)) · z[k] + u ≥ r · ⌈n / d⌉

which in the example, with d = 5, says that Σ min(k, 2) · z[k] ≥ 4. These extend the residual
capacity inequalities of network design to chunks of several sizes.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from ..core.arrays import Floats, Ints, ranks_within
from .patterns import Cuts, PatternModel

_SMALL_DIVISORS = 8
"""The divisors tried are these, and the size of the largest chunk."""
_VIOLATION = 0.02


class Pairs(NamedTuple):
    """Each cut of topic t counts its `certain` pairs, of which `missing` go unserved, and the first
    few of its others. Those are unserved by the amounts ``unserved[first[t]:first[t + 1]]``.
    """

    certain: Ints
    missing: Floats
    first: Ints
    unserved: Floats


def chunk_cuts(model: PatternModel, point: Floats, pairs: Pairs) -> tuple[Ints, Ints, Cuts]:
    """The topics that break a cut, the n of their most violated ones, and those cuts without u."""
    packing = model.packing
    divisor, size = _most_violated(packing.start, point[model.ordinary :], pairs)
    topics = np.flatnonzero(divisor)
    divisor, size, largest = divisor[topics], size[topics], packing.largest[topics]
    row, remainder = np.repeat(np.arange(len(topics)), largest), size % divisor
    chunks = packing.start[topics][row] + ranks_within(largest)
    whole, rest = np.divmod(packing.pairs[chunks], divisor[row])
    factors = remainder[row] * whole + np.minimum(rest, remainder[row])
    matrix = csr_array((factors * 1.0, (row, model.ordinary + chunks)), (len(topics), len(point)))
    return topics, size, Cuts(matrix, remainder * (size // divisor + 1.0))


@njit(cache=True)
def _most_violated(start: Ints, amount: Floats, pairs: Pairs) -> tuple[Ints, Ints]:
    """For each topic, the d and the n of its most violated cut, or 0 and 0."""
    certain, first = pairs.certain, pairs.first
    divisors, sizes = np.zeros(len(certain), np.int64), np.zeros(len(certain), np.int64)
    for t in range(len(certain)):
        largest, worst, missing = start[t + 1] - start[t], _VIOLATION, max(pairs.missing[t], 0.0)
        for others in range(first[t + 1] - first[t] + 1):
            n = certain[t] + others
            if others > 0:
                missing += max(pairs.unserved[first[t] + others - 1], 0.0)
            for d in range(largest, 1, -1):
                r = n % d
                if r <= missing or _SMALL_DIVISORS < d < largest:
                    continue
                short = r * (n // d + 1) - missing
                for k in range(1, largest + 1):
                    short -= (r * (k // d) + min(k % d, r)) * amount[start[t] + k - 1]
                if short / r > worst + 1e-6:
                    worst, divisors[t], sizes[t] = short / r, d, n
    return divisors, sizes
