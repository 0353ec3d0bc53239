import numpy as np
import pytest

import pubsubopt
from pubsubopt.core.deadline import Deadline
from pubsubopt.formulations.mcss.choices import presolve
from pubsubopt.heuristics.mcss.reselection import Reselection
from support import infeasibility_of
from support.tiny import RATE_KINDS, random_mcss, tables


def reselection_of(instance):
    choices, rate = presolve(instance), instance.workload.rate
    return choices, Reselection(choices, rate, rate)


def test_annealing_gives_up_a_copy_that_two_subscribers_share():
    """Everyone follows both topics, and half take each. No subscriber gains by moving alone."""
    follows = {f"s{v}": ["a", "b"] for v in range(4)}
    instance = pubsubopt.from_tables(
        "mcss", **tables({"a": 5, "b": 5}, follows), tau=5, capacity=99
    )
    choices, reselection = reselection_of(instance)
    split = np.array([1, 0, 1, 0, 0, 1, 0, 1], bool)
    assert choices.counts(reselection.descend(split, 9, Deadline())).tolist() == [2, 2]
    assert sorted(choices.counts(reselection.anneal(split, 24, 0, Deadline()))) == [0, 4]


@pytest.mark.parametrize("kind", RATE_KINDS)
def test_everyone_stays_covered(kind):
    for seed in range(20):
        instance = random_mcss(seed, kind, topics=12, subscribers=10, pairs=60)
        if infeasibility_of(instance) is None:
            choices, reselection = reselection_of(instance)
            nothing = np.zeros(len(choices.topic), bool)
            assert choices.is_covered_by(reselection.anneal(nothing, 3, seed, Deadline()))
