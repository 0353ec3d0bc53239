"""Who gets what from a placement, and who loses what."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numba import njit

from ..core.arrays import Flags, Floats, Indices, Ints
from ..core.arrow import compute, from_numpy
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
    if not len(losers):
        return {}
    place = max(len(lost) - _NAMED, 0)
    rivals = lost >= np.partition(lost, place)[place]
    losers, ids = losers[rivals], compute.take(workload.subscriber_ids, from_numpy(losers[rivals]))
    ranked = pa.Table.from_arrays([from_numpy(lost[rivals]), ids], ["lost", "id"])
    worst = compute.select_k_unstable(ranked, _NAMED, [("lost", "descending"), ("id", "ascending")])
    named = [_loss(workload, served, int(losers[at])) for at in worst.to_pylist()]
    return joined_losses([{"subscribers_losing": int(misses.sum()), "largest_losses": named}])


def joined_losses(parts: list[dict[str, Any]]) -> dict[str, Any]:
    """The `losses` of separate sets of subscribers, as one. Ties go by id."""
    named = [loss for part in parts for loss in part.get("largest_losses", ())]
    named.sort(key=lambda loss: (-loss["rate"], loss["subscriber"]))
    losing = sum(part.get("subscribers_losing", 0) for part in parts)
    return {"subscribers_losing": losing, "largest_losses": named[:_NAMED]} if named else {}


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
