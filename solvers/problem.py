"""The record of a problem: all that `solve`, `check`, `sample` and `generate` need of it.

Each problem's is `PROBLEM` in ``solvers/NAME/__init__.py``, and is imported when first needed.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from ..core.errors import InputError, require_known
from ..problems.registry import PROBLEMS

if TYPE_CHECKING:
    from ..core.table import Table
    from ..instances.footprint import Footprint
    from ..problems.base import Infeasibility, Instance, Verdict
    from ..problems.certificate import Layout
    from .exact import Stated
    from .start import Start

DEFAULT_METHOD = "auto"
DEFAULT_TIMEOUT = 60.0
DEFAULT_FORMULATION = "auto"


@dataclass(frozen=True)
class Option:
    """One of a method's own options. `parse` raises ValueError with what it expected."""

    default: Any
    parse: Callable[[str], Any]


def above_zero(kind: Callable[[str], float]) -> Callable[[str], float]:
    """`kind` is int or float."""

    def parse(value: str) -> float:
        try:
            if 0 < (number := kind(value)) <= 1e6:
                return number
        except ValueError:
            pass
        wanted = "a whole number" if kind is int else "a number"
        raise ValueError(f"must be {wanted} above 0, up to a million")

    return parse


@dataclass(frozen=True)
class Method:
    """A way to solve a problem.

    Attributes
    ----------
    run
        A function ``(search, **options)`` that offers plans and bounds to ``search.best``. It is
        None where the engine lacks the method.
    searches
        Whether it works until a proof or the timeout. A paper's heuristic runs to its end instead.
    solves_models
        Whether it calls a backend, though it does not search.
    formulations
        The names that ``--formulation`` takes, for a method that has a choice of models.
    """

    name: str
    run: Callable[..., None] | None
    searches: bool = False
    options: Mapping[str, Option] = field(default_factory=dict)
    formulations: tuple[str, ...] = ()
    solves_models: bool = False

    @property
    def calls_backend(self) -> bool:
        return self.searches or self.solves_models

    @property
    def writes_model(self) -> bool:
        return bool(self.formulations) or self.solves_models

    def parse_options(self, given: Mapping[str, Any]) -> dict[str, Any]:
        if not isinstance(given, Mapping):
            raise InputError(f"options is {given!r}: must be a dict of names and values")
        parsed = {name: option.default for name, option in self.options.items()}
        for name, value in given.items():
            require_known(f"option of {self.name}", name, self.options)
            try:
                parsed[name] = self.options[name].parse(str(value))
            except ValueError as error:
                raise InputError(f"option {name} is {value!r}: {error}") from None
        return parsed


def relaxation(run: Callable[..., None], *formulations: str) -> Method:
    """The method ``lp``. Its default is the first of the formulations."""
    return Method("lp", run, formulations=("auto", *formulations), solves_models=True)


def coreset(**defaults: int) -> Method:
    """The method that only the Spark engine runs, with its options."""
    options = {name: Option(default, above_zero(int)) for name, default in defaults.items()}
    return Method("coreset", None, searches=True, options=options)


class Certifier(NamedTuple):
    """`find` runs, on a search, those stages that leave multipliers which it lacks."""

    layout: "Layout"
    recheck: Callable[..., float]
    find: Callable[[Any], None]


@dataclass(frozen=True, kw_only=True)
class Problem:
    """Each function takes an instance first.

    Attributes
    ----------
    check, check_extras
        The verdict on a plan, and the violations in the tables of `Instance.extra_schema`.
    infeasibility
        Why no plan exists, where that can be told without a search.
    quick_bounds
        The bounds that every result carries, by their source. The paper's is ``paper``.
    start
        Reads the tables of ``--start``, given the settings.
    check_moves
        For ``check --start``: from a plan, its verdict, the start's tables and the limits on moves
        to the verdict with those limits.
    sample
        Smaller instances of a given size, one for each of some seeds.
    generators
        For each family of the problem's outline, ``generate(rng, problem, parameters, **knobs)``.
    model
        The exact model without presolve, for ``pubsubopt.model``. It takes any keywords of that.
    certifier
        For ``--certificate``, where the problem has one.
    with_parameters, rough_cost
        For ``--vm best``: the same data under other parameters, and a guess at its optimum.
    """

    instance: "type[Instance[Any]]"
    check: "Callable[[Any, Any], Verdict]"
    check_extras: "Callable[[Any, Any, Mapping[str, Table]], list[str]]" = lambda *_: []
    infeasibility: "Callable[[Any], Infeasibility | None]" = lambda _: None
    methods: tuple[Method, ...]
    quick_bounds: Callable[..., dict[str, float]]
    start: "Callable[[Any, Mapping[str, Table], Any], Start]"
    check_moves: "Callable[..., Verdict] | None" = None
    sample: "Callable[[Any, int, Sequence[int]], list[Instance[Any]]]"
    footprint: "Footprint"
    generators: "Mapping[str, Callable[..., Instance[Any]]]"
    model: "Callable[..., Stated]"
    certifier: Certifier | None = None
    with_parameters: "Callable[[Any, Mapping[str, Any]], Instance[Any]] | None" = None
    rough_cost: Callable[[Any], float] = lambda _: 0.0

    @property
    def name(self) -> str:
        return self.instance.problem

    def method(self, name: str) -> Method:
        known = {method.name: method for method in self.methods}
        if isinstance(name, str) and (":" in name or name.endswith(".py")):
            raise InputError(f"{name}: your own method runs as gap --methods FILE.py:FUNCTION")
        require_known(f"method for {self.name}", name, known)
        return known[name]


def find_problem(name: object) -> Problem:
    require_known("problem", name, PROBLEMS)
    return import_module(f".{name}", __package__).PROBLEM


def require_known_engine(name: str) -> None:
    require_known("engine", name, ("local", "spark"))
