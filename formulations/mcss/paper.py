"""The model of the paper's equations (1) to (3), with its maxima made linear and nothing added."""

import math

import numpy as np

from ...core.model import Model, ModelBuilder
from ...core.numbers import BOUND_SHARE
from ...problems.mcss.instance import Mcss
from ..pairs import PairColumns, add_pairs
from .merged import tie_weightless


def paper_size(instance: Mcss, machines: int) -> int:
    workload = instance.workload
    return machines * (4 + len(instance.limits)) * workload.pairs


def paper_model(instance: Mcss, machines: int, exact: bool = False) -> tuple[Model, PairColumns]:
    """In an `exact` one, a copy or a machine that serves nobody is ruled out.

    It has the topics of rate 0 too, and ties each copy to its machine, however light it is.
    """
    workload, limits, prices = instance.workload, instance.limits, instance.prices
    pairs = np.flatnonzero((instance.servable | exact & (workload.rate == 0))[workload.topic])
    builder = ModelBuilder()
    rate, owner = workload.rate[workload.topic], workload.subscriber_of_pairs()
    takes_all = np.broadcast_to(instance.tau == math.inf, workload.subscribers)
    at_least = np.where(takes_all[owner[pairs]], 1, -math.inf)
    if workload.required is not None:
        at_least[workload.required[workload.topic[pairs]]] = 1
    at_least[rate[pairs] == 0] = -math.inf
    columns = add_pairs(builder, workload, pairs, machines, prices.host, prices.pair, at_least)
    used = builder.columns("used", machines, cost=prices.machine, machine=range(machines))
    for limit in range(len(limits)):
        rows = builder.rows(machines, "limit", upper=0, limit=limit, machine=range(machines))
        columns.add_load(builder, rows, limits.host_load[:, limit], limits.pair_load[:, limit])
        builder.add(rows, used, -limits.ceiling[limit])
    tie_weightless(builder, instance, columns.topics, columns.y, used)
    need = np.minimum(np.bincount(owner, rate, workload.subscribers), instance.tau)
    need = need * (1 - BOUND_SHARE * instance.need_tolerance)
    satisfied = builder.rows(len(need), "need", lower=need, subscriber=np.arange(len(need)))
    builder.add(satisfied[owner[pairs], None], columns.x, rate[pairs, None])
    if exact:
        columns.forbid_idle_copies(builder)
        rented = builder.rows(columns.y.shape, upper=0)
        builder.add(rented, columns.y)
        builder.add(rented, used, -1.0)
        idle = builder.rows(machines, upper=0)
        builder.add(idle, used)
        builder.add(idle, columns.y, -1.0)
    return builder.build(), columns
