"""The table of methods. Importing it imports none of them.

A method is a function ``(search, **options) -> None`` that offers plans and bounds to its `Search`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from ..core.errors import InputError, unknown_name

DEFAULT_METHOD = "auto"
DEFAULT_TIMEOUT = 60.0
DEFAULT_FORMULATION = "auto"

_ENGINES = ("local", "spark")
_SOLVED_AS = {"fb3m": "b3m"}
"""The problems whose methods live in the package of another."""


@dataclass(frozen=True)
class Option:
    """One of a method's own options. `parse` raises ValueError with what it expected."""

    default: Any
    parse: Callable[[str], Any]


def one_of(*choices: str) -> Callable[[str], str]:
    def parse(value: str) -> str:
        if value not in choices:
            raise ValueError(f"must be one of {', '.join(choices)}")
        return value

    return parse


def above_zero(kind: Callable[[str], float]) -> Callable[[str], float]:
    """`kind` is int or float."""

    def parse(value: str) -> float:
        try:
            if 0 < (number := kind(value)) <= 1e6:
                return number
        except ValueError:
            pass
        raise ValueError(f"must be a {'whole ' * (kind is int)}number above 0, up to a million")

    return parse


@dataclass(frozen=True)
class Method:
    """A row of the table.

    Attributes
    ----------
    entry
        ``module:function`` inside ``solvers/PROBLEM/``. None for ``coreset``, which needs Spark.
    searches
        Whether it works until a proof or the timeout. A paper's heuristic runs to its end instead.
    solves_models
        Whether it calls a backend, though it does not search.
    formulations
        The names that ``--formulation`` takes, for a method that has an exact model.
    on_spark
        The function in ``solvers/spark/PROBLEM.py``, for a method that the Spark engine has.
    """

    problem: str
    name: str
    entry: str | None
    searches: bool = False
    options: Mapping[str, Option] = field(default_factory=dict)
    formulations: tuple[str, ...] = ()
    solves_models: bool = False
    on_spark: str | None = None

    @property
    def calls_backend(self) -> bool:
        return self.searches or self.solves_models

    def load(self, engine: str = "local") -> Callable[..., None]:
        self.require_engine(engine)
        if self.entry is None:
            return load_on_spark(self.problem, self.name, package=self.name)
        if engine == "spark":
            return load_on_spark(self.problem, str(self.on_spark))
        return load_entry(self.problem, self.entry)

    def require_engine(self, engine: str) -> None:
        if engine == "spark" and self.on_spark is None:
            able = [name for name, row in every_method_of(self.problem).items() if row.on_spark]
            raise InputError(
                f"{self.name} for {self.problem} does not run on Spark. Use --engine local"
                + (f", or --method {' or '.join(able)}" if able else "")
            )

    def parse_options(self, given: Mapping[str, Any]) -> dict[str, Any]:
        if not isinstance(given, Mapping):
            raise InputError(f"options is {given!r}: must be a dict of names and values")
        parsed = {name: option.default for name, option in self.options.items()}
        for name, value in given.items():
            if name not in self.options:
                raise InputError(unknown_name(f"option of {self.name}", name, self.options))
            try:
                parsed[name] = self.options[name].parse(str(value))
            except ValueError as error:
                raise InputError(f"option {name} is {value!r}: {error}") from None
        return parsed


_CBP = {"steps": Option("e", one_of(*"abcde"))}
_PACKING_MODELS = ("auto", "compact", "arcflow", "paper")
_BUDGET_MODELS = ("auto", "compact", "paper")
_FB3M_GREEDY = {
    "type": Option("both", one_of("both", "g", "r")),
    "updates": Option("lazy", one_of("lazy", "eager")),
}
_OVERLAY_MODELS = ("auto", "cuts", "flow", "paper")
_PARTS = {"parts": Option(None, above_zero(int))}
_FILTER_MODELS = ("auto", "paper")
_SLP = {
    "epsilon": Option(0.1, above_zero(float)),
    "load_sample": Option(10, above_zero(int)),
    "super_interests": Option(5, above_zero(int)),
}

