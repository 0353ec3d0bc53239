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

HARD = {"method": "ilp", "formulation": "compact"}


@pytest.fixture(scope="module")
def hard():
    """The compact model does not close this in minutes."""
    instance = pubsubopt.generate("lambert", rates="low", machines=20, capacity=200)
    pubsubopt.solve(instance, **HARD, timeout=0.5)  # compiles the kernels
    return instance


def processes():
    listing = subprocess.check_output(
        ["ps", "-ww", "-A", "-o", "pid=,ppid=,stat=,args="], text=True
    )
    rows = (line.split(None, 3) for line in listing.splitlines())
    return {int(pid): (int(ppid), args) for pid, ppid, stat, args in rows if stat[0] != "Z"}


def workers_of(parent):
    return [
        pid
        for pid, (ppid, args) in processes().items()
        if ppid == parent and "backends.worker" in args
    ]


def wait_for(condition):
    give_up = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < give_up
        time.sleep(0.05)
    return found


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
