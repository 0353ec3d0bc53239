"""Instances that we make: the workloads of `generate`, and the samples of `sample`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..core.errors import InputError, require_known, unknown_name
from ..pipeline.sample.draw import require_drawable
from ..problems.base import Instance, require_instance
from ..problems.parameters import Knob, amount, flag
from ..problems.registry import FAMILIES, PARAMETERS, PROBLEMS
from .loading import with_parameters
from .machine_types import EachType
from .problem import find_problem


def generate(
    family: str, problem: str | None = None, *, seed: int = 0, **given: Any
) -> Instance[Any]:
    """A workload of one family. `given` has the family's flags and any parameters."""
    return generate_with(None, family, problem, seed, given)


def generate_with(
    generator: Callable[..., Instance[Any]] | None,
    family: str,
    problem: str | None,
    seed: int,
    given: dict[str, Any],
) -> Instance[Any]:
    """As `generate`. A `generator` stands in for the family's own, and gets the same arguments."""
    require_known("family", family, FAMILIES)
    problems = [name for name, outline in PROBLEMS.items() if family in outline.families]
    problem = problem or problems[0]
    require_known(f"problem for {family}", problem, problems)
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"seed is {seed!r}: must be a whole number, 0 or more")
    given = {name: value for name, value in given.items() if value is not None}
    knobs = {
        name: _parse_knob(name, knob, given.pop(name)) if name in given else knob.default
        for name, knob in FAMILIES[family].items()
    }
    if unknown := given.keys() - PARAMETERS.keys():
        raise InputError(unknown_name(f"setting of {family}", min(unknown), [*knobs, *PARAMETERS]))
    draw, rng = generator or find_problem(problem).generators[family], np.random.default_rng(seed)
    return with_parameters(lambda parameters: draw(rng, problem, parameters, **knobs), given)


def _parse_knob(name: str, knob: Knob, value: Any) -> Any:
    kind = knob.kind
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


def sample(instance: Instance[Any], subscribers: int, *, seed: int = 0) -> Instance[Any]:
    """A local instance with so many `subscribers`, as much sharing of topics, and limits as tight.

    An instance from `on_spark` is drawn from on Spark. It gives the same sample as a local one.
    """
    return samples(instance, subscribers, [seed])[0]


def samples(instance: Instance[Any], size: int, seeds: Sequence[int]) -> list[Instance[Any]]:
    require_instance(instance, "sample", on_spark_too=True)
    require_drawable(size, seeds)
    instance.require_answers()
    if isinstance(instance, EachType):
        raise InputError("a sample needs one machine type, and not --vm best")
    return find_problem(instance.problem).sample(instance, size, seeds)
