"""Budgeted Maximum Multiset Multicover, and what its fractional form shares with it."""

from ..parameters import SOCIAL_FAMILIES, Outline, Parameter, amount_or_percentage

_BUDGET = Parameter(amount_or_percentage, "What the topics may cost: a number, or as '10%'.")
OUTLINE = Outline(("greedy",), SOCIAL_FAMILIES, {"budget": _BUDGET})
