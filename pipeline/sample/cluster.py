"""A scale model of a cluster: fewer clients on fewer of the same machines, which are as full."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array, diags_array

from ...bounds.cluster.loads import Loads
from ...core.arrays import Ints
from ...core.arrow import from_numpy
from ...core.errors import InputError
from ...core.table import Table
from ...problems.base import is_on_spark
from ...problems.cluster.fleet import CONNECTIONS
from ...problems.cluster.instance import Cluster
from ...problems.cluster.messaging import Messaging
from ...problems.parameters import TYPES
from ...problems.workload import Workload
from .draw import Drawn, require_enough, winners
from .folding import fold

_FEWEST_MACHINES = 4


def sample_clients(whole: Cluster, size: int, seeds: Sequence[int]) -> list[Any]:
    if is_on_spark(whole):
        raise InputError("a sample of a cluster needs --engine local")
    require_enough(size, whole.messaging.clients)
    if size == whole.messaging.clients:
        return [whole for _ in seeds]
    return [_sample(whole, size, seed) for seed in seeds]


def _sample(whole: Cluster, size: int, seed: int) -> Cluster:
    """The rates are multiplied, until a machine has as much of its own clients' load as before."""
    drawn, loads = winners(whole.messaging.client_ids, size, seed), Loads.of(whole)
    messaging = _folded(whole.messaging, drawn, np.random.default_rng(seed))
    fleet, share = whole.fleet, size / whole.messaging.clients
    machines = max(fleet.most if fleet.most < math.inf else loads.fewest_machines, 1)
    pins = len(np.unique(whole.pin[drawn][whole.pin[drawn] >= 0]))
    fewest = min(machines, max(_FEWEST_MACHINES, fleet.zone_count, fleet.fewest, pins))
    fewer = machines if fleet.listed is not None else max(round(share * machines), fewest)
    given: dict[str, Any] = dict(whole.settings()) | ({TYPES: whole.types} if fleet.types else {})
    given |= {"machines": fewer} if "machines" in given else {}
    if CONNECTIONS in given:
        given[CONNECTIONS] = math.ceil(given[CONNECTIONS] * share * machines / fewer)
    source = whole.source | {"clients": Table(whole.clients_table().take(drawn), "clients")}
    small = Loads.of(Cluster.of(messaging, source, given))
    of_rates = np.array(fleet.limits) != CONNECTIONS

    def ratio(large: np.ndarray, own: np.ndarray) -> float:
        largest = (own / loads.largest)[of_rates].max(initial=0)
        return (large / loads.largest)[of_rates].max(initial=0) / largest if largest else 1.0

    even = ratio(loads.unavoidable, small.unavoidable) * fewer / machines
    heaviest = np.maximum(loads.alone.max(axis=0), loads.unavoidable / machines / 2)
    factor = min(even, ratio(heaviest, small.alone.max(axis=0)))
    factor = math.floor(factor) if factor > 4 else float(f"{factor:.2g}")
    scaled = {
        name: getattr(messaging, name) * factor for name in ("rate", "published", "uncovered")
    }
    return Cluster.of(replace(messaging, **scaled), source, given)


def _folded(whole: Messaging, drawn: Ints, rng: np.random.Generator) -> Messaging:
    """Alike topics are folded, so that the drawn clients share as much as all did.

    A fold's drawn publishers send what its topic's known ones sent. Where none was drawn, a random
    client does.
    """
    topics, size = len(whole.rate), len(drawn)
    queues = np.arange(len(whole.queue_topic))
    of_queues = csr_array(
        (np.ones(len(queues)), (whole.queue_topic, queues)), (topics, len(queues))
    )
    everyone = whole.plain + of_queues @ whole.members + whole.published
    pairs, ids = everyone[:, drawn].tocoo(), whole.client_ids.take(from_numpy(drawn))
    origin, topic = np.unique(pairs.row.astype(np.int64), return_inverse=True)
    names = whole.topic_ids.take(from_numpy(origin))
    workload = Workload.from_pairs(names, whole.rate[origin], ids, pairs.col, topic)
    audience = np.diff(everyone.indptr)[origin]
    folded = fold(Drawn(workload, origin, audience, size / whole.clients), rng)
    kept, number = folded.origin, np.full(topics, -1)
    number[origin] = folded.number
    folding = csr_array((np.ones(len(origin)), (folded.number, origin)), (len(kept), topics))
    members = whole.members[:, drawn]
    queues = np.flatnonzero(np.diff(members.indptr))
    groups = whole.queue_ids.take(from_numpy(queues)).to_pylist()
    keys = list(zip(number[whole.queue_topic[queues]].tolist(), groups, strict=True))
    leaders = dict(sorted(zip(keys, queues.tolist(), strict=True)))
    place = {key: at for at, key in enumerate(leaders)}
    joining = (np.ones(len(keys)), (np.array([place[key] for key in keys], np.int64), queues))
    leading = np.array([*leaders.values()], np.int64)
    published, covered = folding @ whole.published[:, drawn], whole.published.sum(axis=1)[kept]
    orphans = np.flatnonzero(published.sum(axis=1) == 0)
    adopted = (np.ones(len(orphans)), (orphans, rng.integers(0, size, len(orphans))))
    published += csr_array(adopted, published.shape)
    published = (diags_array(covered / published.sum(axis=1)) @ published).tocsr()
    published.eliminate_zeros()
    return Messaging(
        topic_ids=whole.topic_ids.take(from_numpy(kept)),
        rate=whole.rate[kept],
        size=None if whole.size is None else whole.size[kept],
        client_ids=ids,
        plain=(folding @ whole.plain[:, drawn]).sorted_indices(),
        members=(csr_array(joining, (len(leaders), members.shape[0])) @ members).sorted_indices(),
        queue_topic=number[whole.queue_topic[leading]].astype(np.int32),
        queue_ids=whole.queue_ids.take(from_numpy(leading)),
        published=published.sorted_indices(),
        uncovered=whole.uncovered[kept],
    )
