"""A large-neighbourhood search: rounds of small cores, each solved exactly by the backend."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..core.backend import Backend
from ..core.deadline import Deadline
from ..core.model import Model, require_room
from ..heuristics.cores import Core
from .search import Search

Draw = Callable[[int, int, np.random.Generator], list[Core]]
"""From the size of a core and their most number to disjoint cores."""
Models = Sequence[tuple[Model, Floats]]
"""Each with its start."""

_CORE_GAP, _CORE_SECONDS = 1e-4, 1.0
_PATIENCE = 10
"""The search ends after so many rounds in a row without a gain."""


class Cores:
    """Keeps the metrics: `cores` solved, `cores_improving`, and the largest `coreset_size`."""

    per_round = 60

    def __init__(self, search: Search[Any], size: int, rounds: int) -> None:
        self.search, self.size, self.rounds = search, size, rounds
        self.rng = np.random.default_rng(search.settings.seed)
        search.log.measure(cores=0, cores_improving=0, coreset_size=0)

    def improve(self, draw: Draw) -> bool:
        """False if no core gained. A core's bound holds for that core alone, and is dropped."""
        search, metrics, idle = self.search, self.search.log.metrics, 0
        before = metrics["cores_improving"]
        while self.rounds > 0 and idle < _PATIENCE and not search.deadline.expired:
            cores, self.rounds = draw(self.size, self.per_round, self.rng), self.rounds - 1
            for core in cores:
                require_room("core", len(core.model.value), "coreset with a smaller --option size")
                metrics["coreset_size"] = max(metrics["coreset_size"], core.subscribers)
            solutions = zip(cores, self.solve([core[:2] for core in cores]), strict=True)
            gains = [core.adopt(values) for core, values in solutions if values is not None]
            metrics["cores"] += len(gains)
            metrics["cores_improving"] += sum(gains)
            search.log.say(f"{len(gains)} cores on {search.settings.backend}: {sum(gains)} gained")
            idle = 0 if any(gains) else idle + 1
        search.log.cut_short(search.deadline.ran_out)
        return metrics["cores_improving"] > before

    def solve(self, models: Models) -> list[Floats | None]:
        return solve_each(models, self.search.backend, self.search.deadline)


def solve_each(models: Models, backend: Backend, deadline: Deadline) -> list[Floats | None]:
    """Where the models are few, each may take longer."""
    seconds = _CORE_SECONDS * (1 + 4 / max(len(models), 1))
    return [
        backend.solve(model, deadline.part(at_most=seconds), start=start, gap=_CORE_GAP).values
        for model, start in models
    ]
