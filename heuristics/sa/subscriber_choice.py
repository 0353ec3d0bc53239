"""Subscriber choice in the price search: each goes to the cheapest leaf that covers it.

A fixed noise on each (subscriber, leaf) breaks the ties among prices. A subscriber whose cheapest
leaf is dearer than its own *penalty* stays out.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from ...core.arrays import Flags, Floats, Indices, Ints, offsets
from ...problems.sa.instance import Sa
from .filter_moves import Prospects
from .filters import Filters, slot_holding

NOISE_ENTRIES = 1 << 12
_MOMENTUM = 0.7


class Sample(NamedTuple):
    """A sample, in which each stands for `weight` subscribers.

    Leaf l may serve ``members[start[l]:start[l + 1]]``. The `bits` of each say who covers it.
    """

    faces: Floats
    weight: Floats
    penalty: Floats
    bits: NDArray[np.uint64]
    start: Ints
    members: Indices


def new_sample(
    instance: Sa, filters: Filters, drawn: Ints, weight: Floats, penalty: Floats
) -> Sample:
    leaves, reach = instance.tree.leaves, instance.reach
    leaf, member = np.nonzero(np.ascontiguousarray(reach.allowed[reach.group[drawn]].T))
    bits = np.zeros((len(drawn), len(leaves) // 64 + 1), np.uint64)
    start = offsets(np.bincount(leaf, minlength=len(leaves)))
    faces = instance.interests.faces[drawn]
    sample = Sample(faces, weight, penalty, bits, start, member.astype(np.int32))
    _mark_all(filters, leaves, sample)
    return sample


@njit(cache=True)
def prospects_of(leaf: int, sample: Sample, price: Floats, noise: Floats) -> Prospects:
    boxes, weights, penalty, bits, start, members = sample
    count = start[leaf + 1] - start[leaf]
    faces, weight, worth = np.empty((boxes.shape[1], count)), np.empty(count), np.empty(count)
    for i in range(count):
        subscriber = int(members[start[leaf] + i])
        elsewhere = _cheapest(bits, price, noise, subscriber, float(penalty[subscriber]), leaf)[0]
        worth[i], weight[i] = elsewhere - _noise_of(noise, subscriber, leaf), weights[subscriber]
        for face in range(len(faces)):
            faces[face, i] = boxes[subscriber, face]
    return Prospects(faces, weight, worth, np.zeros(count, np.int32))


@njit(cache=True)
def mark(sample: Sample, leaf: int, held: Indices) -> None:
    """Record which of its members a leaf covers."""
    bits, bit = sample.bits, np.uint64(1) << np.uint64(leaf & 63)
    for i, subscriber in enumerate(sample.members[sample.start[leaf] : sample.start[leaf + 1]]):
        bits[subscriber, leaf >> 6] = bits[subscriber, leaf >> 6] & ~bit | bit * np.uint64(
            held[i] > 0
        )


@njit(cache=True)
def settle_prices(
    sample: Sample, price: Floats, noise: Floats, limits: Floats, step: float, rounds: int
) -> Flags:
    """Move each price with its leaf's overload, by gradient steps. Returns who then stays out."""
    _, weight, penalty, bits, _, _ = sample
    out, speed = np.empty(len(weight), np.bool_), np.zeros(len(price))
    for remaining in range(rounds, -1, -1):
        load = np.zeros(len(price) + 1)
        for subscriber in range(len(out)):
            leaf = _cheapest(bits, price, noise, subscriber, penalty[subscriber], -1)[1]
            load[leaf] += weight[subscriber]
            out[subscriber] = leaf < 0
        for leaf in range(len(price) if remaining else 0):
            overload = min((load[leaf] - limits[leaf]) / max(limits[leaf], 1.0), 1.0)
            speed[leaf] = _MOMENTUM * speed[leaf] + step * overload
            price[leaf] = max(price[leaf] + speed[leaf], 0.0)
    return out


@njit(cache=True, inline="always")
def _noise_of(noise: Floats, subscriber: int, leaf: int) -> float:
    return noise[(subscriber * 97 + leaf) & (NOISE_ENTRIES - 1)]


@njit(cache=True, inline="always")
def _cheapest(
    bits: NDArray[np.uint64], price: Floats, noise: Floats, subscriber: int, least: float, but: int
) -> tuple[float, int]:
    """The lowest price below `least` of a covering leaf other than `but`, and that leaf or −1."""
    best = -1
    for word in range(bits.shape[1]):
        rest = bits[subscriber, word] & ~(np.uint64(word == but >> 6) << np.uint64(but & 63))
        while rest:
            leaf = 64 * word + np.int64(trailing_zeros(rest))  # pyright: ignore
            paid = price[leaf] + _noise_of(noise, subscriber, leaf)
            best, least = leaf if paid < least else best, min(least, paid)
            rest &= rest - np.uint64(1)
    return least, best


@njit(cache=True)
def _mark_all(filters: Filters, leaves: Ints, sample: Sample) -> None:
    start, faces, boxes = filters.start, filters.faces, sample.faces
    for leaf, node in enumerate(leaves):
        members = sample.members[sample.start[leaf] : sample.start[leaf + 1]]
        held = np.empty(len(members), np.int32)
        for i, subscriber in enumerate(members):
            held[i] = slot_holding(start, faces, node, boxes, subscriber) >= 0
        mark(sample, leaf, held)
