"""The algorithms of Chen, Tock, Jacobsen and Vitenberg."""

import numpy as np

from ...core.deadline import Deadline
from ...core.errors import ModelTooLargeError
from ...core.machine import memory_bytes
from ...heuristics.wtco.division import Apart, divide_and_conquer
from ...heuristics.wtco.growth import Growth, Rule
from ...heuristics.wtco.reverse_delete import reverse_delete
from ...problems.wtco.candidates import candidate_count, candidates
from ...problems.wtco.instance import Wtco
from ..search import Search

BYTES_PER_CANDIDATE = 48


def grmaw(search: Search[Wtco]) -> None:
    search.best.offer(_completed(search, _grown(search, Rule.GREEDY)).overlay, "grmaw")


def trmaw(search: Search[Wtco]) -> None:
    search.best.offer(_completed(search, _grown(search, Rule.TREES)).overlay, "trmaw")


def gm(search: Search[Wtco]) -> None:
    search.best.offer(_completed(search, _grown(search, Rule.UNWEIGHTED)).overlay, "gm")


def pdmaw(search: Search[Wtco]) -> None:
    search.best.offer(_primal_dual(search).overlay, "pdmaw")


def pdrdmaw(search: Search[Wtco]) -> None:
    links = _primal_dual(search).in_order
    search.best.offer(reverse_delete(search.instance.workload, links, search.deadline), "pdrdmaw")
    search.log.cut_short(search.deadline.expired)


def dcmaw(search: Search[Wtco], parts: int | None, apart: Apart | None = None) -> None:
    rng = np.random.default_rng(search.settings.seed)
    growth = divide_and_conquer(search.instance, parts, rng, search.deadline, apart)
    search.best.offer(_completed(search, growth).overlay, "dcmaw")


def candidates_fit(instance: Wtco) -> bool:
    return candidate_count(instance) * BYTES_PER_CANDIDATE <= memory_bytes()


def grown(instance: Wtco, rule: Rule, deadline: Deadline) -> Growth:
    """As far as the deadline takes it."""
    growth = Growth(instance)
    if (links := candidates(instance, deadline)) is not None:
        growth.grow(links, rule, deadline)
    return growth


def _grown(search: Search[Wtco], rule: Rule) -> Growth:
    if not candidates_fit(search.instance):
        count = candidate_count(search.instance)
        raise ModelTooLargeError(
            f"{search.settings.method.name} would weigh {count:,.0f} links and need "
            f"{count * BYTES_PER_CANDIDATE / 1e9:,.0f} GB, and this machine has "
            f"{memory_bytes() / 1e9:,.0f} GB. Use --method dcmaw or auto"
        )
    return grown(search.instance, rule, search.deadline)


def _primal_dual(search: Search[Wtco]) -> Growth:
    growth = _grown(search, Rule.PRIMAL_DUAL)
    search.bound_quickly(dual=growth.dual_value())
    return _completed(search, growth)


def _completed(search: Search[Wtco], growth: Growth) -> Growth:
    if growth.missing:
        search.log.cut_short(search.deadline.expired)
        search.log.note(f"joins made with no regard to weight, to finish: {growth.missing:,}")
        growth.finish()
    return growth
