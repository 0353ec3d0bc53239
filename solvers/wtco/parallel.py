"""Stages of one search on several threads. The kernels release the interpreter's lock."""

import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from ...core.arrays import Ints
from ...core.deadline import Deadline
from ...core.machine import cores
from ...core.numbers import plain, round_up_to
from ...problems.wtco.instance import Wtco
from ..search import Search

Outcome = TypeVar("Outcome")


class ParallelSearch:
    """While tasks run, they reach the search only through this class.

    So that the plan does not depend on the threads, at most one task of a run offers plans. And
    where the search may stop at a gap, bounds wait for the end of the run: which plan is the first
    to close that gap must not depend on when they come.
    """

    def __init__(self, search: Search[Wtco]) -> None:
        self.search, self.size = search, min(search.settings.threads, cores())
        self._lock, self._running = threading.Lock(), 0
        self._waiting: list[tuple[float, str]] = []

    def offer(self, overlay: Ints, source: str) -> None:
        with self._lock:
            self.search.best.offer(overlay, source)

    def prove(self, bound: float, source: str) -> None:
        with self._lock:
            if self._running and self.search.settings.gap:
                self._waiting.append((bound, source))
            else:
                self.search.best.prove(bound, source)

    def prove_quickly(self, dual: float) -> None:
        """Record PdMAW's dual, even where the quick bounds have gone without it."""
        step = self.search.instance.objective_step
        with self._lock:
            self.search.bound_quickly(dual=dual)
            self.search.log.measure(paper_bound=plain(round_up_to(dual, step)))
            self.search.best.prove(dual, "paper")

    def run(
        self, tasks: Sequence[Callable[[Deadline], Outcome]], deadline: Deadline
    ) -> list[Outcome]:
        """Run the tasks, each with a fair share of the time that is left when it starts."""
        together = deadline.part()

        def begin(at: int) -> Outcome:
            turns_left = math.ceil(len(tasks) / self.size) - at // self.size
            return tasks[at](together.part(1 / turns_left))

        with self._lock:
            self._running += 1  # a task may start a run of its own
        with ThreadPoolExecutor(self.size) as threads:
            try:
                outcomes = list(threads.map(begin, range(len(tasks))))
            finally:
                together.stop()
        with self._lock:
            self._running -= 1
            while self._waiting and not self._running:
                self.search.best.prove(*self._waiting.pop(0))
        return outcomes
