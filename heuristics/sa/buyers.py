"""The subscribers' side of the market: each goes to the cheapest leaf that covers it.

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
from .bidding import Offers
from .filters import Filters, slot_holding

NOISE_ENTRIES = 1 << 12
_MOMENTUM = 0.7


class Buyers(NamedTuple):
    """A sample, in which each stands for `weight` subscribers.

    Leaf l may serve ``members[start[l]:start[l + 1]]``. Each buyer has `bits` for who covers it.
    """

    faces: Floats
    weight: Floats
    penalty: Floats
    bits: NDArray[np.uint64]
    start: Ints
    members: Indices


def new_buyers(
    instance: Sa, filters: Filters, sample: Ints, weight: Floats, penalty: Floats
) -> Buyers:
    leaves, reach = instance.tree.leaves, instance.reach
    leaf, member = np.nonzero(np.ascontiguousarray(reach.allowed[reach.group[sample]].T))
    bits = np.zeros((len(sample), len(leaves) // 64 + 1), np.uint64)
    start = offsets(np.bincount(leaf, minlength=len(leaves)))
    faces = instance.interests.faces[sample]
    buyers = Buyers(faces, weight, penalty, bits, start, member.astype(np.int32))
    _mark_all(filters, leaves, buyers)
    return buyers


@njit(cache=True)
def offers_to(leaf: int, buyers: Buyers, price: Floats, noise: Floats) -> Offers:
    boxes, weights, penalty, bits, start, members = buyers
    count = start[leaf + 1] - start[leaf]
    faces, weight, worth = np.empty((boxes.shape[1], count)), np.empty(count), np.empty(count)
    for i in range(count):
        buyer = int(members[start[leaf] + i])
        elsewhere = _cheapest(bits, price, noise, buyer, float(penalty[buyer]), leaf)[0]
        worth[i], weight[i] = elsewhere - _noise_of(noise, buyer, leaf), weights[buyer]
        for face in range(len(faces)):
            faces[face, i] = boxes[buyer, face]
    return Offers(faces, weight, worth, np.empty(count, np.int32))


@njit(cache=True)
def mark(buyers: Buyers, leaf: int, held: Indices) -> None:
    """Record which of its members a leaf covers."""
    bits, bit = buyers.bits, np.uint64(1) << np.uint64(leaf & 63)
    for i, buyer in enumerate(buyers.members[buyers.start[leaf] : buyers.start[leaf + 1]]):
        bits[buyer, leaf >> 6] = bits[buyer, leaf >> 6] & ~bit | bit * np.uint64(held[i] > 0)


@njit(cache=True)
def settle_prices(
    buyers: Buyers, price: Floats, noise: Floats, limits: Floats, step: float, rounds: int
) -> Flags:
    """Move each price with its leaf's overload, by gradient steps. Returns who then stays out."""
    _, weight, penalty, bits, _, _ = buyers
    out, speed = np.empty(len(weight), np.bool_), np.zeros(len(price))
    for remaining in range(rounds, -1, -1):
        load = np.zeros(len(price) + 1)
        for buyer in range(len(out)):
            leaf = _cheapest(bits, price, noise, buyer, penalty[buyer], -1)[1]
            load[leaf] += weight[buyer]
            out[buyer] = leaf < 0
        for leaf in range(len(price) if remaining else 0):
            overload = min((load[leaf] - limits[leaf]) / max(limits[leaf], 1.0), 1.0)
            speed[leaf] = _MOMENTUM * speed[leaf] + step * overload
            price[leaf] = max(price[leaf] + speed[leaf], 0.0)
    return out


@njit(cache=True, inline="always")
def _noise_of(noise: Floats, buyer: int, leaf: int) -> float:
    return noise[(buyer * 97 + leaf) & (NOISE_ENTRIES - 1)]


@njit(cache=True, inline="always")
def _cheapest(
    bits: NDArray[np.uint64], price: Floats, noise: Floats, buyer: int, least: float, but: int
) -> tuple[float, int]:
    """The lowest price below `least` of a covering leaf other than `but`, and that leaf or −1."""
    best = -1
    for word in range(bits.shape[1]):
        rest = bits[buyer, word] & ~(np.uint64(word == but >> 6) << np.uint64(but & 63))
        while rest:
            leaf = 64 * word + np.int64(trailing_zeros(rest))  # pyright: ignore
            paid = price[leaf] + _noise_of(noise, buyer, leaf)
            best, least = leaf if paid < least else best, min(least, paid)
            rest &= rest - np.uint64(1)
    return least, best


@njit(cache=True)
def _mark_all(filters: Filters, leaves: Ints, buyers: Buyers) -> None:
    start, faces, boxes = filters.start, filters.faces, buyers.faces
    for leaf, node in enumerate(leaves):
        members = buyers.members[buyers.start[leaf] : buyers.start[leaf + 1]]
        held = np.empty(len(members), np.int32)
        for i, buyer in enumerate(members):
            held[i] = slot_holding(start, faces, node, boxes, buyer) >= 0
        mark(buyers, leaf, held)
