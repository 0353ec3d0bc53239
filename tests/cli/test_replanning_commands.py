"""Re-planning from the command line, and the plan that a killed solve leaves behind."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

import pubsubopt
from pubsubopt.cli import app
from pubsubopt.instances.bundled import EXAMPLES


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line):
        with pytest.raises(SystemExit) as exit:
            app.run([str(EXAMPLES / "mcss-tiny") if w == "tiny" else w for w in line.split()])
        return exit.value.code, "".join(capsys.readouterr())

    return run


def test_a_drain_from_plan_to_checked_plan(run):
    run("solve tiny --method gsp-cbp --out old")
    code, said = run("solve tiny --start old --drain m1 --max-moves 0 --out new")
    moves = json.loads(Path("new/result.json").read_text())["metrics"]["moves"]
    header, *rows = Path("new/moves.csv").read_text().replace('"', "").splitlines()
    assert (code, header) == (0, "subscriber,topic,from,to")
    assert [row.split(",")[2] for row in rows] == ["m1"] * moves != []
    assert "before" in said and "peak load" in said
    assert run("check tiny new --start old --drain m1 --max-moves 0")[0] == 0
    assert run("check tiny new --start old --max-moves 0")[0] == 1
    assert run("solve tiny --start old --max-moves 0 --capacity 15")[0] == 3
    assert run("solve tiny --start old --max-moves 1 --out old")[0] == 2
    assert "not gsp-cbp" in run("gap tiny --start old --max-moves 1")[1]


def test_a_killed_solve_leaves_a_plan_to_resume_from(run):
    hard = pubsubopt.generate("lambert", rates="low", machines=20, capacity=200)
    pubsubopt.save(hard, "hard")
    line = "solve hard --method ilp --formulation compact --timeout 3600 --out plan"
    command = subprocess.Popen([sys.executable, "-m", "pubsubopt", *line.split()])
    try:
        give_up = time.monotonic() + 300
        while not Path("plan/result.json").exists():
            assert command.poll() is None and time.monotonic() < give_up
            time.sleep(0.05)
    finally:
        command.kill()
        command.wait()
    saved = json.loads(Path("plan/result.json").read_text())
    assert (saved["status"], saved["stopped"]) == ("feasible", "interrupted")
    assert pubsubopt.check(hard, "plan").objective == saved["objective"] <= saved["bound"]
    assert run("solve hard --start plan --out plan --timeout 0")[0] == 0
    resumed = json.loads(Path("plan/result.json").read_text())
    assert resumed["metrics"]["before"]["objective"] == saved["objective"] <= resumed["objective"]
