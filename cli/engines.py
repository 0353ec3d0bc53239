"""What `--engine` decides: how an instance is loaded, and where its plan may go."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from ..core.errors import InputError, unknown_name
from ..problems.parameters import flag
from ..problems.registry import instance_class
from ..solvers.methods import ENGINES, find_method
from .flags import TERMS

if TYPE_CHECKING:
    from ..instances.paths import AnyPath
    from ..problems.base import Instance


def engine_for(engine: str | None, method: str, arguments: Mapping[str, Any]) -> str:
    """The one that was named, or the method's own. Spark cannot re-plan, and says so at once."""
    engine = engine or ("spark" if method == "coreset" else "local")
    for name in ("start", *TERMS) if engine == "spark" else ():
        if name in arguments:
            raise InputError(f"{flag(name)} needs --engine local, and --method auto or ilp")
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
) -> Iterator[Callable[..., "Instance[Any]"]]:
    """Yield a function from parameters to the instance. Spark runs for as long as the block.

    Whatever can be refused without reading the instance is refused first.
    """
    from ..instances.folders import load
    from ..instances.footprint import require_memory
    from ..instances.paths import is_remote, parse_path
    from ..instances.settings import read_settings

    if engine not in ENGINES:
        raise InputError(unknown_name("engine", engine, ENGINES))
    source, plan = parse_path(folder), None if out is None else parse_path(out)
    remote = [path for path in (source, plan) if path and is_remote(path)]
    if engine == "local":
        if remote:
            raise InputError(f"{remote[0]}: a URI needs --engine spark")
        if master is not None or partitions is not None:
            raise InputError("--master and --partitions need --engine spark")
        _require_folders(source, plan)
        if (named := problem or read_settings(source).get("problem")) is not None:
            kind = instance_class(named).problem
            require_memory(source, kind, method is not None and find_method(kind, method).searches)
        yield partial(load, str(source))
        return
    from ..pipeline.engine.loading import on_spark
    from ..pipeline.session import session_for, spark_session

    with session_for(remote, master):
        _require_folders(source, plan)
        if method and (named := problem or read_settings(source).get("problem")) is not None:
            find_method(instance_class(named).problem, method).require_engine(engine)
        with spark_session(master) as spark:
            yield partial(on_spark, spark, folder, partitions=partitions)


def _require_folders(source: "AnyPath", plan: "AnyPath | None") -> None:
    from ..instances.folders import require_folder
    from ..instances.output import require_replaceable

    if plan is not None:
        require_replaceable(plan, "plan", [source])
    require_folder(source, "an instance")
