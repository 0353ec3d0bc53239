"""With `--out`, a long solve saves its best plan as it goes, so that a kill loses little."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from ..core.errors import InputError
from .printing import note

if TYPE_CHECKING:
    from ..solvers.result import Result

_SHORTEST_PAUSE = 3.0
_WRITING_SHARE = 0.05
_UNFINISHED = "this plan was saved during the search; --start resumes from it"


@contextmanager
def autosaving(
    out: str | None, format: str | None, load_seconds: float
) -> Iterator[Callable[["Result"], None] | None]:
    """Yield a listener for `solve`. A thread writes the latest plan that it has heard of.

    Writing is kept to a small share of the time; the first write is taken to last as the load did.
    """
    if out is None:
        yield None
        return
    latest: Result | None = None
    finished = threading.Event()

    def hear(result: "Result") -> None:
        nonlocal latest
        latest = result

    def write() -> None:
        saved, seconds = None, load_seconds
        while not finished.wait(max(_SHORTEST_PAUSE, seconds / _WRITING_SHARE)):
            result, began = latest, time.monotonic()
            if result is not None and (result.objective, result.bound is None) != saved:
                try:
                    replace(result, notes=[*result.notes, _UNFINISHED]).save(out, format)
                    saved = result.objective, result.bound is None
                except InputError as error:
                    note(f"The best plan so far was not saved: {error}")
            seconds = time.monotonic() - began

    writer = threading.Thread(target=write, daemon=True)
    writer.start()
    try:
        yield hear
    finally:
        finished.set()
        writer.join()
