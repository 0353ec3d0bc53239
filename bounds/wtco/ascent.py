"""The schedule of the Lagrangian bound: ever smaller steps, with a certified bound now and then."""

import math
from collections.abc import Iterator

from ...core.deadline import Deadline, clock
from .shares import Shares

_FEWEST_BETWEEN = 10
_CERTIFYING = 0.7
"""The most time that goes to certifying, over that of the steps."""


def ascend(
    shares: Shares, large: float, small: float, steps: int, deadline: Deadline
) -> Iterator[float]:
    """Yield bounds while the step shrinks from `large` to `small`, over the steps or the time."""
    began, done, certifying = clock(), 0, 0.0
    seconds, progress = deadline.remaining + 1e-9, 0.0
    while progress < 1 and not deadline.expired:
        since, until = clock(), done + max(_FEWEST_BETWEEN, min(done, steps // 12))
        while progress < 1 and (done < until or clock() - since < certifying / _CERTIFYING):
            shares.step(large * (small / large) ** progress, deadline)
            done += 1
            spent = (clock() - began + 1.3 * certifying) / seconds
            progress = math.inf if deadline.expired else max(done / steps, spent)
        since = clock()
        if (bound := shares.certify(deadline)) is not None:
            yield bound
        certifying = clock() - since
