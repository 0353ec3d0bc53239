"""A user's own heuristic or plan as a method, so that `gap` checks and times it like ours."""

import copy
import os
import sys
import traceback
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from importlib import import_module
from pathlib import Path
from typing import Any

from ..core import deadline as deadlines
from ..core.errors import InputError
from .check import PlanSource, read_plan
from .problem import Method
from .search import Search

Heuristic = Callable[[Any], Any]


@dataclass(frozen=True)
class Named:
    """A heuristic given as ``module:function``. It can be sent to a task, which imports it anew."""

    name: str
    folder: Path = field(default_factory=Path.cwd)

    def load(self) -> Heuristic:
        source, _, function = self.name.rpartition(":")
        file = self.folder / source if source.endswith(".py") else None
        if (home := str(file.parent if file else self.folder)) not in sys.path:
            sys.path.append(home)
        try:
            with redirect_stdout(sys.stderr):
                module = import_module(file.stem if file else source)
            found: Any = reduce(getattr, function.split("."), module)
        except (Exception, SystemExit) as error:
            raise InputError(f"{self.name} cannot be imported: {_described(error)}") from None
        if not callable(found):
            raise InputError(f"{self.name} is {found!r}: must be a function of an instance")
        return found


def heuristic_method(name: str, heuristic: Heuristic) -> Method:
    return Method(name, partial(_run, heuristic))


def plan_method(name: str, plan: PlanSource) -> Method:
    if isinstance(plan, str | os.PathLike) and "://" not in str(plan) and not Path(plan).exists():
        raise InputError(f"{plan}: no such folder, for the plan {name}")
    return Method(name, partial(_report, plan))


def _run(heuristic: Heuristic, search: Search[Any]) -> None:
    """The function gets a copy, since the checker must see the instance as it was."""
    with search.log.timing("check"):
        instance = copy.deepcopy(search.instance)
    try:
        plan = _called(heuristic, instance, search.deadline)
    except (Exception, SystemExit, KeyboardInterrupt) as error:
        if isinstance(error, KeyboardInterrupt) and not search.deadline.interrupted:
            raise
        _fail(search, _described(error))
    else:
        _report(plan, search)


def _called(heuristic: Heuristic, instance: Any, deadline: deadlines.Deadline) -> Any:
    deadline.unwatched = True
    try:
        with redirect_stdout(sys.stderr):
            return heuristic(instance)
    finally:
        deadline.unwatched = False


def _report(plan: PlanSource, search: Search[Any]) -> None:
    try:
        with search.log.timing("check"):
            read, faults = read_plan(search.instance, plan)
    except InputError as error:
        _fail(search, f"its plan cannot be read: {error}")
        return
    verdict = search.best.report(read)
    search.best.verdict = replace(verdict, violations=[*faults, *verdict.violations])


def _fail(search: Search[Any], cause: str) -> None:
    search.log.measure(error=cause)
    search.log.note(f"the method {search.settings.method.name} failed: {cause}")


def _described(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    last = frames[-2 if frames[-1].filename == deadlines.__file__ else -1]  # the signal's handler
    inside = last.filename.startswith("<frozen") or last.filename == __file__
    place = "" if inside else f" ({Path(last.filename).name}, line {last.lineno})"
    return f"{type(error).__name__}: {error}".removesuffix(": ") + place
