"""Only a finished run with a valid plan replaces an earlier output."""

import json
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import pubsubopt
from pubsubopt.cli import autosave
from pubsubopt.solvers.loading import EXAMPLES
from support.processes import wait_for, workers_of

HARD = "hard --formulation compact --timeout 3600"


def recorded(folder):
    return json.loads(Path(folder, "result.json").read_text())


def signalled(line, number, ready):
    """The exit code. As in a shell's background job, Ctrl-C is ignored at the start."""
    pubsubopt.save(pubsubopt.generate("lambert", rates="low", machines=20, capacity=200), "hard")
    with subprocess.Popen(
        [sys.executable, "-m", "pubsubopt", *line.split()],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN),
    ) as command:
        try:
            wait_for(lambda: command.poll() is not None or ready(command))
        finally:
            command.send_signal(number)
    return command.returncode


@pytest.mark.parametrize(("number", "code"), [(signal.SIGKILL, -9), (signal.SIGTERM, 0)])
def test_a_stopped_solve_leaves_the_earlier_plan_and_one_to_resume_from(run, number, code):
    run("solve tiny --method gsp-cbp --out plan")
    earlier, progress = recorded("plan"), Path("plan.progress")
    line = f"solve {HARD} --method ilp --out plan"
    assert signalled(line, number, lambda _: (progress / "result.json").exists()) == code
    saved = recorded(progress)
    assert recorded("plan") == earlier and progress.stat().st_mode & 0o777 == 0o700
    assert (saved["status"], saved["stopped"]) == ("feasible", "interrupted")
    assert run("solve hard --start plan.progress --out plan --timeout 0")[0] == 0
    assert recorded("plan")["metrics"]["before"]["objective"] == saved["objective"]


@pytest.mark.parametrize("line", ["gap --methods ilp", "sweep --method ilp --vary seed=1,2"])
def test_a_stopped_comparison_leaves_the_earlier_rows(run, line):
    run("gap tiny --methods auto --csv rows.csv")
    earlier = Path("rows.csv").read_bytes()
    line = f"{line} {HARD} --csv rows.csv"
    assert signalled(line, signal.SIGTERM, lambda command: workers_of(command.pid)) == 0
    assert Path("rows.csv").read_bytes() == earlier
    assert b'"feasible","interrupted"' in Path("rows.progress.csv").read_bytes()


@pytest.fixture
def results(run):
    """Two plans, of which the second has the objective 14."""
    instance = pubsubopt.example("maxdatarcvd-tiny")
    return [pubsubopt.solve(instance, method) for method in ("mkpbs", "gs")]


@pytest.mark.parametrize("fault", [{"status": "violated"}, {"stopped": "interrupted"}])
def test_neither_the_plan_nor_earlier_progress_is_replaced(results, fault):
    for result, place in zip(
        results * 2, ["plan", "plan.progress", "plan.progress-2"], strict=False
    ):
        said = autosave.PlanSaver("plan", None).finish(replace(result, **fault))
        assert f"is in {place}." in said
    assert [recorded(name)["method"] for name in ("plan", "plan.progress")] == ["mkpbs", "gs"]


def test_an_edit_during_the_search_loses_neither_plan(results):
    results[0].save("plan")
    saver = autosave.PlanSaver("plan", None)
    Path("plan/assignments.csv").write_text("mine")
    with pytest.raises(pubsubopt.InputError, match=r"was changed.* is in plan\.progress"):
        saver.finish(results[1])
    assert Path("plan/assignments.csv").read_text() == "mine"
    assert recorded("plan.progress")["objective"] == 14


def test_each_better_plan_is_saved_and_a_failed_save_is_tried_again(results, monkeypatch):
    said, saver = [], autosave.PlanSaver("plan", None)
    monkeypatch.setattr(autosave, "_SHORTEST_PAUSE", 0.01)
    monkeypatch.setattr(autosave, "_WRITING_SHARE", 1.0)
    monkeypatch.setattr(autosave, "note", said.append)
    Path("plan").write_text("in the way")
    with saver.autosaving(0.0) as hear:
        hear(results[0])
        assert "was not saved" in wait_for(lambda: said)[0]
        Path("plan").unlink()
        wait_for(Path("plan/result.json").exists)
        hear(results[1])
        wait_for(lambda: recorded("plan")["objective"] == 14)
    saver = autosave.PlanSaver("plan", None)
    with saver.autosaving(0.0) as hear:
        hear(results[0])
        wait_for(Path("plan.progress/result.json").exists)
    assert recorded("plan")["method"] == "gs"
    saver.finish(results[0])
    assert recorded("plan")["method"] == "mkpbs" and not Path("plan.progress").exists()


def test_check_asks_about_the_plan_of_another_problem(run):
    run("solve tiny --problem b3m --budget 50% --method greedy --out plan")
    code, _, error = run("check tiny plan")
    assert code == 2 and "--problem b3m or --problem mcss" in error
    assert run("check tiny plan --problem b3m")[0] == 0
    assert "was made for b3m" in run("solve tiny --start plan")[2]
    shutil.copytree(EXAMPLES / "mcss-tiny", "bare", ignore=shutil.ignore_patterns("*.toml"))
    assert run("check bare plan")[0] == 0
    fractional = pubsubopt.load("tiny", "fb3m", budget="50%")
    with pytest.raises(pubsubopt.InputError, match="was made for b3m"):
        pubsubopt.check(fractional, "plan")
    assert pubsubopt.check(fractional, "plan", problem="fb3m").valid
