"""Budgeted Maximum Multiset Multicover, and what its fractional form shares with it."""

from ..parameters import SOCIAL_FAMILIES, Knob, Outline, Parameter, amount_or_percentage

_BUDGET = Parameter(amount_or_percentage, "What the topics may cost: a number, or as '10%'.")


def _sizes(subscribers: int, per_subscriber: int) -> dict[str, Knob]:
    return {
        "topics": Knob(300, "the number of topics"),
        "subscribers": Knob(subscribers, "the number of subscribers"),
        "per_subscriber": Knob(per_subscriber, "the topics of each subscriber"),
    }


_HARD = {"quorum": _sizes(2000, 8), "set-union": _sizes(300, 30)}
OUTLINE = Outline(("greedy",), SOCIAL_FAMILIES | _HARD, {"budget": _BUDGET})
