"""What `--engine` decides: how an instance is loaded, and where its plan may go."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.errors import InputError, unknown_name
from ..problems.registry import instance_class
from ..solvers.methods import ENGINES, find_method

if TYPE_CHECKING:
    from ..problems.base import Instance


@contextmanager
def loader(
    engine: str,
    master: str | None,
    partitions: int | None,
    method: str,
    folder: str,
    out: str | None,
) -> Iterator[Callable[..., "Instance[Any]"]]:
    """Yield a function from parameters to the instance. Spark runs for as long as the block.

    Whatever can be refused without reading the instance is refused first.
    """
    from ..instances.folders import is_uri, load, require_folder
    from ..instances.output import require_replaceable

    if engine not in ENGINES:
        raise InputError(unknown_name("engine", engine, ENGINES))
    if out is not None and not is_uri(out):
        require_replaceable(Path(out), "plan", [Path(folder)])
    if not is_uri(folder):
        require_folder(Path(folder), "an instance")
    if engine == "spark":
        with _on_spark(master, partitions, method, folder, out) as load_on_spark:
            yield load_on_spark
        return
    for location in filter(is_uri, (folder, out)):
        raise InputError(f"{location}: a URI needs --engine spark")
    if master is not None or partitions is not None:
        raise InputError("--master and --partitions need --engine spark")
    yield partial(load, folder)


@contextmanager
def _on_spark(
    master: str | None, partitions: int | None, method: str, folder: str, out: str | None
) -> Iterator[Callable[..., "Instance[Any]"]]:
    from ..pipeline.engine.folders import open_folder, require_new
    from ..pipeline.engine.loading import on_spark
    from ..pipeline.session import spark_session

    with spark_session(master) as spark:

        def load(**parameters: Any) -> "Instance[Any]":
            named = parameters.get("problem") or open_folder(spark, folder).settings().get(
                "problem"
            )
            if named is not None:
                find_method(instance_class(named).problem, method).require_engine("spark")
            if out is not None:
                require_new(spark, out)
            return on_spark(spark, folder, partitions=partitions, **parameters)

        yield load
