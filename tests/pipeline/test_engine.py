"""The Spark engine on Spark: folders, partitions and the command."""

import json

import pytest

import pubsubopt
from pubsubopt.solvers.loading import EXAMPLES
from support.brute_force import optimum
from support.pages import read_page
from support.tiny import tables

AWKWARD = ["007", " padded ", 'say "hi", twice', "back\\", "#hash", "subscriber", "@Åsa"]


@pytest.mark.parametrize("partitions", [1, 5])
def test_the_command_writes_a_plan_that_the_local_check_opens(spark, command, tmp_path, partitions):
    instance = pubsubopt.generate("spotify", scale=0.0005)
    pubsubopt.save(instance, tmp_path / "in", "parquet" if partitions == 1 else "csv")
    flags = ["--method", "gsp-cbp", "--engine", "spark", "--partitions", partitions, "--json"]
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
