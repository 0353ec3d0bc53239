"""Who gets what from a placement, and who loses what."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from ..core.arrays import Flags, Floats
from ..core.arrow import from_numpy
from ..core.numbers import plain
from ..core.pieces import Pieces
from .placement import UNSERVED, Chunks, Placement
from .workload import Workload

_BLOCK = 1 << 18
_NAMED = 5


def _sum_of_rates(workload: Workload, served: Flags) -> Floats:
    """For each subscriber, the sum of the rates of these pairs."""
    sums = np.zeros(workload.subscribers)
    for first in range(0, workload.subscribers, _BLOCK):
        start = workload.start[first : first + _BLOCK + 1]
        pairs, owner = (
            slice(start[0], start[-1]),
            np.repeat(np.arange(len(start) - 1), np.diff(start)),
        )
        rate = workload.rate[workload.topic[pairs]] * served[pairs]
        sums[first : first + _BLOCK] = np.bincount(owner, rate, len(start) - 1)
    return sums


def count_dropped(workload: Workload, chunks: Chunks) -> int:
    """The pairs that carry messages and are not served."""
    live = workload.rate > 0
    return int(workload.audience[live].sum() - chunks.count[live[chunks.topic]].sum())


def losses(workload: Workload, plan: Placement) -> dict[str, Any]:
    """How many subscribers lose messages, and those who lose the most."""
    served = plan.machine != UNSERVED
    lost = _sum_of_rates(workload, ~served)
    losers, lost = np.flatnonzero(lost), lost[lost > 0]
    worst = np.argpartition(-lost, _NAMED)[:_NAMED] if len(lost) > _NAMED else np.arange(len(lost))
    named = [_loss(workload, served, int(v)) for v in np.sort(losers[worst])]
    named.sort(key=lambda loss: -loss["rate"])
    return {"subscribers_losing": len(losers), "largest_losses": named} if named else {}


def dropped_tables(workload: Workload, plan: Placement) -> dict[str, Pieces]:
    """The table ``dropped``, where the plan drops anything."""

    def dropped(pairs: slice) -> Flags:
        return (plan.machine[pairs] == UNSERVED) & live[workload.topic[pairs]]

    def make() -> Iterator[pa.Table]:
        for pairs, owner in workload.blocks():
            rows = dropped(pairs)
            topic = workload.topic[pairs][rows]
            table = workload.pairs_table(owner[rows], topic)
            yield table.append_column("rate", from_numpy(workload.rate[topic]))

    live = workload.rate > 0
    rows = sum(int(np.count_nonzero(dropped(pairs))) for pairs, _ in workload.blocks())
    return {"dropped": Pieces(rows, make)} if rows else {}


def _loss(workload: Workload, served: Flags, subscriber: int) -> dict[str, Any]:
    pairs = slice(*workload.start[subscriber : subscriber + 2])
    rate = workload.rate[workload.topic[pairs]]
    lost = rate * ~served[pairs]
    return {
        "subscriber": workload.subscriber_id(subscriber),
        "rate": plain(lost.sum()),
        "of": plain(rate.sum()),
        "topics": int(np.count_nonzero(lost)),
        "largest_topic": workload.topic_id(int(workload.topic[pairs][np.argmax(lost)])),
    }
