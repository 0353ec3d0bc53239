"""``--report``, ``--csv`` and ``--format spreadsheet``, and ids in the terminal."""

import csv
import io
import json
import shutil
from pathlib import Path

import pytest

import pubsubopt
from pubsubopt.cli import printing
from pubsubopt.solvers.loading import EXAMPLES
from support.pages import odd_fleet, read_page


@pytest.fixture
def tiny():
    return "wtco-tiny"


def test_solve_writes_a_report_and_replaces_only_that(run):
    code, out, _ = run("solve tiny --method trmaw --json --report new/page.html")
    assert (code, json.loads(out)["objective"]) == (0, 17)
    assert run("solve tiny --method grmaw --report new/page.html")[0] == 0
    page = read_page(Path("new/page.html"))
    assert (page.texts["bdi"], page.facts["method"]) == (["tiny"], "grmaw")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve tiny --report tiny/links.csv", "is no report that pubsubopt wrote"),
        ("solve tiny --report tiny", "is no report"),
        ("solve tiny --report tiny/links.csv/a.html", "cannot write into"),
        (f"solve tiny --report {'long' * 99}", "cannot write"),
        ("solve tiny --out plan --report plan/a.html", "must be outside plan"),
        ("solve tiny --engine spark --format spreadsheet", "needs --engine local"),
        ("solve nowhere --engine spark --certificate", "--certificate needs --engine local"),
        ("solve tiny --trees perhaps", "must be one of yes, no"),
        ("gap tiny --csv tiny/links.csv", "is no table that pubsubopt wrote"),
        ("gap tiny --csv a --report a", "need a file each"),
        ("generate lambert --out new --format spreadsheet", "unknown format"),
    ],
)
def test_a_wrong_output_fails_before_solving(run, line, message):
    code, out, err = run(line)
    assert (code, out) == (2, "") and message in err
    assert [path.name for path in Path().iterdir()] == ["tiny"]


def test_gap_on_two_instances_as_a_page_and_as_csv(run):
    shutil.copytree("tiny", "=sum(1)")
    assert run("gap tiny --methods auto --csv gap.csv")[0] == 0
    assert run("gap tiny =sum(1) --methods trmaw,auto --report gap.html --csv gap.csv")[0] == 0
    page = read_page(Path("gap.html"))
    assert page.texts["bdi"] == ["2 instances", "tiny", "=sum(1)"]
    assert page.texts["verdict"][0] == "Of the 2 instances, all are proven optimal."
    rows = csv.DictReader(Path("gap.csv").read_text(encoding="utf-8-sig").splitlines())
    assert [(row["instance"], row["method"], row["objective"], row["best"]) for row in rows] == [
        (name, *own, "14")
        for name in ("tiny", "'=sum(1)")
        for own in (("trmaw", "17"), ("auto", "14"))
    ]


def test_a_sweep_as_a_page(run):
    shutil.copytree(EXAMPLES / "mcss-tiny", "shop")
    line = "sweep shop --vary capacity=5,27,1000 --vary method=gsp-cbp,rsp-ffbp --json --report a"
    code, out, _ = run(line)
    page, rows = read_page(Path("a")), json.loads(out)[2:]
    costs = sorted(row["objective"] for row in rows)
    assert code == 3 and page.texts["h1"] == ["How does the cost depend on capacity and method?"]
    (verdict,) = page.texts["verdict"]
    assert f"from {costs[0]} at capacity 1,000, method gsp-cbp to {costs[-1]} at" in verdict
    assert verdict.endswith("2 gave no plan within the limits.")
    assert {"capacity (logarithmic)", "method rsp-ffbp", "Seconds"} <= set(page.texts["text"])
    assert page.texts["td"].count("infeasible") == 2
    assert page.facts["tau"] == "7" and "capacity" not in page.facts


def test_samples_are_reported_as_estimates(run):
    assert run("gap tiny --samples 2 --subscribers 3 --methods auto --report a --csv b")[0] == 0
    page = read_page(Path("a"))
    assert page.texts["badge"] == ["Estimated from samples"]
    assert page.texts["verdict"][0].startswith("Of the 2 samples of 3 subscribers, all are proven")
    rows = csv.DictReader(Path("b").read_text(encoding="utf-8-sig").splitlines())
    assert [(row["instance"], row["seed"]) for row in rows] == [("tiny", "0"), ("tiny", "1")]


def test_the_summary_tells_of_formulas_and_spells_out_controls(run):
    pubsubopt.save(odd_fleet(["=[red]\x1b[2J\u202e"]), "odd")
    out = run("solve odd --method gs --out plan")[1]
    assert "would run as formulas in a spreadsheet, such as '=[red]\\x1b[2J\\u202e'" in out
    assert run("check odd plan")[0] == 0
    assert run("solve odd --method gs --out plan --format spreadsheet")[0] == 0
    assert run("check odd plan")[0] == 0


def test_check_reads_the_trees_of_a_plan(run):
    run("solve tiny --method trmaw --trees yes --out plan")
    assert run("check tiny plan")[0] == 0
    with Path("plan/trees.csv").open("a") as trees:
        trees.write("orders,paris,dublin\n")
    code, out, _ = run("check tiny plan")
    assert code == 1 and "the tree of topic 'orders' has a cycle" in out


def test_a_terminal_gets_no_control_and_nothing_that_it_cannot_encode(monkeypatch):
    terminal = io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)
    monkeypatch.setattr("sys.stdout", terminal)
    printing.print_facts([("machine", "é\n\x9b\u2066\udcff")])
    assert terminal.buffer.getvalue() == b"  machine  \\xe9\\x0a\\x9b\\u2066\\udcff\n"
