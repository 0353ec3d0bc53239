"""`model`: an instance as a PuLP problem, to which a user adds constraints."""

from dataclasses import replace
from functools import partial
from inspect import signature
from typing import Any

import numpy as np
import pulp
from scipy.optimize import milp
from scipy.sparse import csr_array

from ..core.arrays import Floats
from ..core.errors import InputError, unknown_name
from ..core.labels import Block, names, with_parts
from ..core.model import Model, ModelBuilder
from ..problems.base import Infeasibility, Instance, require_instance
from .backends.conditioning import in_steps
from .backends.with_pulp import constraints_of, translate
from .exact import write_if_asked
from .machine_types import EachType
from .problem import Method, find_problem
from .result import Result
from .search import Search
from .solve import solve

_ROUNDING = 1e-13


def model(instance: Instance[Any], **options: Any) -> "UserModel":
    """The instance's exact model, without presolve or symmetry breaking.

    For ``mcss`` and ``cluster``, the option `machines` is the most that a plan can use.
    """
    require_instance(instance, "model")
    instance.require_answers()
    if isinstance(instance, EachType):
        raise InputError("a model needs one machine type, and not vm best")
    known = list(signature(find_problem(instance.problem).model).parameters)[1:]
    if unknown := options.keys() - set(known):
        raise InputError(
            unknown_name(f"option of a model of {instance.problem}", min(unknown), known)
        )
    return UserModel(instance, options)


class UserModel:
    """Add constraints to `problem`, over its `variables` and any of your own, and then `solve`.

    Attributes
    ----------
    problem
        A ``pulp.LpProblem``.
    variables
        For each kind of variable, a dict from an id, or from a tuple of ids, to the PuLP variable.
    """

    def __init__(self, instance: Instance[Any], options: dict[str, Any]) -> None:
        self._instance, self._stated = (
            instance,
            find_problem(instance.problem).model(instance, **options),
        )
        ours = self._stated.model
        labels = [list(names(blocks, instance.ids)) for blocks in (ours.blocks, ours.row_blocks)]
        translation = translate(ours, *labels)
        self.problem, self._columns = translation.problem, translation.variables
        self.problem.sense = pulp.LpMaximize if ours.maximize else pulp.LpMinimize
        self._objective, self._rows = self._read_objective(), self._read_rows()
        self.variables: dict[str, dict[Any, Any]] = {}
        for block, own in with_parts(ours.blocks, np.arange(ours.columns)):
            ids = [column.to_pylist() for column in block.id_columns(instance.ids).values()]
            keys = ids[0] if len(ids) == 1 else zip(*ids, strict=True)
            variables = zip(keys, (self._columns[at] for at in own), strict=False)
            self.variables.setdefault(block.name, {}).update(variables if ids else ())

    def solve(self, backend: str = "highs", **settings: Any) -> Result:
        """The best plan that keeps the added constraints. The bound holds for the model as changed.

        `settings` are `timeout`, `gap`, `seed`, `threads`, `pulp_solver`, `write_model` and
        `on_progress`, as for ``pubsubopt.solve``.
        """
        known = ("timeout", "gap", "seed", "threads", "pulp_solver", "write_model", "on_progress")
        if unknown := settings.keys() - set(known):
            raise InputError(unknown_name("setting of a model's solve", min(unknown), known))
        run = partial(self._run, *self._as_changed())
        method = Method("model", run, searches=True, solves_models=True)
        return solve(self._instance, method, backend=backend, **settings)

    def _run(self, changed: Model, added: Model, search: Search[Any]) -> None:
        stated, ours, refused = self._stated, self._stated.model.columns, []
        source = f"the model on {search.settings.backend}"
        write_if_asked(search, changed)
        step = np.ones(changed.columns)
        if search.backend.integers_only:
            changed, step = in_steps(changed)

        def use(values: Floats) -> None:
            values = values * step
            values[:ours] = stated.true_values(values[:ours])
            if _can_keep(added, values, ours):
                search.best.offer(stated.read(values[:ours]), "the model")
            else:
                refused.append(values)

        def prove(bound: float) -> None:
            search.best.prove(bound if stated.beyond is None else min(bound, stated.beyond), source)

        search.log.say(f"{source}: {changed.describe()}")
        outcome = search.backend.solve(
            changed, search.deadline, gap=search.backend_gap, on_solution=use, on_bound=prove
        )
        search.log.cut_short(outcome.status == "stopped" and not search.deadline.stopped)
        cause = f"no plan keeps the added constraints{stated.scope}"
        if outcome.status == "infeasible" and stated.beyond is not None:
            prove(stated.beyond)
            search.log.note(cause)
        elif outcome.status == "infeasible":
            search.log.infeasibility = Infeasibility(cause, {"added_constraints": added.rows})
        elif refused and not search.best.closed:
            search.log.note(
                "solutions were dropped whose plans break an added constraint. They kept it only "
                "within the solver's tolerance, or by counting less satisfaction than they give"
            )
        elif stated.scope and outcome.status == "optimal" and not search.best.closed:
            search.log.note(f"this is the best plan{stated.scope}")

    def _as_changed(self) -> tuple[Model, Model]:
        """Our model with what was added, and the additions alone."""
        ours, rows = self._stated.model, self._read_rows()
        if self._read_objective() != self._objective:
            raise InputError(
                "the model's objective was changed, but a result's objective and bound are the "
                "problem's own. Add constraints only: an expression without <=, >= or == replaces "
                "the objective"
            )
        if any(rows.get(name) != row for name, row in self._rows.items()):
            raise InputError("a constraint of the problem itself was changed. Add constraints only")
        if getattr(self.problem, "sos1", None) or getattr(self.problem, "sos2", None):
            raise InputError("special ordered sets are not supported. Add linear constraints only")
        if [it.cat == pulp.LpInteger for it in self._columns] != ours.integer.tolist():
            raise InputError("the category of a variable of the problem itself was changed")
        added = {name: row for name, row in rows.items() if name not in self._rows}
        known = set(self._columns)
        variables = [*self._columns, *(it for it in self.problem.variables() if it not in known)]
        if len({variable.name for variable in variables}) < len(variables):
            raise InputError("an added variable has the same name as another")
        return _extended(ours, variables, added, True), _extended(ours, variables, added, False)

    def _read_objective(self) -> object:
        terms = self.problem.objective or {}
        return self.problem.sense, {it.name: cost for it, cost in terms.items() if cost}

    def _read_rows(self) -> "dict[str, _Row]":
        return {
            name: ({it.name: value for it, value in row.items()}, row.sense, -row.constant)
            for name, row in constraints_of(self.problem).items()
        }


