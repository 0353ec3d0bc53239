"""The commands, their output and their exit codes."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import pubsubopt
from support.pages import odd_fleet


def test_the_literal_command_from_a_folder_with_modules_of_its_own(tmp_path):
    for shadow in ("solvers", "numpy", "highspy"):
        (tmp_path / f"{shadow}.py").write_text("raise SystemExit('shadowed')")
    command = [Path(sys.executable).with_name("solve"), "--method", "ilp", "--timeout", "3600"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0
    assert "bundled example" in done.stderr and "model on highs" in done.stderr
    assert "mcss by ilp: optimal" in done.stdout


def modules_after(*arguments):
    program = (
        "import sys\nfrom pubsubopt.cli.app import main\n"
        "try: main(sys.argv[1:])\nfinally: print(*sys.modules, file=sys.stderr)"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, *arguments], capture_output=True, text=True
    )
    assert done.returncode == 0
    return set(done.stderr.split())


def test_help_imports_no_solver_and_a_heuristic_no_backend():
    heavy = {"highspy", "ortools", "pulp", "pyspark", "pandas", "matplotlib", "jinja2"}
    assert not modules_after("solve", "--help") & (heavy | {"numba", "numpy", "pyarrow", "scipy"})
    assert not modules_after("solve", "--method", "gsp-cbp") & heavy


def test_json_stands_alone_and_has_the_keys_of_the_design(run):
    code, out, _ = run("solve tiny --method ilp --json --out plan")
    result = json.loads(out)
    assert code == 0
    assert result == json.loads(Path("plan/result.json").read_text())
    keys = "problem method backend seed format_version versions status stopped objective bound"
    assert set(result) >= {*keys.split(), "bound_source", "gap", "seconds", "metrics"}
    assert set(result["seconds"]) >= {"load", "solve", "bound", "check", "write"}


def test_check_takes_what_the_instance_lacks_from_the_plan(run):
    Path("tiny/instance.toml").unlink()
    assert run("solve tiny --problem mcss --tau 5 --capacity 30 --out plan")[0] == 0
    assert run("check tiny plan")[0] == 0
    code, out, _ = run("check tiny plan --tau all --json")
    assert code == 1
    assert "needs" in json.loads(out)["violations"][0]


def test_check_does_not_let_a_plan_overrule_the_instance(run):
    run("solve tiny --capacity 1000 --out plan")
    code, out, err = run("check tiny plan")
    assert code == 1
    assert "over its capacity" in out and "made with --capacity 1000" in err


def test_a_hand_made_plan_needs_no_result_file(run):
    Path("mine.csv").write_text("subscriber,topic,machine\n[red]x,alerts,m\n")
    code, out, _ = run("check tiny mine.csv")
    assert code == 1
    assert "mine.csv, line 2: unknown subscriber '[red]x'" in out


def test_an_infeasible_instance(run):
    code, out, err = run("solve tiny --capacity 3 --out plan")
    assert code == 3
    assert "plan is left as it was" in err
    assert "It would do to have capacity" in out
    assert not Path("plan").exists()
    assert run("gap tiny --capacity 3")[0] == 3


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve nowhere", "nowhere: no such folder"),
        ("solve tiny --tau many", "tau is 'many'"),
        ("solve tiny --option steps", "must be KEY=VALUE"),
        ("solve tiny --gap small", "--gap small"),
        ("solve tiny --out tiny", "would replace the input"),
        ("solve tiny --out .", "would replace the input"),
        ("solve tiny --format xlsx", "unknown format"),
        (f"solve tiny --out {'long' * 99}", "cannot write"),
        ("solve tiny --method ilp --out plan --write-model plan/a.mps", "must be outside plan"),
        ("solve tiny --traffic-cost 1e-320", "from 1e-100 to 1e+100"),
        ("gap tiny --methods auto --formulation paper", "needs ilp"),
        ("gap tiny --methods gs", "unknown method for mcss 'gs'"),
        ("gap tiny --option step=a", "Did you mean 'steps'"),
        ("check tiny tiny", "has no assignments.csv"),
        ("generate lambert --out tiny", "not part of an earlier instance"),
    ],
)
def test_bad_input(run, line, message):
    code, out, err = run(line)
    assert (code, out) == (2, "")
    assert message in err


def test_gap_sets_heuristics_beside_the_optimum(run):
    run("generate lambert --subscribers 10 --rates high --machines 2 --capacity 150 --out fleet")
    code, out, _ = run("gap tiny fleet --json")
    tiny, fleet = json.loads(out)
    assert (code, tiny["status"], fleet["status"]) == (0, "optimal", "optimal")
    assert [row["method"] for row in fleet["methods"]] == ["gs", "mkpbs", "ilp"]
    worst = fleet["methods"][0]
    assert worst["gap_to_best"] == pytest.approx(1 - worst["objective"] / fleet["best"])
    assert fleet["best"] == fleet["bound"] < fleet["paper_bound"]
    assert "the optimum is" in run("gap tiny --methods gsp-cbp --option steps=b")[1]


def test_an_output_that_links_to_itself(run):
    Path("loop").symlink_to("loop")
    code, _, err = run("generate lambert --out loop")
    assert code == 2
    assert "loop: cannot write" in err


def test_check_names_a_missing_plan_before_what_that_would_have_told(run):
    Path("tiny/instance.toml").unlink()
    code, _, err = run("check tiny nowhere")
    assert code == 2 and "nowhere: no such folder" in err


def test_check_says_why_escaped_ids_are_unknown_without_the_result(run):
    pubsubopt.save(odd_fleet(["=1+1", "b"]), "odd")
    run("solve odd --method gs --out plan")
    assert run("check odd plan")[::2] == (0, "")
    Path("plan/result.json").unlink()
    code, _, err = run("check odd plan")
    assert code == 1 and "put the plan's result.json beside its tables" in err


def test_a_plan_that_fails_has_no_gap(run):
    run("solve tiny --certificate --out plan")
    table = Path("plan/assignments.csv")
    table.write_text("".join(table.read_text().splitlines(keepends=True)[:2]))
    code, out, _ = run("check tiny plan")
    assert code == 1 and ["gap", "-"] in map(str.split, out.splitlines())
