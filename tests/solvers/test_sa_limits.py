"""Subscriber assignment on awkward shapes: work comes in slices, and plans are quick to check."""

import math

import numpy as np
import pytest

import pubsubopt
from pubsubopt.core.deadline import Deadline
from pubsubopt.core.transport import transport
from pubsubopt.heuristics.sa import fitting
from pubsubopt.heuristics.sa.baselines import greedy
from pubsubopt.heuristics.sa.boxes import MOST_CUTS, volume_outside
from pubsubopt.heuristics.sa.filters import MOST_SLOTS, useful_slots
from pubsubopt.problems.sa.checker import union_volume
from pubsubopt.problems.sa.loads import sparse_transport
from pubsubopt.problems.sa.plan import Assignment
from pubsubopt.solvers.sa import paper
from support import check_plan
from support.content import sa_tables


class Readings(Deadline):
    """Expires once it has been read so many times."""

    def __init__(self, count):
        super().__init__()
        self.count = count

    @property
    def remaining(self):
        self.count -= 1
        return math.inf if self.count >= 0 else 0.0


def overlapping(subscribers, dimensions, alpha, leaves=4):
    """Wide interests that all overlap and never nest, for leaves below one hub."""
    low = np.random.default_rng(0).uniform(0, 0.1, (subscribers, dimensions))
    tree = {"root": (None, (0,)), "hub": ("root", (1,))}
    tree |= {f"b{leaf}": ("hub", (2,)) for leaf in range(leaves)}
    people = {f"s{v}": ((3,), np.column_stack([own, own + 0.9])) for v, own in enumerate(low)}
    return pubsubopt.from_tables("sa", **sa_tables(tree, people), alpha=alpha)


def test_an_intricate_union_is_estimated_after_a_fixed_number_of_cuts():
    faces = overlapping(13, 64, 1).interests.faces
    pieces = np.tile(faces[12], (MOST_CUTS + 130, 1))
    volume, cuts = volume_outside(pieces, np.zeros(len(pieces), np.int64), faces, 0, 12, np.inf)
    assert MOST_CUTS <= cuts <= MOST_CUTS + 128
    assert volume == pytest.approx(union_volume(faces) - union_volume(faces[:12]), rel=0.5)


def test_the_greedy_reads_its_deadline_between_slices_of_work():
    assert greedy(overlapping(1000, 8, 30), Readings(2)) is None
    assert greedy(overlapping(1000, 2, 3), Readings(2)) is not None


@pytest.mark.parametrize("method", ["auto", "gr"])
def test_a_greedy_that_is_cut_short_leaves_a_plan_within_the_cap(monkeypatch, method):
    monkeypatch.setattr(paper, "_OVERTIME", 0)
    instance = overlapping(1000, 8, 30)
    result = pubsubopt.solve(instance, method, timeout=0)
    assert result.stopped == "timeout" and pubsubopt.check(instance, result).strict
    assert 0 < result.bound < result.objective


def test_filters_that_the_checker_could_not_measure_are_merged_and_stay_nested(monkeypatch):
    monkeypatch.setattr(fitting, "_CHECKING_WORK", 1e7)
    instance = overlapping(40, 64, 10**9, leaves=2)
    faces = instance.interests.faces
    plan = Assignment.of(2 + np.arange(40) // 20, [faces[:0], faces, faces[:20], faces[20:]])
    assert math.isnan(union_volume(faces, 1e7))
    merged = fitting.measurable(instance, plan)
    assert all(union_volume(merged.faces[merged.owner == node], 1e7) > 0 for node in (1, 2, 3))
    assert check_plan(instance, merged).strict
    assert fitting.measurable(instance, merged) is merged


def test_a_boundless_alpha_takes_bounded_memory():
    assert useful_slots(overlapping(1000, 2, 10**9)).max() == MOST_SLOTS


def test_slp_refuses_a_broker_with_too_many_children():
    with pytest.raises(pubsubopt.InputError, match=r"'hub' has 301 children.*at most 300"):
        pubsubopt.solve(overlapping(400, 1, 1, leaves=301), "slp")


@pytest.mark.parametrize("size", [100, 25, 15])
def test_a_flow_that_adds_its_arcs_as_needed_has_the_same_cut(size):
    rng = np.random.default_rng(0)
    allowed, supply = rng.random((4000, 300)) < 0.4, rng.integers(1, 3, 4000)
    allowed[:1500, 60:] = False
    sparse, whole = (
        flow(supply, allowed, np.full(300, size)) for flow in (sparse_transport, transport)
    )
    assert sparse.left == whole.left and (whole.left > 0) == (size < 100)
    assert np.array_equal(sparse.stuck, whole.stuck) and np.array_equal(sparse.full, whole.full)
    assert allowed[sparse.kind, sparse.bin].all()
