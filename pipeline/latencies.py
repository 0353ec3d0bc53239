"""From measured latencies to links. A solve holds them in memory, so they need no Spark."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ..core.arrow import from_numpy
from ..core.errors import InputError
from ..instances.paths import AnyPath
from ..problems.ids import number_ids
from ..problems.wtco.network import Links, Network, link_keys
from .options import Options, ZeroLatency
from .raw.measurements import UNMEASURED, read_measurements
from .report import LatenciesRead


@dataclass(frozen=True)
class Latencies:
    """The table of `links`, and all `nodes` that were named, with or without a link."""

    links: pa.Table
    nodes: pa.Array
    read: LatenciesRead


def read_latencies(path: AnyPath, options: Options) -> Latencies:
    """A link weighs the mean of its measured directions, and a direction that of its entries."""
    form, rows = read_measurements(path, options.dialect)
    rows.require("a", "b")
    value = rows.numbers("latency", (), UNMEASURED)[rows.sound]
    table = rows.kept(options.skip_malformed if form == "long table" else None)
    ends = pa.chunked_array([*table.ids("a").chunks, *table.ids("b").chunks], pa.large_string())
    node_ids, number = number_ids(ends)
    source, target = np.split(number, 2)
    apart = source != target
    source, target, value = source[apart], target[apart], value[apart]
    zero = np.flatnonzero(value == 0)
    if len(zero) and options.zero_latency is None:
        a, b = (node_ids[int(end[zero[0]])].as_py() for end in (source, target))
        raise InputError(
            f"{path}: the latency from {a!r} to {b!r} is 0 ({len(zero):,} such entries in all), "
            "and the best overlay depends on what that means. Pass --zero-latency free if such a "
            "link costs nothing, or --zero-latency unmeasured if it was not measured"
        )
    free = options.zero_latency == ZeroLatency.FREE
    measured = value >= 0 if free else value > 0
    if not measured.any():
        raise InputError(f"{path}: has no measured latency between two different nodes")
    directed = link_keys(source, target) << 1 | (source > target)
    directions = _means(directed[measured], value[measured])
    links = _means(directions.keys >> 1, directions.weight)
    nodes = len(node_ids)
    read = LatenciesRead(
        **rows.summary,
        form=form,
        nodes=nodes,
        links=len(links),
        averaged=len(directions) - len(links),
        unmeasured_pairs=nodes * (nodes - 1) // 2 - len(links),
        diagonal=int(np.sum(~apart)),
        empty=int(np.isnan(value).sum()),
        zero=0 if free else len(zero),
        free=len(zero) if free else 0,
        negative=int(np.sum(value < 0)),
        repeated=int(measured.sum()) - len(directions),
    )
    table = Network(node_ids).ends_table(links.keys)
    weights = table.append_column("weight", from_numpy(links.weight))
    return Latencies(weights, node_ids, read)


def _means(keys: np.ndarray, values: np.ndarray) -> Links:
    distinct, group, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return Links(distinct, np.bincount(group, values / counts[group]).astype(np.float64))
