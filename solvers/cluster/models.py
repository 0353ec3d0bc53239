"""The model of a cluster on a backend: as an integer program, as an LP, and for users."""

import math
from dataclasses import replace

import numpy as np

from ...bounds.cluster.loads import Loads
from ...bounds.cluster.quick import least_traffic_cost
from ...core.arrays import Floats, Indices
from ...core.deadline import Deadline
from ...core.errors import InputError
from ...core.model import require_room
from ...formulations.cluster.compact import Compact, all_slots, model_size
from ...formulations.cluster.slots import Slots, most_in_use
from ...problems.base import Infeasibility
from ...problems.cluster.instance import Cluster
from ...problems.parameters import whole_from
from ..backends.conditioning import in_steps
from ..exact import Stated, write_if_asked
from ..linear import can_relax, solve_relaxation
from ..result import OPTIMAL_GAP
from ..search import Search
from .round_robin import plan_in_turn

NAME = "compact"
_SPARE = 2
_FEW = 8


def machines_to_model(search: Search[Cluster]) -> int:
    """A plan on more machines is no better than the best one, or else costs `beyond` at least."""
    instance, loads, best = search.instance, Loads.of(search.instance), search.best.objective
    most, price = most_in_use(instance), _cheapest(loads)
    if best is not None and price > 0:
        return min(most, math.floor((best - least_traffic_cost(loads)) / price * (1 + 1e-9) + 1e-9))
    known = 0 if search.best.plan is None else len(search.best.plan.names)
    some = max(2 * loads.fewest_machines, known + _SPARE, _FEW)
    return most if instance.fleet.most < math.inf or most <= 2 * some else some


def beyond(instance: Cluster, machines: int) -> float:
    """The least objective of a plan on more machines than these."""
    loads = Loads.of(instance)
    if machines >= most_in_use(instance):
        return math.inf
    return ((machines + 1) * _cheapest(loads) + least_traffic_cost(loads)) * (1 - 1e-14)


def size_of(search: Search[Cluster]) -> float:
    machines = all_slots(search.instance, machines_to_model(search)).machines
    return model_size(search.instance, Loads.of(search.instance).audiences, machines)


def least_size(instance: Cluster) -> float:
    loads = Loads.of(instance)
    fewest = loads.fewest_machines if instance.tariff.rent else 0
    machines = fewest or (most_in_use(instance) if instance.fleet.most < math.inf else 1)
    return model_size(instance, loads.audiences, all_slots(instance, machines).machines)


def solve_model(search: Search[Cluster], deadline: Deadline, searched: bool) -> None:
    """Look for a plan that is better than the best by more than the gap that is allowed.

    Where that best was `searched` for, the solver leaves out its own heuristics.
    """
    instance, best, machines = search.instance, search.best, machines_to_model(search)
    if search.settings.write_model:
        write_if_asked(search, _build(instance, machines, math.inf).model)
    cutoff = math.inf
    if best.objective is not None:
        step = (instance.objective_step or 0) * 0.99
        cutoff = best.objective - max(step, best.objective * _allowed_gap(search))
    peak = cutoff if instance.minimise == "peak" else math.inf
    compact = _build(instance, machines, peak)
    model = replace((compact.below(cutoff) if cutoff < peak else compact).model, proving=searched)
    model, steps = in_steps(model) if search.backend.integers_only else (model, 1.0)
    source, outside = f"{NAME} model on {search.settings.backend}", beyond(instance, machines)
    search.log.measure(formulation=NAME)
    search.log.say(f"{source}: {model.describe()}")

    def prove(bound: float) -> None:
        best.prove(min(bound, cutoff, outside), source)

    outcome = search.backend.solve(
        model,
        deadline,
        gap=search.backend_gap,
        on_solution=lambda values: best.offer(compact.read(values * steps), f"{NAME} model"),
        on_bound=prove,
    )
    if outcome.status == "infeasible" and min(cutoff, outside) < math.inf:
        prove(math.inf)
    elif outcome.status == "infeasible" and best.plan is None:
        search.log.infeasibility = _no_plan(instance)
    search.log.solved_in_vain = outcome.status == "optimal" and not best.closed


def relax(search: Search[Cluster]) -> tuple[Slots, Indices] | None:
    """Solve the LP, and round its solution."""
    if not can_relax(search, NAME, size_of(search)):
        return None
    instance, machines = search.instance, machines_to_model(search)
    compact, outside = _build(instance, machines, math.inf), beyond(instance, machines)
    holds_all = outside == math.inf or not search.best.improves(outside * (1 + 1e-13))
    outcome = solve_relaxation(search, compact.model, proves=holds_all)
    return None if outcome.values is None else compact.placement(outcome.values)


def stated(instance: Cluster, machines: int | None = None) -> Stated:
    """Where machines are rented, the default is two more than round-robin needs."""
    loads, most = Loads.of(instance), most_in_use(instance)
    if instance.fleet.loose.any():
        raise InputError("a model with pins and zones needs a machines table that has the zones")
    if machines is None:
        rented = instance.fleet.most == math.inf
        machines = len(plan_in_turn(instance, Deadline()).names) + _SPARE if rented else most
    try:
        machines = min(whole_from(0)(machines), most)
    except ValueError as error:
        raise InputError(f"machines is {machines!r}: {error}") from None
    slots = all_slots(instance, machines).machines
    require_room(NAME, model_size(instance, loads.audiences, slots), "auto")
    compact = Compact(instance, loads.audiences, machines, loads.ceiling, free=True)
    if (outside := beyond(instance, machines)) == math.inf:
        return Stated(compact.model, compact.read)
    return Stated(compact.model, compact.read, outside, f" on up to {machines:,} machines")


def _build(instance: Cluster, machines: int, peak: float) -> Compact:
    loads = Loads.of(instance)
    peak = min(peak, loads.ceiling)
    live = int(min(loads.fewest_live(peak, False), machines))
    spans: Floats = np.minimum(loads.spans(peak), machines)
    return Compact(instance, loads.audiences, machines, peak, spans=spans, live=live)


def _cheapest(loads: Loads) -> float:
    prices = loads.instance.fleet.price[loads.kinds]
    return loads.instance.tariff.rent * float(prices.min()) if len(prices) else 0.0


def _allowed_gap(search: Search[Cluster]) -> float:
    return max(
        0.999 * search.settings.gap, 0 if search.instance.whole_objective else OPTIMAL_GAP / 2
    )


def _no_plan(instance: Cluster) -> Infeasibility:
    start, down = (
        instance.start,
        f" with any one {instance.survive} down" if instance.survive else "",
    )
    limited = start is not None and start.max_moves is not None
    moves = f" within {start.max_moves:,} moves" if start and limited else ""
    advice = "Allow more moves, add machines" if limited else "Add machines"
    advice = advice + ", or raise" if instance.fleet.most < math.inf or limited else "Raise"
    return Infeasibility(f"no placement{moves} keeps the limits{down}. {advice} the limits", {})
