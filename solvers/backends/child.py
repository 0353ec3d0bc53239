"""The parent's end of a backend's process, and what passes over their pipes as pickles.

The parent sends a `Request`. The child answers with any number of ``("solution", values)`` and
``("bound", value)``, and then one ``("done", Outcome)``.
"""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core.arrays import Floats
from ...core.backend import Outcome
from ...core.model import Model

Report = Callable[[str, object], None]


@dataclass(frozen=True)
class Request:
    """A model to minimise by `finish_by`, a reading of ``time.monotonic()``."""

    model: Model
    finish_by: float
    start: Floats | None
    gap: float
    threads: int
    seed: int
    pulp_solver: str

    @property
    def seconds(self) -> float:
        return max(self.finish_by - time.monotonic(), 1e-3)


class Child:
    """A worker in a process group of its own, which the terminal's Ctrl-C does not reach.

    Its temporary folder goes when it does.
    """

    def __init__(self, backend: str) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="pubsubopt-", ignore_cleanup_errors=True)
        self._log = Path(self._scratch.name) / "stderr"
        own = {"PYTHONPATH": os.pathsep.join(_module_path()), "TMPDIR": self._scratch.name}
        with self._log.open("wb") as log:
            self._process: Any = subprocess.Popen(
                # -P keeps the user's own modules in the working folder from shadowing any.
                [sys.executable, "-P", "-m", f"{__package__}.worker", backend],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=os.environ | own,
                start_new_session=True,
            )
        self._replies: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        self._threads = [threading.Thread(target=self._read, daemon=True)]
        self._threads[0].start()

    def send(self, request: Request) -> None:
        """Write from a thread: a large model fills the pipe until the child is ready to read."""
        self._threads[1:] = [threading.Thread(target=self._write, args=(request,), daemon=True)]
        self._threads[1].start()

    def replies(self, wait: float) -> list[tuple[str, Any]]:
        """All the replies that have come, after waiting this long for the first."""
        arrived = []
        with contextlib.suppress(queue.Empty):
            arrived.append(self._replies.get(timeout=wait))
            while True:
                arrived.append(self._replies.get_nowait())
        return arrived

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        for thread in self._threads:
            thread.join()
        for pipe in (self._process.stdin, self._process.stdout):
            with contextlib.suppress(OSError):
                pipe.close()
        self._scratch.cleanup()

    def _write(self, request: Request) -> None:
        with contextlib.suppress(OSError):  # a dead child is the reader's news
            pickle.dump(request, self._process.stdin, pickle.HIGHEST_PROTOCOL)
            self._process.stdin.flush()

    def _read(self) -> None:
        try:
            while True:
                self._replies.put(pickle.load(self._process.stdout))
        except (EOFError, OSError, pickle.UnpicklingError):
            self._replies.put(("died", Outcome("failed", reason=self._last_words())))

    def _last_words(self) -> str:
        code = self._process.wait()
        how = f"was ended by {signal.Signals(-code).name}" if code < 0 else f"exited with {code}"
        lines = self._log.read_text(errors="replace").strip().splitlines()
        return f"its process {how}" + (f": {lines[-1]}" if lines else "")


def _module_path() -> list[str]:
    """The first entry is often the user's own folder, whose modules must not shadow a solver's.

    So it goes last, unless this package came from there: the child must run the same copy.
    """
    entries = [str(Path(entry).absolute()) for entry in sys.path if isinstance(entry, str)]
    ours = Path(entries[0], "pubsubopt").resolve() == Path(__file__).resolve().parents[2]
    return entries if ours else [*entries[1:], entries[0]]
