"""Multilevel hypergraph partitioning for the connectivity objective, by smoothed annealing.

A net costs its weight for each block that it touches. Single moves cannot see the gain of taking a
large net out of a block, since only the last member to leave collects it. So c members in a block
cost c / (c + s) of the weight, and the softness s falls to nothing as the temperature does.

Each step puts one vertex in a block that is drawn by its Boltzmann weight, with all blocks rated at
once. The blocks' sizes are held by prices, as in an augmented Lagrangian.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Flags, Floats, Indices
from ...core.deadline import Deadline, Pace
from ...core.kernels import bare_kernel, prefetch
from ...core.lanes import LANES, each, load, positive, store
from .hypergraph import Hypergraph, coarser

Singles = NDArray[np.float32]

MOST_COUNTS = 200_000_000
"""The nets times the blocks that are kept in memory."""

_HEAT = (0.3, 0.003)
"""The first and last temperature, as a share of the weight that falls to a vertex."""
_SOFTNESS = (1.0, 0.01)
_GROWTH = 0.5
"""A net's softness grows as this power of its members for each block."""
_STIFFNESS = 0.5
_REHEATED = (0.6, 0.0)
_COARSEST = 60
"""Vertices for each block."""
_STAGES, _LARGEST_STAGE = 400, 20_000_000
_SETTLING = 40
_NOISE = 1 << 12
_BARRED = 1e30


class _Blocks(NamedTuple):
    """Rows are padded to whole `LANES`. ``barred[kind]`` is 0 for the blocks that are allowed."""

    block: Indices
    counts: Singles
    excess: Singles
    price: Singles
    barred: Singles
    weight: Singles
    softness: Singles
    size: Singles
    noise: Singles
    single_one: Singles
    cost: Singles


def partition(
    graph: Hypergraph,
    room: Floats,
    allowed: Flags,
    sweeps: float,
    deadline: Deadline,
    rng: np.random.Generator,
) -> Indices:
    """Each vertex's block. ``allowed[kind]`` flags its blocks, and their `room` may be exceeded."""
    levels, numbers, coarsening = [graph], [], deadline.part(0.5)
    while len(levels[-1].size) > _COARSEST * len(room) and not coarsening.expired:
        largest = min(8 * levels[-1].size.mean(), room.mean() / 20)
        coarse, number = coarser(levels[-1], largest, coarsening, int(rng.integers(2**31)))
        if len(coarse.size) > 0.7 * len(number):
            break
        levels.append(coarse)
        numbers.append(number)
    block = _drawn(allowed, levels[-1].kind, rng)
    if len(graph.weight) == 0:
        return _drawn(allowed, graph.kind, rng)
    begin, reheated = 0.0, float(np.interp(np.log10(sweeps), (1.5, 3.5), _REHEATED))
    while levels:
        level = levels.pop()
        share = 1 / (len(levels) + 2) if levels else 1.0
        own = min(sweeps * len(graph.net) / max(len(level.net), 1), 300) if levels else sweeps
        _anneal(level, block, room, allowed, begin, own, deadline.part(share), rng, not levels)
        block, begin = block[numbers.pop()] if numbers else block, reheated
    return block


def _drawn(allowed: Flags, kind: Indices, rng: np.random.Generator) -> Indices:
    choice = (rng.random(len(kind)) * allowed.sum(axis=1)[kind]).astype(np.int64)
    return np.argsort(~allowed, axis=1, kind="stable")[kind, choice].astype(np.int32)


def _anneal(
    graph: Hypergraph,
    block: Indices,
    room: Floats,
    allowed: Flags,
    begin: float,
    sweeps: float,
    deadline: Deadline,
    rng: np.random.Generator,
    settle: bool,
) -> None:
    """Cool from the point `begin` of the schedule. To `settle` is to press the excess out after."""
    if deadline.expired or len(graph.weight) == 0:
        return
    blocks, vertices = _blocks(graph, block, room, allowed, rng), len(block)
    room, stiffness = room / graph.size.mean(), _STIFFNESS / float(np.mean(blocks.size**2))
    per_step = blocks.counts.shape[1] / LANES * (len(graph.net) / vertices + 10)
    total = sweeps * vertices
    steps = int(min(max(total / _STAGES, min(vertices, total / 30)), _LARGEST_STAGE / per_step)) + 1
    done, pace = 0, Pace(deadline.part(0.95))

    def stage(steps: int, heat: float, softness: float, stiffness: float, pricing: float) -> None:
        blocks.excess[: len(room)] = np.bincount(block, blocks.size, len(room)) - room
        dials = np.array([heat, softness, stiffness, pricing], np.float32)
        _sweep(graph, blocks, dials, len(room), done, steps, int(rng.integers(2**31)))

    while (progress := pace.progress(done / total)) < 1 and not deadline.stopped:
        at = begin + (1 - begin) * progress
        heat, softness = (first * (last / first) ** at for first, last in (_HEAT, _SOFTNESS))
        stage(steps, heat, softness, heat * stiffness, 0.5)
        done += steps
    steps = int(min(vertices * np.clip(sweeps / 300, 0.1, 10), _LARGEST_STAGE / per_step)) + 1
    for pressure in np.geomspace(1, 1e6, _SETTLING) if settle else ():
        if not deadline.expired:
            stage(steps, _HEAT[1] / pressure, 1e-4, _HEAT[1] * stiffness * pressure, 0.0)
            done += steps


