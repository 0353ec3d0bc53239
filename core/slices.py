"""Long kernels run in slices, so that the deadline and Ctrl-C can reach them."""

from collections.abc import Iterator

import numpy as np

from .arrays import Ints
from .deadline import Deadline, clock

_FIRST_ENTRIES = 20_000
_SECONDS = 0.05


def slices(start: Ints, deadline: Deadline) -> Iterator[tuple[int, int]]:
    """Consecutive ranges of CSR rows, each a moment's work for the caller, until the deadline."""
    first, entries = 0, _FIRST_ENTRIES
    while first < len(start) - 1 and not deadline.expired:
        last = int(np.searchsorted(start, start[first] + entries))
        last = min(max(last, first + 1), len(start) - 1)
        began = clock()
        yield first, last
        first = last
        entries = max(1, int(entries * min(4.0, _SECONDS / max(clock() - began, 1e-6))))
