"""What `spotify` and `twitter` share: each problem's parameters, from the workload's full cost."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.errors import InputError
from ...core.machine import require_bytes
from ...problems.b3m.instance import B3m
from ...problems.base import Instance
from ...problems.fb3m.instance import Fb3m
from ...problems.maxdatarcvd.instance import MaxDataRcvd
from ...problems.mcss.instance import Mcss
from ...problems.workload import Workload

_BUDGETED = {"b3m": B3m, "fb3m": Fb3m}


def require_memory(scale: float, pairs: int, bytes_per_pair: int, advice: str) -> None:
    things = f"the {scale * pairs:,.0f} pairs of --scale {scale:g}"
    require_bytes(scale * pairs * bytes_per_pair, things, advice)


def instance_on(
    rng: np.random.Generator,
    workload: Workload,
    full_cost: float,
    problem: str,
    parameters: dict[str, Any],
    unequal: bool,
) -> Instance[Any]:
    """The `full_cost` comes apart, as a workload that Spark writes has only its topics here."""
    if problem == "maxdatarcvd":
        return _fleet(rng, workload, full_cost, parameters, unequal)
    if unequal:
        raise InputError("--unequal needs --problem maxdatarcvd")
    if problem in _BUDGETED:
        return _BUDGETED[problem].from_workload(
            workload, {"tau": 27, "budget": "10%", **parameters}
        )
    least = max(math.ceil(full_cost / 1000), 2 * int(workload.rate.max()))
    capacity = parameters.get("capacity", least)
    prices = {"vm_cost": 36, "traffic_cost": 4 / (capacity or 1)}
    return Mcss.from_workload(workload, {"tau": 100, "capacity": capacity, **prices, **parameters})


def _fleet(
    rng: np.random.Generator,
    workload: Workload,
    full_cost: float,
    parameters: dict[str, Any],
    unequal: bool,
) -> MaxDataRcvd:
    """The capacities add up to half the full cost."""
    machines = parameters.get("machines", 1000)
    mean = parameters.get("capacity", math.ceil(full_cost / 2 / max(machines, 1)))
    equal = MaxDataRcvd.from_workload(
        workload, {**parameters, "machines": machines, "capacity": mean}
    )
    if not unequal:
        return equal
    share = rng.uniform(0.5, 1.5, machines)
    return replace(equal, capacity=np.rint(share * machines / share.sum() * mean))
