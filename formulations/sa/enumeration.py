"""Every bounding box of a set of interests, and every filter worth making of them."""

from collections.abc import Callable

import numpy as np
from numba import njit

from ...core.arrays import Flags, Floats, Ints
from ...core.arrow import distinct_rows

Guard = Callable[[int], None]
"""Is told how many have been found so far, and raises to end the enumeration."""

_PAIRS_AT_ONCE = 1 << 18


def bounding_boxes(interests: Floats, guard: Guard) -> Floats:
    """The different boxes around the non-empty subsets."""
    boxes = interests[:0]
    for interest in interests:
        boxes = np.vstack([boxes, interest, np.maximum(boxes, interest)])
        boxes = boxes[distinct_rows(boxes)[0]]
        guard(len(boxes))
    return boxes


@njit(cache=True)
def containment(outer: Floats, inner: Floats) -> Flags:
    """Whether each outer rectangle (rows) contains each inner one (columns)."""
    inside = np.empty((len(outer), len(inner)), np.bool_)
    for row in range(len(outer)):
        for column in range(len(inner)):
            face = 0
            while face < outer.shape[1] and outer[row, face] >= inner[column, face]:
                face += 1
            inside[row, column] = face == outer.shape[1]
    return inside


def all_filters(
    boxes: Floats, interests: Floats, alpha: int, leaf: bool, guard: Guard
) -> list[Ints]:
    """The sets of up to `alpha` boxes of which none can shrink or go: a matrix for each size.

    No box is inside another. At a `leaf`, each face of a box must also touch an interest that only
    this box contains, or it could move in without uncovering anyone. Both rules hold for the
    subsets of a set, so each set extends a smaller one.
    """
    inside = containment(boxes, interests)
    held = np.packbits(inside, axis=1)
    touching = np.packbits(inside[:, None] & (boxes[:, :, None] == interests.T), axis=2)
    sets, found = [np.arange(len(boxes))[:, None]], len(boxes)
    while len(sets) < alpha and len(sets[-1]):
        larger = []
        for some in np.array_split(sets[-1], 1 + len(sets[-1]) * len(boxes) // _PAIRS_AT_ONCE):
            row, box = np.nonzero(some[:, -1:] < np.arange(len(boxes)))
            grown = np.column_stack([some[row], box])
            larger.append(_tight(grown, held, touching) if leaf else _unnested(grown, boxes))
            guard(found := found + len(larger[-1]))
        sets.append(np.concatenate(larger))
    return sets


def _tight(sets: Ints, held: np.ndarray, touching: np.ndarray) -> Ints:
    for place in range(sets.shape[1]):
        by_others = np.bitwise_or.reduce(held[np.delete(sets, place, axis=1)], axis=1)
        sets = sets[(touching[sets[:, place]] & ~by_others[:, None]).any(axis=2).all(axis=1)]
    return sets


def _unnested(sets: Ints, boxes: Floats) -> Ints:
    earlier, last = boxes[sets[:, :-1]], boxes[sets[:, -1:]]
    nested = np.all(earlier <= last, axis=2) | np.all(earlier >= last, axis=2)
    return sets[~nested.any(axis=1)]


def union_volumes(boxes: Floats, sets: Ints) -> Floats:
    """By inclusion and exclusion, over the intersections that have a volume in some set."""
    total, terms = np.zeros(len(sets)), []
    for place in range(sets.shape[1]):
        box = boxes[sets[:, place]]
        for sign, part in [(1, box), *((-sign, np.minimum(part, box)) for sign, part in terms)]:
            if (volume := volumes(part)).any():
                total += sign * volume
                terms.append((sign, part))
    return total


def volumes(boxes: Floats) -> Floats:
    return np.prod(np.maximum(np.add(*np.hsplit(boxes, 2)), 0), axis=1)


def grid_cells(interests: Floats, guard: Guard) -> Floats:
    """The cells into which the interests' faces cut the box around them."""
    low, high = np.hsplit(interests, 2)
    cuts = [np.unique(np.r_[-low[:, axis], high[:, axis]]) for axis in range(low.shape[1])]
    guard(int(min(np.prod([len(own) - 1.0 for own in cuts]), 2.0**62)))
    cells = np.empty((1, 0))
    for own in cuts:
        lows, highs = np.hsplit(np.repeat(cells, len(own) - 1, axis=0), 2)
        ends = np.tile(np.column_stack([-own[:-1], own[1:]]), (len(cells), 1))
        cells = np.column_stack([lows, ends[:, 0], highs, ends[:, 1]])
    return cells
