"""The timeout, Ctrl-C and a dying backend: the best plan comes back, and no process stays."""

import json
import os
import signal
import subprocess
import sys
import threading
import time

import pytest

import pubsubopt
from pubsubopt.solvers.backends.choice import BACKENDS
from pubsubopt.solvers.backends.process import ProcessBackend
from support import cbc_name
from support.processes import children_of, processes, wait_for, workers_of

pytestmark = pytest.mark.own_children
HARD = {"method": "ilp", "formulation": "compact"}


@pytest.fixture(scope="module")
def hard():
    """The compact model does not close this in minutes."""
    instance = pubsubopt.generate("lambert", rates="low", machines=20, capacity=200)
    pubsubopt.solve(instance, **HARD, timeout=0.5)  # compiles the kernels
    return instance


def solve_while_signalling_the_worker(instance, number, **settings):
    others = set(workers_of(os.getpid()))

    def send():
        os.kill(wait_for(lambda: set(workers_of(os.getpid())) - others).pop(), number)

    sender = threading.Thread(target=send)
    sender.start()
    result = pubsubopt.solve(instance, **HARD, **settings)
    sender.join()
    assert set(workers_of(os.getpid())) == others
    return result


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_timeout_returns_a_plan_and_a_bound(hard, backend):
    others = workers_of(os.getpid())
    result = pubsubopt.solve(hard, **HARD, backend=backend, timeout=2)
    assert (result.status, result.stopped) == ("feasible", "timeout")
    assert pubsubopt.solve(hard, "mkpbs").objective <= result.objective < result.bound
    assert workers_of(os.getpid()) == others


def test_the_timeout_holds_when_the_backend_hangs(hard):
    result = solve_while_signalling_the_worker(hard, signal.SIGSTOP, timeout=2)
    assert (result.status, result.stopped) == ("feasible", "timeout")
    assert result.seconds["solve"] < 2 * 1.05 + 2


def test_a_crash_of_the_backend_costs_only_its_own_progress(hard):
    result = solve_while_signalling_the_worker(hard, signal.SIGKILL, timeout=600)
    assert result.status == "feasible"
    assert "SIGKILL" in result.notes[-1]


def deny_memory(*_, **__):
    raise MemoryError


def test_a_search_that_is_denied_memory_keeps_its_plan(hard, monkeypatch):
    monkeypatch.setattr(ProcessBackend, "solve", deny_memory)
    result = pubsubopt.solve(hard, **HARD)
    assert result.status == "feasible" and "out of memory" in result.notes[-1]
    assert pubsubopt.check(hard, result).objective == result.objective < result.bound
    with pytest.raises(MemoryError):  # this model starts with no plan
        pubsubopt.solve(pubsubopt.example("maxdatarcvd-tiny"), "ilp", formulation="paper")


def start_command(instance, folder, *flags):
    pubsubopt.save(instance, folder / "instance")
    flags = ["--method", "ilp", "--formulation", "compact", "--timeout", "3600", "--json", *flags]
    command = subprocess.Popen(
        [sys.executable, "-m", "pubsubopt", "solve", "instance", *flags],
        cwd=folder,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    return command, wait_for(lambda: workers_of(command.pid))[0]


@pytest.mark.parametrize("backend", BACKENDS)
def test_ctrl_c_returns_the_best_plan(hard, backend, tmp_path):
    command, worker = start_command(hard, tmp_path, "--backend", backend, "--out", "plan")
    time.sleep(1)
    command.send_signal(signal.SIGINT)
    result = json.loads(command.communicate(timeout=60)[0])
    assert (command.returncode, result["status"], result["stopped"]) == (
        0,
        "feasible",
        "interrupted",
    )
    assert (
        pubsubopt.check(hard, tmp_path / "plan").objective == result["objective"] < result["bound"]
    )
    assert worker not in processes()


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_worker_ends_with_a_killed_parent(hard, backend, tmp_path):
    command, worker = start_command(hard, tmp_path, "--backend", backend)
    time.sleep(1.5)
    command.kill()
    command.communicate()
    assert wait_for(lambda: worker not in processes())


def test_a_solvers_own_process_ends_with_a_killed_parent(hard, tmp_path):
    flags = ["--backend", "pulp", "--pulp-solver", cbc_name()]
    command, worker = start_command(hard, tmp_path, *flags)
    try:
        cbc = wait_for(lambda: children_of(worker, ".mps"))[0]
    finally:
        command.kill()
        command.communicate()
    assert wait_for(lambda: not {worker, cbc} & processes().keys())
