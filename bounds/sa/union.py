"""The volume of the union of any number of rectangles, by cutting space until one fills a cell."""

from numba import njit

from ...core.arrays import Floats, Ints


@njit(cache=True)
def union_within(cell: Floats, boxes: Floats, rows: Ints, work: float) -> float:
    """The volume of `cell` that ``boxes[rows]`` cover; `rows` is reordered.

    Exact, unless more than `work` rectangles are looked at. From then on each cell counts only its
    largest one, so the result is never too large.
    """
    waiting, total = [(cell.copy(), len(rows))], 0.0
    while waiting:
        cell, count = waiting.pop()
        work -= count
        count, volume = _bring_forward(cell, boxes, rows, count)
        face = _best_cut(cell, boxes[rows[0]]) if count > 1 and work > 0 else -1
        if face < 0:
            total += volume
            continue
        inner, outer = cell.copy(), cell.copy()
        inner[face] = boxes[rows[0], face]
        outer[(face + len(cell) // 2) % len(cell)] = -inner[face]
        waiting.append((outer, count))
        waiting.append((inner, count))
    return total


@njit(cache=True)
def _bring_forward(cell: Floats, boxes: Floats, rows: Ints, count: int) -> tuple[int, float]:
    """Move those that meet the cell to the front, largest first: their number, and its volume."""
    dimensions, meeting, largest = len(cell) // 2, 0, 0.0
    for position in range(count):
        row, volume = rows[position], 1.0
        for low in range(dimensions):
            high = low + dimensions
            width = min(cell[low], boxes[row, low]) + min(cell[high], boxes[row, high])
            volume *= max(width, 0.0)
        if volume > 0:
            rows[position], rows[meeting] = rows[meeting], row
            if volume > largest:
                largest, rows[meeting], rows[0] = volume, rows[0], row
            meeting += 1
    return meeting, largest


@njit(cache=True)
def _best_cut(cell: Floats, box: Floats) -> int:
    """The box's face that cuts the cell most evenly, or −1 if the box fills it."""
    best, evenness = -1, -1.0
    for face in range(len(cell)):
        if box[face] < cell[face]:
            share = (cell[face] - box[face]) / (cell[face] + cell[face - len(cell) // 2])
            if min(share, 1 - share) > evenness:
                best, evenness = face, min(share, 1 - share)
    return best
