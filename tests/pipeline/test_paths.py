"""Paths that only Spark can reach. A view of a local folder stands for a cluster's file system."""

import gzip
import uuid
from pathlib import Path

import pytest

import pubsubopt
from pubsubopt.core.errors import InputError
from pubsubopt.instances.generators import twitter
from pubsubopt.instances.paths import parse_path
from pubsubopt.instances.text.dialect import Dialect
from pubsubopt.instances.text.files import parts
from pubsubopt.instances.text.source import Role, open_source
from pubsubopt.pipeline.ingest import ingest
from pubsubopt.pipeline.options import Options
from pubsubopt.pipeline.raw.rows import RawRows
from pubsubopt.solvers.spark.generating import generate_on_spark

HEADER = "subscriber,topic\n"


@pytest.fixture
def remote(spark, tmp_path):
    """The test's folder, by a URI."""
    table = uuid.uuid4().hex
    spark.conf.set(f"fs.viewfs.mounttable.{table}.link./data", tmp_path.as_uri())
    return parse_path(f"viewfs://{table}/data")


def test_a_file_uri_is_a_local_path(save):
    blank, percent = save("a b.csv", ""), save("c%20d.csv", "")
    for text in (blank.as_uri(), f"file:{blank}", f"file://localhost{blank}"):
        assert parse_path(text) == blank
    assert parse_path(f"file://{percent}") == parse_path(percent.as_uri()) == percent
    assert parse_path("a:b.csv") == Path("a:b.csv")
    with pytest.raises(InputError, match="three slashes"):
        parse_path("file://data/a.csv")


def test_patterns_and_missing_files(remote, save, tmp_path):
    for name in ("a1.csv", "a2.tsv", "a3.txt", "_a4.csv", "b/a5.csv"):
        save(name, "")
    for folder in (remote, tmp_path):
        assert [part.name for part in parts(folder / "*.{csv,tsv}")] == ["a1.csv", "a2.tsv"]
        with pytest.raises(InputError, match="no such file or folder"):
            parts(folder / "c*")
    with pytest.raises(InputError, match="unheard:/a: cannot read: No FileSystem"):
        parts(parse_path("unheard:/a"))


def test_spark_surveys_text_as_the_driver_does(spark, remote, save, tmp_path, monkeypatch):
    monkeypatch.setattr("pubsubopt.pipeline.raw.rows.FEW_CORES", 0)
    rows = ["a,#b", "é,à", '"a,""b",à', '"à",b', '" a",b', 'a"b,c', '"a\nb",c', "# a", "%"]
    for number, row in enumerate(rows):
        save(f"in/{number}.csv", f"{HEADER}x,y\n{row}\n")
    save("in/late.csv", (HEADER + "x,y\n" * 50_000 + "é,z\n").encode("cp1252"))

    def read(folder):
        source = open_source(folder / "in", [Role("subscriber", ""), Role("topic", "")], Dialect())
        rows = RawRows.read(spark, source, folder)
        copied = sorted(
            it.path.name for key, it in rows.files.items() if str(key).endswith(".parquet")
        )
        return copied, sorted(map(str, rows.frame.drop("origin").distinct().collect()))

    copied, rows = read(tmp_path)
    assert read(remote) == (copied, rows)
    assert copied == ["4.csv", "5.csv", "6.csv", "7.csv", "8.csv", "late.csv"]


def test_ingest_reads_and_replaces_by_uri(remote, save, tmp_path):
    save("in put/zipped", gzip.compress(f"{HEADER}bob,news\nann,news\n".encode()))
    save("in put/wide.csv", f"{HEADER}ann,café\n".encode("utf-16"))
    save("out/.pubsubopt.json", '{"kind": "instance", "files": ["old"]}')
    save("out/old", "")
    report = ingest(Options(subscriptions=remote / "in put", default_rate=2, out=remote / "out"))
    assert (report.pairs, report.subscribers, report.out) == (3, 2, f"{remote}/out")
    workload = pubsubopt.load(tmp_path / "out", "mcss", capacity=9).workload
    assert (workload.topic_ids.to_pylist(), workload.full_cost) == (["café", "news"], 6)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in put", "out"]
    assert not (tmp_path / "out" / "old").exists()

    bad = save("bad.csv", f"{HEADER}a,b\nc\n").name
    with pytest.raises(InputError, match=f"{remote}/bad.csv, line 3: expected 2 fields"):
        ingest(Options(subscriptions=remote / bad, default_rate=2, out=remote / "out"))
    with pytest.raises(InputError, match="which is not part of an earlier instance"):
        ingest(Options(subscriptions=remote / bad, default_rate=2, out=remote / "in put"))


@pytest.mark.parametrize(
    ("family", "problem", "tasks"),
    [("twitter", "mcss", 1), ("twitter", "maxdatarcvd", 3), ("spotify", "b3m", None)],
)
def test_spark_writes_the_instance_that_the_seed_decides(
    spark, remote, tmp_path, family, problem, tasks
):
    knobs = {"seed": 3, "scale": 0.0012, "unequal": problem == "maxdatarcvd"}
    local = pubsubopt.generate(family, problem, **knobs)
    assert family != "twitter" or local.workload.subscribers > twitter.BLOCK
    format = "csv" if tasks == 1 else "parquet"
    said = generate_on_spark(
        spark, remote / "out", family, problem, format=format, tasks=tasks, **knobs
    )
    written = pubsubopt.load(tmp_path / "out")
    assert (written.tables(), written.settings()) == (local.tables(), local.settings())
    assert local.workload.describe() in said
