"""The ``ingest`` command, from flags to the folder."""

import json
import subprocess
import sys
import tomllib
from importlib.resources import files

import pytest
import typer

from pubsubopt.cli.ingest import ingest
from pubsubopt.core.errors import InputError
from pubsubopt.core.table import Column
from pubsubopt.instances.tables import read_table

FOLLOWS = "subscriber,topic\nbob,news\nann,sport\nann,news\nbob,news\n"
COMMAND = typer.Typer()
COMMAND.command()(ingest)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "an instance [1]"


@pytest.fixture
def run(spark, out, capsys):
    """Run the command with flags as keywords, and give what it prints."""

    def command(*switches, **flags):
        valued = [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]
        COMMAND([*switches, *valued, f"--out={out}"], standalone_mode=False)
        printed = capsys.readouterr().out
        return json.loads(printed) if "--json" in switches else printed

    return command


def rows(out, table, *columns):
    data = read_table(out / f"{table}.parquet", [Column(name) for name in columns]).data
    return list(zip(*data.to_pydict().values(), strict=True))


def test_the_bundled_log_becomes_an_instance(run, out):
    logs = files("pubsubopt.instances") / "logs"
    printed = run(subscriptions=logs / "follows.csv", events=logs / "events.jsonl", problem="mcss")
    assert "109 pairs, 30 subscribers, 12 topics" in printed
    assert "duplicates merged: 4" in printed
    settings = tomllib.loads((out / "instance.toml").read_text())
    assert settings == {"format_version": 1, "problem": "mcss", "period": 3600}
    assert dict(rows(out, "topics", "topic", "rate"))["orders.created"] == 150


def test_accepted_faults_are_counted(run, save, out):
    report = run(
        "--json",
        "--skip-malformed",
        subscriptions=save("follows.csv", FOLLOWS + "eve\n"),
        rates=save("rates.csv", "topic,rate\nnews,1\nnews,2.5\nidle,4\nidle,4\nsport,-1\n"),
        merge_rates="sum",
        default_rate=7,
    )
    assert rows(out, "topics", "topic", "rate") == [("idle", 8), ("news", 3.5), ("sport", 7)]
    pairs = rows(out, "subscriptions", "subscriber", "topic")
    assert pairs == [("ann", "news"), ("ann", "sport"), ("bob", "news")]
    assert (report["topics_without_subscribers"], report["subscriptions_without_rate"]) == (1, 1)
    counts = {
        name: (read["rows"], read["malformed"], read["duplicates_merged"])
        for name, read in report["read"].items()
    }
    assert counts == {"subscriptions": (5, 1, 1), "rates": (5, 1, 2)}
    assert (out / "instance.toml").read_text() == "format_version = 1\n"


def test_a_symmetric_matrix_is_undirected_and_its_size_line_is_no_pair(run, save, out):
    text = "%%MatrixMarket matrix coordinate integer symmetric\n3 3 2\n2 1 5\n3 3 2\n"
    report = run("--json", subscriptions=save("graph.mtx", text), default_rate=1)
    assert rows(out, "subscriptions", "subscriber", "topic") == [("1", "2"), ("2", "1"), ("3", "3")]
    assert report["read"]["subscriptions"]["reverses_added"] == 1


def test_a_reverse_that_is_listed_too_is_neither_added_nor_a_duplicate(run, save):
    follows = save("follows.csv", "subscriber,topic\na,b\nb,a\na,c\na,c\nd\n")
    flags = ("--json", "--undirected", "--skip-malformed")
    report = run(*flags, subscriptions=follows, default_rate=1)
    keys = ("rows", "malformed", "duplicates_merged", "reverses_added")
    assert [report["read"]["subscriptions"][key] for key in keys] == [5, 1, 1, 1]
    assert (report["pairs"], report["subscribers"]) == (4, 3)


