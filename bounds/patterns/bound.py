"""The bound that any duals give on a pattern model.

Price the rows by any duals of the right signs. A pattern then earns the value of its chunks, and
pays the price of its kind's row. Raise that price to a bound on the best pattern's value, and no
pattern has a negative reduced cost. Weak duality does the rest: no solution costs less than the
priced limits of the rows, plus the least that each ordinary column can add within its own limits.
"""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Flags, Floats
from ...formulations.patterns import Pattern, PatternModel
from .pricing import Pricing

_ROUNDING = 1e-12
"""Each sum is moved to the safe side by this share of its terms' magnitudes."""


class Node(NamedTuple):
    """What is left of a model once some patterns are fixed, at a `cost`, and some columns raised.

    `usable` are the chunks for which enough pairs are left.
    """

    cost: float
    row_lower: Floats
    row_upper: Floats
    lower: Floats
    usable: Flags

    @classmethod
    def root(cls, model: PatternModel) -> "Node":
        whole, usable = model.whole, np.ones(model.packing.chunks, np.bool_)
        return cls(whole.offset, whole.row_lower, whole.row_upper, np.zeros(model.ordinary), usable)


class Priced(NamedTuple):
    """A solution costs at least `bound`, plus for each of its patterns the shortfall of its chunks'
    `value` from its kind's `floor`. `duals` give this bound, and `patterns` were found on the way.
    """

    bound: float
    duals: Floats
    value: Floats
    floors: Floats
    patterns: list[Pattern]


def price(
    model: PatternModel, duals: Floats, pricing: Pricing, node: Node, thorough: bool = False
) -> Priced:
    """The bound from these duals, which need be neither optimal nor feasible."""
    whole, own, kinds = model.whole, model.ordinary, model.kinds
    limit = np.where(duals > 0, node.row_lower, node.row_upper)
    duals = np.where(np.isfinite(limit), duals, 0.0)
    value = np.where(node.usable, -_reduced_costs(model, duals)[own:-kinds], -np.inf)
    patterns, best = pricing.best(value, -duals[:kinds] * (1 + 1e-9), thorough)
    floors = best * (1 + _ROUNDING)
    duals[:kinds] = -floors
    reduced = _reduced_costs(model, duals)[:own]
    rows = duals * np.where(duals > 0, node.row_lower, np.where(duals < 0, node.row_upper, 0.0))
    columns = reduced * np.where(reduced > 0, node.lower, whole.upper[:own])
    terms = np.concatenate([[node.cost], rows, columns])
    bound = float(terms.sum() - _ROUNDING * np.abs(terms).sum())
    return Priced(bound, duals, value, floors, patterns)


def _reduced_costs(model: PatternModel, duals: Floats) -> Floats:
    """Of the columns of `model.whole`, rounded down."""
    cost = model.whole.cost
    doubt = _ROUNDING * (np.abs(cost) + model.magnitudes @ np.abs(duals))
    return cost - model.by_column @ duals - doubt
