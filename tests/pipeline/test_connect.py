"""The Spark engine through Spark Connect. The client is a process of its own, with no JVM."""

import gc
import subprocess
import sys

import pytest
from pyspark.sql import SparkSession

import pubsubopt


def as_a_client(port):
    spark = SparkSession.Builder().remote(f"sc://127.0.0.1:{port}").getOrCreate()
    for problem, method, gap in (("maxdatarcvd", "gs", 0), ("mcss", "auto", 0.001)):
        instance = pubsubopt.example(problem)
        frames = {name: spark.createDataFrame(table) for name, table in instance.tables().items()}
        sharded = pubsubopt.on_spark(spark, frames, problem, **instance.settings())
        result = pubsubopt.solve(sharded, method, gap=gap, timeout=60)
        paper = pubsubopt.solve(instance, "gs" if method == "gs" else "gsp-cbp")
        assert result.objective == paper.objective or method == "auto"
    assert paper.bound <= result.bound <= result.objective < paper.objective
    with pytest.raises(pubsubopt.InputError, match="Spark Connect cannot open a folder at a URI"):
        result.save("viewfs://engine/plan")
    tables, objective = result.tables(), result.objective
    del result  # its tables must outlive it
    gc.collect()
    verdict = pubsubopt.check(sharded, tables)
    assert verdict == pubsubopt.check(instance, tables) and verdict.objective == objective


def test_a_client_solves_and_checks(spark):
    """The server runs in the JVM of the other tests, which saves starting one."""
    package, context = spark._jvm.org.apache.spark.sql.connect.service, spark.sparkContext._jsc.sc()
    settings, service = context.conf(), getattr(getattr(package, "SparkConnectService$"), "MODULE$")
    settings.set("spark.connect.grpc.binding.address", "127.0.0.1")
    settings.set("spark.connect.grpc.binding.port", "0")
    service.start(context)
    try:
        client = [sys.executable, "-P", __file__, str(service.localPort())]
        done = subprocess.run(client, capture_output=True, text=True, timeout=600, check=False)
    finally:
        nothing = spark._jvm.scala.Option.empty()
        service.stop(nothing, nothing)
    assert done.returncode == 0, done.stderr


if __name__ == "__main__":
    as_a_client(sys.argv[1])
