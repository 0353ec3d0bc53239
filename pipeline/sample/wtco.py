"""A scale model of an overlay."""

import numpy as np
import pyarrow as pa

from ...core.arrow import compute, from_numpy
from ...instances.memory import as_table
from ...problems.ids import positions
from ...problems.wtco.instance import Wtco
from ...problems.wtco.network import Links, Network, ends_of, link_keys
from .draw import Drawn
from .folding import fold


def shrink_wtco(whole: Wtco, drawn: Drawn, rng: np.random.Generator) -> Wtco:
    """The drawn nodes keep their places, and the links among themselves."""
    network = _among(whole.network, drawn.workload.subscriber_ids)
    tables = Wtco(fold(drawn, rng).workload, network).tables()
    read = {name: as_table(name, table, Wtco.schema[name]) for name, table in tables.items()}
    return Wtco.from_tables(read.get, whole.parameters)  # numbers topics as loading would


def _among(network: Network, ids: pa.Array) -> Network:
    node = positions(pa.chunked_array([ids]), network.node_ids)
    listed = sites = site_ids = None
    if network.listed is not None:
        number = np.full(len(network.node_ids), -1)
        number[node] = np.arange(len(node))
        a, b = (number[end] for end in ends_of(network.listed.keys))
        listed = Links(link_keys(a, b), network.listed.weight)[(a >= 0) & (b >= 0)]
        listed = listed[np.argsort(listed.keys)]
    if network.sites is not None:
        used, sites = np.unique(network.sites[node], return_inverse=True)
        sites, site_ids = sites.astype(np.int32), compute.take(network.site_ids, from_numpy(used))
    points = None if network.points is None else network.points[node]
    return Network(ids, listed, points, sites, site_ids)
