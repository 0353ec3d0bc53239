"""The schedule of the Lagrangian bound: ever smaller steps, with a certified bound now and then."""

from collections.abc import Iterator

from ...core.deadline import Deadline, Pace, clock
from .shares import Shares

_FEWEST_BETWEEN = 10
_CERTIFYING = 0.7
"""The most time that goes to certifying, over that of the steps."""
_NOTICEABLE = 0.05


def ascend(
    shares: Shares, large: float, small: float, steps: int, deadline: Deadline
) -> Iterator[float]:
    """Yield bounds while the step shrinks from `large` to `small`, over the steps or the time."""
    pace, done, certifying, progress = Pace(deadline), 0, 0.0, 0.0
    while progress < 1 and not deadline.expired:
        since, until = clock(), done + max(_FEWEST_BETWEEN, min(done, steps // 12))
        at_least = certifying / _CERTIFYING if certifying > _NOTICEABLE else 0.0
        while progress < 1 and (done < until or clock() - since < at_least):
            shares.step(large * (small / large) ** progress, deadline)
            done += 1
            progress = 1 if deadline.expired else pace.progress(done / steps, 1.3 * certifying)
        since = clock()
        if (bound := shares.certify(deadline)) is not None:
            yield bound
        certifying = clock() - since
