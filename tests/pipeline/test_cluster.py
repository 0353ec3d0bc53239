"""A standalone master and two workers on the loopback address, and processes that die."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pyspark
import pytest

import pubsubopt
from support.processes import children_of, processes, wait_for

LOOPBACK = "127.0.0.1"
SPARK_HOME = Path(pyspark.__file__).parent


@pytest.fixture
def cluster(tmp_path):
    """The master's URL and the workers' processes. Workers and drivers wait for the master."""
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        port = probe.getsockname()[1]
    url = f"spark://{LOOPBACK}:{port}"
    environment = os.environ | {
        "SPARK_HOME": str(SPARK_HOME),
        "SPARK_LOCAL_IP": LOOPBACK,
        "SPARK_LOCAL_HOSTNAME": LOOPBACK,
        "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
        "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1",  # short-lived JVMs start faster so
    }
    with ExitStack() as stack:

        def start(role, name, *arguments):
            command = [SPARK_HOME / "bin" / "spark-class", f"org.apache.spark.deploy.{role}"]
            log = stack.enter_context((tmp_path / f"{name}.log").open("w"))
            process = subprocess.Popen(
                [*command, "--host", LOOPBACK, "--webui-port", "0", *map(str, arguments)],
                env=environment | {"SPARK_LOCAL_DIRS": str(tmp_path / f"{name}-disk")},
                stdout=log,
                stderr=log,
            )
            stack.enter_context(process)
            stack.callback(process.terminate)
            return process

        start("master.Master", "master", "--port", port)
        workers = [
            start("worker.Worker", name, "-c", 1, "-m", "1g", "-d", tmp_path / name, url)
            for name in ("first", "second")
        ]
        yield url, workers, environment


def test_the_result_survives_the_loss_of_an_executor(cluster, tmp_path):
    url, workers, environment = cluster
    instance = pubsubopt.generate("spotify", scale=0.002)
    pubsubopt.save(instance, tmp_path / "in", "parquet")
    command = [sys.executable, "-P", "-m", "pubsubopt", "solve", tmp_path / "in", "--json"]
    flags = ["--method", "gsp-cbp", "--engine", "spark", "--master", url, "--partitions", "4"]
    with subprocess.Popen(
        [*command, *flags, "--out", tmp_path / "plan"],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as solve:
        try:
            said = next(
                (line for line in solve.stderr if "partitions" in line or "error" in line), ""
            )
            assert "in 4 partitions" in said
            disks = (tmp_path / f"{name}-disk" for name in ("first", "second"))
            cached = [len([*disk.rglob("rdd_*")]) for disk in disks]
            assert max(cached) > 0
            (victim,) = children_of(workers[cached.index(max(cached))].pid)
            os.kill(victim, signal.SIGKILL)
            out, errors = solve.communicate(timeout=240)
        finally:
            solve.kill()
    assert solve.returncode == 0, errors
    assert "because it is EXITED" in (tmp_path / "master.log").read_text()
    local, result = pubsubopt.solve(instance, "gsp-cbp"), json.loads(out)
    assert (result["objective"], result["metrics"]) == (local.objective, local.metrics)
    verdict = pubsubopt.check(instance, tmp_path / "plan")
    assert verdict.valid and verdict.objective == local.objective


def test_the_jvm_and_its_workers_end_with_a_killed_parent():
    program = (
        "from pubsubopt.pipeline.session import spark_session\n"
        "with spark_session('local[1]') as spark:\n"
        "    print(spark.sparkContext.parallelize([7]).sum(), flush=True)\n"
        "    input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-P", "-c", program], **pipes) as parent:
        try:
            assert parent.stdout.readline() == "7\n"
            (jvm,) = children_of(parent.pid, "java")
            (daemon,) = children_of(jvm, "pyspark")
            family = {jvm, daemon, *children_of(daemon)}
        finally:
            parent.kill()
    assert wait_for(lambda: not family & processes().keys())
