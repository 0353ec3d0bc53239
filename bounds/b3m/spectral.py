"""A bound from the expander mixing lemma, for where subscribers need many topics.

The LP selects a little of every topic and satisfies that little of everyone, so it cannot see that
few subscribers have their topics in common. This bound multiplies the two sides instead.

Spread a mass of 1 over the pairs, in any way. Let the satisfied subscribers hold p of it, and the
selected topics x. Let σ be the second singular value of the masses, each divided by the roots of
its subscriber's and its topic's total. Then the pairs between the two sets hold at most

    p · x + σ · √(p (1 − p) · x (1 − x)).

If each cover has at least the share θ of its subscriber's mass, they also hold at least θ · p. So

    p / (1 − p) ≤ σ² · x (1 − x) / (θ − x)².

That rises with x up to θ. The budget limits x by a knapsack, and p limits the value by another.
"""

import math

import numpy as np

from ...core.arrays import Floats, Indices, Ints
from ...formulations.b3m.coverage import Coverage

_SCALINGS = 30
_MARGIN = 1 + 1e-9


def spectral_bound(coverage: Coverage) -> float:
    """For B3M. Masses that follow what each pair gives make θ large, and scaled ones x small."""
    gives = _gives(coverage, coverage.owner())
    return min(bound_for(coverage, gives), bound_for(coverage, _scaled(coverage, gives)))


def spectral_seconds(coverage: Coverage) -> float:
    """About how long that takes: the scaling, the Gram matrix, and its eigenvalues."""
    by_topics = coverage.topics < coverage.subscribers
    degrees = np.diff(coverage.start) if by_topics else np.bincount(coverage.topic)
    side = min(coverage.topics, coverage.subscribers)
    return 1e-6 * coverage.size + 1e-8 * float(np.sum(degrees**2.0)) + 3e-10 * side**3


def bound_for(coverage: Coverage, mass: Floats) -> float:
    """Valid for any positive `mass` of each pair."""
    owner, topic, mass = coverage.owner(), coverage.topic, mass / mass.sum()
    rows = np.bincount(owner, mass).astype(np.float64)
    columns = np.bincount(topic, mass, coverage.topics).astype(np.float64)
    x = _knapsack(columns, coverage.cost, coverage.budget)
    theta = float(np.min(_least_cover(coverage, owner, mass) / rows)) / _MARGIN
    if x >= theta:
        return math.inf
    squared = _second_eigenvalue(owner, topic, mass / np.sqrt(rows[owner] * columns[topic]))
    odds = squared * x * (1 - x) / (theta - x) ** 2
    profits = _knapsack(coverage.profit, coverage.cost, coverage.budget)
    satisfied = _knapsack(coverage.worth, rows, odds / (1 + odds))
    return (coverage.offset + profits + satisfied) * _MARGIN


def _gives(coverage: Coverage, owner: Ints) -> Floats:
    """The share of its subscriber's need that each pair meets."""
    return np.minimum(coverage.rate[coverage.topic] / coverage.need[owner], 1.0)


def _scaled(coverage: Coverage, mass: Floats) -> Floats:
    """Sinkhorn's scaling, until the totals follow the topics' costs and the subscribers' worths."""
    owner = coverage.owner()
    for side, aim in ((coverage.topic, coverage.cost), (owner, coverage.worth)) * _SCALINGS:
        totals = np.maximum(np.bincount(side, mass, len(aim)), 1e-200)
        mass = np.maximum(mass * (np.maximum(aim / aim.max(), 1e-6) / totals)[side], 1e-100)
    return mass


def _least_cover(coverage: Coverage, owner: Ints, mass: Floats) -> Floats:
    """For each subscriber, the mass of its lightest fractional cover, from below."""
    gives = _gives(coverage, owner)
    order = np.lexsort((mass / gives, owner))
    gives, given = gives[order], np.cumsum(gives[order])
    before = given - gives - np.r_[0.0, given][coverage.start[:-1]][owner]
    taken = np.clip((1 - 1e-12 * given[-1] - before) / gives, 0, 1)
    return np.bincount(owner, taken * mass[order]).astype(np.float64)


def _second_eigenvalue(owner: Ints, topic: Indices, entries: Floats) -> float:
    """σ², from above. The first eigenvalue is 1, so rounding stays far below the margin."""
    from scipy.sparse import csr_array

    matrix = csr_array((entries, (owner, topic)))
    gram = matrix.T @ matrix if topic.max() < owner.max() else matrix @ matrix.T
    return float(np.r_[0.0, np.linalg.eigvalsh(gram.toarray())][-2]) + (_MARGIN - 1)


def _knapsack(value: Floats, cost: Floats, budget: float) -> float:
    """The optimum of the LP, from above."""
    order = np.argsort(-value / np.maximum(cost, 1e-200), kind="stable")
    before = np.cumsum(cost[order]) - cost[order]
    taken = np.clip((budget * _MARGIN - before) / np.maximum(cost[order], 1e-200), 0, 1)
    return float(taken @ value[order]) * _MARGIN
