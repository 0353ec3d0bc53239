"""Who gets what from a placement, and who loses what."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numba import njit

from ..core.arrays import Flags, Floats, Indices, Ints
from ..core.arrow import from_numpy
from ..core.numbers import plain
from ..core.pieces import Pieces
from ..core.prefetch import AHEAD, prefetch
from .placement import UNSERVED, Chunks, Placement
from .workload import Workload

_NAMED = 5


@njit(cache=True)
def received(
    start: Ints, topic: Indices, rate: Floats, served: Flags
) -> tuple[Floats, Floats, Flags]:
    """For each subscriber: the rates served, all its rates, and whether one above 0 is missed."""
    gets, wants = np.empty(len(start) - 1), np.empty(len(start) - 1)
    misses_some = np.empty(len(gets), np.bool_)
    for v in range(len(gets)):
        got, wanted, missed = 0.0, 0.0, False
        for pair in range(start[v], start[v + 1]):
            prefetch(rate, topic[min(pair + AHEAD, len(topic) - 1)])
            own = rate[topic[pair]]
            got, wanted = got + own * served[pair], wanted + own
            missed |= (own > 0) & (not served[pair])
        gets[v], wants[v], misses_some[v] = got, wanted, missed
    return gets, wants, misses_some


def count_dropped(workload: Workload, chunks: Chunks) -> int:
    """The pairs that carry messages and are not served."""
    live = workload.rate > 0
    return int(workload.audience[live].sum() - chunks.count[live[chunks.topic]].sum())


def losses(workload: Workload, plan: Placement) -> dict[str, Any]:
    """How many subscribers lose messages, and those who lose the most."""
    served = plan.machine != UNSERVED
    gets, wants, misses = received(workload.start, workload.topic, workload.rate, served)
    losers, lost = np.flatnonzero(misses), (wants - gets)[misses]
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
