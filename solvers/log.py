"""What a solve has to tell: live, through the logger ``pubsubopt``, and in its result."""

import logging
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..core.deadline import clock, compile_seconds
from ..core.text import show
from ..problems.base import Infeasibility
from .incumbent import Incumbent
from .result import relative_gap

_SHORTEST_PAUSE = 0.5
_HEARTBEAT = 5.0

log = logging.getLogger("pubsubopt")


class Log:
    """Collects the result's `notes`, `metrics` and `seconds`.

    If `live`, it writes a line for a change, at most two a second, and one every few seconds
    regardless.
    """

    def __init__(self, live: bool) -> None:
        self.began = clock()
        self.notes: list[str] = []
        self.metrics: dict[str, Any] = {}
        self.seconds: dict[str, float] = defaultdict(float)
        self.unfinished = False  # whether work was left undone for lack of time
        self.solved_in_vain = False  # whether the last model was solved and left a gap
        self.infeasibility: Infeasibility | None = None
        self._enabled = live and log.isEnabledFor(logging.INFO)
        self._state: tuple[float | None, float | None] = (None, None)
        self._news, self._written_at = "", -_HEARTBEAT
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._ticker = threading.Thread(target=self._tick, daemon=True)

    @property
    def elapsed(self) -> float:
        return clock() - self.began

    def note(self, sentence: str) -> None:
        self.notes.append(sentence)

    def measure(self, **metrics: Any) -> None:
        self.metrics |= metrics

    def cut_short(self, happened: bool = True) -> None:
        self.unfinished |= happened

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        began = clock()
        try:
            yield
        finally:
            self.seconds[stage] += clock() - began

    def watch(self, best: Incumbent) -> None:
        def changed(source: str, new_plan: bool) -> None:
            if (best.objective, best.bound) != self._state:
                self._state = (best.objective, best.bound)
                if new_plan or not self._news.startswith("*"):
                    self._news = f"{'*' if new_plan else ' '} {source}"
                self._write(after=_SHORTEST_PAUSE)

        best.watchers.append(changed)

    def __enter__(self) -> "Log":
        if log.isEnabledFor(logging.INFO):
            self._ticker.start()
        if self._enabled:
            log.info("%8s %18s %18s %9s", "time", "objective", "bound", "gap")
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        if self._ticker.is_alive():
            self._ticker.join()
        self._write(after=0.0 if self._news else _HEARTBEAT)

    def say(self, message: str) -> None:
        if self._enabled:
            self._write(after=0.0 if self._news else _HEARTBEAT)
            log.info("%7.1fs  %s", self.elapsed, message)

    def _tick(self) -> None:
        compiled, told = compile_seconds(), False
        while not self._closing.wait(_SHORTEST_PAUSE):
            if not told and compile_seconds() > compiled + 1:
                log.info("Preparing kernels, which does not count as solve time.")
                told = True
            if self._state != (None, None) or self.elapsed > _HEARTBEAT:
                self._write(after=_SHORTEST_PAUSE if self._news else _HEARTBEAT)

    def _write(self, after: float) -> None:
        with self._lock:
            now = self.elapsed
            if not self._enabled or now < self._written_at + after:
                return
            figures = ["-" if value is None else show(value) for value in self._state]
            gap = "-" if None in self._state else f"{relative_gap(*self._state):.4%}"
            log.info("%7.1fs %18s %18s %9s  %s", now, *figures, gap, self._news)
            self._written_at, self._news = now, ""
