"""Our own heuristics: every plan is valid as it stands, and no move makes one worse."""

import numpy as np
import pytest

import pubsubopt
from pubsubopt.core.deadline import Deadline
from pubsubopt.heuristics.maxdatarcvd.economical import economical_schedule
from pubsubopt.heuristics.maxdatarcvd.neighbourhoods import Fleet
from pubsubopt.heuristics.spread import spread
from support import check_plan
from support.tiny import RATE_KINDS, random_maxdatarcvd


@pytest.mark.parametrize("kind", RATE_KINDS)
def test_each_step_keeps_the_plan_valid_and_loses_nothing(kind):
    gains = 0
    for seed in range(25):
        instance = random_maxdatarcvd(seed, kind, topics=20, subscribers=9, pairs=60, machines=8)
        demand, values = instance.demand, []
        fleet = Fleet(demand, economical_schedule(demand), np.random.default_rng(seed))
        for step in (id, fleet.repack_all, fleet.complete, lambda d: fleet.improve(15, np.inf, d)):  # noqa: B023
            step(Deadline())
            verdict = check_plan(instance, spread(instance.workload, fleet.chunks()))
            assert verdict.violations == []
            assert verdict.objective == pytest.approx(fleet.value * demand.unit)
            assert verdict.objective >= max(values, default=0) * (1 - 1e-12)
            values.append(verdict.objective)
        gains += values[-1] > values[0]
    assert gains > 0


def test_the_economical_plan_beats_the_papers_on_a_skewed_workload():
    instance = pubsubopt.generate("spotify", "maxdatarcvd", scale=0.01, machines=30, unequal=True)
    ours = check_plan(instance, spread(instance.workload, economical_schedule(instance.demand)))
    assert ours.violations == []
    for method in ("gs", "mkpbs"):
        assert ours.objective > pubsubopt.solve(instance, method).objective
