"""What `--engine` decides: how an instance is loaded, and where its plan may go."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..instances.output import require_replaceable
from ..instances.paths import AnyPath, is_remote, parse_path
from ..problems.parameters import flag
from ..solvers.problem import find_problem, require_known_engine
from .flags import MOVE_LIMITS


def engine_for(engine: str | None, method: str, arguments: Mapping[str, Any]) -> str:
    """The one that was named, or the method's own. Spark cannot re-plan, and says so at once."""
    engine = engine or ("spark" if method == "coreset" else "local")
    local = [name for name in ("start", *MOVE_LIMITS) if name in arguments]
    if engine == "spark" and local:
        raise InputError(f"{flag(local[0])} needs --engine local, and --method auto or ilp")
    return engine


@contextmanager
def loader(
    engine: str,
    master: str | None,
    partitions: int | None,
    problem: str | None,
    method: str | None,
    folder: str,
    out: str | None,
) -> Iterator[Callable[..., Any]]:
    """Yield a function from parameters to the instance. Spark runs for as long as the block.

    Whatever can be refused without reading the instance is refused first.
    """
    from ..instances.footprint import require_memory
    from ..instances.settings import read_settings
    from ..solvers.loading import load

    source, plan = parse_path(folder), None if out is None else parse_path(out)
    remote = _remote_among(engine, master, partitions, source, plan)
    if engine == "local":
        _require_folders(source, plan)
        if (named := problem or read_settings(source).get("problem")) is not None:
            record = find_problem(named)
            searches = bool(method and record.method(method).searches)
            require_memory(source, record.footprint, searches)
        yield partial(load, str(source))
        return
    from ..pipeline.session import session_for, spark_session
    from ..solvers.spark.engine import require_on_spark
    from ..solvers.spark.loading import on_spark

    with session_for(remote, master):
        _require_folders(source, plan)
        if method and (named := problem or read_settings(source).get("problem")) is not None:
            require_on_spark(named, find_problem(named).method(method))
        with spark_session(master) as spark:
            yield partial(on_spark, spark, folder, partitions=partitions)


@contextmanager
def loader_for_check(
    engine: str, master: str | None, partitions: int | None, source: AnyPath, plan: AnyPath
) -> Iterator[Callable[..., Any]]:
    """Yield a function from the problem, the parameters and their defaults to the instance."""
    from ..solvers.loading import load_with_defaults

    _remote_among(engine, master, partitions, source, plan)
    if engine == "local":
        yield partial(load_with_defaults, Path(str(source)))
        return
    from ..pipeline.session import spark_session
    from ..solvers.spark.loading import on_spark_with_defaults

    with spark_session(master) as spark:
        yield partial(on_spark_with_defaults, spark, str(source), partitions=partitions)


def _remote_among(
    engine: str, master: str | None, partitions: int | None, *paths: AnyPath | None
) -> list[AnyPath]:
    """Raises if the engine takes none, or takes no such flag."""
    require_known_engine(engine)
    remote = [path for path in paths if path and is_remote(path)]
    if engine == "local" and remote:
        raise InputError(f"{remote[0]}: a URI needs --engine spark")
    if engine == "local" and (master is not None or partitions is not None):
        raise InputError("--master and --partitions need --engine spark")
    return remote


def _require_folders(source: AnyPath, plan: AnyPath | None) -> None:
    from ..instances.folders import require_folder

    if plan is not None:
        require_replaceable(plan, "plan", [source])
    require_folder(source, "an instance")
