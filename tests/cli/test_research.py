"""One's own heuristics and plans in `gap`, `--fail-above`, and studies."""

import csv
import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import pubsubopt
from pubsubopt.cli.journal import key_of
from pubsubopt.reports import study
from pubsubopt.solvers.own import Named
from support.pages import read_page

OWN = """
import pubsubopt

def greedy(instance):
    print("not part of the JSON")
    return pubsubopt.solve(instance, "greedy").tables()

def nothing(instance):
    return {"selected": {"topic": []}}

def everything(instance):
    return {"selected": instance.tables()["topics"].select(["topic"])}

def cheats(instance):
    instance.cost[:] = 0
    return everything(instance)

def invents(instance):
    return {"selected": {"topic": ["no such topic"]}}

def raises(instance):
    return 1 / 0

def exits(instance):
    raise SystemExit(3)

def forgets(instance):
    pass

def hangs(instance):
    import signal
    signal.raise_signal(signal.SIGINT)
    raise AssertionError("it ran on")

def in_rows(instance):
    return {"selected": greedy(instance)["selected"].to_pylist()}
"""
STUDY = "gap --generate lambert --publishers 10 --subscribers 12 --capacity 100 --methods gs"


@pytest.fixture
def tiny():
    return "b3m"


@pytest.fixture(autouse=True)
def own_module(run, monkeypatch):
    Path("own.py").write_text(OWN)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.delitem(sys.modules, "own", raising=False)


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text(encoding="utf-8-sig").splitlines()))


def test_one_ctrl_c_stops_a_function_and_keeps_the_rows_before_it(run):
    (table,) = json.loads(run("gap tiny --methods greedy,own:in_rows,own:hangs,auto --json")[1])
    ours, in_rows, hung = table["methods"]
    assert in_rows["objective"] == ours["objective"] and hung["stopped"] == "interrupted"
    assert hung["metrics"]["error"] == "KeyboardInterrupt (own.py, line 32)"


def test_each_own_heuristic_gets_its_row_whatever_the_others_do(run):
    names = ["raises", "exits", "forgets", "cheats", "invents", "everything", "nothing", "greedy"]
    methods = ",".join(f"own:{name}" for name in names)
    code, out, _ = run(f"gap tiny --methods {methods},greedy --json --report a.html --csv a.csv")
    (table,) = json.loads(out)
    *own, ours, exact = table["methods"]
    assert [row["status"] for row in own[:7]] == ["failed"] * 3 + ["violated"] * 3 + ["feasible"]
    assert (code, exact["status"], own[6]["gap_to_best"]) == (0, "optimal", 1)
    assert own[7]["objective"] == ours["objective"] and own[3]["gap_to_best"] is None
    assert "ZeroDivisionError: division by zero (own.py, line 22)" in table["notes"][0]
    assert len(rows_of("a.csv")) == 10 and "own:raises" in Path("a.html").read_text()


def test_a_function_never_stands_in_for_a_method_of_ours():
    def greedy(instance):
        return {"selected": {"topic": []}}

    table = pubsubopt.gap(pubsubopt.example("b3m"), [greedy, "greedy", lambda it: greedy(it)])
    found = [(result.method, result.objective > 0) for result in table.results]
    assert found == [("greedy-2", False), ("greedy", True), ("lambda", False), ("ilp", True)]
    assert [sentence.split()[0] for sentence in table.failures(0.5)] == ["greedy-2", "lambda"]


def test_a_plan_folder_is_a_row(run):
    run("solve tiny --method ilp --out plan")
    (table,) = json.loads(run("gap tiny --plan mine=plan --json")[1])
    assert [(row["method"], row["gap_to_best"]) for row in table["methods"]][1] == ("mine", 0)


@pytest.mark.parametrize(
    ("method", "limit", "code"),
    [
        ("ilp", "0", 0),
        ("own:nothing", "99%", 1),
        ("own:nothing", "1", 0),
        ("own.py:raises", "1", 1),
    ],
)
def test_fail_above(run, method, limit, code):
    ended, _, error = run(f"gap tiny --methods {method} --fail-above {limit}")
    assert ended == code and (f"tiny: {method}" in error) == bool(code)


