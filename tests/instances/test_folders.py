"""Instance and plan folders, and tables in memory."""

import json

import pandas as pd
import pyarrow as pa
import pytest

import pubsubopt
from pubsubopt import InputError
from support import METHODS
from support.tiny import tables

FILES = {
    "instance.toml": 'problem = "mcss"\ntau = 5\ncapacity = 20\n',
    "topics.csv": "topic,rate\n007,4\n7,3\n",
    "subscriptions.csv": "subscriber,topic\nann,007\nann,7\nbo,7\n",
}


def folder_with(tmp_path, changes=()):
    folder = tmp_path / "instance"
    folder.mkdir()
    for name, text in (FILES | dict(changes)).items():
        if text is not None:
            (folder / name).write_text(text)
    return folder


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("topics.csv", "topic,rate\n007,4\n7,-3\n", r"topics.csv, line 3: rate -3 is negative"),
        ("topics.csv", "topic,rate\n007,4\n7,\n", r"topics.csv, line 3: rate is empty"),
        (
            "topics.csv",
            "topic,rate\n007,4\n7,3\n007,1\n",
            r"line 4: topic '007' is already listed at .*line 2",
        ),
        ("topics.csv", "topic,rate\n007,4\n7,9e15\n", r"line 3: .* cannot be summed exactly"),
        ("topics.csv", "topic,rate,required\n007,4,no\n7,3,maybe\n", r"line 3: required 'maybe'"),
        (
            "topics.csv",
            "topic,rate\n007,4\n",
            r"subscriptions.csv, line 3: topic '7' is not in .*topics.csv",
        ),
        ("topics.csv", None, r"no topics table"),
        ("subscriptions.csv", "subscriber,topic\nann,7\n,7\n", r"line 3: subscriber is empty"),
        ("instance.toml", "capacity = 9", r"no problem is named"),
        ("instance.toml", 'problme = "mcss"', r"Did you mean 'problem'"),
        ("topics.csv", "topic,rate,size\n007,4,1e308\n7,3,\n", r"line 2: size is above 1e\+100"),
        ("instance.toml", 'problem = "mcs"', r"Did you mean 'mcss'"),
        ("instance.toml", 'problem = "mcss"', r"mcss needs capacity"),
        (
            "instance.toml",
            'problem = "mcss"\ncapacty = 9',
            r"instance.toml: .* Did you mean 'capacity'",
        ),
        (
            "instance.toml",
            'problem = "mcss"\ncapacity = "big"',
            r"instance.toml: capacity is 'big'",
        ),
        ("instance.toml", "problem = mcss", r"instance.toml: .*line 1"),
        ("instance.toml", "format_version = 2", r"format_version is 2"),
    ],
)
def test_bad_input_names_the_place_and_the_cause(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        pubsubopt.load(folder_with(tmp_path, {name: text}))


def test_one_workload_serves_several_problems(tmp_path):
    folder = folder_with(tmp_path)
    assert pubsubopt.load(folder, tau=1).parameters["tau"] == 1
    assert pubsubopt.load(folder, "maxdatarcvd", machines=3).capacity.tolist() == [20] * 3
    with pytest.raises(InputError, match="--tau has no effect"):
        pubsubopt.load(folder, "maxdatarcvd", machines=3, tau=1)


def test_repeated_subscriptions_are_merged_and_reported(tmp_path):
    instance = pubsubopt.load(
        folder_with(tmp_path, {"subscriptions.csv": FILES["subscriptions.csv"] + "ann,7\n"})
    )
    assert instance.workload.pairs == 3
    assert "merged: 1" in pubsubopt.solve(instance, "gsp-cbp").notes[0]


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_instances_and_plans_come_back_unchanged(tmp_path, format):
    odd = ["007", "7", 'a,"b"', " é\n", "#1", "NA"]
    data = tables(
        {name: 0.1 * (i + 1) for i, name in enumerate(odd)},
        {name: odd[i:] for i, name in enumerate(odd)},
    )
    instance = pubsubopt.from_tables(
        "maxdatarcvd", **data, machines={"machine": odd, "capacity": range(6)}
    )
    pubsubopt.save(instance, tmp_path / "instance", format)
    again = pubsubopt.load(tmp_path / "instance")
    assert again.tables() == instance.tables()
    result = pubsubopt.solve(again, "gs")
    result.save(tmp_path / "plan", format)
    verdict = pubsubopt.check(instance, tmp_path / "plan")
    assert (verdict.violations, verdict.objective) == ([], result.objective)
    assert json.loads((tmp_path / "plan" / "result.json").read_text()) == result.to_dict()


@pytest.mark.parametrize("convert", [pa.table, pd.DataFrame])
def test_tables_in_memory(convert):
    data = {name: convert(table) for name, table in tables({7: 2.5}, {"ann": [7]}).items()}
    result = pubsubopt.solve(pubsubopt.from_tables("mcss", **data, capacity=5))
    assert result.tables()["assignments"].to_pylist() == [
        {"subscriber": "ann", "topic": "7", "machine": "m1"}
    ]


def test_output_replaces_only_our_own(tmp_path):
    result = pubsubopt.solve(pubsubopt.load(folder_with(tmp_path)), "gsp-cbp")
    result.save(tmp_path / "plan", "parquet")
    result.save(tmp_path / "plan")
    assert not (tmp_path / "plan" / "assignments.parquet").exists()
    (tmp_path / "plan" / "notes.txt").write_text("mine")
    for taken in ("plan", "instance", "plan/notes.txt"):
        with pytest.raises(InputError, match=taken):
            result.save(tmp_path / taken)
    assert (tmp_path / "plan" / "notes.txt").read_text() == "mine"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["instance", "plan"]


def test_a_failed_write_leaves_the_earlier_output(tmp_path, monkeypatch):
    instance = pubsubopt.example("mcss-tiny")
    result = pubsubopt.solve(instance, "gsp-cbp")
    result.save(tmp_path / "plan")

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("pubsubopt.instances.plans.write_csv", full_disk)
    with pytest.raises(InputError, match="No space left"):
        result.save(tmp_path / "plan")
    assert pubsubopt.check(instance, tmp_path / "plan").valid
    assert [path.name for path in tmp_path.iterdir()] == ["plan"]


def test_a_rate_too_small_to_compute_with_is_zero(tmp_path):
    folder = folder_with(tmp_path, {"topics.csv": "topic,rate\n007,0\n7,1e-310\n"})
    assert pubsubopt.load(folder).workload.rate.tolist() == [0, 0]


@pytest.mark.parametrize("function", ["gap", "save"])
def test_a_path_is_no_instance(function):
    with pytest.raises(InputError, match=f"{function} takes an instance"):
        getattr(pubsubopt, function)("folder", "other")


HEADERS = {
    "instance.toml": 'capacity = 0\nbudget = "10%"\n',
    "topics.csv": "topic,rate,size,required,cost",
    "subscriptions.csv": "subscriber,topic",
    "machines.csv": "machine,capacity",
    "links.csv": "a,b,weight",
    "nodes.csv": "node,x0,site",
    "brokers.csv": "broker,parent,x0\npublisher,,0",
    "interests.csv": "subscriber,x0,lo0,hi0",
}


@pytest.mark.parametrize("method", METHODS, ids=lambda method: f"{method.problem}-{method.name}")
def test_tables_without_rows_give_the_empty_plan(tmp_path, method):
    folder = folder_with(tmp_path, HEADERS)
    if method.problem == "mcss":
        (folder / "machines.csv").unlink()
    instance = pubsubopt.load(folder, method.problem)
    result = pubsubopt.solve(instance, method.name)
    assert (result.status, result.objective) == ("optimal", 0)
    assert not any(map(len, result.tables().values()))
    result.save(tmp_path / "plan")
    assert pubsubopt.check(instance, tmp_path / "plan").valid
