"""`sweep`, `sample` and ``gap --samples`` without Spark."""

import csv
import json
from pathlib import Path

import pytest

import pubsubopt
from pubsubopt.reports.estimates import estimate, interval


def test_a_sweep_solves_each_combination(run):
    code, out, _ = run("sweep tiny --vary tau=4,7,all --vary method=gsp-cbp,auto --json")
    rows = json.loads(out)
    assert code == 0 and len(rows) == 6 and rows[3]["vary"] == {"tau": 7, "method": "auto"}
    for row in rows:
        alone = pubsubopt.solve(pubsubopt.load("tiny", tau=row["vary"]["tau"]), row["method"])
        assert row["objective"] == alone.objective


def test_a_sweep_goes_on_past_an_infeasible_point(run):
    code, out, _ = run("sweep tiny --vary capacity=5,27")
    assert code == 3 and out.index("infeasible") < out.index("optimal") and " 65 " in out


def test_an_error_at_one_point_leaves_the_points_before_it(run):
    code, out, err = run(
        "sweep tiny --message-size 1kB --period 1 --vary vm=c6i.large,c6i.lage --json"
    )
    assert code == 2 and "'c6i.lage'" in err
    assert [row["vary"] for row in json.loads(out)] == [{"vm": "c6i.large"}]


def test_the_csv_holds_no_formula_and_replaces_only_a_sweep(run):
    Path("tiny").rename("=1+1")
    line = "sweep =1+1 --problem maxdatarcvd --method gs --vary machines=1,2 --csv out.csv"
    assert run(line)[0] == run(line)[0] == 0
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream, quoting=csv.QUOTE_NONNUMERIC))
    assert [(row["instance"], row["machines"]) for row in rows] == [("'=1+1", 1), ("'=1+1", 2)]
    assert rows[0]["objective"] < rows[1]["objective"] <= rows[1]["bound"]
    Path("out.csv").write_text("mine")
    code, _, err = run(line)
    assert code == 2 and "is no table that pubsubopt wrote" in err
    assert Path("out.csv").read_text() == "mine"


def test_gap_compares_on_the_samples_that_sample_writes(run):
    pubsubopt.save(pubsubopt.generate("spotify", "b3m", scale=0.001, tau=1000), "songs")
    code, out, _ = run("gap songs --samples 3 --subscribers 60 --seed 5 --json")
    (report,) = json.loads(out)
    assert (code, report["proven"], report["status"]) == (0, 3, "feasible")
    assert run("sample songs --subscribers 60 --seed 7 --engine local --out few")[0] == 0
    assert pubsubopt.solve(pubsubopt.load("few"), "ilp").objective == report["samples"][2]["best"]
    assert "1 of 1 with a proven optimum" in run("gap tiny --samples 1 --subscribers 2")[1]


@pytest.mark.parametrize(("problem", "method"), [("mcss", "gsp-cbp"), ("b3m", "greedy")])
def test_the_interval_holds_the_gap_of_the_whole_instance(run, problem, method):
    pubsubopt.save(pubsubopt.generate("spotify", problem, scale=0.001, tau=1000), "songs")
    whole = pubsubopt.gap(pubsubopt.load("songs"), [method, "auto"], gap=1e-4, timeout=5).to_dict()
    line = f"gap songs --methods {method} --samples 3 --subscribers 60 --timeout 2 --json"
    (row,) = json.loads(run(line)[1])[0]["methods"]
    low, high = row["interval"]
    assert low <= whole["methods"][0]["gap_to_bound"] and whole["methods"][0]["gap_to_best"] <= high
    assert 0 < high - low <= max(low, 0.002) or low == high > 0


def table_with(gap, bound_gap=None, idle=0.0):
    """A method that costs 100, and a best plan."""
    row = {"method": "m", "objective": 100, "gap_to_best": gap, "seconds": 1, "metrics": {}}
    best = row | {"method": "ilp", "objective": 100 * (1 - gap), "gap_to_best": 0}
    row |= {"gap_to_bound": bound_gap or gap, "metrics": {"idle_cost": idle}}
    return {"problem": "mcss", "best": best["objective"], "gap": 0.0, "methods": [row, best]}


@pytest.mark.parametrize(
    ("samples", "whole", "basis", "reach"),
    [
        ([table_with(0.1, 0.3)] * 2, None, "samples", [0.1, 0.3]),
        ([table_with(0.1)] * 2, table_with(0.09, 0.11), "certified", [0.09, 0.11]),
        ([table_with(0.1)] * 2, table_with(0.02, 0.5), "samples", [0.1, 0.1]),
        ([table_with(0.01)] * 2, table_with(0.02, 0.5), "certified", [0.02, 0.5]),
        ([table_with(0.1, idle=10)] * 2, table_with(0.01, 0.5, idle=3), "samples", [0.03, 0.03]),
    ],
)
def test_samples_only_narrow_the_certified_range(samples, whole, basis, reach):
    row = estimate("m", samples, whole)
    assert (row["basis"], row["interval"]) == (basis, pytest.approx(reach))


def test_samples_ask_for_an_unknown_period(run):
    flags = "tiny --subscribers 2 --max-messages 9999/s"
    for line in (f"gap {flags} --samples 1", f"sample {flags} --engine local --out few"):
        code, _, error = run(line)
        assert code == 2 and "--period" in error


def test_the_interval_is_students():
    assert interval([0.3, 0.4, 0.5]) == pytest.approx((0.1516, 0.6484), abs=1e-4)
    assert interval([0.3]) == (0, 1)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("sweep tiny --vary tau", "must be NAME=A,B"),
        ("sweep tiny --vary tua=1", "Did you mean 'tau'"),
        ("sweep tiny --vary tau=1,-2", "tau is '-2'"),
        ("sweep tiny --vary tau=1 --tau 2", "also set by --tau"),
        ("sweep tiny --vary budget=1,2", "--budget has no effect"),
        ("sweep tiny --vary method=auto,greedy", "unknown method for mcss"),
        ("sweep tiny nowhere --vary tau=1", "no such folder"),
        ("sweep tiny --vary tau=1 --csv tiny/topics.csv/out.csv", "cannot write into"),
        ("sweep tiny --vary tau=1 --master local", "--master has no effect"),
        ("sweep tiny --vary tau=1 --method coreset --tasks", "cannot be one of --tasks"),
        ("gap tiny --samples 3", "go together"),
        ("gap tiny --samples 0 --subscribers 2", "--samples 0"),
        ("gap tiny --samples 2 --subscribers 9", "more than the 3 there are"),
        ("gap tiny --samples 2 --subscribers 2 --start tiny", "cannot go with --samples"),
        ("sample tiny --subscribers 0 --out few", "subscribers is 0"),
        ("sample tiny --subscribers 1 --seed -1 --out few", "seed is -1"),
        ("sample tiny --subscribers 1 --out tiny", "would replace the input"),
        ("sample tiny --subscribers 1 --out hdfs:/few --engine local", "needs --engine spark"),
    ],
)
def test_bad_input(run, line, message):
    code, out, err = run(line)
    assert (code, out) == (2, "") and message in err