def test_a_cut_log_leaves_a_quiet_topic_at_zero(run, save, out):
    report = run(
        "--json",
        subscriptions=save("follows.csv", FOLLOWS),
        events=save("log.csv", "topic,ts\nnews,2024-05-01\nnews,2024-05-02\nnews,2024-05-03\n"),
        since="2024-05-02",
        until="2024-05-04",
        period="1d",
    )
    assert rows(out, "topics", "topic", "rate") == [("news", 1), ("sport", 0)]
    assert (report["period"], report["read"]["events"]["outside_cut"]) == (86400, 1)


@pytest.mark.parametrize(
    ("flag", "content", "message"),
    [
        ("rates", "topic,rate\nnews,1\nsport,-2\n", "input, line 3: .* negative. --skip-malformed"),
        ("rates", "topic,rate\nnews,1\nnews,2\n", "line 3: .* 1 at .*line 2. --merge-rates"),
        ("rates", "topic,rate\nnews,1\n", "follows.csv, line 3: topic 'sport' .* --default-rate"),
        ("events", "topic\nother\n", "no event in .* --event-topic-column"),
        ("events", "topic,time\nnews,20240501\n", "line 2: time '20240501' .* --time-format"),
        ("events", "topic,time\n", "has no events"),
    ],
    ids=["negative", "conflict", "missing", "wrong ids", "compact date", "no events"],
)
def test_a_fault_names_its_place_and_flag_and_leaves_nothing(
    run, save, out, flag, content, message
):
    with pytest.raises(InputError, match=message):
        run(subscriptions=save("follows.csv", FOLLOWS), **{flag: save("input", content)})
    assert sorted(path.name for path in out.parent.iterdir()) == ["follows.csv", "input"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("subscriber,topic\n", "has no subscriptions"),
        ("subscriber,topic\na,\n", "Most rows of this"),
    ],
)
def test_subscriptions_without_a_sound_row_are_refused(run, save, content, message):
    with pytest.raises(InputError, match=message):
        run("--skip-malformed", subscriptions=save("follows.csv", content), default_rate=1)


def test_row_order_does_not_depend_on_the_partitions(monkeypatch, run, save, out):
    pairs = [(f"s{at * 7 % 50}", f"t{at * 11 % 13}") for at in range(300)]
    path = save("follows.txt", "".join(f"{one} {other}\n" for one, other in pairs * 2))
    monkeypatch.setattr("pubsubopt.pipeline.ingest._BYTES_PER_TASK", 700)
    report = run("--json", subscriptions=path, default_rate=1)
    assert (report["subscribers"], report["pairs"]) == (50, 300)
    assert len(list((out / "subscriptions.parquet").glob("part-*"))) > 1
    assert rows(out, "subscriptions", "subscriber", "topic") == sorted(set(pairs))


def test_a_row_of_totals_is_no_topic(run, save):
    rates = save("rates.csv", "topic,rate\nnews,1\nsport,2\nTotal,3\n")
    files = {"subscriptions": save("follows.csv", FOLLOWS), "rates": rates}
    with pytest.raises(InputError, match=r"line 4: 'Total' holds the sum .* --skip-malformed"):
        run(**files)
    assert run("--json", "--skip-malformed", **files)["total_rate"] == 3


def test_a_spreadsheet_s_days_are_not_taken_for_seconds(run, save):
    events = save("events.csv", "topic,time\nnews,45413.4\nsport,45414.9\n")
    with pytest.raises(InputError, match=r"line 2: time '45413.4' is no likely.* spreadsheet's"):
        run(subscriptions=save("follows.csv", FOLLOWS), events=events)


def test_a_dimacs_graph_is_undirected_and_counted(run, save):
    graph = "c a path\np edge 3 2\ne 1 2\ne 2 3\n"
    assert run("--json", subscriptions=save("a.clq", graph), default_rate=1)["pairs"] == 4
    with pytest.raises(InputError, match="line 2: announces 2 entries, but 1 follow"):
        run(subscriptions=save("a.clq", graph[:-6]), default_rate=1)


def test_the_command_s_module_imports_nothing_heavy():
    script = (
        "import sys, pubsubopt.cli.ingest;"
        "print(sorted({'numpy', 'pyarrow', 'pyspark'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