METHODS = (
    Method("mcss", "auto", "auto:auto", searches=True, on_spark="auto"),
    Method("mcss", "ilp", "ilp:ilp", searches=True, formulations=_PACKING_MODELS),
    Method("mcss", "gsp-cbp", "paper:gsp_cbp", options=_CBP, on_spark="gsp_cbp"),
    Method("mcss", "gsp-ffbp", "paper:gsp_ffbp"),
    Method("mcss", "rsp-cbp", "paper:rsp_cbp", options=_CBP),
    Method("mcss", "rsp-ffbp", "paper:rsp_ffbp"),
    Method("maxdatarcvd", "auto", "auto:auto", searches=True, on_spark="by_counts"),
    Method(
        "maxdatarcvd",
        "ilp",
        "ilp:ilp",
        searches=True,
        formulations=_PACKING_MODELS,
        on_spark="by_counts",
    ),
    Method("maxdatarcvd", "gs", "paper:gs", on_spark="by_counts"),
    Method("maxdatarcvd", "mkpbs", "paper:mkpbs", on_spark="by_counts"),
    Method("b3m", "auto", "auto:auto", searches=True, on_spark="auto"),
    Method("b3m", "ilp", "ilp:ilp", searches=True, formulations=_BUDGET_MODELS),
    Method("b3m", "greedy", "paper:paper_greedy"),
    Method("fb3m", "auto", "auto:auto", searches=True, on_spark="auto"),
    Method("fb3m", "ilp", "ilp:ilp", searches=True, formulations=_BUDGET_MODELS),
    Method("fb3m", "greedy", "paper:paper_greedy", options=_FB3M_GREEDY),
    Method("wtco", "auto", "auto:auto", searches=True),
    Method("wtco", "ilp", "ilp:ilp", searches=True, formulations=_OVERLAY_MODELS),
    Method("wtco", "grmaw", "paper:grmaw"),
    Method("wtco", "trmaw", "paper:trmaw"),
    Method("wtco", "pdmaw", "paper:pdmaw"),
    Method("wtco", "pdrdmaw", "paper:pdrdmaw"),
    Method("wtco", "dcmaw", "paper:dcmaw", options=_PARTS, on_spark="dcmaw"),
    Method("wtco", "gm", "paper:gm"),
    Method("sa", "auto", "auto:auto", searches=True),
    Method("sa", "ilp", "ilp:ilp", searches=True, formulations=_FILTER_MODELS),
    Method("sa", "slp", "slp:slp", options=_SLP, solves_models=True),
    Method("sa", "gr", "paper:gr"),
    Method("sa", "gr-star", "paper:gr_star"),
    Method("sa", "gr-no-latency", "paper:gr_no_latency"),
    Method("sa", "closest", "paper:closest"),
    Method("sa", "closest-no-balance", "paper:closest_no_balance"),
    Method("sa", "balance", "paper:balance"),
)


_CORES = {"size": Option(5000, above_zero(int)), "rounds": Option(5, above_zero(int))}
_PRICED_CORES = _CORES | {"sweeps": Option(40, above_zero(int))}
_FLEET_CORES = _CORES | {"size": Option(100, above_zero(int))}

SPARK_METHODS = (
    Method("mcss", "coreset", None, searches=True, options=_PRICED_CORES, on_spark="coreset"),
    Method("maxdatarcvd", "coreset", None, searches=True, options=_FLEET_CORES, on_spark="coreset"),
    Method("b3m", "coreset", None, searches=True, options=_PRICED_CORES, on_spark="coreset"),
    Method("fb3m", "coreset", None, searches=True, options=_PRICED_CORES, on_spark="coreset"),
    Method("sa", "coreset", None, options=_SLP, solves_models=True, on_spark="coreset"),
)
"""These start a JVM, so they run only by name: whatever runs each of `METHODS` leaves them out."""


def methods_of(problem: str) -> dict[str, Method]:
    return {method.name: method for method in METHODS if method.problem == problem}


def every_method_of(problem: str) -> dict[str, Method]:
    return methods_of(problem) | {row.name: row for row in SPARK_METHODS if row.problem == problem}


def find_method(problem: str, name: str) -> Method:
    known = every_method_of(problem)
    if (problem, name) == ("wtco", "coreset"):
        raise InputError("wtco has no coreset. Its method for Spark is dcmaw")
    if name not in known:
        raise InputError(unknown_name(f"method for {problem}", name, known))
    return known[name]


def require_known_engine(name: str) -> None:
    if name not in _ENGINES:
        raise InputError(unknown_name("engine", name, _ENGINES))


def load_entry(problem: str, entry: str) -> Callable[..., Any]:
    module, function = entry.split(":")
    package = _SOLVED_AS.get(problem, problem)
    return getattr(import_module(f".{package}.{module}", __package__), function)


def load_on_spark(problem: str, function: str, package: str = "spark") -> Callable[..., Any]:
    module = _SOLVED_AS.get(problem, problem)
    return getattr(import_module(f".{package}.{module}", __package__), function)
