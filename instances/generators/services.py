"""Workloads of a cluster: teams of services, and the social graphs with accounts that publish."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from ...core.arrays import Floats, Indices, Ints
from ...core.arrow import ids_of, numbered
from ...core.machine import require_bytes
from ...problems.cluster.fleet import COUNTED
from ...problems.cluster.instance import Cluster
from ...problems.cluster.messaging import Messaging, Sparse

_TEAM = 50
_OWN_TEAM = 0.8
"""The share of the subscriptions that are to a topic of the client's own team."""
_QUEUED, _WORKERS = 0.05, 4
_BYTES_PER_PAIR = 100


def generate(
    rng: np.random.Generator,
    problem: str,
    parameters: dict[str, Any],
    clients: int,
    topics: int,
    per_subscriber: int,
) -> Cluster:
    """A team publishes its own topics, and takes mostly those. Some go to a group of its workers.

    The other subscriptions go to any topic, by a heavy-tailed popularity.
    """
    pairs, teams = clients * per_subscriber, min(-(-clients // _TEAM), topics)
    require_bytes(_BYTES_PER_PAIR * (pairs + topics), f"{pairs:,} subscriptions")
    seat = rng.permutation(clients)  # team t has the clients seat[t], seat[t + teams], ...

    def of_team(team: np.ndarray, count: int) -> Ints:
        return team + teams * rng.integers(0, (count - 1 - team) // teams + 1)

    team = np.arange(pairs) // per_subscriber % teams
    popularity = np.cumsum(1 + rng.pareto(1.5, topics))
    anywhere = np.searchsorted(popularity, popularity[-1] * rng.random(pairs))
    topic = np.where(rng.random(pairs) < _OWN_TEAM, of_team(team, topics), anywhere)
    plain = _ones(topic, np.repeat(seat, per_subscriber), (topics, clients))
    queued = np.flatnonzero(rng.random(topics) < _QUEUED).astype(np.int32)
    queue = np.repeat(np.arange(len(queued)), _WORKERS)
    members = _ones(queue, seat[of_team(queued[queue] % teams, clients)], (len(queued), clients))
    rate = np.maximum(np.rint(rng.lognormal(2, 1.2, topics)), 1)
    size = np.rint(rng.lognormal(6, 1, topics))
    publisher = seat[of_team(np.arange(topics) % teams, clients)]
    ids = numbered("t", topics), numbered("c", clients)
    return _cluster(ids, rate, size, plain, (members, queued), publisher, parameters)


def on_accounts(social: Callable[..., Any]) -> Callable[..., Cluster]:
    """A social graph as a cluster's workload: a random subscriber publishes each topic."""

    def generate(
        rng: np.random.Generator, problem: str, parameters: dict[str, Any], **knobs: Any
    ) -> Cluster:
        own = social(rng, "b3m", {}, **knobs).workload
        plain = _ones(own.topic, own.subscriber_of_pairs(), (own.topics, own.subscribers))
        queues = csr_array((0, own.subscribers)), np.empty(0, np.int32)
        publisher, ids = (
            rng.integers(0, own.subscribers, own.topics),
            (own.topic_ids, own.subscriber_ids),
        )
        return _cluster(ids, own.rate, None, plain, queues, publisher, parameters)

    return generate


def _ones(row: np.ndarray, column: np.ndarray, shape: tuple[int, int]) -> Sparse:
    matrix = csr_array((np.ones(len(row)), (row.astype(np.int32), column.astype(np.int32))), shape)
    matrix.data[:] = 1
    return matrix


def _cluster(
    ids: tuple[pa.Array, pa.Array],
    rate: Floats,
    size: Floats | None,
    plain: Sparse,
    queues: tuple[Sparse, Indices],
    publisher: Ints,
    given: dict[str, Any],
) -> Cluster:
    """Without a limit or a type, a fixed fleet of about the cube root of the clients in machines,
    whose capacity any even placement keeps."""
    published = _ones(np.arange(len(rate)), publisher, plain.shape)
    published.data = rate.copy()
    groups = ids_of("g", np.arange(len(queues[1])))
    messaging = Messaging(ids[0], rate, size, ids[1], plain, *queues, groups, published, 0 * rate)
    defaults: dict[str, Any] = {"period": 1}
    if not given.keys() & {*COUNTED, "vm"}:
        machines = given.get("machines", max(round(plain.shape[1] ** (1 / 3)), 3))
        deliveries = rate * (plain.sum(axis=1) + 2)
        busiest = (
            3 * deliveries.sum() / max(machines - 1, 1)
            + (rate @ plain).max()
            + machines * rate.max()
        )
        defaults |= {"machines": machines, "capacity": math.ceil(busiest)}
    return Cluster.of(messaging, {}, defaults | given)
