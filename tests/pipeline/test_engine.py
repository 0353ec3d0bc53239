"""The Spark engine on Spark: folders, partitions and the command."""

import json
import os
import shutil
from dataclasses import asdict
from uuid import uuid4

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

import pubsubopt
from pubsubopt.instances.tables import read_table
from pubsubopt.instances.text.dialect import Dialect
from pubsubopt.solvers.loading import EXAMPLES
from pubsubopt.solvers.spark.rows import Rows
from pubsubopt.solvers.spark.shards import Shards
from support.brute_force import optimum
from support.clusters import random_cluster
from support.pages import read_page
from support.tiny import tables, with_own_subscribers

AWKWARD = ["007", " padded ", 'say "hi", twice', "back\\", "#hash", "subscriber", "@Åsa"]


@pytest.mark.parametrize(("form", "partitions"), [("parquet", 5), ("csv", 2)])
def test_the_command_writes_a_plan_that_the_local_check_opens(
    spark, command, tmp_path, form, partitions
):
    """Parquet in order is read and written by the tasks, and text is shuffled by the JVM."""
    instance = pubsubopt.generate("spotify", scale=0.0005)
    pubsubopt.save(instance, tmp_path / "in", form)
    flags = ["--method", "gsp-cbp", "--engine", "spark", "--partitions", partitions, "--json"]
    flags += ["--format", form]
    code, out, _ = command("solve", tmp_path / "in", *flags, "--out", tmp_path / "plan")
    local, result = pubsubopt.solve(instance, "gsp-cbp"), json.loads(out)
    assert (code, result["objective"], result["metrics"]) == (0, local.objective, local.metrics)
    verdict = pubsubopt.check(instance, tmp_path / "plan")
    assert verdict.valid and verdict.objective == local.objective


def test_folders_at_uris_keep_awkward_ids(spark, command, tmp_path):
    data = tables(dict.fromkeys(AWKWARD, 2), dict.fromkeys(AWKWARD, AWKWARD[:3]))
    pubsubopt.save(
        pubsubopt.from_tables("maxdatarcvd", **data, machines=4, capacity=22), tmp_path / "in"
    )
    spark.conf.set("fs.viewfs.mounttable.engine.link./data", tmp_path.as_uri())
    flags = ["--engine", "spark", "--method", "gs", "--out", "viewfs://engine/data/plan"]
    flags += ["--machines", 9, "--capacity", 16, "--report", tmp_path / "page.html"]
    code, out, _ = command("solve", "viewfs://engine/data/in", *flags)
    assert code == 0 and "formulas in a spreadsheet, such as '@Åsa'" in out
    page = read_page(tmp_path / "page.html")
    assert (
        page.texts["caption"][0].startswith("9 machines.")
        and "the fullest is at 100%" in page.texts["caption"][0]
    )
    code, out, _ = command("check", tmp_path / "in", tmp_path / "plan", "--machines", 9, "--json")
    assert (code, json.loads(out)["objective"]) == (0, 2 * 3 * len(AWKWARD))
    remote = [tmp_path / "in", "viewfs://engine/data/plan", "--machines", 9, "--json"]
    assert command("check", *remote, "--engine", "spark")[:2] == (0, out)
    assert "a URI needs --engine spark" in command("check", *remote)[2]
    table = tmp_path / "plan" / "assignments.csv"
    assert "\"'@Åsa" in "".join(part.read_text() for part in table.glob("part*"))
    table.chmod(0o750)
    assert command("solve", "viewfs://engine/data/in", *flags, "--format", "csv")[0] == 0
    assert '"@Åsa' in "".join(part.read_text() for part in table.glob("part*"))
    assert table.stat().st_mode & 0o777 == 0o750
    (table / "mine.csv").write_text("subscriber,topic,machine")
    assert "mine.csv was changed" in command("solve", "viewfs://engine/data/in", *flags)[2]


def test_auto_on_the_callers_dataframes(spark):
    instance = pubsubopt.example("fb3m")
    frames = {name: spark.createDataFrame(table) for name, table in instance.tables().items()}
    frames["subscriptions"] = frames["subscriptions"].union(frames["subscriptions"].limit(3))
    settings = spark.conf.getAll
    sharded = pubsubopt.on_spark(spark, frames, "fb3m", partitions=2, **instance.parameters)
    result, best = pubsubopt.solve(sharded, timeout=4), optimum(instance)
    assert 0 < result.objective <= best + 1e-9 <= result.bound + 2e-9
    assert pubsubopt.check(instance, result).objective == pytest.approx(result.objective)
    assert result.notes == ["subscriptions: rows that repeat an earlier one, merged: 3"]
    assert spark.conf.getAll == settings


