"""Subscriber assignment: which broker each content subscriber joins."""

from typing import Any

from ..parameters import Knob, Outline, Parameter, amount, whole_from


def _factor(value: Any) -> float:
    if (number := amount(value)) < 1:
        raise ValueError("must be 1 or more")
    return number


_PARAMETERS = {
    "alpha": Parameter(whole_from(1), "The most rectangles in a broker's filter (default 3)."),
    "max_delay": Parameter(amount, "A path's latency over the shortest, less 1 (default 0.3)."),
    "lbf": Parameter(_factor, "The desired load of a leaf over its fair load (default 1.5)."),
    "max_lbf": Parameter(_factor, "The largest such load-balance factor (default 1.8)."),
}
_NETWORK = {
    "subscribers": Knob(100_000, "the number of subscribers"),
    "brokers": Knob(100, "the number of brokers"),
    "out_degree": Knob(None, "a tree with at most this many children a broker, not one level"),
    "placement": Knob("alike", "brokers alike to the subscribers, even, skewed or central"),
}
_JITTER = {"jitter": Knob(False, "move each interest within its cell, so that all differ")}
_GROUPS = {
    "skew": Knob("high", "how unequal the topics' popularity is, high or low"),
    "breadth": Knob("low", "how many interests are broad, high or low"),
}
OUTLINE = Outline(
    ("slp", "gr", "gr-star", "gr-no-latency", "closest", "closest-no-balance", "balance"),
    {"hot-spots": _NETWORK | _JITTER, "rss": _NETWORK, "groups": _NETWORK | _GROUPS},
    _PARAMETERS,
)
