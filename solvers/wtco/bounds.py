"""The bounds that every WTCO result carries."""

from ...bounds.wtco.nearest import nearest_bound
from ...core.deadline import Deadline
from ...core.numbers import round_up_to
from ...heuristics.wtco.growth import Rule
from ...problems.wtco.candidates import candidate_count
from ...problems.wtco.instance import Wtco
from .paper import grown

_QUICK_WORK = 40_000_000
"""The most candidates × topics of a node for which PdMAW is run for the sake of its dual."""
_QUICK_NEIGHBOURS = 300_000


def quick_bounds(instance: Wtco, dual: float | None = None) -> dict[str, float]:
    """A method that has run PdMAW gives its `dual`."""
    bounds, quick = {}, work_of_growth(instance) <= _QUICK_WORK
    if dual is None and quick:
        dual = grown(instance, Rule.PRIMAL_DUAL, Deadline()).dual_value()
    if dual is not None:
        bounds["paper"] = round_up_to(dual, instance.objective_step)
    if not quick:
        neighbours = min(64, 1 + _QUICK_NEIGHBOURS // instance.nodes)
        bounds["nearest neighbours"] = nearest_bound(instance, neighbours, Deadline(1.0))
    return bounds


def work_of_growth(instance: Wtco) -> float:
    """In proportion to the time that GrMAW or PdMAW takes."""
    return candidate_count(instance) * (10 + instance.workload.pairs / max(instance.nodes, 1))