def test_check_names_what_the_local_one_does_and_rechecks_the_certificate(spark, command, tmp_path):
    instance = with_own_subscribers(pubsubopt.example("mcss"), 0)
    pubsubopt.save(instance, tmp_path / "in")
    pubsubopt.solve(instance, "gsp-cbp", certificate=True).save(tmp_path / "plan")
    table = tmp_path / "plan" / "assignments.csv"
    header, dropped, *rows = table.read_text().splitlines()
    topic, again = dropped.split(",")[1], [f"{row}0" for row in rows[:9]]
    table.write_text("\n".join([header, *again, f"nobody,{topic},m1", "s1,nothing,m1", *rows]))
    arguments = ["check", tmp_path / "in", tmp_path / "plan", "--json"]
    local, found = (
        json.loads(command(*arguments, *flags)[1])
        for flags in ([], ["--engine", "spark", "--partitions", 2])
    )
    assert found == local and len(local["violations"]) > 11 and local["bound"] > 0


def test_gap_takes_a_plan_and_rows_in_no_order(spark, tmp_path):
    instance = pubsubopt.example("b3m")
    pubsubopt.save(instance, tmp_path / "in", "parquet")
    rows = instance.tables()["subscriptions"].sort_by("topic")
    parquet.write_table(rows, tmp_path / "in" / "subscriptions.parquet")
    sharded, best = pubsubopt.on_spark(spark, tmp_path / "in"), pubsubopt.solve(instance)
    assert sharded.describe().startswith(instance.describe())
    table = pubsubopt.gap(sharded, plans={"mine": best}, gap=1)
    assert [result.method for result in table.results] == ["mine", "auto"]
    assert table.results[0].objective == table.best == best.objective <= table.bound


def test_a_cluster_is_checked_as_on_one_machine(spark, tmp_path):
    given = {"survive": "machine", "machines": 3, "zones": 2, "vm_price": 1, "out_price": 9}
    given |= {"cross_zone_price": 50, "minimise": "cost", "vm_cost": None, "traffic_cost": None}
    instance = random_cluster(1, topics=12, subscribers=14, pairs=60, **given)
    assert instance.messaging.members.nnz and instance.messaging.published.nnz
    plan = pubsubopt.solve(instance, "round-robin")
    pubsubopt.save(instance, tmp_path)
    sharded = pubsubopt.on_spark(spark, tmp_path, partitions=2)
    local, found = (
        json.loads(json.dumps(asdict(pubsubopt.check(own, plan))), parse_float=np.float32)
        for own in (instance, sharded)
    )
    assert found == local and local["metrics"]["monthly_cost"]["cross_zone"] > 0
    with pytest.raises(pubsubopt.InputError, match="auto for cluster does not run on Spark"):
        pubsubopt.solve(sharded)
    (tmp_path / "publications.csv").write_text("publisher,topic\nc0,t0\nc0,nowhere")
    with pytest.raises(pubsubopt.InputError, match=r"publications.csv, line 3: topic 'nowhere'"):
        pubsubopt.on_spark(spark, tmp_path)


def test_single_floats_in_parquet_keep_their_value(spark, tmp_path):
    rate = np.float32([0.7, 0.1])  # the first is below its shortest text, and the second above
    for name, columns in {
        "topics": {"topic": ["a", "b"], "rate": rate},
        "subscriptions": {"subscriber": ["x", "y"], "topic": ["a", "b"]},
        "publications": {"publisher": ["y", "x"], "topic": ["a", "b"], "rate": rate},
    }.items():
        parquet.write_table(pa.table(columns), tmp_path / f"{name}.parquet")
    sharded = pubsubopt.on_spark(spark, tmp_path, "cluster", machines=2, partitions=1)
    assert not sharded.on_driver.messaging.uncovered.any()


def test_dcmaw_as_tasks(spark, tmp_path):
    instance, options = pubsubopt.load(EXAMPLES / "wtco"), {"parts": 2}
    result = pubsubopt.solve(pubsubopt.on_spark(spark, EXAMPLES / "wtco"), "dcmaw", options=options)
    result.save(tmp_path / "plan")
    local = pubsubopt.solve(instance, "dcmaw", options=options)
    assert (
        result.objective
        == pubsubopt.check(instance, tmp_path / "plan").objective
        == local.objective
    )


@pytest.mark.parametrize(
    ("row", "cause"),
    [("b,nowhere", "topic 'nowhere' is not in .*topics.csv"), (",t", "subscriber is empty")],
)
def test_a_bad_row_is_named(spark, save, row, cause):
    save("topics.csv", "topic,rate\nt,1\n")
    path = save("subscriptions.csv", f"subscriber,topic\na,t\n{row}\n")
    with pytest.raises(pubsubopt.InputError, match=f"subscriptions.csv, line 3: {cause}"):
        pubsubopt.on_spark(spark, path.parent, "mcss", capacity=5)


