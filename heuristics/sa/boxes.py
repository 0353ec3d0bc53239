"""Geometry on rectangles that are given by their faces; see `problems.sa.columns`."""

import numpy as np
from numba import njit

from ...core.arrays import Floats, Ints
from ...core.kernels import bare_kernel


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
def volume_outside(pieces: Floats, resume: Ints, boxes: Floats, first: int, last: int) -> float:
    """The volume of ``pieces[0]`` that is outside ``boxes[first:last]``: exactly 0 if none is.

    `pieces` is a stack, with `resume` for the box that each piece meets next. Where a piece sticks
    out of a box, a slab is cut off for each such face, and the rest is dropped.
    """
    faces, top, total = boxes.shape[1], 1, 0.0
    resume[0] = first
    while top > 0:
        top -= 1
        box = resume[top]
        while box < last and shared_volume(pieces, top, boxes, box) == 0:
            box += 1
        if box == last:
            total += shared_volume(pieces, top, pieces, top)
            continue
        for face in range(faces):
            if pieces[top, face] > boxes[box, face]:
                set_hull(pieces, top + 1, pieces, top, pieces, top)
                pieces[top + 1, face] = boxes[box, face]
                pieces[top, (face + faces // 2) % faces] = -boxes[box, face]
                resume[top], top = box + 1, top + 1
    return total


def hulls(faces: Floats, label: Ints, count: int) -> Floats:
    """The box around the rectangles of each label; an empty one for a label without any."""
    around = np.full((count, faces.shape[1]), -np.inf)
    _widen(around, label, faces)
    return around


@njit(cache=True)
def _widen(around: Floats, label: Ints, faces: Floats) -> None:
    for row in range(len(label)):
        set_hull(around, label[row], around, label[row], faces, row)
