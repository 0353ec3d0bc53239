"""`auto`, `ilp` and `lp` for a cluster: the local search and the model, in different measure."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count

import numpy as np

from ...core.deadline import Deadline
from ...core.machine import cores
from ...core.model import fits_in_memory, require_room
from ...formulations.cluster.slots import pinned_slots
from ...problems.cluster.instance import Cluster
from ..exact import note_too_large
from ..incumbent import Incumbent
from ..result import relative_gap
from ..search import Search
from .models import NAME, least_size, relax, size_of, solve_model
from .round_robin import plan_in_turn
from .rounds import Rounds

_TINY, _SMALL = 1500, 60_000
"""Non-zeros: a model that needs no search before it, and one that is worth a try in `auto`."""
_FIRST_ROUNDS, _IDLE_ROUNDS = 3, 3
_RESTART_SWEEPS = 40
_GRACE = 0.2
"""Seconds for a last try where there is no plan."""
_NEARLY_PROVEN = 1e-4
_SETTLING_SHARE = 0.1


def auto(search: Search[Cluster]) -> None:
    if _is_empty(search):
        return
    deadline = _before_settling(search)
    if search.can_try_model_first and _is_tiny(search, deadline):
        solve_model(search, deadline.part(0.5), searched=False)
        if search.best.closed or search.log.infeasibility is not None:
            _finish(search, None)
            return
    rounds = Rounds(search)
    if size_of(search) <= 10 * _SMALL:
        _first_rounds(rounds, deadline.part(0.5))
    if (size := size_of(search)) <= _SMALL and not deadline.expired:
        patient = search.settings.timeout_given or search.best.plan is None
        share = 0.9 if size <= _SMALL / 10 else 0.4
        own = deadline.part(share) if patient else search.while_improving(share)
        with _restarts_beside(search, own):
            solve_model(search, own, search.best.plan is not None)
    _search_on(search, rounds, deadline)
    _finish(search, rounds)


def ilp(search: Search[Cluster]) -> None:
    if _is_empty(search):
        return
    require_room(NAME, least_size(search.instance), "auto", or_more=True)
    rounds, deadline = None, _before_settling(search)
    if not _is_tiny(search, deadline):
        _first_rounds(rounds := Rounds(search), deadline.part(0.25))
    if not fits_in_memory(size := size_of(search)):
        note_too_large(search, NAME, size)
    elif search.settings.write_model or search.has_time_for(size, deadline):
        solve_model(search, deadline, rounds is not None and search.best.plan is not None)
    if rounds:
        _search_on(search, rounds, deadline)
    _finish(search, rounds)


def lp(search: Search[Cluster]) -> None:
    """A first plan tells the LP how many machines to hold. Its rounded solution is then mended."""
    if _is_empty(search):
        search.log.measure(formulation=NAME, lp_value=search.best.objective)
        return
    rounds = Rounds(search)
    rounds.run(search.deadline.part(0.1))
    if (rounded := relax(search)) is not None:
        rounds.begin_from(*rounded)
    while search.best.plan is None and rounds.idle < _IDLE_ROUNDS and _is_open(search):
        rounds.run(search.deadline)
    _finish(search, rounds)


def _is_empty(search: Search[Cluster]) -> bool:
    instance = search.instance
    search.bound_quickly()
    if instance.messaging.clients == 0:
        search.best.offer(
            pinned_slots(instance).plan(instance, np.empty((2, 0), np.int32)), "empty"
        )
    return instance.messaging.clients == 0


def _is_tiny(search: Search[Cluster], deadline: Deadline) -> bool:
    """A quick plan comes first, since it can rule out most of the model's machines."""
    if search.instance.start is None and size_of(search) <= 20 * _TINY:
        search.best.offer(plan_in_turn(search.instance, deadline), "round-robin")
    return size_of(search) <= _TINY


def _first_rounds(rounds: Rounds, deadline: Deadline) -> None:
    for _ in range(_FIRST_ROUNDS):
        if not deadline.expired:
            rounds.run(deadline)


@contextmanager
def _restarts_beside(search: Search[Cluster], deadline: Deadline) -> Iterator[None]:
    """Fresh searches on another thread. A proof makes them void, so it repeats at any speed."""
    best = Incumbent(search.instance, search.problem.check, search.settings.gap)
    side = search.child(best=best, deadline=deadline.part())

    def restart() -> None:
        for stream in count(1):
            if side.deadline.expired:
                return
            Rounds(side, _RESTART_SWEEPS * (1 + stream / 50), stream).run(side.deadline)

    with ThreadPoolExecutor(1) as beside:
        running = beside.submit(restart if min(search.settings.threads, cores()) > 1 else bool)
        try:
            yield
        finally:
            side.deadline.stop()
    running.result()
    if best.plan is not None and not search.best.closed:
        search.best.offer(best.plan, "local search")
        search.log.infeasibility = None  # a checked plan outweighs a solver's word


def _is_open(search: Search[Cluster]) -> bool:
    log, gap = search.log, relative_gap(search.best.objective, search.best.bound)
    settled = log.solved_in_vain and gap < _NEARLY_PROVEN
    return log.infeasibility is None and not (settled or search.deadline.expired)


def _has_ties(instance: Cluster) -> bool:
    """Whether many plans are equally good, and differ in their moves or in how even they are."""
    tariff, start = instance.tariff, instance.start
    if start is not None and start.max_moves == 0 and not instance.fleet.closed.any():
        return False
    return start is not None or tariff.is_rent_only


def _before_settling(search: Search[Cluster]) -> Deadline:
    return search.deadline.part(1 - _SETTLING_SHARE * _has_ties(search.instance))


def _search_on(search: Search[Cluster], rounds: Rounds, deadline: Deadline) -> None:
    """Rounds end on the deadline. Only between two does the search ask whether to go on."""
    patience = search.while_wide_or_improving()
    while _is_open(search) and deadline.remaining > rounds.least_seconds and not patience.stopped:
        rounds.run(deadline)
    search.log.cut_short(_is_open(search) and not patience.stopped)


def _finish(search: Search[Cluster], rounds: Rounds | None) -> None:
    instance, best, whole = search.instance, search.best, search.deadline
    if search.log.infeasibility is not None:
        return
    if best.plan is None and not (rounds and rounds.least_seconds > _GRACE):
        best.offer(plan_in_turn(instance, Deadline(_GRACE)), "round-robin")
    if best.plan is None and rounds and rounds.least_peak < np.inf:
        search.log.note(
            f"no placement within the limits was found. The best has a peak of "
            f"{rounds.least_peak:.1%}: add machines, raise the limits, or allow more time or moves"
        )
    deadline = Deadline(whole.left, unless=lambda: whole.interrupted)  # a closed gap is no end
    if best.plan is not None and _has_ties(instance) and not deadline.expired:
        (rounds or Rounds(search)).settle(deadline)
