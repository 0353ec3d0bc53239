"""The algorithms of Chen, Tock, Jacobsen and Vitenberg, and the bounds of every result."""

import numpy as np

from ...bounds.wtco.nearest import nearest_bound
from ...core.arrays import Ints
from ...core.deadline import Deadline
from ...core.errors import ModelTooLargeError
from ...core.machine import memory_bytes
from ...core.numbers import round_up_to
from ...heuristics.wtco.division import Apart, divide_and_conquer
from ...heuristics.wtco.growth import Growth, Rule
from ...heuristics.wtco.reverse_delete import reverse_delete
from ...problems.wtco.candidates import candidate_count, candidates
from ...problems.wtco.instance import Wtco
from ..search import Search

BYTES_PER_CANDIDATE = 48

_QUICK_WORK = 40_000_000
"""The most candidates × topics of a node for which PdMAW is run for the sake of its dual."""
_QUICK_NEIGHBOURS = 300_000


def grow(rule: Rule, search: Search[Wtco], prune: bool = False) -> None:
    """Each but DcMAW is a rule for growing an overlay. PdRdMAW then prunes it by reverse delete."""
    instance, name = search.instance, search.settings.method.name
    if not candidates_fit(instance):
        count = candidate_count(instance)
        raise ModelTooLargeError(
            f"{name} would weigh {count:,.0f} links and need "
            f"{count * BYTES_PER_CANDIDATE / 1e9:,.0f} GB, and this machine has "
            f"{memory_bytes() / 1e9:,.0f} GB. Use --method dcmaw or auto"
        )
    growth = grown(instance, rule, search.deadline)
    if rule == Rule.PRIMAL_DUAL:
        search.bound_quickly(dual=growth.dual_value())
    overlay = _completed(search, growth)
    if prune:
        overlay = reverse_delete(instance.workload, growth.in_order, search.deadline)
        search.log.cut_short(search.deadline.expired)
    search.best.offer(overlay, name)


def dcmaw(search: Search[Wtco], parts: int | None, apart: Apart | None = None) -> None:
    rng = np.random.default_rng(search.settings.seed)
    growth = divide_and_conquer(search.instance, parts, rng, search.deadline, apart)
    search.best.offer(_completed(search, growth), "dcmaw")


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


def candidates_fit(instance: Wtco) -> bool:
    return candidate_count(instance) * BYTES_PER_CANDIDATE <= memory_bytes()


def grown(instance: Wtco, rule: Rule, deadline: Deadline) -> Growth:
    """As far as the deadline takes it."""
    growth = Growth(instance)
    if (links := candidates(instance, deadline)) is not None:
        growth.grow(links, rule, deadline)
    return growth


def _completed(search: Search[Wtco], growth: Growth) -> Ints:
    if growth.missing:
        search.log.cut_short(search.deadline.expired)
        search.log.note(f"to finish, {growth.missing:,} joins were made with no regard to weight")
        growth.finish()
    return growth.overlay
