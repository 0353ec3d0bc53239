"""What the subscribers of MCSS need, pair by pair."""

import math
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Flags, Floats
from ...core.numbers import BOUND_SHARE
from ..mcss.instance import Mcss


@dataclass(frozen=True)
class Needs:
    """Each subscriber's `need`, and the pairs that are `essential`: every plan serves them."""

    need: Floats
    essential: Flags

    @classmethod
    def of(cls, instance: Mcss) -> "Needs":
        workload, owner = instance.workload, instance.workload.subscriber_of_pairs()
        rate = workload.rate[workload.topic]
        need = np.minimum(np.bincount(owner, rate, workload.subscribers), instance.tau)
        servable = instance.servable[workload.topic]
        if np.all(instance.tau == math.inf):
            return cls(need, servable)
        share = np.minimum(rate, need[owner]) * servable  # capped, so that nothing cancels below
        least = need * (1 - BOUND_SHARE * instance.need_tolerance)
        surplus = np.bincount(owner, share, workload.subscribers) - least
        essential = share > np.where(instance.tau == math.inf, -1.0, surplus)[owner]
        if workload.required is not None:
            essential |= workload.must_serve[workload.topic]
        return cls(need, servable & essential)
