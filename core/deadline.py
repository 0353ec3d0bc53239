"""The time that a solve may take, on a clock that stands still while kernels compile."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event


class _CompileWatch(event.Listener):
    """Adds up the time of Numba's outermost compilations. Loading from its cache is not one."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._depth = 0
        self._since = 0.0

    def on_start(self, event: event.Event) -> None:
        if self._depth == 0:
            self._since = time.monotonic()
        self._depth += 1

    def on_end(self, event: event.Event) -> None:
        self._depth -= 1
        if self._depth == 0:
            self.seconds += time.monotonic() - self._since

    def total(self) -> float:
        return self.seconds + (time.monotonic() - self._since if self._depth else 0.0)


UNCOMPILED = "pubsubopt:uncompiled"
"""The event of a kernel that runs uncompiled, which counts as its compiling."""

_compiling = _CompileWatch()
event.register("numba:compile", _compiling)
event.register(UNCOMPILED, _compiling)


def compile_seconds() -> float:
    """How long this process has spent compiling kernels."""
    return _compiling.total()


def clock() -> float:
    """Seconds since some fixed moment, less those spent compiling."""
    return time.monotonic() - _compiling.total()


class Deadline:
    """Expires after `seconds` (None: never), when its parent does, or when it is stopped.

    It stops on a call of `stop`, or for as long as `unless` returns true.
    """

    def __init__(
        self,
        seconds: float | None = None,
        parent: "Deadline | None" = None,
        unless: Callable[[], bool] = bool,
    ) -> None:
        self._unless = unless
        self._start = clock()
        self._end = math.inf if seconds is None else self._start + seconds
        self._parent = parent
        self._stopped = False
        self.interrupted = False
        self.unwatched = False

    @property
    def elapsed(self) -> float:
        return clock() - self._start

    @property
    def stopped(self) -> bool:
        """Whether work was called off, as opposed to running out of time."""
        return (
            self._stopped or self._unless() or (self._parent is not None and self._parent.stopped)
        )

    @property
    def left(self) -> float:
        """The seconds until its own end, even if it was stopped."""
        return max(0.0, self._end - clock())

    @property
    def remaining(self) -> float:
        own = 0.0 if self.stopped else self.left
        return own if self._parent is None else min(own, self._parent.remaining)

    @property
    def expired(self) -> bool:
        return self.remaining <= 0

    @property
    def ran_out(self) -> bool:
        return self.expired and not self.stopped

    def stop(self) -> None:
        self._stopped = True

    def part(self, share: float = 1.0, at_most: float = math.inf) -> "Deadline":
        """A deadline for one stage: a share of the remaining time, and no more than `at_most`."""
        return Deadline(min(share * self.remaining, at_most), self)

    @contextmanager
    def catching_interrupts(self) -> Iterator[None]:
        """Let the first Ctrl-C stop this deadline. A second one raises KeyboardInterrupt.

        So does the first, while the code that runs leaves the deadline `unwatched`.
        """
        earlier = signal.getsignal(signal.SIGINT)
        if threading.current_thread() is not threading.main_thread() or earlier is None:
            yield
            return

        def interrupt(*_: object) -> None:
            # A wrapper such as `timeout` forwards the terminal's signal, so one press comes twice.
            nonlocal first
            if not self.interrupted:
                first = time.monotonic()
            elif time.monotonic() - first > 0.2:
                raise KeyboardInterrupt
            self.interrupted = True
            self.stop()
            if self.unwatched:
                self.unwatched = False
                raise KeyboardInterrupt

        first = 0.0
        signal.signal(signal.SIGINT, interrupt)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, earlier)


class Pace:
    """How far a schedule, such as a cooling, has come: from 0 to 1.

    It goes by the work done, so that a seed repeats it. Only a run that falls behind its deadline,
    once a tenth of the time has gone, is `hurried` and goes by the clock as well.
    """

    def __init__(self, deadline: Deadline) -> None:
        self._began, self._seconds = clock(), deadline.remaining + 1e-9
        self.hurried = False

    def progress(self, done: float, reserve: float = 0.0) -> float:
        """`done` is the share of the work. `reserve` is the seconds needed after the last of it."""
        spent = (clock() - self._began + reserve) / self._seconds
        self.hurried |= spent > max(done, 0.1)
        return max(done, spent) if self.hurried else done
