"""An overlay that was made for other subscriptions or links."""

import numpy as np

from ...core.arrays import Ints
from ...core.deadline import Deadline
from ...heuristics.wtco.division import reconnect
from ...heuristics.wtco.growth import Growth
from ...heuristics.wtco.reverse_delete import reverse_delete
from ...problems.wtco.instance import Wtco


def mend(instance: Wtco, overlay: Ints, seed: int, deadline: Deadline) -> Ints:
    """Keep the links that may still be used, join what is in pieces, and drop what is spare."""
    weight, growth = instance.network.weigh(overlay), Growth(instance)
    lightest_first = np.argsort(weight, kind="stable")
    growth.take(overlay[lightest_first[~np.isnan(weight[lightest_first])]])
    reconnect(growth, np.random.default_rng(seed), deadline)
    growth.finish()
    return reverse_delete(instance.workload, growth.in_order, deadline)
