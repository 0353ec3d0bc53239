"""Filter moves in the price search: a leaf seeks the filter of most worth, less its volume.

Each subscriber that the leaf may serve has a *worth*: what it pays elsewhere. A filter is worth
the most that the leaf's load limit can hold of those it covers. The leaf's price is the worth of
the last one that fits, so a subscriber's *gain* is its weight × (worth − price), where positive.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from ...core.arrays import Flags, Floats, Indices
from .boxes import holds, set_hull
from .filters import Filters, enlarge, path_volume, slice_is_over, tighten_above

_BINS = 16
_FEWEST_TRIALS = 3
_NARROWEST, _WIDEST = 0.01, 0.6
"""How far a face may move in one trial, as a share of the event space."""
_EXTEND, _RESTART = 0.25, 0.15
"""The shares of trials that first stretch a rectangle to a subscriber, or start anew from one."""


class Prospects(NamedTuple):
    """The subscribers that a leaf may serve. `faces` has a row for each face, to vectorise.

    `held` counts the leaf's rectangles that contain each.
    """

    faces: Floats
    weight: Floats
    worth: Floats
    held: Indices


class Annealing(NamedTuple):
    """How bold a leaf is.

    A worse filter is accepted at the odds of simulated annealing with this `heat`. A change that
    moves a weight w must gain `damping` × w² / limit, since the other leaves' prices will answer
    it. `extent` scales how far each face may move.
    """

    heat: float
    damping: float
    extent: Floats


@njit(cache=True)
def move_filter(
    filters: Filters, node: int, prospects: Prospects, limit: float, annealing: Annealing, seed: int
) -> float:
    """Try to move some of the node's rectangles, and return its price. `held` is left true."""
    np.random.seed(seed)  # Numba's own generator, which is not NumPy's
    first, slots = filters.start[node], filters.start[node + 1] - filters.start[node]
    prospects.held[:], filters.work[0] = 0, 0
    for slot in range(first, first + slots):
        _count_inside(prospects, filters.faces[slot], 1)
    worth, price = _appraise(prospects, limit)
    value = worth - path_volume(filters, node)
    for _ in range(max(slots, _FEWEST_TRIALS)):
        if slice_is_over(filters):
            break
        filters.work[0] += prospects.faces.size
        slot = first + np.random.randint(slots)
        saved, held = _copy_path(filters, node), prospects.held.copy()
        if _reshape(filters, node, slot, prospects, price, annealing.extent):
            new_worth, new_price = _appraise(prospects, limit)
            new_value = new_worth - path_volume(filters, node)
            drag = annealing.damping * _moved(prospects, held, min(price, new_price)) ** 2 / limit
            if new_value - drag >= value + annealing.heat * np.log(1 - np.random.random()):
                value, price = new_value, new_price
                continue
        _restore_path(filters, node, saved)
        for i in range(len(held)):
            prospects.held[i] = held[i]
    return price


@njit(cache=True)
def _reshape(
    filters: Filters, node: int, slot: int, prospects: Prospects, price: float, extent: Floats
) -> bool:
    """Take a rectangle out and put a new one in. False, with the slot empty, if it is the same."""
    box, old = filters.faces[slot : slot + 1].copy(), filters.faces[slot : slot + 1].copy()
    _count_inside(prospects, old[0], -1)
    filters.faces[slot] = -np.inf
    tighten_above(filters, node)
    _propose(filters, node, prospects, price, box, extent)
    if holds(box, 0, old, 0) and holds(old, 0, box, 0):
        return False
    set_hull(filters.faces, slot, box, 0, box, 0)
    enlarge(filters, filters.parent[node], box, 0, np.inf, True)
    _count_inside(prospects, box[0], 1)
    return True


@njit(cache=True, fastmath=True)
def _moved(prospects: Prospects, before: Indices, price: float) -> float:
    """The weight of those who come or go."""
    moved = 0.0
    for i in range(len(before)):
        changed = (prospects.held[i] > 0) != (before[i] > 0)
        moved += prospects.weight[i] * (changed & (prospects.worth[i] > price))
    return moved


