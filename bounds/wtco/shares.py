"""The Lagrangian bound: share each link's weight among those who need it.

Give each topic that a link's ends share, and each of the two ends, a share of its weight. An
overlay holds a spanning tree of each topic and a star at each node, and it weighs at least what
these pay in shares. So the cheapest trees and stars add up to a lower bound, whatever the shares.

The shares are improved on a *core* of links: those who use a link get more of it. To `certify` the
bound, every other link gives each topic the dearest share on the tree's path between its ends, so
that no tree gains by it, and what is left goes to the stars. A link too light for that joins the
core.
"""

from collections.abc import Iterator

import numpy as np
from numba import njit

from ...core.arrays import Floats, Indices, Ints
from ...core.deadline import Deadline, Pace, clock
from ...problems.workload import Workload
from ...problems.wtco.layers import Layers, layers_of
from ...problems.wtco.network import Links
from .stars import star_values, stars_of
from .trees import bottlenecks, dearest_on_paths, spanning_edges

CORE_PER_NODE = 14

_MEMORY = 0.75
"""How much of a link's recent use carries over from one step to the next."""
_FIRST_STAR_SHARE = 0.1
_MOST_APPEAL = 1e9
_ROUNDING = 1e-11
_FEWEST_BETWEEN = 10
_CERTIFYING = 0.7
"""The most time that goes to certifying, over that of the steps."""
_NOTICEABLE = 0.05


