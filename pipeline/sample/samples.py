"""`sample`: a smaller instance with the shape of a large one."""

import numbers
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...core.errors import InputError
from ...problems.base import Instance, require_instance
from ...problems.workload import Workload
from .content import shrink_sa
from .draw import Gather, draw_workloads, winners
from .topics import shrink_b3m, shrink_maxdatarcvd, shrink_mcss, shrink_wtco

_SHRINK: dict[str, Callable[..., Instance[Any]]] = {
    "mcss": shrink_mcss,
    "maxdatarcvd": shrink_maxdatarcvd,
    "b3m": shrink_b3m,
    "fb3m": shrink_b3m,
    "wtco": shrink_wtco,
}


def sample(instance: Instance[Any], subscribers: int, *, seed: int = 0) -> Instance[Any]:
    """A local instance with so many `subscribers`, as much sharing of topics, and limits as tight.

    An instance from `on_spark` is drawn from on Spark. It gives the same sample as a local one.
    """
    return samples(instance, subscribers, [seed])[0]


def samples(instance: Instance[Any], size: int, seeds: Sequence[int]) -> list[Instance[Any]]:
    require_instance(instance, "sample")
    require_drawable(size, seeds)
    whole: Any = getattr(instance, "held", instance)
    rngs = map(np.random.default_rng, seeds)
    if whole.problem == "sa":
        _require_enough(size, len(whole.interests))
        drawn = (winners(whole.interests.ids, size, seed) for seed in seeds)
        return [shrink_sa(whole, own, rng) for own, rng in zip(drawn, rngs, strict=True)]
    everyone = getattr(instance, "subscribers", whole.workload.subscribers)
    _require_enough(size, everyone)
    drawn = draw_workloads(whole.workload, everyone, _gather(instance, whole.workload), size, seeds)
    return [_SHRINK[whole.problem](whole, own, rng) for own, rng in zip(drawn, rngs, strict=True)]


def require_drawable(size: object, seeds: Sequence[object]) -> None:
    if not (isinstance(size, numbers.Integral) and int(size) >= 1):
        raise InputError(f"subscribers is {size!r}: must be a whole number, 1 or more")
    for seed in seeds:
        if not (isinstance(seed, numbers.Integral) and 0 <= int(seed) < 2**63):
            raise InputError(f"seed is {seed!r}: must be a whole number, from 0 to below 2^63")


def _require_enough(size: int, everyone: int) -> None:
    if size > everyone:
        raise InputError(
            f"a sample of {size:,} subscribers is more than the {everyone:,} there are"
        )


def _gather(instance: Instance[Any], held: Workload) -> Gather:
    shards = getattr(instance, "shards", None)
    if shards is None:
        return lambda function: [function(held, np.arange(held.topics, dtype=np.int32))]
    from ..session import plain_errors

    @plain_errors()
    def on_spark(function: Callable[..., Any]) -> list[Any]:
        return shards.map(lambda shard: function(shard.workload(), shard.topics)).collect()

    return on_spark
