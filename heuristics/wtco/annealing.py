"""Annealed ruin and recreate, on a pool of cuts.

A move drops a link, closes the open cuts greedily with noise, and drops the links that nothing
needs any more. While the result is too heavy, it may also eject a link that is still needed, and
repair that in turn. Heavy links are drawn more often, and at a higher temperature: otherwise they
would freeze long before the light ones that depend on them.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from ...core.arrays import Flags, Floats, Ints
from ...core.deadline import Deadline, Pace
from ...core.kernels import bare_kernel
from ...problems.wtco.layers import Layers
from .cut_pool import EASED, FULL, OPEN, Graph, Pool, add, bypassed, drop, mirror, new_pool

_EJECTIONS = 4
_NOISE = 0.3
_HEAVY = 4.0
"""A link is drawn in proportion to its weight, up to so many times the usual one."""
_HEAT_EXPONENT = 0.8
_LONGEST_MOVE = 200
_STAGES = 40
_MOST_AT_ONCE = 1000


class Moves(NamedTuple):
    """Each link's `worth` is one over its weight, and its `appeal` the chance of being drawn.

    The `trail` has the links that the move under way has `flipped`, in order.
    """

    worth: Floats
    appeal: Floats
    heat: Floats
    trail: Ints
    flipped: Flags


def anneal(
    layers: Layers,
    chosen: Flags,
    hot: float,
    cold: float,
    effort: float,
    rng: np.random.Generator,
    deadline: Deadline,
) -> tuple[Flags, Flags]:
    """From links that connect every layer: the lightest such links that were seen, and the last.

    The cooling ends after `effort` moves for each chosen link, or at the deadline. A temperature is
    in units of the median weight of those links.
    """
    weights = layers.weight[chosen & (layers.weight > 0)]
    if not len(weights) or deadline.expired:
        return chosen, chosen
    best, chosen, least = chosen, chosen.copy(), weights.sum()
    moves, (pool, graph) = _moves(layers, float(np.median(weights))), new_pool(layers, chosen)
    pace, done, total = Pace(deadline), 0, effort * len(weights)
    at_once = int(min(total / _STAGES + 1, _MOST_AT_ONCE))
    _seed(int(rng.integers(2**31)))
    while done < total and not deadline.expired:
        progress = pace.progress(done / total)
        done += _walk(layers, pool, graph, moves, hot + (cold - hot) * min(progress, 1), at_once)
        if pool.counts[FULL]:
            pool, graph = new_pool(layers, chosen)
        if (weight := layers.weight[chosen].sum()) < least:
            best, least = chosen.copy(), weight
    return best, chosen


def _moves(layers: Layers, usual: float) -> Moves:
    relative = np.clip(layers.weight / usual, 1e-9, 1e9)
    return Moves(
        worth=1 / relative,
        appeal=np.minimum(relative / _HEAVY, 1),
        heat=usual * np.maximum(relative, 1) ** _HEAT_EXPONENT,
        trail=np.empty(_LONGEST_MOVE, np.int64),
        flipped=np.zeros(len(relative), np.bool_),
    )


@njit(cache=True)
def _seed(seed: int) -> None:
    """Each thread has a generator of its own."""
    np.random.seed(seed)


@bare_kernel(nogil=True)
def _walk(
    layers: Layers, pool: Pool, graph: Graph, moves: Moves, temperature: float, count: int
) -> int:
    """Try so many moves, or stop at a full pool. Returns the number tried."""
    for tried in range(count):
        link = _draw(pool, moves)
        allowance = -temperature * moves.heat[link] * math.log(1 - np.random.random())
        accepted, flips = _move(layers, pool, graph, moves, link, allowance)
        for at in range(flips - 1, -1, -1):
            link = moves.trail[at]
            moves.flipped[link] = False
            if not accepted:
                _flip(pool, link)
                if graph.present[link] != pool.chosen[link]:
                    mirror(layers, graph, link, pool.chosen[link])
        for relieved in pool.eased[: pool.counts[EASED]]:
            pool.is_eased[relieved] = False
        pool.counts[EASED] = 0
        if pool.counts[FULL]:
            return tried + 1
    return count


@bare_kernel(inline="always")
def _draw(pool: Pool, moves: Moves) -> int:
    """A chosen link, by its appeal. Where those are very rare, any link."""
    link = 0
    for _ in range(200):
        link = int(np.random.random() * len(pool.chosen))
        if pool.chosen[link] and np.random.random() < moves.appeal[link]:
            break
    return link


@bare_kernel(inline="always")
def _flip(pool: Pool, link: int) -> None:
    if pool.chosen[link]:
        drop(pool, link)
    else:
        add(pool, link)


@bare_kernel(inline="always")
def _move(
    layers: Layers, pool: Pool, graph: Graph, moves: Moves, link: int, allowance: float
) -> tuple[bool, int]:
    """Whether flipping a link leads to a valid plan within the allowance, and the flips made."""
    flips, ejections = 0, 0
    while link >= 0 and flips < _LONGEST_MOVE:
        allowance += layers.weight[link] if pool.chosen[link] else -layers.weight[link]
        _flip(pool, link)
        moves.trail[flips], moves.flipped[link], flips = link, True, flips + 1
        link = _least_needed(pool, moves)
        if link >= 0 and pool.score[link] == 0:
            continue
        if allowance <= 0:
            ejections += 1
            link = link if ejections <= _EJECTIONS else -1
        elif pool.counts[OPEN] == 0 and _connected(layers, pool, graph, moves.trail[:flips]):
            return True, flips
        else:
            link = _best_repair(pool, moves) if pool.counts[OPEN] else -1
    return False, flips


@bare_kernel(inline="always")
def _least_needed(pool: Pool, moves: Moves) -> int:
    """Of the links that the move has eased, the one that holds the fewest cuts for its weight."""
    best, lowest = -1, np.inf
    for link in pool.eased[: pool.counts[EASED]]:
        score = pool.score[link]
        need = score * moves.worth[link] if score else -1 / moves.worth[link]
        if need < lowest and pool.chosen[link] and not (score and moves.flipped[link]):
            best, lowest = np.int64(link), need
    return int(best)


@bare_kernel(inline="always")
def _best_repair(pool: Pool, moves: Moves) -> int:
    """Of the links that close some open cut, the one that closes the most for its weight."""
    cut = pool.open_cuts[int(np.random.random() * pool.counts[OPEN])]
    best, highest = -1, 0.0
    for link in pool.cut_links[pool.cut_start[cut] : pool.cut_start[cut + 1]]:
        gain = pool.score[link] * moves.worth[link]
        if gain * (1 + _NOISE) > highest and not moves.flipped[link]:
            gain *= 1 + _NOISE * np.random.random()
            if gain > highest:
                best, highest = np.int64(link), gain
    return int(best)


@bare_kernel()
def _connected(layers: Layers, pool: Pool, graph: Graph, flipped: Ints) -> bool:
    for link in flipped:
        mirror(layers, graph, link, pool.chosen[link])
    for link in flipped:
        if not pool.chosen[link] and not bypassed(layers, pool, graph, link):
            return False
    return True
