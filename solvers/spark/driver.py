"""The part of a search that the driver does alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...core.deadline import Deadline
from ...problems.base import Instance
from ..search import Search


@contextmanager
def on_driver(search: Search[Any], held: Instance[Any]) -> Iterator[None]:
    """Within the block, plans and quick bounds are those of what the driver holds."""
    whole, search.instance = search.instance, held
    try:
        yield
        search.bound_quickly()
    finally:
        search.instance = whole


class _Earlier(Deadline):
    """Ends before the `whole`, and counts time from the same moment, as the history needs."""

    def __init__(self, whole: Deadline, seconds: float) -> None:
        super().__init__(seconds, whole)
        self._whole = whole

    @property
    def elapsed(self) -> float:
        return self._whole.elapsed


@contextmanager
def keeping_back(search: Search[Any], seconds: float) -> Iterator[Deadline]:
    """Within the block the search's deadline is earlier, by half its time at the most."""
    whole = search.deadline
    search.deadline = early = _Earlier(whole, max(whole.remaining - seconds, whole.remaining / 2))
    try:
        yield early
        search.cut_short |= search.settings.method.searches and early.expired and not early.stopped
    finally:
        search.deadline = whole
