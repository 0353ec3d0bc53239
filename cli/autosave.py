"""Where the plan of `solve --out` goes, during the search and after it.

Only a finished run with a valid plan replaces an earlier plan. Any other is saved beside that.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from ..core.errors import InputError
from ..instances.output import is_taken, require_replaceable, reserve_beside
from ..instances.paths import AnyPath, parse_path, remove_tree
from .printing import note

if TYPE_CHECKING:
    from ..solvers.result import Result

_SHORTEST_PAUSE = 3.0
_WRITING_SHARE = 0.05
_UNFINISHED = "this plan was saved during the search; --start resumes from it"


class PlanSaver:
    def __init__(self, out: str, format: str | None) -> None:
        self._out, self._format = parse_path(out), format
        self._progress: AnyPath | None = None if is_taken(self._out) else self._out

    def finish(self, result: "Result") -> str:
        """Save the result, and return a sentence on where it is."""
        out = self._out
        if result.objective is None:
            return f"There is no plan, so {out} is left as it was."
        outcome = f"The plan {'failed' if result.status == 'violated' else 'passed'} its check"
        if self._progress != out and not result.finished:
            beside = self._save_progress(result)
            return f"{outcome} and is in {beside}. The earlier plan in {out} is left as it was."
        try:
            result.save(str(out), self._format)
        except InputError as error:  # such as an edit that was made during the search
            self._progress = None if self._progress == out else self._progress
            raise InputError(f"{error}. The plan is in {self._save_progress(result)}") from error
        if self._progress is not None and self._progress != out:
            with suppress(InputError):
                require_replaceable(self._progress, "plan")
                remove_tree(self._progress)
        return f"{outcome} and is in {out}."

    @contextmanager
    def autosaving(self, load_seconds: float) -> Iterator[Callable[["Result"], None]]:
        """Yield a listener for `solve`. A thread writes the latest plan that it has heard of.

        Writing is kept to a small share of the time. The first is taken to last as the load did.
        """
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
                        self._save_progress(replace(result, notes=[*result.notes, _UNFINISHED]))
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

    def _save_progress(self, result: "Result") -> AnyPath:
        folder = self._progress or reserve_beside(self._out, folder=True)
        try:
            result.save(str(folder), self._format)
        except InputError:
            if self._progress is None:
                remove_tree(folder)
            raise
        if self._progress is None:
            note(f"The best plan so far is in {folder}. To resume from it, give --start {folder}")
        self._progress = folder
        return folder
