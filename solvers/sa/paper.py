"""The baselines of Yu, Agarwal and Yang. Each reports its plan, whatever limit that breaks."""

import numpy as np

from ...core.arrays import Ints
from ...heuristics.sa.closest import best_balanced, closest_leaves
from ...heuristics.sa.fitting import fit_filters
from ...heuristics.sa.greedy import greedy
from ...problems.sa.instance import Sa
from ...problems.sa.plan import Assignment
from ..search import Search


def gr(search: Search[Sa]) -> None:
    report(search, greedy(search.instance))


def gr_star(search: Search[Sa]) -> None:
    report(search, greedy(search.instance, sort=True))


def gr_no_latency(search: Search[Sa]) -> None:
    report(search, greedy(search.instance, latency=False))


def closest(search: Search[Sa]) -> None:
    report(search, fitted(search, closest_leaves(search.instance, balanced=True)))


def closest_no_balance(search: Search[Sa]) -> None:
    report(search, fitted(search, closest_leaves(search.instance, balanced=False)))


def balance(search: Search[Sa]) -> None:
    report(search, fitted(search, best_balanced(search.instance)))


def fitted(search: Search[Sa], leaf: Ints) -> Assignment:
    return fit_filters(search.instance, leaf, np.random.default_rng(search.settings.seed))


def report(search: Search[Sa], plan: Assignment) -> None:
    """A plan above the cap gets a bound that holds up to `max_lbf`."""
    above_cap = search.report(plan).concessions
    search.bound_quickly(factor=search.instance.max_lbf if above_cap else None)
