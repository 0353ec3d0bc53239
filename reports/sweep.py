"""A sweep: one solve for each combination of some parameters' values."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..core.errors import InputError, ModelTooLargeError, unknown_name
from ..instances.folders import require_folder
from ..instances.settings import read_settings
from ..problems.parameters import flag, one_of, whole_from
from ..problems.registry import BASELINES, PARAMETERS
from ..solvers.loading import load
from ..solvers.problem import find_problem
from ..solvers.result import work_seconds
from ..solvers.solve import solve
from .files import metric_cells

Row = dict[str, Any]
Parser = Callable[[str], Any]

OUTCOME = ("status", "stopped", "objective", "bound", "gap")
_SETTINGS: dict[str, Parser] = {
    "method": one_of("auto", "ilp", "lp", "coreset", *BASELINES),
    "seed": whole_from(0),
    "max_moves": whole_from(0),
}
MAIN_METRICS = {
    "machines": "machines used",
    "peak": "peak",
    "forwarded": "forwarded",
    "share_received": "received",
    "share_satisfied": "satisfied",
    "average_weighted_degree": "weighted degree",
    "load_balance_factor": "load balance",
}
_SHOWN_IF_ANY = {
    "vm": "machine type",
    "binding_limit": "binds",
    "pairs_dropped": "pairs dropped",
    "moves": "moves",
}


def points(
    axes: Sequence[str], fixed: Mapping[str, Any], own: Mapping[str, Parser] | None = None
) -> list[dict[str, Any]]:
    """Each combination of the axes, which are ``NAME=A,B,...``. The last one changes fastest.

    A name is a parameter or one of `own`, which are by default the settings that a sweep can vary.
    """
    parsers = {name: parameter.parse for name, parameter in PARAMETERS.items()}
    parsers |= _SETTINGS if own is None else own
    values: dict[str, list[Any]] = {}
    for axis in axes:
        name, equals, listed = (part.strip() for part in axis.partition("="))
        name = name.replace("-", "_")
        if not equals:
            raise InputError(f"--vary {axis}: must be NAME=A,B,..., such as tau=10,100,1000")
        if name not in parsers:
            raise InputError(f"--vary: {unknown_name('name', name, parsers)}")
        if name in values or name in fixed:
            again = "a second --vary" if name in values else flag(name)
            raise InputError(f"--vary {axis}: {name} is also set by {again}")
        values[name] = [_parsed(name, value.strip(), parsers[name]) for value in listed.split(",")]
    return [dict(zip(values, point, strict=True)) for point in itertools.product(*values.values())]


def require_solvable(
    folder: Path,
    grid: Sequence[Mapping[str, Any]],
    parameters: Mapping[str, Any],
    settings: Mapping[str, Any],
) -> None:
    """Raise for a missing folder or a wrong method now, and not after the points before it."""
    require_folder(folder, "an instance")
    if problem := parameters.get("problem") or read_settings(folder).get("problem"):
        for name in dict.fromkeys(point.get("method", settings["method"]) for point in grid):
            find_problem(problem).method(name).parse_options(settings["options"])


def solve_point(
    folder: Path, point: Mapping[str, Any], parameters: Mapping[str, Any], **settings: Any
) -> Row:
    """The keys of the result, or the status `refused` where a model is too large at this point."""
    varied = {name: value for name, value in point.items() if name not in _SETTINGS}
    settings |= {name: value for name, value in point.items() if name in _SETTINGS}
    try:
        outcome = solve(load(folder, **parameters, **varied), **settings).to_dict()
    except ModelTooLargeError as error:
        nothing = {"seconds": {}, "metrics": {}, "notes": [str(error)]}
        outcome = dict.fromkeys(OUTCOME) | nothing | {"status": "refused"}
    return {"vary": dict(point), **outcome}


def shown_metrics(rows: Sequence[Row]) -> dict[str, str]:
    """The metrics that get a column in a table of these rows, with their titles."""
    present = {name for row in rows for name in row["metrics"]}
    telling = {name for row in rows for name, value in row["metrics"].items() if value}
    shown = (present & MAIN_METRICS.keys()) | (telling - rows[0]["vary"].keys())
    titles = MAIN_METRICS | _SHOWN_IF_ANY
    return {name: title for name, title in titles.items() if name in shown}


def flat(row: Row) -> Row:
    """A row of single cells."""
    metrics = metric_cells(row["metrics"], row["vary"])
    outcome = {key: row[key] for key in OUTCOME} | {
        "seconds": round(work_seconds(row["seconds"]), 3)
    }
    notes = {"notes": "; ".join(row["notes"])}
    return {"instance": row["instance"], **row["vary"], **outcome, **metrics, **notes}


def _parsed(name: str, value: str, parse: Parser) -> Any:
    try:
        return parse(value)
    except ValueError as error:
        raise InputError(f"--vary: {name} is {value!r}: {error}") from None