@njit(cache=True)
def _propose(
    filters: Filters,
    node: int,
    prospects: Prospects,
    price: float,
    box: Floats,
    extent: Floats,
) -> None:
    """Change ``box[0]``, a rectangle that has been taken out of the node's filter."""
    kind = np.random.random()
    if kind < _EXTEND + _RESTART or box[0, 0] == -np.inf:
        seed = _draw_by_gain(prospects, price, box[0], np.random.random())
        for face in range(box.shape[1] if seed >= 0 else 0):
            kept = -np.inf if kind < _RESTART else box[0, face]
            box[0, face] = max(kept, prospects.faces[face, seed])
    if box[0, 0] == -np.inf:
        return
    radius = extent * _NARROWEST * (_WIDEST / _NARROWEST) ** np.random.random()
    near, gain = _gainful(prospects, price, box[0] + radius)
    faces, shift, profit = box.shape[1], np.random.randint(box.shape[1]), 0.0
    for step in range(faces + faces // 2 * (kind < _RESTART)):
        face = (step + shift) % faces
        profit = _move_face(filters, node, near, gain, box, face, radius[face])
        filters.work[0] += near.size
        if slice_is_over(filters):
            break
    if profit <= 0 and kind >= _EXTEND + _RESTART:
        box[0] = -np.inf


@njit(cache=True)
def _move_face(
    filters: Filters, node: int, near: Floats, gain: Floats, box: Floats, face: int, radius: float
) -> float:
    """Put one face where the gains inside, less the volume added, are most; return that profit."""
    lowest, scale = box[0, face] - radius, (_BINS - 1) / max(2 * radius, 1e-300)
    sums, outermost = np.zeros(_BINS), np.full(_BINS, -np.inf)
    within = np.ones(len(gain), np.bool_)
    for other in range(len(near)):
        bound = box[0, other] if other != face else np.inf
        for i in range(len(gain)):
            within[i] &= near[other, i] <= bound
    for i in range(len(gain)):
        if within[i]:
            at = int(min(max((near[face, i] - lowest) * scale, 0.0), _BINS - 1.0))
            sums[at] += gain[i]
            outermost[at] = max(outermost[at], near[face, i])
    best, position, gained = -np.inf, box[0, face], 0.0
    for at in range(_BINS):
        if sums[at] > 0:
            gained, box[0, face] = gained + sums[at], outermost[at]
            profit = gained - enlarge(filters, node, box, 0, gained - best, False)
            if profit > best:
                best, position = profit, outermost[at]
    box[0, face] = position
    return best


@njit(cache=True)
def _gainful(prospects: Prospects, price: float, box: Floats) -> tuple[Floats, Floats]:
    """The faces and gains of those inside `box` who gain by joining and are not yet held."""
    wanted = _inside(prospects.faces, box)
    chosen, count = np.empty(len(wanted) + 1, np.int64), 0
    for i in range(len(wanted)):
        chosen[count] = i
        count += wanted[i] & (prospects.held[i] == 0) & (prospects.worth[i] > price)
    near, gain = np.empty((len(box), count)), np.empty(count)
    for at in range(count):
        gain[at] = prospects.weight[chosen[at]] * (prospects.worth[chosen[at]] - price)
        for face in range(len(box)):
            near[face, at] = prospects.faces[face, chosen[at]]
    return near, gain


@njit(cache=True)
def _draw_by_gain(prospects: Prospects, price: float, box: Floats, draw: float) -> int:
    """One who is outside the filter and `box`, with odds in proportion to its gain; or −1."""
    inside, gain = _inside(prospects.faces, box), np.empty(len(prospects.worth))
    for i in range(len(gain)):
        outside = (prospects.held[i] == 0) & ~inside[i]
        gain[i] = outside * prospects.weight[i] * max(prospects.worth[i] - price, 0.0)
    draw *= _total(gain)
    for i in range(len(gain)):
        draw -= gain[i]
        if draw < 0:
            return i
    return -1


@njit(cache=True)
def _appraise(prospects: Prospects, limit: float) -> tuple[float, float]:
    """What the held ones are worth under the load limit, and the price at which they just fit."""
    worth, weight = np.empty(len(prospects.held) + 1), np.empty(len(prospects.held) + 1)
    count = 0
    for i in range(len(prospects.held)):
        worth[count], weight[count] = prospects.worth[i], prospects.weight[i]
        count += (prospects.held[i] > 0) & (prospects.worth[i] > 0)
    total, room, price = 0.0, limit, 0.0
    while count > 0:  # quickselect: those down to the pivot all fit, or the price is no lower
        pivot = worth[count // 2]
        weight_above, value = _sums_from(worth[:count], weight[:count], pivot)
        if weight_above <= room:
            total, room = total + value, room - weight_above
            count = _keep_between(worth, weight, count, 0.0, pivot)
        else:
            price, count = pivot, _keep_between(worth, weight, count, pivot, np.inf)
    return total + room * price, price


@njit(cache=True, fastmath=True)
def _sums_from(worth: Floats, weight: Floats, pivot: float) -> tuple[float, float]:
    """The weight and the value of those worth the pivot or more."""
    above = value = 0.0
    for i in range(len(worth)):
        above += weight[i] * (worth[i] >= pivot)
        value += weight[i] * worth[i] * (worth[i] >= pivot)
    return above, value


@njit(cache=True)
def _keep_between(worth: Floats, weight: Floats, count: int, low: float, high: float) -> int:
    kept = 0
    for i in range(count):
        between = (low < worth[i]) & (worth[i] < high)
        worth[kept], weight[kept] = worth[i], weight[i]
        kept += between
    return kept


@njit(cache=True, fastmath=True)
def _total(values: Floats) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total


@njit(cache=True)
def _inside(faces: Floats, box: Floats) -> Flags:
    inside = np.ones(faces.shape[1], np.bool_)
    for face in range(len(box)):
        bound = box[face]
        for i in range(len(inside)):
            inside[i] &= faces[face, i] <= bound
    return inside


@njit(cache=True)
def _count_inside(prospects: Prospects, box: Floats, step: int) -> None:
    inside, held = _inside(prospects.faces, box), prospects.held
    for i in range(len(inside)):
        held[i] += step * inside[i]


@njit(cache=True)
def _copy_path(filters: Filters, node: int) -> list[Floats]:
    saved = []
    while node >= 0:
        saved.append(filters.faces[filters.start[node] : filters.start[node + 1]].copy())
        node = filters.parent[node]
    return saved


@njit(cache=True)
def _restore_path(filters: Filters, node: int, saved: list[Floats]) -> None:
    for faces in saved:
        for row in range(len(faces)):
            set_hull(filters.faces, filters.start[node] + row, faces, row, faces, row)
        node = filters.parent[node]
