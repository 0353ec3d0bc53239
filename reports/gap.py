"""The gap table: each method beside the optimum, the paper's bound and ours."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

from ..core.errors import InputError, ModelTooLargeError, require_known, unknown_name
from ..problems.base import Instance, is_on_spark, require_instance
from ..problems.registry import PROBLEMS
from ..solvers.check import PlanSource
from ..solvers.own import Heuristic, Named, heuristic_method, plan_method
from ..solvers.problem import DEFAULT_FORMULATION, Method, find_problem
from ..solvers.result import Result, relative_gap
from ..solvers.solve import solve
from .wording import gap_percent, outcome


@dataclass(frozen=True)
class GapTable:
    """`results` has the `listed` methods, and then any search that served as reference."""

    results: list[Result]
    maximize: bool
    listed: int = 1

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

    def failures(self, above: float) -> list[str]:
        """What ``--fail-above`` finds: a sentence for each listed method that fails."""
        return failures(self.to_dict(), above)

    def to_dict(self) -> dict[str, Any]:
        first = self.results[0]
        relaxed = [
            result.metrics.get("lp_value") for result in self.results if result.method == "lp"
        ]
        lp_value = relaxed[0] if relaxed else None
        return {
            "problem": first.problem,
            "parameters": first.parameters,
            "status": self._status,
            "best": self.best,
            "bound": self.bound,
            "bound_source": self._tightest.bound_source,
            "bound_rests_on": self._tightest.bound_rests_on,
            "gap": _gap(self.best, self.bound),
            "paper_bound": first.metrics.get("paper_bound"),
            "lp_value": lp_value,
            "integrality_gap": _gap(self.best, lp_value),
            "notes": list(
                dict.fromkeys(note for result in self.results for note in _remarks(result))
            ),
            "methods": [
                self._row(result, at < self.listed) for at, result in enumerate(self.results)
            ],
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

    def _row(self, result: Result, listed: bool) -> dict[str, Any]:
        objective = result.objective if keeps_limits(result) else None
        return {
            "method": result.method,
            "listed": listed,
            "status": "failed" if "error" in result.metrics else result.status,
            "stopped": result.stopped,
            "objective": result.objective,
            "gap_to_best": _gap(objective, self.best),
            "gap_to_bound": _gap(objective, self.bound),
            "gap_to_paper_bound": _gap(objective, result.metrics.get("paper_bound")),
            "seconds": result.seconds["solve"],
            "metrics": result.metrics,
        }


def gap(
    instance: Instance[Any],
    methods: "Sequence[str | Heuristic | Named] | None" = None,
    *,
    plans: Mapping[str, PlanSource] | None = None,
    **settings: Any,
) -> GapTable:
    """Run `methods` (by default the papers' heuristics) and compare them with the optimum.

    A method is a name, or a function from the instance to the tables of a plan. Each of the `plans`
    is a further row. The reference is ``ilp``, or ``auto`` where no model fits in memory, unless
    one of the two is among the methods. `settings` are those of `solve`; each method takes what
    applies to it. Ctrl-C ends the comparison with the results so far.
    """
    require_instance(instance, "gap", on_spark_too=True)
    if not runnable(instance):
        raise InputError(f"no method for {instance.problem} runs on Spark. Use --engine local")
    problem, chosen = find_problem(instance.problem), listed_methods(instance, methods, plans)
    references = [name for name in ("ilp", "auto") if name in runnable(instance)]
    if any(method.name in references for method in chosen):
        references = []
    everything = [*chosen, *map(problem.method, references[:1])]
    _require_known_options(settings.get("options") or {}, everything)
    formulations = [name for method in everything for name in method.formulations]
    if (formulation := settings.get("formulation", DEFAULT_FORMULATION)) != DEFAULT_FORMULATION:
        if not formulations:
            raise InputError("--formulation needs ilp or lp among the methods")
        require_known("formulation", formulation, dict.fromkeys(formulations))
    results = []
    for method in everything:
        try:
            results.append(solve(instance, method, **_settings_for(method, settings)))
        except ModelTooLargeError:
            if method in chosen:
                raise
            auto = problem.method("auto")
            results.append(solve(instance, auto, **_settings_for(auto, settings)))
        if results[-1].status == "infeasible" or results[-1].stopped == "interrupted":
            break
    return GapTable(results, instance.maximize, len(chosen))


def runnable(instance: Instance[Any]) -> list[str]:
    """The names of our methods that can solve the instance where it is."""
    if not is_on_spark(instance):
        return [method.name for method in find_problem(instance.problem).methods]
    from ..solvers.spark.engine import methods_on_spark

    return methods_on_spark(instance.problem)


def listed_methods(
    instance: Instance[Any], methods: Any, plans: Mapping[str, PlanSource] | None = None
) -> list[Method]:
    """Each has a name of its own: a function whose name is taken gets a number."""
    problem, chosen = find_problem(instance.problem), dict[str, Method]()
    if isinstance(methods, str) or callable(methods):
        methods = methods.split(",") if isinstance(methods, str) else [methods]
    baselines = [name for name in PROBLEMS[problem.name].baselines if name in runnable(instance)]
    ours = {method.name for method in problem.methods}
    for given in methods or baselines:
        if isinstance(given, str):
            given = Named(given.strip()) if ":" in given else problem.method(given.strip())
        if isinstance(given, Named):
            given = heuristic_method(given.name, given.load())
        elif callable(given):
            base = getattr(given, "__name__", "own").strip("<>")
            names = (f"{base}-{number}" if number > 1 else base for number in count(1))
            given = heuristic_method(next(it for it in names if it not in {*ours, *chosen}), given)
        elif not isinstance(given, Method):
            raise InputError(f"a method is a name or a function, not {given!r}")
        chosen[given.name] = given
    if is_on_spark(instance) and chosen.keys() - ours:
        raise InputError(f"{min(chosen.keys() - ours)} is your own, so it needs --engine local")
    for name, plan in (plans or {}).items():
        if name in ours or name in chosen:
            raise InputError(f"the plan {name} needs another name: a method has this one")
        chosen[name] = plan_method(name, plan)
    return list(chosen.values())


def gap_of(instance: Instance[Any], methods: Any, **settings: Any) -> dict[str, Any]:
    """The table as plain data, without the plans."""
    return gap(instance, methods, **settings).to_dict()


def failures(table: Mapping[str, Any], limit: float) -> list[str]:
    """A sentence for each listed method that is further than `limit` from the best plan."""

    def fault(row: Mapping[str, Any]) -> str:
        if (far := row["gap_to_best"]) is None:
            return f"has no plan that keeps every limit: {outcome(row)}"
        return f"is {gap_percent(far)} from the best plan" if far > limit * (1 + 1e-12) else ""

    rows = [] if table["status"] == "infeasible" else table["methods"]
    return [f"{row['method']} {fault(row)}" for row in rows if row["listed"] and fault(row)]


def was_interrupted(table: Mapping[str, Any]) -> bool:
    return table["methods"][-1]["stopped"] == "interrupted"


def _settings_for(method: Method, settings: Mapping[str, Any]) -> dict[str, Any]:
    options = settings.get("options") or {}
    own = {**settings, "options": {key: options[key] for key in options if key in method.options}}
    if settings.get("formulation") not in method.formulations:
        own["formulation"] = DEFAULT_FORMULATION
    if not method.formulations:
        own["write_model"] = None
    return own if method.searches and method.run else own | {"start": None}


def _require_known_options(options: Mapping[str, Any], methods: Sequence[Method]) -> None:
    known = [name for method in methods for name in method.options]
    if unknown := options.keys() - set(known):
        raise InputError(unknown_name("option", min(unknown), dict.fromkeys(known)))


def keeps_limits(result: Result) -> bool:
    return result.status in ("optimal", "feasible") and "concessions" not in result.metrics


def _remarks(result: Result) -> list[str]:
    """Of a plan's own faults, the first. Its row has them all."""
    if violations := result.metrics.get("violations"):
        return [f"the plan of {result.method} fails its check: {violations[0]}"]
    return [] if "concessions" in result.metrics else result.notes


def _gap(first: float | None, second: float | None) -> float | None:
    return None if first is None or second is None else relative_gap(first, second)