@pytest.mark.parametrize("name", ["wtco", "sa-tiny"])
def test_what_the_driver_holds_whole_must_fit_it(spark, monkeypatch, name):
    monkeypatch.setenv("PUBSUBOPT_MEMORY_GB", "0.00000001")
    with pytest.raises(pubsubopt.InputError, match="use a larger machine"):
        pubsubopt.on_spark(spark, EXAMPLES / name)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--engine", "spark", "--method", "greedy"], "greedy for b3m does not run on Spark"),
        (["--engine", "spark", "--partitions", "0"], "partitions is 0"),
        (
            ["--engine", "spark", "--partitions", "0", "--start", "p"],
            "--start needs --engine local",
        ),
        (["--engine", "sprak"], "Did you mean 'spark'?"),
        (["--master", "local[2]"], "need --engine spark"),
        (["--out", "viewfs://engine/plan"], "a URI needs --engine spark"),
    ],
)
def test_wrong_flags(spark, command, flags, message):
    code, _, error = command("solve", EXAMPLES / "b3m", *flags)
    assert code == 2 and message in error


def test_a_lost_partition_of_a_changed_file_is_an_error(spark, tmp_path):
    pubsubopt.save(pubsubopt.example("mcss-tiny"), tmp_path / "shop", "parquet")
    rows = parquet.read_table(path := tmp_path / "shop" / "subscriptions.parquet").sort_by(
        "subscriber"
    )
    parquet.write_table(rows, path)
    instance = pubsubopt.on_spark(spark, tmp_path / "shop", partitions=1)
    spark.catalog.clearCache()
    parquet.write_table(rows[:2], path)
    with pytest.raises(Exception, match="have changed or cannot be read"):
        pubsubopt.solve(instance, "gsp-cbp")


def test_a_cluster_is_read_afresh(spark, tmp_path):
    pubsubopt.save(pubsubopt.example("cluster-tiny"), folder := tmp_path / "shop", "parquet")
    before = pubsubopt.on_spark(spark, folder, partitions=1)
    rows = parquet.read_table(folder / "subscriptions.parquet")
    parquet.write_table(rows[1:], folder / "subscriptions.parquet")
    after = pubsubopt.on_spark(spark, folder, partitions=1)
    assert "4 subscriptions" in before.describe() and "3 subscriptions" in after.describe()


def publishing(tmp_path, separator, first, second):
    folder = shutil.copytree(EXAMPLES / "cluster-tiny", tmp_path / "shop")
    rows = [("publisher", "topic", "rate"), ("feed", "prices", first), ("shop", "prices", second)]
    (folder / "publications.csv").write_text("".join(f"{separator.join(row)}\n" for row in rows))
    (folder / "topics.csv").write_text("topic,rate\norders,10\nprices,5000\n")
    return folder


@pytest.mark.parametrize(
    ("separator", "first", "second", "decimal", "rate"),
    [
        (";", "150,25", "1", None, 150.25),
        (";", "1.500", "0,5", None, 1500),
        (";", "1.500", "1", ",", 1500),
        (",", "1.500", "1e0", None, 1.5),
    ],
)
def test_numbers_are_read_as_on_one_machine(
    spark, tmp_path, separator, first, second, decimal, rate
):
    path = publishing(tmp_path, separator, first, second) / "publications.csv"
    dialect, columns = Dialect(decimal=decimal), pubsubopt.example("cluster").schema["publications"]
    rows = Rows.read(spark, path, columns, dialect).with_number("rate")
    assert tuple(rows.frame.orderBy("origin").select("rate", "fault").head()) == (rate, None)
    assert read_table(path, columns, dialect).numbers("rate")[0] == rate


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ("1.500", "1", r"line 2: rate '1\.500' has two readings"),
        ("0,5", "0.5", r"line 3: rate '0\.5' is not a number with ',' as its decimal mark"),
        ("1e999", "1", "line 2: rate '1e999' is not a finite number"),
        ("1", "1d", "line 3: rate '1d' is not a finite number"),
    ],
)
def test_a_doubtful_number_is_not_guessed(spark, tmp_path, first, second, message):
    with pytest.raises(pubsubopt.InputError, match=message):
        pubsubopt.on_spark(spark, publishing(tmp_path, ";", first, second))


def test_a_worker_unpacks_a_function_once_for_all_its_tasks(spark):
    class Stamp:
        def __reduce__(self):
            return uuid4, ()

    stamp = Stamp()
    seen = Shards.made(spark, 12, lambda _: (os.getpid(), stamp)).collect()
    assert len(set(seen)) == len(dict(seen)) < 12
