"""Live progress, as INFO records of the logger ``pubsubopt``."""

import logging
import threading

from ..core.deadline import Deadline, compile_seconds
from ..core.numbers import show
from .result import relative_gap

_SHORTEST_PAUSE = 0.5
_HEARTBEAT = 5.0

log = logging.getLogger("pubsubopt")


class Progress:
    """Writes a line for a change, at most two a second, and one every few seconds regardless."""

    def __init__(self, deadline: Deadline, enabled: bool) -> None:
        self._deadline = deadline
        self._enabled = enabled and log.isEnabledFor(logging.INFO)
        self._state: tuple[float | None, float | None] = (None, None)
        self._news = ""
        self._written_at = -_HEARTBEAT
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._ticker = threading.Thread(target=self._tick, daemon=True)

    def __enter__(self) -> "Progress":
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
            log.info("%7.1fs  %s", self._deadline.elapsed, message)

    def update(self, objective: float | None, bound: float | None, source: str, plan: bool) -> None:
        if (objective, bound) != self._state:
            self._state = (objective, bound)
            if plan or not self._news.startswith("*"):
                self._news = f"{'*' if plan else ' '} {source}"
            self._write(after=_SHORTEST_PAUSE)

    def _tick(self) -> None:
        compiled, told = compile_seconds(), False
        while not self._closing.wait(_SHORTEST_PAUSE):
            if not told and compile_seconds() > compiled + 1:
                log.info("Compiling kernels. This happens once, and does not count as solve time.")
                told = True
            if self._state != (None, None) or self._deadline.elapsed > _HEARTBEAT:
                self._write(after=_SHORTEST_PAUSE if self._news else _HEARTBEAT)

    def _write(self, after: float) -> None:
        with self._lock:
            now = self._deadline.elapsed
            if not self._enabled or now < self._written_at + after:
                return
            figures = ["-" if value is None else show(value) for value in self._state]
            gap = "-" if None in self._state else f"{relative_gap(*self._state):.4%}"
            log.info("%7.1fs %18s %18s %9s  %s", now, *figures, gap, self._news)
            self._written_at, self._news = now, ""
