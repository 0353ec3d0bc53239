"""Where the solves of `gap` and `sweep` run: here in turn, or each as a Spark task."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from ..core.errors import InputError
from ..instances.paths import parse_path

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

Answer = TypeVar("Answer")
_TASKS_A_SLOT = 4
"""In one batch. Its answers come together, so Ctrl-C loses no more than these."""
Tasks = Annotated[
    bool, typer.Option("--tasks", help="Run the solves side by side, as Spark tasks.")
]


class Jobs:
    """The `arguments` of `solve` are those `given`, as a job takes them.

    A task has one core, and another working directory.
    """

    def __init__(self, arguments: Mapping[str, Any], tasks: bool, methods: Iterable[str]) -> None:
        self.given, self.arguments, self._tasks = dict(arguments), dict(arguments), tasks
        self._spark: SparkSession | None = None
        self._coreset = "coreset" in map(str.strip, methods)
        if tasks:
            if self._coreset:
                raise InputError("coreset runs on Spark itself, so it cannot be one of --tasks")
            self.arguments.setdefault("threads", 1)
            if "start" in arguments:
                self.arguments["start"] = self.path(arguments["start"])
            if plans := arguments.get("plans"):
                self.arguments["plans"] = {name: self.path(plan) for name, plan in plans.items()}

    def path(self, folder: str | Path) -> Path:
        path = Path(str(parse_path(folder)))
        return path.absolute() if self._tasks else path

    def parameters(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """With the path of a catalogue as a task can find it."""
        paths = {name: str(self.path(given[name])) for name in given.keys() & {"catalogue"}}
        return {**given, **(paths if self._tasks else {})}

    @contextmanager
    def session(self, master: str | None, needed: bool = False) -> Iterator[None]:
        """One Spark session for the block, if the jobs need one or it is `needed` anyway."""
        if not (needed or self._tasks or self._coreset):
            if master is not None:
                raise InputError("--master has no effect, as nothing here runs on Spark")
            yield
            return
        from ..pipeline.session import spark_session

        with spark_session(master) as self._spark:
            yield

    def answers(self, jobs: Sequence[Callable[[], Answer]]) -> Iterator[Answer]:
        """In the order of the jobs. Each runs when it is asked for, or with a batch of tasks."""
        if self._spark is None or not self._tasks:
            return (job() for job in jobs)
        from ..pipeline.tasks import run_as_tasks, task_slots

        spark, size = self._spark, _TASKS_A_SLOT * task_slots(self._spark)
        batches = (jobs[first : first + size] for first in range(0, len(jobs), size))
        return (answer for batch in batches for answer in run_as_tasks(spark, batch))