_Row = tuple[dict[str, float], int, float]
"""The coefficients by variable, the sense as PuLP has it, and the right-hand side."""


def _extended(ours: Model, variables: list[Any], added: dict[str, _Row], whole: bool) -> Model:
    """Each variable counts from its lower bound. Only the `whole` model has our rows too."""
    lower, upper = np.array([_bounds(it) for it in variables]).reshape(-1, 2).T
    shift, count = np.minimum(np.floor(lower), 0), ours.columns
    shift[:count], upper[:count] = 0, np.minimum(upper[:count], ours.upper)
    integer = np.r_[ours.integer, [it.cat == pulp.LpInteger for it in variables[count:]]]
    builder = ModelBuilder(maximize=ours.maximize, offset=ours.offset)
    cost, most = np.pad(ours.cost, (0, len(variables) - count)), np.maximum(upper - shift, 0)
    columns = builder.columns("added", len(variables), cost=cost, upper=most, integer=integer)
    if whole:
        rows = builder.rows(ours.rows, lower=ours.row_lower, upper=ours.row_upper)
        builder.add(rows[ours.row_of_entries()], ours.index, ours.value)
    raised = np.flatnonzero((lower > shift) | (upper < shift))
    builder.add(
        builder.rows(len(raised), lower=np.where(upper < shift, 1, lower - shift)[raised]), raised
    )
    place = {variable.name: at for at, variable in enumerate(variables)}
    for name, (terms, sense, limit) in added.items():
        at, values = columns[[place[it] for it in terms]], np.array([*terms.values()], np.float64)
        if not np.isfinite([*values, limit]).all():
            raise InputError(f"the added constraint {name!r} has a number that is not finite")
        limit -= float(values @ shift[at])
        if sense >= 0:
            builder.add(builder.rows(1, lower=limit), at, values)
        if sense <= 0:
            builder.add(builder.rows(1, upper=limit), at, values)
    built = builder.build()
    blocks = (*ours.blocks, replace(built.blocks[0], size=len(variables) - count))
    rows = (*ours.row_blocks, Block("added", built.rows - ours.rows)) if whole else ()
    return replace(built, blocks=blocks, row_blocks=rows)


def _can_keep(added: Model, values: Floats, ours: int) -> bool:
    """Whether the additions hold for this plan, up to the rounding of the sums.

    A solver's values for the user's continuous variables can be far off, so an LP finds them again.
    """
    free = ~added.integer & (np.arange(added.columns) >= ours)
    fixed = np.where(free, 0, values)
    matrix = csr_array((added.value, added.index, added.start), (added.rows, added.columns))
    load, slack = matrix @ fixed, _ROUNDING * (abs(matrix) @ fixed)
    lower, upper = added.row_lower - load - slack, added.row_upper - load + slack
    settled = abs(matrix) @ free == 0
    if np.any(fixed > added.upper * (1 + _ROUNDING)) or np.any(
        settled & ((lower > 0) | (upper < 0))
    ):
        return False
    if settled.all():
        return True
    rows, bounds = (matrix[:, free], lower, upper), (0, added.upper[free])
    return milp(np.zeros(free.sum()), constraints=rows, bounds=bounds).success


def _bounds(variable: Any) -> tuple[float, float]:
    ends = variable.lowBound, variable.upBound
    if None in ends or not np.isfinite(ends).all():
        raise InputError(f"the variable {variable.name!r} needs a lower and an upper bound")
    return ends