class Shares:
    """`links` are all the candidates, and the core's `members` among them connect every topic.

    After `certify`, `appeal` has for each link what the trees would pay for it, over its weight.
    """

    def __init__(self, workload: Workload, links: Links, members: Ints) -> None:
        self.workload, self.links = workload, links
        self.appeal = np.zeros(len(links), np.float32)
        self.with_stars = False
        self._set_core(members)
        self.share = np.repeat(self.layers.weight / self._sizes(), self._sizes())
        self.star_share = np.zeros((len(members), 2))
        self.in_star = np.zeros((len(members), 2), np.bool_)
        self._forget_use()

    def add_stars(self) -> None:
        self.with_stars = True
        self.share *= 1 - 2 * _FIRST_STAR_SHARE
        self.star_share[:] = _FIRST_STAR_SHARE * self.layers.weight[:, None]

    def ascend(self, large: float, small: float, steps: int, deadline: Deadline) -> Iterator[float]:
        """Yield bounds while the step shrinks from `large` to `small`, over the steps or time."""
        pace, done, certifying, progress = Pace(deadline), 0, 0.0, 0.0
        while progress < 1 and not deadline.expired:
            since, until = clock(), done + max(_FEWEST_BETWEEN, min(done, steps // 12))
            at_least = certifying / _CERTIFYING if certifying > _NOTICEABLE else 0.0
            while progress < 1 and (done < until or clock() - since < at_least):
                self.step(large * (small / large) ** progress, deadline)
                done += 1
                progress = 1 if deadline.expired else pace.progress(done / steps, 1.3 * certifying)
            since = clock()
            if (bound := self.certify(deadline)) is not None:
                yield bound
            certifying = clock() - since

    def step(self, size: float, deadline: Deadline) -> None:
        """Raise the shares of those who use a link, by a factor of up to 1 + `size`."""
        self._use[spanning_edges(self.layers, self.share)] += 1 - _MEMORY
        if self.with_stars:
            star_values(self.stars, self.star_share, self.in_star, deadline)
            self._star_use += (1 - _MEMORY) * self.in_star
        _reweigh(self.layers, self.share, self._use, self.star_share, self._star_use, size)

    def certify(self, deadline: Deadline) -> float | None:
        """A bound that holds over all links, unless the deadline comes first. Renews the core."""
        tree = spanning_edges(self.layers, self.share)
        paths = bottlenecks(self.layers, self.share, tree)
        level_of = np.log2(np.maximum(np.arange(self.workload.audience.max()), 1)).astype(np.int64)

        def wanted(links: Links) -> tuple[Floats, Ints]:
            layers = layers_of(self.workload, links)
            return dearest_on_paths(paths, layers.tail, layers.head, level_of), layers.start

        spare = np.zeros((len(self.links) * self.with_stars, 2))
        for chunk in self.links.chunks():
            if deadline.expired:
                return None
            weight, paid = self.links.weight[chunk], _sums(*wanted(self.links[chunk]))
            self.appeal[chunk] = _appeal(paid, weight)
            if self.with_stars:
                spare[chunk] = _spare(paid, weight)
        needed = self.appeal >= 1 - 2 * _FIRST_STAR_SHARE * self.with_stars - 1e-6
        needed[self.members[self.layers.link_of_edges()[tree]]] = True
        of_stars, used = 0.0, np.zeros(spare.shape, np.bool_)
        if self.with_stars:
            spare[self.members], used[self.members] = self.star_share, self.in_star
            stars = stars_of(self.workload, self.links.keys)
            of_stars = star_values(stars, spare, used, deadline).sum()
            needed |= used.any(axis=1)
            needed[self.members] = True
        else:
            needed[most(self.appeal, CORE_PER_NODE * self.workload.subscribers)] = True
        members = np.flatnonzero(needed)
        stars_part = spare[members] if self.with_stars else np.zeros((len(members), 2))
        self._renew(members, *wanted(self.links[members]), stars_part)
        self.in_star = used[members] if self.with_stars else np.zeros(stars_part.shape, np.bool_)
        tree = spanning_edges(self.layers, self.share)
        bound = float(self.share[tree].sum() + of_stars) * (1 - _ROUNDING)
        if not self.with_stars:
            self._trim(tree)
        return bound

    def multipliers(self) -> dict[str, Floats]:
        """For a certificate, after `certify` without stars: the trees' vertices in a line."""
        paths = bottlenecks(self.layers, self.share, spanning_edges(self.layers, self.share))
        return {
            "places": (paths.place + 1).astype(np.float64),
            "gaps": paths.widest[0, paths.place],
        }

    def star_costs(self, links: Links) -> Floats:
        """For some candidates, the share of each of their two ends."""
        at = np.searchsorted(self.links.keys, links.keys)
        costs = np.repeat(_spare(self.appeal[at] * links.weight, links.weight), 2, axis=1)
        costs[np.isin(at, self.members)] = self.star_share[np.isin(self.members, at)]
        return costs

    def _renew(self, members: Ints, wanted: Floats, start: Ints, star_share: Floats) -> None:
        """Old members keep their shares, and new ones split the rest as the trees would like."""
        old = np.isin(members, self.members)
        kept = self.share[np.repeat(np.isin(self.members, members), self._sizes())]
        self._set_core(members)
        sizes, weight = self._sizes(), self.layers.weight
        wanted = wanted + np.repeat(1e-12 * weight / sizes + 1e-300, sizes)
        left = weight - star_share.sum(axis=1)
        self.share = wanted / np.repeat(_sums(wanted, start), sizes) * np.repeat(left, sizes)
        self.share[np.repeat(old, sizes)] = kept
        self.star_share = star_share
        self._forget_use()

    def _trim(self, tree: Indices) -> None:
        """Early shares let in far more links than are worth their steps."""
        kept = np.zeros(len(self.members), np.bool_)
        kept[most(self.appeal[self.members], 2 * CORE_PER_NODE * self.workload.subscribers)] = True
        kept[self.layers.link_of_edges()[tree]] = True
        if not kept.all():
            self.share = self.share[np.repeat(kept, self._sizes())]
            self.star_share, self.in_star = self.star_share[kept], self.in_star[kept]
            self._set_core(self.members[kept])
            self._forget_use()

    def _set_core(self, members: Ints) -> None:
        self.members = members
        self.layers = layers_of(self.workload, self.links[members])
        self.stars = stars_of(self.workload, self.links.keys[members])

    def _forget_use(self) -> None:
        self._use, self._star_use = np.zeros(len(self.share)), np.zeros(self.star_share.shape)

    def _sizes(self) -> Ints:
        return np.diff(self.layers.start)


def most(values: np.ndarray, count: int) -> Ints:
    """The positions of the `count` largest values, less those that are 0."""
    if count >= len(values):
        return np.flatnonzero(values > 0)
    top = np.argpartition(values, -count)[-count:]
    return top[values[top] > 0]


def _spare(paid: Floats, weight: Floats) -> Floats:
    """What a link outside the core has for each of its ends, as a column."""
    return np.maximum((weight - paid) / 2, _FIRST_STAR_SHARE * weight)[:, None]


def _appeal(paid: Floats, weight: Floats) -> Floats:
    """A link without weight is too light for any pay at all."""
    appeal = np.where(paid > 0, _MOST_APPEAL, 0.0)
    return np.divide(paid, weight, out=appeal, where=paid < _MOST_APPEAL * weight)


@njit(cache=True, nogil=True)
def _sums(values: Floats, start: Ints) -> Floats:
    sums = np.zeros(len(start) - 1)
    for group in range(len(sums)):
        for value in values[start[group] : start[group + 1]]:
            sums[group] += value
    return sums


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def _reweigh(
    layers: Layers, share: Floats, use: Floats, star_share: Floats, star_use: Floats, size: float
) -> None:
    """A multiplicative update, after which each link's shares add up to its weight again."""
    for link, weight in enumerate(layers.weight):
        first, last = np.uint64(layers.start[link]), np.uint64(layers.start[link + 1])
        total = 0.0
        for edge in range(first, last):
            share[edge] *= 1 + size * use[edge]
            use[edge] = use[edge] * _MEMORY + 1e-30  # never subnormal, which is slow
            total += share[edge]
        for end in range(2):
            star_share[link, end] *= 1 + size * star_use[link, end]
            star_use[link, end] = star_use[link, end] * _MEMORY + 1e-30
            total += star_share[link, end]
        scale = weight / total if total > 0 else 0.0
        for edge in range(first, last):
            share[edge] *= scale
        for end in range(2):
            star_share[link, end] *= scale
