"""The benchmarks' instances with published optima, a few of each kind."""

from collections import Counter
from itertools import islice

import pytest

import pubsubopt
from support import ROOT, shared_file
from support.tiny import tables


@pytest.fixture
def public(monkeypatch):
    shared_file("data")
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return __import__("public")


@pytest.mark.parametrize(("file", "number"), [("binpack2.txt", 13), ("binpack5.txt", 0)])
def test_bin_packing(public, file, number):
    """u250_13 needs a bin more than its sizes add up to; the triplets leave no room at all."""
    _, instance, optimum = next(islice(public.bin_packing(file), number, None))
    result = pubsubopt.solve(instance, "ilp", timeout=600)
    assert (result.status, result.objective) == ("optimal", optimum)


def test_college_messages():
    log = [line.split() for line in shared_file("data/collegemsg/CollegeMsg.txt").open()]
    follows = {}
    for sender, receiver, _ in log:
        follows.setdefault(receiver, []).append(sender)
    data = tables(Counter(sender for sender, _, _ in log), follows)
    prices = {"capacity": 20_000, "vm_cost": 36, "traffic_cost": 0.001}
    instance = pubsubopt.from_tables("mcss", **data, tau=100, **prices)
    result = pubsubopt.solve(instance, "ilp", timeout=600)
    assert result.status == "optimal"
    assert 354_454 <= result.metrics["bandwidth"] <= 354_480
