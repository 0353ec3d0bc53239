"""Pricing: the patterns that are worth the most, when each chunk has a value."""

import numpy as np

from ...core.arrays import Floats, Ints, offsets, ranks_within
from ...core.choice_knapsack import best_choice
from ...core.deadline import Deadline
from ...core.numbers import is_whole
from ...core.pattern_search import Options, Tables, best_from_each, search_from, tables_for
from ...formulations.patterns import Packing, Pattern

_FIRST_CELLS = 512
_MOST_WORK = 2**24
"""The most chunks × cells × limits of a table."""
_STEPS_PER_CELL = 8
_STEPS_PER_LISTED = 2000
_STEPS_AT_ONCE = 20_000_000
_PATTERNS = 40
_LONG = 40
"""Where a machine can take more topics than this, a grid loses too much of each load."""
_QUICK_EFFORT, _FULL_EFFORT = 200, 20_000


class Pricing:
    """Searches depth first, on a grid that gets finer whenever a search ends without an answer.

    Long patterns under one limit are found by the expanding core of `best_choice` instead. Past
    the `deadline`, a kind's bound is only the sum of all values.
    """

    def __init__(self, packing: Packing, deadline: Deadline) -> None:
        self.packing, self._deadline = packing, deadline
        self._cells = min(_FIRST_CELLS, _MOST_WORK // max(packing.load.size, 1) + 1)
        self._load, self._rooms = packing.load, packing.rooms
        self._whole = is_whole(self._load)
        lightest = np.sort(packing.host + packing.pair, axis=0).cumsum(axis=0)
        fitting = np.all(lightest <= self._rooms.max(axis=0) * (1 + 1e-9), axis=1)
        self._longest = int(np.count_nonzero(fitting)) + 1
        self._one_limit = self._rooms.shape[1] == 1 and bool(np.all(packing.pair > 0))
        exact = self._whole and self._rooms.max() <= 2 * _FIRST_CELLS
        coarse = self._longest > _LONG and not exact
        self._by_core = self._one_limit and (coarse or packing.chunks * _FIRST_CELLS > _MOST_WORK)

    def best(self, value: Floats, floors: Floats, thorough: bool) -> tuple[list[Pattern], Floats]:
        """Some patterns worth more than their kind's floor, and a bound on each kind's best.

        A `thorough` search tries harder before it gives neither a pattern nor the floors as bounds.
        """
        chunks = np.flatnonzero(value > 0)
        while not self._by_core:
            patterns, bounds = self._on_grid(chunks, value, floors)
            if patterns or np.all(bounds <= floors) or not thorough or self._deadline.expired:
                return patterns, bounds
            if not self._refine(len(chunks)):
                if not self._one_limit:
                    return patterns, bounds
                self._by_core = True
        patterns, bounds = self._from_core(chunks, value, floors, _QUICK_EFFORT)
        if thorough and not patterns:
            return self._from_core(chunks, value, floors, _FULL_EFFORT)
        return patterns, bounds

    def every(
        self, value: Floats, floors: Floats, most: int, deadline: Deadline
    ) -> list[Pattern] | None:
        """All patterns worth more than their kind's floor, or None if they are over `most`."""
        chunks = np.flatnonzero(value > -np.inf)
        cells = max(_MOST_WORK // (4 * max(len(chunks), 64) * self._rooms.shape[1]), 1)
        options, tables = self._tables(chunks, value, cells)
        patterns, out, steps = [], self._rows(most + 2), _STEPS_PER_LISTED * most
        for kind, (room, floor) in enumerate(zip(self._rooms, floors, strict=True)):
            for first in range(len(options.start) - 1):
                given = min(steps, _STEPS_AT_ONCE)
                found, _, left = search_from(options, tables, room, first, floor, given, out)
                steps -= given - left
                if left < 0 or len(patterns) + found > most or deadline.expired:
                    return None
                patterns += self._patterns(chunks, out[:found], kind)
        return patterns

    def _on_grid(self, chunks: Ints, value: Floats, floors: Floats) -> tuple[list[Pattern], Floats]:
        options, tables = self._tables(chunks, value, self._cells)
        out, steps = self._rows(len(options.start) - 1), _STEPS_PER_CELL * self._cells
        patterns, bounds = [], np.maximum(floors, value[chunks].sum())
        for kind, (room, floor) in enumerate(zip(self._rooms, floors, strict=True)):
            if self._deadline.expired:
                break
            values, bounds[kind] = best_from_each(options, tables, room, floor, steps, out)
            best = np.argsort(-values, kind="stable")[: max(_PATTERNS // len(floors), 2)]
            patterns += self._patterns(chunks, out[best[values[best] > floor]], kind)
        return patterns, bounds

    def _from_core(
        self, chunks: Ints, value: Floats, floors: Floats, effort: int
    ) -> tuple[list[Pattern], Floats]:
        """Each kind's best pattern, and then the best ones of the topics that are left over."""
        patterns, bounds = [], np.maximum(floors, value[chunks].sum())
        topic = self.packing.topic
        for kind, room in enumerate(self._rooms[:, 0]):
            left = chunks[self._load[chunks, 0] <= room]
            for repeat in range(max(_PATTERNS // (2 * len(floors)), 1)):
                if self._deadline.expired:
                    return patterns, bounds
                chosen, most = self._knapsack(
                    left, value, room, _QUICK_EFFORT if repeat else effort
                )
                if repeat == 0:
                    bounds[kind] = max(floors[kind], most)
                if value[chosen].sum() <= floors[kind]:
                    break
                patterns.append((*chosen.tolist(), self.packing.chunks + kind))
                left = left[~np.isin(topic[left], topic[chosen], kind="table")]
        return patterns, bounds

    def _knapsack(
        self, chunks: Ints, value: Floats, room: float, effort: int
    ) -> tuple[Ints, float]:
        sizes = self._sizes(chunks)
        start = offsets(sizes + 1)  # each topic's first option is to stay away
        places = np.repeat(start[:-1], sizes) + ranks_within(sizes) + 1
        weight, worth = np.zeros((2, start[-1]))
        weight[places], worth[places] = self._load[chunks, 0], value[chunks]
        slack = 1e-7 * float(worth.max(initial=0))
        choice, most = best_choice(start, weight, worth, room, slack, effort)
        return chunks[(offsets(sizes)[:-1] + choice - 1)[choice > 0]], most

    def _tables(self, chunks: Ints, value: Floats, cells: int) -> tuple[Options, Tables]:
        options = Options(offsets(self._sizes(chunks)), self._load[chunks], value[chunks])
        return options, tables_for(options, self._rooms.max(axis=0), cells, self._whole)

    def _rows(self, patterns: int) -> Ints:
        """Room for up to this many patterns."""
        return np.empty((min(patterns, _MOST_WORK // self._longest + 2), self._longest), np.int64)

    def _sizes(self, chunks: Ints) -> Ints:
        """How many of these chunks each of their topics has."""
        sizes = np.bincount(self.packing.topic[chunks])
        return sizes[sizes > 0]

    def _patterns(self, chunks: Ints, rows: Ints, kind: int) -> list[Pattern]:
        lengths, last = np.count_nonzero(rows >= 0, axis=1), self.packing.chunks + kind
        listed = chunks[rows].tolist()
        return [(*row[:length], last) for row, length in zip(listed, lengths.tolist(), strict=True)]

    def _refine(self, chunks: int) -> bool:
        if 4 * self._cells * max(chunks, 64) * self._rooms.shape[1] > _MOST_WORK:
            return False
        self._cells *= 2
        return True
