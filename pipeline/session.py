"""The Spark session of a command: quiet, on the loopback address if local and stopped after."""

import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import IO

import pyspark
from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.logger import PySparkLogger
from pyspark.sql import SparkSession

from ..core.errors import InputError
from ..core.machine import cores, memory_bytes
from ..instances.paths import AnyPath, is_remote

_LOOPBACK = "127.0.0.1"
_ON_THIS_MACHINE = re.compile(r"(?!yarn$|\w+://)|spark://(127\.0\.0\.1|localhost):")
_OLDEST_JAVA = 17
_NEWEST_JAVA = {(4, 0): 21, (4, 1): 21, (4, 2): 25, (4, 3): 25}
"""By release of Spark, from its documentation. A later release is not held to any."""
_QUERIES = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.legacy.parquet.nanosAsLong": "true",
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
}


@contextmanager
def spark_session(master: str | None = None) -> Iterator[SparkSession]:
    """The active session, left as it is, or else a new one that ends with the block.

    Without a `master` it is that of ``spark-submit``, or else ``local[*]``.
    """
    active = SparkSession.getActiveSession()
    spark = active or _start(master)
    try:
        with plain_errors():
            yield spark
    finally:
        if active is None:
            spark.stop()


@contextmanager
def plain_errors() -> Iterator[None]:
    """A failure inside Spark leaves the block as an `InputError` that holds its root cause."""
    try:
        yield
    except (PySparkException, Py4JError) as error:
        raise InputError(f"Spark failed: {_root_cause(error)}") from error


def session_for(paths: Iterable[AnyPath], master: str | None) -> AbstractContextManager[object]:
    """A session, if it takes one to reach any of these paths."""
    return spark_session(master) if is_remote(*paths) else nullcontext()


def require_java() -> None:
    """Raise unless the Java that Spark would start is there, and this PySpark supports it."""
    home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=str(Path(home, "bin")) if home else None)
    major, minor = map(int, pyspark.__version__.split(".")[:2])
    newest = _NEWEST_JAVA.get((major, minor))
    supported = f"{_OLDEST_JAVA} to {newest}" if newest else f"{_OLDEST_JAVA} or later"
    advice = (
        f"PySpark {major}.{minor} needs Java {supported}. "
        "Install one (Debian and Ubuntu: apt install openjdk-21-jre-headless, or 17; macOS: "
        "brew install --cask temurin@21), and point JAVA_HOME at it"
    )
    if java is None:
        where = f"in JAVA_HOME ({home})" if home else "on the PATH"
        raise InputError(f"there is no java {where}. {advice}")
    said = subprocess.run([java, "-version"], capture_output=True, text=True, check=False)
    version = re.search(r'version "(?:1\.)?(\d+)', said.stderr + said.stdout)
    if version is None:
        raise InputError(f"{java} does not run. {advice}")
    if not _OLDEST_JAVA <= int(version[1]) <= (newest or math.inf):
        raise InputError(f"{java} is Java {version[1]}. {advice}")


def _start(master: str | None) -> SparkSession:
    submitted = "PYSPARK_GATEWAY_PORT" in os.environ
    if not submitted:
        require_java()
        master = master or "local[*]"
    if master and _ON_THIS_MACHINE.match(master):
        os.environ.update(SPARK_LOCAL_IP=_LOOPBACK, SPARK_LOCAL_HOSTNAME=_LOOPBACK)
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    warnings.filterwarnings("ignore", ".*does not yet fully support pandas", FutureWarning)
    PySparkLogger.getLogger("DataFrameQueryContextLogger").disabled = True
    builder = SparkSession.Builder().appName("pubsubopt")
    for key, value in (_QUERIES | (_launch_settings(master) if master else {})).items():
        builder = builder.config(key, value)
    with tempfile.TemporaryFile() as log:
        try:
            with _stderr_to(log):
                return builder.getOrCreate()
        except (PySparkException, Py4JError) as error:
            log.seek(0)
            messages = re.findall(r"^\S.*", log.read().decode(errors="replace"), re.MULTILINE)
            launched = isinstance(error, Py4JError)
            cause = _root_cause(error) if launched or not messages else messages[-1]
            raise InputError(f"Spark did not start with --master {master}: {cause}") from error


def _launch_settings(master: str) -> dict[str, str]:
    """What ``spark-submit`` decides where it starts us. Other machines must reach the driver."""
    logging = Path(__file__).with_name("quiet.properties").as_uri()
    settings = {
        "spark.master": master,
        "spark.driver.memory": os.environ.get("SPARK_DRIVER_MEMORY") or _driver_memory(),
        "spark.driver.maxResultSize": "0",
        "spark.driver.extraJavaOptions": f"-Dlog4j2.configurationFile={logging} -XX:+UseParallelGC",
        "spark.master.rest.enabled": "false",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    if _ON_THIS_MACHINE.match(master):
        settings |= {"spark.driver.host": _LOOPBACK, "spark.driver.bindAddress": _LOOPBACK}
    if master.startswith("local"):
        settings["spark.sql.shuffle.partitions"] = str(max(16, 4 * cores()))
    return settings


def _driver_memory() -> str:
    """A quarter of the machine's memory, from 1 to 8 GB. Spark spills what does not fit."""
    return f"{min(max(memory_bytes() // 4 >> 20, 1024), 8192)}m"


@contextmanager
def _stderr_to(log: IO[bytes]) -> Iterator[None]:
    """The JVM inherits this as its standard error, where it writes before logging is set up."""
    sys.stderr.flush()
    saved = os.dup(2)
    os.dup2(log.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def _root_cause(error: Exception) -> str:
    text = str(error)
    causes = re.findall(r"^(?:Caused by|[\w.]+\.InputError)?: (.+)", text, re.MULTILINE)
    return causes[-1] if causes else text.strip().partition("\n")[0]
