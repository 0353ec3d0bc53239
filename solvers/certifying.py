"""``--certificate``: from the multipliers that a search leaves to tables and a rechecked bound."""

from dataclasses import replace
from typing import Any

from ..core.deadline import Deadline
from ..core.numbers import plain, round_up_to
from ..core.text import show
from ..problems.certificate import Multipliers, Parts, completed, tables_of
from .incumbent import Incumbent
from .log import Log
from .problem import DEFAULT_FORMULATION, DEFAULT_METHOD, find_problem
from .result import CERTIFICATE, relative_gap
from .search import Search

METHOD_SHARE = 0.8
"""Of the timeout. The rest is for multipliers that the method has not found, and the recheck."""
_WITHOUT_TIMEOUT = 30.0


def rechecked(instance: Any, multipliers: Multipliers, *parts: Parts) -> float:
    """On Spark, the `parts` have the subscribers and the multipliers of their pairs."""
    certifier = find_problem(instance.problem).certifier
    assert certifier is not None
    sign = -1.0 if instance.maximize else 1.0
    bound = certifier.recheck(
        instance, completed(instance.workload, certifier.layout, multipliers), *parts
    )
    return sign * round_up_to(sign * float(bound), instance.objective_step) + 0.0


def certify(search: Search[Any]) -> None:
    instance, best, certifier = search.instance, search.best, search.problem.certifier
    if certifier is None or best.verdict is None:
        return
    with search.log.timing("bound"):
        certifier.find(_afresh(search))
        found = {name: own for make in best.multipliers.values() for name, own in make().items()}
    with search.log.timing("check"):
        bound = rechecked(instance, found)
    best.extras[CERTIFICATE] = lambda: tables_of(instance.workload, certifier.layout, found)
    best.prove(bound, CERTIFICATE)
    gap = relative_gap(best.objective, bound)
    search.log.measure(rechecked_bound=plain(bound), rechecked_gap=gap)
    if best.bound_source != CERTIFICATE:
        search.log.note(
            f"the certificate proves a bound of {show(float(f'{bound:.9g}'))}, which check "
            "recomputes. The tighter bound of this result is not rechecked"
        )


def _afresh(search: Search[Any]) -> Search[Any]:
    """A search that has the plan and none of the bounds, and so goes on until its own suffice."""
    best, outer = (
        Incumbent(search.instance, search.problem.check, search.settings.gap),
        search.deadline,
    )
    best.plan, best.verdict, best.multipliers = (
        search.best.plan,
        search.best.verdict,
        search.best.multipliers,
    )
    seconds = _WITHOUT_TIMEOUT if search.settings.timeout is None else outer.left * 0.7
    method = search.problem.method(DEFAULT_METHOD)
    settings = replace(
        search.settings, method=method, formulation=DEFAULT_FORMULATION, write_model=None
    )
    deadline = Deadline(seconds, unless=lambda: outer.interrupted)
    return search.child(settings=settings, deadline=deadline, best=best, log=Log(live=False))