def _blocks(
    graph: Hypergraph, block: Indices, room: Floats, allowed: Flags, rng: np.random.Generator
) -> _Blocks:
    """Sizes are scaled to a mean of 1, and weights so that 1 falls to a vertex."""
    width, members = -(-len(room) // LANES) * LANES, np.diff(graph.net_start)
    barred = np.full((len(allowed), width), _BARRED, np.float32)
    barred[:, : len(room)][allowed] = 0
    count = np.zeros((len(graph.weight), width), np.float32)
    _count(graph, block, count)
    scale = len(block) / (graph.weight @ np.minimum(members, len(room)))
    return _Blocks(
        block=block,
        counts=count,
        excess=np.zeros(width, np.float32),
        price=np.zeros(width, np.float32),
        barred=barred,
        weight=(graph.weight * scale).astype(np.float32),
        softness=((members / len(room)) ** _GROWTH).astype(np.float32),
        size=(graph.size / graph.size.mean()).astype(np.float32),
        noise=rng.gumbel(size=_NOISE + width).astype(np.float32),
        single_one=(np.arange(2 * width) == width).astype(np.float32),
        cost=np.zeros(width, np.float32),
    )


@bare_kernel(nogil=True)
def _count(graph: Hypergraph, block: Indices, count: Singles) -> None:
    for e in range(len(graph.weight)):
        for pin in range(graph.net_start[e], graph.net_start[e + 1]):
            count[e, block[graph.member[pin]]] += 1


@bare_kernel(nogil=True)
def _sweep(
    graph: Hypergraph, at: _Blocks, dials: Singles, blocks: int, first: int, steps: int, seed: int
) -> None:
    """The least of cost − heat × Gumbel noise is a draw by the Boltzmann weights.

    Joining c other members of a net costs w·s / ((c + s)(c + s + 1)).
    """
    np.random.seed(seed)
    heat, softness, stiffness, pricing = dials[0], dials[1], dials[2], dials[3]
    vertices, width = len(at.block), len(at.cost)
    v, period = first % vertices, min(vertices, 100 * blocks)
    until_pricing = period - first % period
    for _ in range(steps):
        own, size, noise = at.block[v], at.size[v], int(np.random.random() * _NOISE)
        at.excess[own] -= size
        for pin in range(graph.start[v + 1], graph.start[min(v + 2, vertices)] * (width > LANES)):
            for lane in range(0, width, LANES):
                prefetch(at.counts, graph.net[pin] * width + lane)
        for lane in range(0, width, LANES):
            over = load(at.excess, lane) + each(size / 2)
            cost = each(size) * positive(load(at.price, lane) + each(stiffness) * over)
            cost = cost + load(at.barred, graph.kind[v] * width + lane)
            cost = cost - each(heat) * load(at.noise, noise + lane)
            itself = load(at.single_one, width - own + lane)
            for pin in range(graph.start[v], graph.start[v + 1]):
                e = np.uint32(graph.net[pin])
                soft = softness * at.softness[e]
                others = load(at.counts, np.int64(e) * width + lane) - itself + each(soft)
                cost = cost + each(at.weight[e] * soft) / (others * (others + each(1.0)))
            store(at.cost, lane, cost)
        best, least = own, at.cost[own]
        for other in range(blocks):
            if at.cost[other] < least:
                best, least = other, at.cost[other]
        at.excess[best] += size
        if best != own:
            at.block[v] = best
            for pin in range(graph.start[v], graph.start[v + 1]):
                at.counts[graph.net[pin], own] -= 1
                at.counts[graph.net[pin], best] += 1
        v, until_pricing = v + 1 if v + 1 < vertices else 0, until_pricing - 1
        if until_pricing == 0:
            until_pricing = period
            for other in range(blocks):
                at.price[other] = max(at.price[other] + pricing * stiffness * at.excess[other], 0)
