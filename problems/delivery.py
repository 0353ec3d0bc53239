"""Who gets what from a placement, and who loses what."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numba import njit

from ..core.arrays import Flags, Floats, Indices, Ints
from ..core.arrow import compute, from_numpy
from ..core.kernels import AHEAD, prefetch
from ..core.numbers import plain
from ..core.pieces import Pieces
from .placement import UNSERVED, Chunks, Placement
from .workload import Workload

_NAMED = 5


@njit(cache=True)
def received(
    start: Ints, topic: Indices, rate: Floats, served: Flags
) -> tuple[Floats, Floats, Floats]:
    """For each subscriber: the rates served, all its rates, and those that it misses."""
    count = len(start) - 1
    gets, wants, misses = np.empty(count), np.empty(count), np.empty(count)
    for v in range(count):
        got, wanted, missed = 0.0, 0.0, 0.0
        for pair in range(start[v], start[v + 1]):
            prefetch(rate, topic[min(pair + AHEAD, len(topic) - 1)])
            own = rate[topic[pair]]
            got, wanted = got + own * served[pair], wanted + own
            missed += own * (not served[pair])
        gets[v], wants[v], misses[v] = got, wanted, missed
    return gets, wants, misses


def count_dropped(workload: Workload, chunks: Chunks) -> int:
    """The pairs that carry messages and are not served."""
    live = workload.rate > 0
    return int(workload.audience[live].sum() - chunks.count[live[chunks.topic]].sum())


def losses(workload: Workload, plan: Placement) -> dict[str, Any]:
    """How many subscribers lose messages, and those who lose the most."""
    served = plan.machine != UNSERVED
    lost = received(workload.start, workload.topic, workload.rate, served)[2]
    if not (losing := int(np.count_nonzero(lost))):
        return {}
    place = len(lost) - min(_NAMED, losing)
    rivals = np.flatnonzero(lost >= np.partition(lost, place)[place])
    ids = compute.take(workload.subscriber_ids, from_numpy(rivals))
    ranked = pa.Table.from_arrays([from_numpy(lost[rivals]), ids], ["lost", "id"])
    worst = compute.select_k_unstable(ranked, _NAMED, [("lost", "descending"), ("id", "ascending")])
    named = [_loss(workload, served, int(v), float(lost[v])) for v in rivals[worst.to_pylist()]]
    return {"subscribers_losing": losing, "largest_losses": named}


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


def _loss(workload: Workload, served: Flags, subscriber: int, total: float) -> dict[str, Any]:
    pairs = slice(*workload.start[subscriber : subscriber + 2])
    rate = workload.rate[workload.topic[pairs]]
    lost = rate * ~served[pairs]
    return {
        "subscriber": workload.subscriber_id(subscriber),
        "rate": plain(total),
        "of": plain(rate.sum()),
        "topics": int(np.count_nonzero(lost)),
        "largest_topic": workload.topic_id(int(workload.topic[pairs][np.argmax(lost)])),
    }
