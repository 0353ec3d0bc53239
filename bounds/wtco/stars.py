"""The cheapest *star* of each node: links at it that between them share all of its topics.

Every overlay has one at each node. This is a small set cover, solved exactly, and it sees what the
trees of single topics cannot: that a node takes whole links.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros

from ...core.arrays import Flags, Floats, Indices, Ints, offsets
from ...core.deadline import Deadline
from ...core.slices import slices
from ...formulations.wtco.rows import Rows
from ...problems.workload import Workload
from ...problems.wtco.network import ends_of

_MOST_BRANCHES = 300_000
_WORK_OF_AN_END = 50
_GRID = 60
_ONE = np.uint64(1)


class Stars(NamedTuple):
    """Link i has the *ends* 2i and 2i + 1. Node v has ``end[first[v]:first[v + 1]]``."""

    first: Ints
    end: Ints
    node_of_end: Ints
    start: Ints
    topic: Indices
    audience: Ints


def stars_of(workload: Workload, keys: Ints) -> Stars:
    node = np.column_stack(ends_of(keys)).ravel()
    first = offsets(np.bincount(node, minlength=workload.subscribers))
    ends = np.argsort(node, kind="stable")
    return Stars(first, ends, node, workload.start, workload.topic, workload.audience)


def star_values(stars: Stars, cost: Floats, used: Flags, deadline: Deadline) -> Floats:
    """At most the cost of each node's cheapest star: 0 for those that the deadline cuts off.

    The `cost` is of each end. `used` marks the ends of a star of each node, or none, and comes back
    marking the best that was found.
    """
    values = np.zeros(len(stars.first) - 1)
    for first, last in slices(stars.first * _WORK_OF_AN_END, deadline):
        values[first:last] = _cheapest_stars(stars, cost.ravel(), used.ravel(), first, last)
    return values


def star_rows(workload: Workload, keys: Ints, cost: Floats, deadline: Deadline) -> Rows:
    """For each node, that its links cost at least its cheapest star, in small whole numbers."""
    stars, used = stars_of(workload, keys), np.zeros(cost.size, np.bool_)
    least = star_values(stars, cost, used, deadline)[stars.node_of_end]
    whole = np.rint(_GRID * np.minimum(cost.ravel(), least) / (least + 1e-300))
    least = star_values(stars, whole, used, deadline)
    whole = np.minimum(whole, least[stars.node_of_end])
    rows = Rows.of(stars.node_of_end, np.arange(cost.size) // 2, least, len(keys), whole)
    return rows[least > 0]


@njit(cache=True, nogil=True)
def _cheapest_stars(stars: Stars, cost: Floats, used: Flags, first: int, last: int) -> Floats:
    values, row_of = np.zeros(last - first), np.full(len(stars.audience), -1)
    for node in range(first, last):
        ends = stars.end[stars.first[node] : stars.first[node + 1]]
        known = cost[ends[used[ends]]].sum() if used[ends].any() else np.inf
        cheap = ends[cost[ends] < known]
        cheap = cheap[np.argsort(cost[cheap])]
        rows = _rows(stars, node, cheap, cost[cheap], row_of)
        values[node - first], cover = _cheapest_cover(rows, cost[cheap], known)
        if len(cover):
            used[ends] = False
            used[cheap[cover]] = True
    return values


@njit(cache=True)
def _rows(stars: Stars, node: int, ends: Ints, cost: Floats, row_of: Ints) -> np.ndarray:
    """For each topic that the node shares, the bits of the ends that serve it. Dearest first."""
    topics = stars.topic[stars.start[node] : stars.start[node + 1]]
    topics = topics[stars.audience[topics] > 1]
    row_of[topics] = np.arange(len(topics))
    rows, ease = np.zeros((len(topics), len(ends) // 64 + 1), np.uint64), np.zeros(len(topics))
    for column in range(len(ends)):
        other = stars.node_of_end[ends[column] ^ 1]
        cheapness = 1 / (cost[column] + 1e-100) ** 2
        for topic in stars.topic[stars.start[other] : stars.start[other + 1]]:
            row = row_of[topic]
            if row >= 0:
                rows[row, column >> 6] |= _ONE << np.uint64(column & 63)
                ease[row] += cheapness
    row_of[topics] = -1
    return rows[np.argsort(ease)]


@njit(cache=True)
def _cheapest_cover(rows: np.ndarray, cost: Floats, known: float) -> tuple[float, Ints]:
    """Branch and bound on the columns of the first open row. The `cost` ascends.

    Returns a lower bound, which is the optimum unless the search is too long, and the best cover
    that it found below the `known` cost.
    """
    count, words = rows.shape
    best, cover = known, np.empty(0, np.int64)
    if count == 0:
        return 0.0, cover
    deepest = min(count, len(cost)) + 2
    open_rows, sizes = np.empty((deepest, count), np.int32), np.zeros(deepest, np.int64)
    allowed, claimed = np.zeros((deepest, words), np.uint64), np.zeros(words, np.uint64)
    spent, path = np.zeros(deepest), np.zeros(deepest, np.int64)
    open_rows[0], sizes[0], allowed[0] = np.arange(count), count, ~np.uint64(0)
    depth, branches = 0, 0
    while depth >= 0:
        column = _first_column(rows, open_rows[depth, 0], allowed, depth)
        if column < 0 or spent[depth] + cost[column] >= best:
            depth -= 1
            continue
        branches += 1
        if branches > _MOST_BRANCHES:
            return _dearest_row(rows, cost), cover
        word, bit = column >> 6, _ONE << np.uint64(column & 63)
        allowed[depth, word] &= ~bit
        path[depth], spent[depth + 1] = column, spent[depth] + cost[column]
        # Rows that have no affordable column in common each cost at least their cheapest.
        least, left = spent[depth + 1], 0
        _affordable(allowed, depth + 1, np.searchsorted(cost, best - least), claimed)
        for at in range(sizes[depth]):
            row = open_rows[depth, at]
            if not rows[row, word] & bit:
                open_rows[depth + 1, left], left = row, left + 1
                if _claim(rows, row, allowed, depth + 1, claimed):
                    cheapest = _first_column(rows, row, allowed, depth + 1)
                    least += np.inf if cheapest < 0 else cost[cheapest]
                    if least >= best:
                        break
        if least < best and left == 0:
            best, cover = least, path[: depth + 1].copy()
        elif least < best:
            depth += 1
            sizes[depth] = left
    return best, cover


@njit(cache=True, inline="always")
def _affordable(allowed: np.ndarray, depth: int, columns: int, claimed: np.ndarray) -> None:
    """Allow the first `columns` of those that the depth above allows, with none claimed."""
    for word in range(len(claimed)):
        bits = min(max(columns - 64 * word, 0), 64)
        mask = ~np.uint64(0) if bits == 64 else (_ONE << np.uint64(bits)) - _ONE
        allowed[depth, word], claimed[word] = allowed[depth - 1, word] & mask, 0


@njit(cache=True, inline="always")
def _claim(
    rows: np.ndarray, row: int, allowed: np.ndarray, depth: int, claimed: np.ndarray
) -> bool:
    """Claim the row's allowed columns, unless one of them is claimed already."""
    for word in range(len(claimed)):
        if rows[row, word] & claimed[word]:
            return False
    for word in range(len(claimed)):
        claimed[word] |= rows[row, word] & allowed[depth, word]
    return True


@njit(cache=True, inline="always")
def _first_column(rows: np.ndarray, row: int, allowed: np.ndarray, depth: int) -> int:
    for word in range(rows.shape[1]):
        bits = rows[row, word] & allowed[depth, word]
        if bits:
            return 64 * word + np.int64(trailing_zeros(bits))  # pyright: ignore
    return -1


@njit(cache=True)
def _dearest_row(rows: np.ndarray, cost: Floats) -> float:
    """The most that any one row costs to cover."""
    every, dearest = np.full((1, rows.shape[1]), ~np.uint64(0)), 0.0
    for row in range(len(rows)):
        column = _first_column(rows, row, every, 0)
        if column >= 0:
            dearest = max(dearest, cost[column])
    return dearest