def test_a_study_sums_up_each_cell(run):
    line = f"{STUDY} --vary machines=1,2 --vary rates=low,high --seeds 0..2"
    code, out, _ = run(f"{line} --json --csv a.csv --report a.html")
    summary = json.loads(out)["summary"]
    assert code == 0 and len(summary) == 8 and len(rows_of("a.csv")) == 24
    cell, sizes = summary[2], {"publishers": 10, "subscribers": 12, "capacity": 100}
    assert (cell["vary"], cell["method"]) == ({"machines": 1, "rates": "high"}, "gs")
    drawn = [pubsubopt.generate("lambert", seed=s, **sizes, **cell["vary"]) for s in range(3)]
    gaps = [pubsubopt.gap(own, "gs").to_dict()["methods"][0]["gap_to_best"] for own in drawn]
    assert (cell["mean_gap"], cell["worst_gap"]) == pytest.approx((sum(gaps) / 3, max(gaps)))
    assert cell["share_proven"] == 1 and cell["interval"][0] <= cell["mean_gap"] > 0
    assert (
        read_page(Path("a.html")).texts["verdict"][0].startswith("Of the 12 runs, all are proven")
    )
    assert run(f"{line} --fail-above 0")[0] == 1


def test_a_study_varies_the_options_and_parameters_of_a_folder(run):
    out = run("gap tiny --vary budget=10%,50% --vary updates=lazy,eager --problem fb3m --json")[1]
    runs = json.loads(out)["runs"]
    assert [own["parameters"]["budget"] for own in runs] == ["10%", "10%", "50%", "50%"]


def test_an_interrupted_study_keeps_its_rows_and_resumes(run, monkeypatch):
    drawn, generate = [], study.generate

    def interrupting(family, seed, **given):
        drawn.append(seed)
        if len(drawn) == 3:
            raise KeyboardInterrupt
        return generate(family, seed=seed, **given)

    monkeypatch.setattr(study, "generate", interrupting)
    line = f"{STUDY} --seeds 0..3 --csv a.csv"
    assert run(line)[0] == 130 and {row["seed"] for row in rows_of("a.csv")} == {"0", "1"}
    kept = Path("a.csv.finished").read_text()
    assert run(line)[0] == 0 and drawn == [0, 1, 2, 2, 3] and len(rows_of("a.csv")) == 8
    assert not Path("a.csv.finished").exists()
    Path("a.csv.finished").write_text(kept)
    assert run(f"{line} --machines 3")[0] == 0 and drawn[5:] == [0, 1, 2, 3]


def test_a_study_does_not_resume_past_a_change_to_a_helper_module(tmp_path, monkeypatch):
    (tmp_path / "outer_rule.py").write_text("import inner_rule\ndef f(instance): pass\n")
    (tmp_path / "inner_rule.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    case = SimpleNamespace(source="lambert", seed=0, given={}, settings={})
    case.methods = [Named("outer_rule:f")]
    before = key_of(case)
    assert key_of(case) == before
    (tmp_path / "inner_rule.py").write_text("changed = True\n")
    assert key_of(case) != before


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("gap tiny --methods onw:greedy", "No module named 'onw'"),
        ("gap tiny --methods own:gredy", "no attribute 'gredy'"),
        ("gap tiny --plan greedy=tiny", "needs another name"),
        ("gap tiny --plan mine=nowhere", "no such folder"),
        ("gap tiny --plan tiny", "must be NAME=DIR"),
        ("gap tiny --fail-above 5", "such as 0.01 or 1%"),
        ("gap", "either instance folders or --generate"),
        ("gap tiny --publishers 3", "--publishers needs --generate"),
        ("gap --generate lambret", "Did you mean 'lambert'"),
        (f"{STUDY} --seeds 3..1", "as in 0..9"),
        (f"{STUDY} --vary publishers=1,2", "also set by --publishers"),
        (f"{STUDY} --vary nodes=1,2", "unknown name 'nodes'"),
    ],
)
def test_bad_input(run, line, message):
    code, out, err = run(line)
    assert (code, out) == (2, "") and message in err
