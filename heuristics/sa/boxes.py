"""Geometry on rectangles that are given by their faces; see `problems.sa.columns`."""

import numpy as np
from numba import njit

from ...core.arrays import Floats, Ints
from ...core.kernels import bare_kernel

MOST_CUTS = 256
"""The pieces of a union grow exponentially with its dimensions. Past this many it is estimated."""


@njit(cache=True, inline="always")
def holds(outer: Floats, row: int, inner: Floats, inner_row: int) -> bool:
    """Whether ``outer[row]`` contains ``inner[inner_row]``."""
    inside = True
    for face in range(outer.shape[1]):  # a branch for each face costs more than it saves
        inside &= outer[row, face] >= inner[inner_row, face]
    return inside


@njit(cache=True, inline="always")
def set_hull(
    target: Floats, row: int, first: Floats, first_row: int, second: Floats, second_row: int
) -> None:
    """Make ``target[row]`` the box around two others."""
    for face in range(target.shape[1]):
        target[row, face] = max(first[first_row, face], second[second_row, face])


@njit(cache=True, inline="always")
def shared_volume(first: Floats, first_row: int, second: Floats, second_row: int) -> float:
    dimensions, volume = first.shape[1] // 2, 1.0
    for low in range(dimensions):
        high = low + dimensions
        width = min(first[first_row, low], second[second_row, low])
        width += min(first[first_row, high], second[second_row, high])
        if width <= 0:
            return 0.0
        volume *= width
    return volume


@bare_kernel()
def volume_outside(
    pieces: Floats, resume: Ints, boxes: Floats, first: int, last: int, limit: float
) -> tuple[float, int]:
    """The volume of ``pieces[0]`` outside ``boxes[first:last]``, and the number of cuts made.

    `pieces` is a stack, with `resume` for the box that each piece meets next. Where a piece sticks
    out of a box, a slab is cut off for each such face, and the rest is dropped. So the volume is
    exactly 0 if nothing sticks out. The sum is left unfinished once it passes `limit`.
    """
    faces, top, total, cuts = boxes.shape[1], 1, 0.0, 0
    resume[0] = first
    while top > 0 and total <= limit:
        top -= 1
        box = resume[top]
        while box < last and shared_volume(pieces, top, boxes, box) == 0:
            box += 1
        if box == last or cuts >= MOST_CUTS:
            total += _estimate_outside(pieces, top, boxes, box, last)
            continue
        for face in range(faces):
            if pieces[top, face] > boxes[box, face]:
                set_hull(pieces, top + 1, pieces, top, pieces, top)
                pieces[top + 1, face] = boxes[box, face]
                pieces[top, (face + faces // 2) % faces] = -boxes[box, face]
                resume[top], top, cuts = box + 1, top + 1, cuts + 1
    return total, cuts


@njit(cache=True, inline="always")
def _estimate_outside(pieces: Floats, row: int, boxes: Floats, first: int, last: int) -> float:
    """The piece's volume outside the boxes, if each took its share independently of the others."""
    outside = volume = shared_volume(pieces, row, pieces, row)
    for box in range(first, last if volume > 0 else first):
        outside *= 1 - shared_volume(pieces, row, boxes, box) / volume
    return outside


def hulls(faces: Floats, label: Ints, count: int) -> Floats:
    """The box around the rectangles of each label; an empty one for a label without any."""
    around = np.full((count, faces.shape[1]), -np.inf)
    _widen(around, label, faces)
    return around


@njit(cache=True)
def _widen(around: Floats, label: Ints, faces: Floats) -> None:
    for row in range(len(label)):
        set_hull(around, label[row], around, label[row], faces, row)
