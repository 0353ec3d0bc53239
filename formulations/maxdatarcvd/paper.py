"""The integer program of Lambert and Sakellariou, with its misprints mended and nothing added."""

import numpy as np

from ...core.model import Model, ModelBuilder
from ...problems.maxdatarcvd.instance import MaxDataRcvd
from ..pairs import PairColumns, add_pairs


def paper_size(instance: MaxDataRcvd) -> int:
    return 4 * instance.workload.pairs * len(instance.capacity)


def paper_model(instance: MaxDataRcvd, exact: bool = False) -> tuple[Model, PairColumns]:
    """In an `exact` one, a copy that serves nobody is ruled out, and topics of rate 0 are in."""
    workload, demand = instance.workload, instance.demand
    builder, machines = ModelBuilder(maximize=True), len(instance.capacity)
    pairs = np.flatnonzero(((demand.count > 0) | exact & (workload.rate == 0))[workload.topic])
    columns = add_pairs(
        builder, workload, pairs, machines, np.zeros(workload.topics), workload.rate
    )
    rows = builder.rows(
        machines, "capacity", upper=demand.ceiling, unit=demand.unit, machine=range(machines)
    )
    columns.add_load(builder, rows, demand.rate, demand.rate)
    if exact:
        columns.forbid_idle_copies(builder)
    return builder.build(), columns
