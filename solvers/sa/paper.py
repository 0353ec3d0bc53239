"""The baselines of Yu, Agarwal and Yang. Each reports its plan, whatever limit that breaks."""

import numpy as np

from ...core.arrays import Ints
from ...core.deadline import Deadline
from ...heuristics.sa.baselines import best_balanced, closest_leaves, greedy
from ...heuristics.sa.fitting import fit_filters, measurable
from ...problems.sa.instance import Sa
from ...problems.sa.plan import Assignment
from ..search import Search

_OVERTIME = 0.5


def gr(search: Search[Sa]) -> None:
    _report_greedy(search)


def gr_star(search: Search[Sa]) -> None:
    _report_greedy(search, sort=True)


def gr_no_latency(search: Search[Sa]) -> None:
    _report_greedy(search, latency=False)


def closest(search: Search[Sa]) -> None:
    report(search, fitted(search, closest_leaves(search.instance, balanced=True)))


def closest_no_balance(search: Search[Sa]) -> None:
    report(search, fitted(search, closest_leaves(search.instance, balanced=False)))


def balance(search: Search[Sa]) -> None:
    report(search, fitted(search, best_balanced(search.instance)))


def overtime(search: Search[Sa], share: float = 1.0) -> Deadline:
    """For the first plan and the first bound, which get a moment even when the time is up."""
    deadline = search.deadline
    if deadline.expired:
        return Deadline(_OVERTIME / 2)
    return Deadline(share * deadline.remaining + _OVERTIME, unless=lambda: deadline.interrupted)


def fitted(search: Search[Sa], leaf: Ints) -> Assignment:
    rng, deadline = np.random.default_rng(search.settings.seed), overtime(search)
    plan = fit_filters(search.instance, leaf, rng, deadline)
    search.log.cut_short(deadline.expired)
    return plan


def last_resort(search: Search[Sa]) -> Assignment:
    """A plan within the cap, from the flow that showed the instance to be feasible."""
    instance = search.instance
    return fitted(search, instance.balanced.flow.bins_of(instance.reach.group))


def offer(search: Search[Sa], plan: Assignment | None, source: str) -> None:
    if plan is not None:
        search.best.offer(measurable(search.instance, plan), source)


def report(search: Search[Sa], plan: Assignment) -> None:
    """A plan above the cap gets a bound that holds up to `max_lbf`."""
    above_cap = search.best.report(measurable(search.instance, plan)).concessions
    factor = search.instance.max_lbf if above_cap else None
    search.bound_quickly(factor=factor, deadline=overtime(search))


def _report_greedy(search: Search[Sa], **variant: bool) -> None:
    plan = greedy(search.instance, overtime(search), **variant)
    if plan is None:
        search.log.cut_short()
        search.log.note("the greedy algorithm ran out of time, so this plan only keeps the cap")
    report(search, plan or last_resort(search))
