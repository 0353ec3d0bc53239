"""A selection that was made for another workload or budget."""

from ...core.arrays import Flags
from ...core.deadline import Deadline
from ...formulations.b3m.coverage import as_stated, followers_of
from ...heuristics.b3m.repair import repair
from ...problems.b3m.instance import B3m


def mend(instance: B3m, selected: Flags, seed: int, deadline: Deadline) -> Flags:
    coverage = as_stated(instance)
    return repair(coverage, followers_of(coverage, instance.workload.audience), selected, deadline)
