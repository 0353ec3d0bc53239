"""Small inputs run their kernels uncompiled, and get what the compiled kernels give."""

import json
import os
import subprocess
import sys
from collections import Counter
from copy import deepcopy

import numpy as np
import pytest
from numba import njit
from numba.core import event
from numba.core.registry import CPUDispatcher

import pubsubopt
from pubsubopt.core import warm_up
from pubsubopt.core.uncompiled import run_uncompiled
from pubsubopt.formulations.b3m.presolve import _first_alike
from pubsubopt.problems.registry import PROBLEMS
from support import methods_of
from support.tiny import RATE_KINDS, random_instance

CALLS = 5


def solve_in_a_process(problem, method, folder, **environment):
    """Not the bound, whose last digits depend on how soon the closed gap stops the backend."""
    command = [sys.executable, "-P", "-m", "pubsubopt", "solve", "--problem", problem, "--json"]
    flags = ["--method", method, "--out", folder]
    result = json.loads(subprocess.check_output([*command, *flags], env=os.environ | environment))
    tables = {path.name: path.read_text() for path in folder.glob("*.csv")}
    return result["status"], result["objective"], tables


@pytest.mark.parametrize(
    ("problem", "method"),
    [
        *((name, "ilp") for name in PROBLEMS),
        *((name, "auto") for name in ("wtco", "sa", "cluster")),
    ],
)
def test_the_first_solve_compiles_nothing_and_gives_the_compiled_plan(problem, method, tmp_path):
    cache = tmp_path / "kernels"
    cold = solve_in_a_process(
        problem, method, tmp_path / "cold", NUMBA_CACHE_DIR=str(cache), PUBSUBOPT_COMPILE=""
    )
    assert [*cache.rglob("*.nbi")] == []
    assert cold[0] == "optimal" and cold[-1]
    assert cold == solve_in_a_process(problem, method, tmp_path / "warm")


def same(one, other):
    if isinstance(one, tuple | list):
        return len(one) == len(other) and all(map(same, one, other))
    if isinstance(one, np.ndarray):
        return one.dtype == other.dtype and np.array_equal(one, other, one.dtype.kind == "f")
    return one == other or (one != one and other != other)


@pytest.fixture
def compared(monkeypatch):
    """Runs the first calls of each kernel both ways. Gives the calls, and those that differ."""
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


@pytest.mark.parametrize("problem", PROBLEMS)
def test_each_kernel_gives_the_same_bits(problem, compared):
    (calls, different), counts = compared, []
    instances = [random_instance(problem, 0, kind) for kind in RATE_KINDS]
    for instance in (pubsubopt.example(problem), *instances):
        for method in methods_of(problem):
            pubsubopt.solve(instance, method, threads=1)
        assert different == set()
        counts.append(calls.total())
        calls.clear()
    assert any(counts)


def count_up(totals, steps):
    for _ in range(steps):
        totals[0] += 1


def draw(totals, steps):
    totals[0] = steps * np.random.random()


def listed(totals, steps):
    return np.array([step for step in range(steps) if totals[0]])


@pytest.fixture
def new_kernel(monkeypatch):
    """Makes one of ours from a function, in a process that has not yet waited for any."""
    monkeypatch.delenv("PUBSUBOPT_COMPILE")
    monkeypatch.setattr(warm_up, "_spent", 0.0)
    monkeypatch.setattr(warm_up, "_is_cached", lambda _: False)

    def new_kernel(function, **options):
        monkeypatch.setattr(function, "__module__", "pubsubopt.example")
        return njit(**options)(function)

    return new_kernel


def is_compiled_for(kernel, totals):
    kernel(totals, 3)
    return bool(kernel.overloads)


def test_a_call_that_takes_too_long_is_undone_and_repeated_compiled(new_kernel, monkeypatch):
    monkeypatch.setattr(warm_up, "_LONGEST_CALL", 0.01)
    kernel, totals = new_kernel(count_up), np.zeros(1, np.int64)
    kernel(totals, 10**8)
    assert kernel.overloads and totals[0] == 10**8


def test_after_a_large_input_small_ones_are_compiled_too(new_kernel):
    assert not is_compiled_for(new_kernel(count_up), np.zeros(1))
    assert is_compiled_for(new_kernel(count_up), np.zeros(1_000_000))
    assert is_compiled_for(new_kernel(count_up), np.zeros(1))


def test_what_python_would_compute_otherwise_is_compiled(new_kernel):
    assert is_compiled_for(new_kernel(count_up, fastmath=True), np.zeros(1))
    assert is_compiled_for(new_kernel(count_up), np.zeros(1, np.float32))
    assert is_compiled_for(new_kernel(draw), np.zeros(1))
    assert is_compiled_for(new_kernel(listed), np.zeros(1))


def test_a_users_own_kernel_is_left_alone(new_kernel):
    assert is_compiled_for(njit(count_up), np.zeros(1))
    assert is_compiled_for(njit(eval("lambda totals, steps: steps", {})), np.zeros(1))
    with event.install_recorder("numba:compile") as theirs:
        assert not is_compiled_for(new_kernel(count_up), np.zeros(1))
    assert theirs.buffer == []


def test_an_empty_plan_and_a_long_hash_need_no_compiler(compared):
    rows = {"subscriber": ["s"] * 9, "topic": [*"abcdefghi"]}
    tables = {"topics": {"topic": rows["topic"], "rate": [5] * 9}, "subscriptions": rows}
    machines = {"machine": ["m"], "capacity": [3]}
    assert not pubsubopt.solve(
        pubsubopt.from_tables("maxdatarcvd", **tables, machines=machines)
    ).objective
    arguments = np.array([0, 9]), np.arange(9, dtype=np.int32), np.ones(1)
    assert run_uncompiled(_first_alike, arguments, 5) == [0]
    calls, different = compared
    assert calls["pubsubopt.problems.placement._runs"] and not different
