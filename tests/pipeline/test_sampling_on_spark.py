"""`sample`, `coreset` and ``--tasks`` on Spark itself."""

import json

import pytest

import pubsubopt
from pubsubopt.solvers.loading import EXAMPLES


def test_a_sample_on_spark_is_the_local_one(spark, command, tmp_path):
    instance = pubsubopt.generate("spotify", scale=0.0005)
    pubsubopt.save(instance, tmp_path / "in", "parquet")
    flags = ["--subscribers", 40, "--seed", 2, "--out", tmp_path / "few"]
    assert command("sample", tmp_path / "in", *flags)[0] == 0
    local = pubsubopt.sample(instance, 40, seed=2)
    in_three = pubsubopt.sample(
        pubsubopt.on_spark(spark, tmp_path / "in", partitions=3), 40, seed=2
    )
    for drawn in (pubsubopt.load(tmp_path / "few"), in_three):
        assert (drawn.tables(), drawn.settings()) == (local.tables(), local.settings())


def test_tasks_give_the_rows_of_the_solves_in_turn(spark, command, monkeypatch):
    monkeypatch.chdir(EXAMPLES)
    for line in (
        "sweep mcss --vary tau=5,20 --method gsp-cbp --json",
        "gap b3m --samples 2 --subscribers 12 --json",
    ):
        here, there = (json.loads(command(*line.split(), *flag)[1]) for flag in ([], ["--tasks"]))
        assert without_times(there) == without_times(here)
    code, _, err = command("gap", "b3m", "--methods", "gs", "--tasks")
    assert code == 2 and err.startswith("error: unknown method for b3m 'gs'")


def test_tasks_find_a_catalogue_in_the_working_directory(spark, command, save, monkeypatch):
    monkeypatch.chdir(save("own.csv", "vm,vm_price,max_messages\nsmall,1,99/s\n").parent)
    flags = ["--tasks", "--period", "1", "--vm", "small", "--catalogue", "own.csv"]
    assert command("sweep", EXAMPLES / "mcss-tiny", "--vary", "method=gsp-cbp", *flags)[0] == 0
    assert command("gap", EXAMPLES / "mcss-tiny", "--methods", "auto", *flags)[0] == 0


def without_times(content):
    if isinstance(content, dict):
        timed = ("seconds", "history")
        return {key: without_times(value) for key, value in content.items() if key not in timed}
    return [*map(without_times, content)] if isinstance(content, list) else content


def test_coreset_by_the_command(spark, command, tmp_path):
    flags = ["--method", "coreset", "--option", "sweeps=1", "--json", "--out", tmp_path / "plan"]
    code, out, _ = command("solve", EXAMPLES / "fb3m", *flags)
    result, instance = json.loads(out), pubsubopt.example("fb3m")
    assert code == 0 and result["metrics"]["cores"] >= 1
    assert result["objective"] == pytest.approx(pubsubopt.solve(instance, "ilp").objective)
    assert pubsubopt.check(instance, tmp_path / "plan").objective == pytest.approx(
        result["objective"]
    )


@pytest.mark.parametrize("name", ["maxdatarcvd", "sa-tiny"])
def test_coreset_takes_a_local_instance_and_gives_a_local_plan(spark, name):
    instance = pubsubopt.example(name)
    result = pubsubopt.solve(instance, "coreset")
    verdict = pubsubopt.check(instance, {n: t.to_pydict() for n, t in result.tables().items()})
    assert verdict.valid and verdict.objective == result.objective
    assert "pyspark" in result.versions
