"""The gap table: each method beside the optimum, the paper's bound and ours."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..core.errors import InputError, ModelTooLargeError, unknown_name
from ..problems.base import Instance, require_instance
from ..problems.registry import PROBLEMS
from ..solvers.problem import DEFAULT_FORMULATION, Method, find_problem
from ..solvers.result import Result, relative_gap
from ..solvers.solve import solve


@dataclass(frozen=True)
class GapTable:
    """`results` has the methods that were asked for, and the search that served as reference."""

    results: list[Result]
    maximize: bool

    @property
    def best(self) -> float | None:
        """The objective of the best plan that keeps every limit."""
        found = [result.objective or 0 for result in self.results if keeps_limits(result)]
        return (max if self.maximize else min)(found, default=None)

    @property
    def bound(self) -> float | None:
        return self._tightest.bound

    @property
    def proven(self) -> bool:
        """Whether `best` is the optimum."""
        return any(result.status == "optimal" for result in self.results)

    def to_dict(self) -> dict[str, Any]:
        first = self.results[0]
        return {
            "problem": first.problem,
            "parameters": first.parameters,
            "status": self._status,
            "best": self.best,
            "bound": self.bound,
            "bound_source": self._tightest.bound_source,
            "gap": _gap(self.best, self.bound),
            "paper_bound": first.metrics.get("paper_bound"),
            "notes": list(
                dict.fromkeys(note for result in self.results for note in _remarks(result))
            ),
            "methods": [self._row(result) for result in self.results],
        }

    @property
    def _status(self) -> str:
        if self.best is not None:
            return "optimal" if self.proven else "feasible"
        return "infeasible" if self.results[0].status == "infeasible" else "unknown"

    @property
    def _tightest(self) -> Result:
        bounded = [result for result in self.results if result.bound is not None]
        tighter = min if self.maximize else max
        return tighter(bounded, key=lambda result: result.bound or 0, default=self.results[0])

    def _row(self, result: Result) -> dict[str, Any]:
        objective = result.objective if keeps_limits(result) else None
        return {
            "method": result.method,
            "status": result.status,
            "stopped": result.stopped,
            "objective": result.objective,
            "gap_to_best": _gap(objective, self.best),
            "gap_to_bound": _gap(objective, self.bound),
            "gap_to_paper_bound": _gap(objective, result.metrics.get("paper_bound")),
            "seconds": result.seconds["solve"],
            "metrics": result.metrics,
        }


def gap(instance: Instance[Any], methods: Sequence[str] | None = None, **settings: Any) -> GapTable:
    """Run `methods` (by default the papers' heuristics) and compare them with the optimum.

    The reference is ``ilp``, or ``auto`` where no model fits in memory, unless one of the two is
    among the methods. `settings` are those of `solve`; each method takes what applies to it.
    Ctrl-C ends the comparison with the results so far.
    """
    require_instance(instance, "gap", on_spark_too=True)
    problem = find_problem(instance.problem)
    if isinstance(methods, str):
        methods = methods.split(",")
    names = methods or PROBLEMS[problem.name].baselines
    chosen = [problem.method(name) for name in dict.fromkeys(map(str.strip, names))]
    needs_reference = not any(method.name in ("auto", "ilp") for method in chosen)
    if needs_reference:
        chosen.append(problem.method("ilp"))
    _require_known_options(settings.get("options") or {}, chosen)
    formulation = settings.get("formulation", DEFAULT_FORMULATION)
    if formulation != DEFAULT_FORMULATION and not any(method.formulations for method in chosen):
        raise InputError("--formulation needs ilp among the methods")
    results = []
    for method in chosen:
        try:
            results.append(solve(instance, method.name, **_settings_for(method, settings)))
        except ModelTooLargeError:
            if not needs_reference:
                raise
            results.append(
                solve(instance, "auto", **_settings_for(problem.method("auto"), settings))
            )
        if results[-1].status == "infeasible" or results[-1].stopped == "interrupted":
            break
    return GapTable(results, instance.maximize)


def gap_of(
    instance: Instance[Any], methods: Sequence[str] | None, **settings: Any
) -> dict[str, Any]:
    """The table as plain data, without the plans."""
    return gap(instance, methods, **settings).to_dict()


def was_interrupted(table: Mapping[str, Any]) -> bool:
    return table["methods"][-1]["stopped"] == "interrupted"


def _settings_for(method: Method, settings: Mapping[str, Any]) -> dict[str, Any]:
    options = settings.get("options") or {}
    own = {**settings, "options": {key: options[key] for key in options if key in method.options}}
    if not method.formulations:
        own |= {"formulation": DEFAULT_FORMULATION, "write_model": None}
    return own if method.searches and method.run else own | {"start": None}


def _require_known_options(options: Mapping[str, Any], methods: Sequence[Method]) -> None:
    known = [name for method in methods for name in method.options]
    if unknown := options.keys() - set(known):
        raise InputError(unknown_name("option", min(unknown), dict.fromkeys(known)))


def keeps_limits(result: Result) -> bool:
    return result.status in ("optimal", "feasible") and "concessions" not in result.metrics


def _remarks(result: Result) -> list[str]:
    """A plan's own faults are in its row."""
    faults = result.metrics.get("violations", result.metrics.get("concessions", []))
    return [] if faults else result.notes


def _gap(first: float | None, second: float | None) -> float | None:
    return None if first is None or second is None else relative_gap(first, second)
