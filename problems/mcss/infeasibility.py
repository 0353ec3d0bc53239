"""Why an MCSS instance has no plan.

Machines are unlimited, so the only obstacle is a topic that no machine can take: an instance is
feasible exactly when the servable topics satisfy everyone.
"""

import math

import numpy as np

from ...core.arrays import Flags, Floats, Ints
from ...core.numbers import plain
from ...core.text import show
from ..base import Infeasibility
from ..workload import Workload
from .checker import shortfalls
from .instance import Mcss
from .limits import Limits


def oversized_topics(workload: Workload, servable: Flags) -> Ints:
    return np.flatnonzero(~servable & (workload.rate > 0) & (workload.audience > 0))


def find_infeasibility(instance: Mcss) -> Infeasibility | None:
    workload, limits = instance.workload, instance.limits
    return explain_infeasibility(workload, instance.tau, limits, instance.servable)


def explain_infeasibility(
    workload: Workload, tau: Floats, limits: Limits, servable: Flags, all_short: int | None = None
) -> Infeasibility | None:
    """Where the workload is part of a larger one, `all_short` subscribers fall short in that."""
    if not len(oversized_topics(workload, servable)):
        return None
    short, gets, needs = shortfalls(workload, tau, servable[workload.topic])
    if not short.any():
        return None
    alone = limits.host_load + limits.pair_load
    admitted, subscriber = _topics_to_admit(workload, tau, limits, servable, short)
    topic = int(admitted[-1])
    enough = np.maximum(limits.capacity, alone[admitted].max(axis=0))
    raised = {
        limits.names[i]: limits.units.setting_for(limits.names[i], enough[i])
        for i in np.flatnonzero(enough > limits.capacity)
    }
    limit = int(np.argmax(alone[topic] > limits.capacity))
    shortfall, others = needs[subscriber] - gets[subscriber], (all_short or int(short.sum())) - 1
    lack = (
        f"needs {show(needs[subscriber])} and can get {show(gets[subscriber])}, "
        f"which is {show(shortfall)} short"
    )
    if workload.required is not None and workload.required[topic]:
        lack, shortfall = "cannot get a required topic", max(shortfall, workload.rate[topic])
    takes = limits.show(limit, alone[topic, limit])
    message = (
        f"subscriber {workload.subscriber_id(subscriber)!r} {lack}"
        + (f" (other subscribers who fall short: {others:,})" if others else "")
        + f". Its topic {workload.topic_id(topic)!r} takes {takes} to receive and send once, "
        + f"over a machine's {limits.describe(limit)}. It would do to have "
        + " and ".join(f"{name} {value}" for name, value in raised.items())
    )
    facts = {
        "subscriber": workload.subscriber_id(subscriber),
        "topic": workload.topic_id(topic),
        "shortfall": plain(shortfall),
        "subscribers_short": others + 1,
        "would_do": raised,
    }
    return Infeasibility(message, facts, float(_sizes(limits, admitted)[-1]))


def _sizes(limits: Limits, topics: Ints) -> Floats:
    """The machines that a copy and a pair of each would fill."""
    alone = limits.host_load[topics] + limits.pair_load[topics]
    return (alone / np.where(limits.capacity > 0, limits.capacity, math.ulp(1.0))).max(axis=1)


def _topics_to_admit(
    workload: Workload, tau: Floats, limits: Limits, servable: Flags, short: Flags
) -> tuple[Ints, int]:
    """The fewest oversized topics, smallest first, that satisfy everyone, by bisection.

    Also returns a subscriber who needs the last of them.
    """
    oversized = oversized_topics(workload, servable)
    oversized = oversized[np.argsort(_sizes(limits, oversized), kind="stable")]
    too_few, enough = 0, len(oversized)
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        admitted = servable.copy()
        admitted[oversized[:middle]] = True
        still_short = shortfalls(workload, tau, admitted[workload.topic])[0]
        if still_short.any():
            too_few, short = middle, still_short
        else:
            enough = middle
    return oversized[:enough], int(np.argmax(short))
