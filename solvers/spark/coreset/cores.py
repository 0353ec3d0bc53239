"""Cores on Spark: a region of the instance comes to the driver, and its cores go out as tasks."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import chain
from typing import Any

import numpy as np

from ....core.arrays import Flags, Floats
from ....core.deadline import Deadline
from ....core.random import by_priority
from ....pipeline.tasks import run_as_tasks, task_slots
from ...backends.process import ProcessBackend
from ...cores import Cores, Models, solve_each
from ...search import Search

_REGION_PAIRS = 1_000_000


class CoreTasks(Cores):
    def __init__(self, search: Search[Any], size: int, rounds: int) -> None:
        super().__init__(search, size, rounds)
        self._spark = search.instance.spark
        self._slots = task_slots(self._spark) if self._spark else 1
        self.per_round *= self._slots

    def regions(self, doubt: Callable[[], Floats], followers: Floats) -> Iterator[Flags]:
        """The topics whose subscribers come to the driver: all, or else drawn by their `doubt`."""
        while self.rounds > 0 and not self.search.deadline.expired:
            order = by_priority(doubt() * (followers <= _REGION_PAIRS / 10), self.rng)
            drawn = order[np.cumsum(followers[order] + 1) <= _REGION_PAIRS]
            if len(drawn):
                yield np.isin(np.arange(len(followers)), drawn)
            if len(drawn) == len(order):
                break
        self.search.log.cut_short(self.search.deadline.ran_out)

    def solve(self, models: Models) -> list[Floats | None]:
        if (tasks := min(self._slots, len(models))) <= 1:
            return super().solve(models)
        settings, seconds = self.search.settings, self.search.deadline.remaining
        backend = (settings.backend, 1, settings.seed, settings.pulp_solver)
        shares = np.array_split(np.arange(len(models)), tasks)
        jobs = [partial(_task, [models[at] for at in own], backend, seconds) for own in shares]
        return list(chain.from_iterable(run_as_tasks(self._spark, jobs)))


def _task(models: Models, backend: tuple[Any, ...], seconds: float) -> list[Floats | None]:
    return solve_each(models, _kept_backend(*backend), Deadline(seconds))


@cache
def _kept_backend(name: str, threads: int, seed: int, pulp_solver: str) -> ProcessBackend:
    """Its process serves all the tasks of this worker, and ends when the worker does."""
    return ProcessBackend(name, threads, seed, pulp_solver)
