"""A result against the brute-force optimum, and the seeded trials of the soak benchmark."""

import math
import random
import traceback
from typing import NamedTuple

import pubsubopt
from pubsubopt.solvers.backends.choice import BACKENDS
from support.brute_force import optimum
from support.tiny import RATE_KINDS, random_instance, with_own_subscribers, with_several_limits

from . import METHODS

BASELINES_THAT_BREAK_LIMITS = (
    "slp",
    "gr",
    "gr-star",
    "gr-no-latency",
    "closest",
    "closest-no-balance",
)


class Trial(NamedTuple):
    problem: str
    status: str
    fault: str | None


def assert_sound(instance, result, best):
    unsettled = result.method in ("lp", "round-robin") and result.status in ("unknown", "violated")
    if instance.problem == "cluster" and unsettled:  # it takes a search to tell if any plan fits
        assert best is None or result.bound <= best * (1 + 1e-12)
        return
    if best is None:
        assert result.status == "infeasible"
        return
    sign, slack = -1 if instance.maximize else 1, 1e-12 * best
    verdict = pubsubopt.check(instance, result)
    assert verdict.violations == result.metrics.get("violations", [])
    assert verdict.concessions == result.metrics.get("concessions", [])
    if not verdict.strict:
        assert result.method in BASELINES_THAT_BREAK_LIMITS
        assert result.status == ("feasible" if verdict.valid else "violated")
        assert sign * result.bound - slack <= sign * best
        return
    assert sign * result.bound - slack <= sign * best <= sign * result.objective + slack
    paper_bound = result.metrics["paper_bound"]
    assert paper_bound is None or sign * paper_bound <= sign * best + 1e-9 * best
    assert not any("discarded" in note or "failed" in note for note in result.notes)
    if result.status == "optimal":
        assert math.isclose(result.objective, best, rel_tol=0 if instance.whole_objective else 1e-6)


def trial(seed):
    """One instance of its own, by a random method, backend and formulation."""
    rng = random.Random(f"soak {seed}")
    method, kind = rng.choice(METHODS), rng.choice(RATE_KINDS)
    hurried = method.name == "auto" and seed % 2  # then it searches before it tries a model
    settings = {"seed": seed, "timeout": 2 if hurried else 20}
    instance = random_instance(method.problem, 10**6 + seed, kind)
    units = method.problem == "mcss" and rng.random() < 0.3
    if units:
        instance = with_several_limits(instance, seed)
    if "subscribers" in instance.schema and rng.random() < 0.4:
        instance = with_own_subscribers(instance, seed, kind)
    if method.calls_backend:
        settings["backend"] = rng.choice(list(BACKENDS))
    if method.formulations:
        settings["formulation"] = rng.choice(method.formulations)
    try:
        result = pubsubopt.solve(instance, method.name, **settings)
        assert_sound(instance, result, optimum(instance))
    except Exception as error:
        if isinstance(error, pubsubopt.InputError) and settings.get("formulation") == "arcflow":
            return Trial(method.problem, "refused", None)
        case = f"seed {seed}: {method.problem} {method.name} {kind} {settings}"
        return Trial(method.problem, "fault", f"{case}\n{traceback.format_exc(limit=-1)}")
    return Trial(method.problem, result.status, None)
