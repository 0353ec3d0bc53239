"""Small inputs run their kernels uncompiled, and get what the compiled kernels give."""

import json
import os
import subprocess
import sys
from collections import Counter
from copy import deepcopy

import numpy as np
import pytest
from numba.core.registry import CPUDispatcher

import pubsubopt
from pubsubopt.core import warm_up
from pubsubopt.core.uncompiled import run_uncompiled
from pubsubopt.problems.registry import PROBLEMS
from support import methods_of
from support.tiny import RATE_KINDS, random_instance


def solve_in_a_process(problem, folder, **environment):
    command = [sys.executable, "-P", "-m", "pubsubopt", "solve", "--problem", problem, "--json"]
    flags = ["--method", "ilp", "--out", folder]
    result = json.loads(subprocess.check_output([*command, *flags], env=os.environ | environment))
    tables = {path.name: path.read_text() for path in folder.glob("*.csv")}
    return result["status"], result["objective"], result["bound"], tables


@pytest.mark.parametrize("problem", PROBLEMS)
def test_the_first_solve_compiles_nothing_and_gives_the_compiled_plan(problem, tmp_path):
    cache = tmp_path / "kernels"
    cold = solve_in_a_process(
        problem, tmp_path / "cold", NUMBA_CACHE_DIR=str(cache), PUBSUBOPT_COMPILE=""
    )
    assert [*cache.rglob("*.nbi")] == []
    assert cold[0] == "optimal" and cold[-1]
    assert cold == solve_in_a_process(problem, tmp_path / "warm")


def same(one, other):
    if isinstance(one, tuple | list):
        return len(one) == len(other) and all(map(same, one, other))
    if isinstance(one, np.ndarray):
        return one.dtype == other.dtype and np.array_equal(one, other, one.dtype.kind == "f")
    return one == other or (one != one and other != other)


@pytest.fixture
def compared(monkeypatch):
    """Runs the first calls of each kernel both ways. Gives the calls, and the kernels that differ."""
    calls, different, call = Counter(), set(), CPUDispatcher.__call__

    def both_ways(kernel, *arguments):
        name = f"{kernel.__module__}.{kernel.__name__}"
        if calls[name] >= CALLS or not warm_up.suits(arguments):
            return call(kernel, *arguments)
        calls[name] += 1
        copies = deepcopy(arguments)
        result = call(kernel, *arguments)
        try:
            with warm_up.as_compiling():
                own = run_uncompiled(kernel, copies, 0.2)
        except (NotImplementedError, TimeoutError):
            calls[name] = CALLS
            return result
        if not same((result, arguments), (own, copies)):
            different.add(name)
        return result

    monkeypatch.setattr(CPUDispatcher, "__call__", both_ways)
    return calls, different


CALLS = int(os.environ.get("CALLS", 5))


@pytest.mark.parametrize("problem", PROBLEMS)
def test_each_kernel_gives_the_same_bits(problem, compared):
    calls, different = compared
    instances = [pubsubopt.example(problem)]
    instances += [
        random_instance(problem, s, kind)
        for s in range(int(os.environ.get("SEEDS", 1)))
        for kind in RATE_KINDS
    ]
    for instance in instances:
        for method in methods_of(problem):
            pubsubopt.solve(instance, method, threads=1)
        assert calls and different == set()
        calls.clear()
