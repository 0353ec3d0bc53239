"""The problems' checkers on Spark: subscribers in the shards, and machines on the driver."""

from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from ...core.arrays import Flags, Floats, Indices
from ...problems.b3m import checker as b3m
from ...problems.base import MOST_NAMED, Infeasibility, Verdict
from ...problems.maxdatarcvd import checker as maxdatarcvd
from ...problems.mcss import checker as mcss
from ...problems.mcss.infeasibility import explain_infeasibility, oversized_topics
from ...problems.mcss.instance import Mcss
from ...problems.placement import UNSERVED, Chunks, Placement, chunks_of
from ...problems.workload import pair_keys
from .assigning import ShardedPlacement
from .sums import Tally, add_up
from .workload import Shard

if TYPE_CHECKING:
    from .instance import ShardedB3m, ShardedMaxDataRcvd, ShardedMcss

_Placed = tuple[Shard, Indices]


def check_mcss(sharded: "ShardedMcss", plan: ShardedPlacement) -> Verdict:
    instance, tau = sharded.on_driver, sharded.parameters["tau"]
    tally = add_up(plan.shards.map(partial(_audit, tau)), instance.workload.topics << 32)
    short, named = int(tally.totals[0]), []
    if short:
        sentences = plan.shards.map(
            partial(_name_unsatisfied, instance.workload.topic_ids, tau)
        ).collect()
        named = list(chain.from_iterable(sentences))[:MOST_NAMED]
        if short > len(named):
            named.append(f"and {short - len(named):,} more unsatisfied subscribers")
    return mcss.check_chunks(instance, _chunks(tally), plan.machine_ids, named)


def check_maxdatarcvd(sharded: "ShardedMaxDataRcvd", plan: ShardedPlacement) -> Verdict:
    return maxdatarcvd.check_chunks(sharded.on_driver, sharded.chunks(plan))


def count_chunks(topics: int, plan: ShardedPlacement) -> Chunks:
    return _chunks(add_up(plan.shards.map(partial(_audit, None)), topics << 32))


def check_b3m(sharded: "ShardedB3m", selected: Flags) -> Verdict:
    tau, tolerance = sharded.parameters["tau"], sharded.on_driver.need_tolerance

    def satisfaction(shard: Shard) -> Floats:
        own = selected[shard.topics], shard.traits.taus(tau)
        return b3m.satisfaction(shard.workload(), *own, tolerance)

    sums = np.sum(sharded.shards.map(satisfaction).collect(), axis=0)
    return b3m.verdict_on(sharded.on_driver, selected, sums)


def explain_mcss(sharded: "ShardedMcss") -> Infeasibility | None:
    """That of the shard that needs the most topics admitted, with everyone counted."""
    instance, shards = sharded.on_driver, sharded.shards
    if not len(oversized_topics(instance.workload, instance.servable)):
        return None
    explain = partial(_explain, instance)
    found = [each for each in shards.map(partial(explain, None)).collect() if each]
    if not found:
        return None
    short = sum(each.facts["subscribers_short"] for each in found)
    found = [each for each in shards.map(partial(explain, short)).collect() if each]
    row_of = instance.workload.topic_ids.index
    return max(found, key=lambda each: (each.severity, row_of(each.facts["topic"]).as_py()))


def _audit(tau: float | str | None, placed: _Placed) -> Tally:
    """The pairs of each topic on each machine and, given a `tau`, how many fall short."""
    shard, machine = placed
    workload = shard.workload()
    chunks = chunks_of(workload, Placement(machine))
    short = 0
    if tau is not None:
        short = mcss.shortfalls(workload, shard.traits.taus(tau), machine != UNSERVED)[0].sum()
    keys = pair_keys(shard.topics[chunks.topic], chunks.machine)
    return Tally.of(keys, chunks.count, totals=[short])


def _chunks(tally: Tally) -> Chunks:
    keys = tally.keys.astype(np.int64)
    return Chunks(keys >> 32, keys & 0xFFFFFFFF, tally.columns[0].astype(np.int64))


def _name_unsatisfied(topic_ids: pa.Array, tau: float | str, placed: _Placed) -> list[str]:
    shard, served = placed[0], placed[1] != UNSERVED
    return mcss.unsatisfied(shard.workload(topic_ids), shard.traits.taus(tau), served)[:MOST_NAMED]


def _explain(whole: Mcss, short: int | None, shard: Shard) -> Infeasibility | None:
    """A shard's subscribers with every topic, as other shards may need other limits raised."""
    workload, tau = shard.within(whole.workload), shard.traits.taus(whole.parameters["tau"])
    return explain_infeasibility(workload, tau, whole.limits, whole.servable, short)
