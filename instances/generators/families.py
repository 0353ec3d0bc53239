"""The table of workload families. Importing it imports no generator."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ...core.errors import InputError, unknown_name
from ...problems.parameters import PARAMETERS, amount, flag

if TYPE_CHECKING:
    from ...problems.base import Instance


@dataclass(frozen=True)
class Family:
    """A generator ``NAME.py:generate(rng, problem, parameters, **knobs)`` and its knobs."""

    problems: tuple[str, ...]
    knobs: dict[str, Any]


_CONTENT = {"subscribers": 100_000, "brokers": 100, "out_degree": None, "placement": "alike"}
_SOCIAL = Family(("mcss", "maxdatarcvd", "b3m", "fb3m"), {"scale": 1.0, "unequal": False})

FAMILIES = {
    "lambert": Family(
        ("maxdatarcvd",),
        {"publishers": 100, "subscribers": 100, "per_subscriber": 5, "rates": "homogeneous"},
    ),
    "spotify": _SOCIAL,
    "twitter": _SOCIAL,
    "overlay": Family(
        ("wtco",),
        {
            "nodes": 1000,
            "topics": 200,
            "min_topics": 20,
            "max_topics": 100,
            "popularity": "uniform",
            "weights": "space",
        },
    ),
    "hot-spots": Family(("sa",), _CONTENT | {"jitter": False}),
    "rss": Family(("sa",), _CONTENT),
    "groups": Family(("sa",), _CONTENT | {"skew": "high", "breadth": "low"}),
}

KNOBS = {
    "publishers": (int, "lambert: the number of publishers (default 100)."),
    "subscribers": (int, "The number of subscribers (default 100 for lambert, 100,000 for sa)."),
    "per_subscriber": (int, "lambert: the publishers of each subscriber (default 5)."),
    "rates": (str, "lambert: homogeneous (10; default), low (8 to 19) or high (1 to 19)."),
    "scale": (float, "spotify, twitter: the size, as a share of the paper's trace (default 1)."),
    "unequal": (bool, "For maxdatarcvd: capacities from 0.5 to 1.5 times their mean."),
    "nodes": (int, "overlay: the number of nodes (default 1000)."),
    "topics": (int, "overlay: the number of topics (default 200)."),
    "min_topics": (int, "overlay: the fewest topics of a node (default 20)."),
    "max_topics": (int, "overlay: the most topics of a node (default 100)."),
    "popularity": (str, "overlay: uniform (default), zipf or exponential."),
    "weights": (str, "overlay: space (coordinates; default), clustered or unit."),
    "brokers": (int, "sa: the number of brokers (default 100)."),
    "out_degree": (int, "sa: a tree with at most this many children a broker (default one level)."),
    "placement": (str, "sa: brokers alike to the subscribers (default), even, skewed or central."),
    "jitter": (bool, "hot-spots: move each interest within its cell, so that all differ."),
    "skew": (str, "groups: how unequal the topics' popularity is, high (default) or low."),
    "breadth": (str, "groups: how many interests are broad, low (default) or high."),
}


def generate(
    family: str, problem: str | None = None, *, seed: int = 0, **given: Any
) -> "Instance[Any]":
    """One of the papers' workloads. `given` has the family's knobs and any parameters."""
    return generate_with(None, family, problem, seed, given)


def generate_with(
    generator: "Callable[..., Instance[Any]] | None",
    family: str,
    problem: str | None,
    seed: int,
    given: dict[str, Any],
) -> "Instance[Any]":
    """As `generate`. A `generator` stands in for the family's own, and gets the same arguments."""
    import numpy as np

    from ..folders import with_parameters

    if family not in FAMILIES:
        raise InputError(unknown_name("family", family, FAMILIES))
    known, problem = FAMILIES[family], problem or FAMILIES[family].problems[0]
    if problem not in known.problems:
        raise InputError(unknown_name(f"problem for {family}", problem, known.problems))
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"seed is {seed!r}: must be a whole number, 0 or more")
    given = {name: value for name, value in given.items() if value is not None}
    knobs = {name: given.pop(name, default) for name, default in known.knobs.items()}
    for name in given.keys() - PARAMETERS.keys():
        raise InputError(unknown_name(f"setting of {family}", name, [*knobs, *PARAMETERS]))
    knobs = {name: _parse_knob(name, value) for name, value in knobs.items()}
    draw = generator or import_module(f".{family.replace('-', '_')}", __package__).generate
    rng = np.random.default_rng(seed)
    return with_parameters(lambda parameters: draw(rng, problem, parameters, **knobs), given)


def _parse_knob(name: str, value: Any) -> Any:
    if value is None:
        return None
    kind = KNOBS[name][0]
    if kind in (int, float):
        try:
            valid = 0 < amount(value) == kind(value) == value
        except ValueError:
            valid = False
        if not valid:
            wanted = "a whole number" if kind is int else "a number"
            raise InputError(f"{flag(name)} is {value!r}: must be {wanted} above 0")
    elif kind is bool and value not in (False, True):
        raise InputError(f"{name} is {value!r}: must be True or False")
    return kind(value)
