"""Our search: leaves compete for subscribers, at prices that keep their loads within the limits.

In a sweep each leaf in turn reshapes its filter and sets its price (`bidding`), and the subscribers
choose again (`buyers`). The penalty of one who stays out grows until some leaf takes it in.

A run cools from bold moves on a small sample to slight ones on a large sample. Its filters may
still leave a few out, so `covering.complete` makes the plan.
"""

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.deadline import Deadline, Pace
from ...problems.sa.instance import Sa
from .bidding import Temper, bid
from .buyers import NOISE_ENTRIES, mark, new_buyers, offers_to, settle_prices
from .covering import Crowd
from .filters import Filters

_STAGES = (0.0, 0.5, 0.78, 1.0)
_SCHEDULE = {
    "sample": (8_000, 20_000, 60_000, 60_000),
    "noise": (2.5, 0.6, 0.17, 0.15),
    "least penalty": (4, 4, 4, 8),
    "rise": (1.5, 1.5, 1.7, 2),
    "fall": (0.97, 0.97, 1, 1),
    "heat": (0.03, 0.008, 1e-4, 1e-6),
    "inertia": (0.01, 0.3, 3, 20),
    "reach": (1, 0.5, 0.3, 0.3),
    "price rounds": (4, 5, 8, 12),
}
"""Each setting at those shares of the run, and geometric between them. Prices are in units of a
subscriber's share of the volume, and heat in a leaf's."""

_LAST_SAMPLE = 150_000
_MOST_MEMBERS, _MOST_COMPARISONS = 30_000_000, 400_000_000
"""For one sample: its size × the leaves, and the faces compared to see who covers whom."""
_SWEEP_SIZE = 30_000
"""A run's length counts sweeps over this many subscribers."""
_SWEEPS_PER_SAMPLE = 10
_PRICE_STEP = 0.3
_SPARE = 0.005


def run_market(
    instance: Sa,
    filters: Filters,
    limits: Ints,
    volume: float,
    sweeps: int,
    rng: np.random.Generator,
    deadline: Deadline,
) -> bool:
    """Reshape `filters`, expecting a total of about `volume`. False if the run had to hurry."""
    market = _Market(
        instance, filters, np.ceil((1 - _SPARE) * limits.astype(np.float64)), volume, rng
    )
    work = sweeps * min(len(instance.interests), _SWEEP_SIZE)
    pace, done, progress = Pace(deadline), 0, 0.0
    while progress < 1 and not deadline.expired:
        done += market.sweep(progress, deadline)
        progress = pace.progress(done / work)
    return not (pace.hurried or deadline.expired)


class _Market:
    def __init__(
        self,
        instance: Sa,
        filters: Filters,
        limits: Floats,
        volume: float,
        rng: np.random.Generator,
    ) -> None:
        self._instance, self._filters, self._limits, self._rng = instance, filters, limits, rng
        faces, reach = instance.interests.faces, instance.reach
        self._unit, self._leaf_volume = volume / len(faces), volume / len(limits)
        self._price, self._noise = np.zeros(len(limits)), rng.random(NOISE_ENTRIES)
        self._extent = np.tile(faces.max(axis=0).reshape(2, -1).sum(axis=0), 2)
        choices = np.count_nonzero(reach.allowed, axis=1)[reach.group]
        size = np.prod(np.add(*np.hsplit(faces, 2)), axis=1)
        importance = np.sqrt((1 + size / (size.mean() or 1.0)) / choices)
        self._odds = importance / importance.sum()
        faces_of_leaf = np.diff(filters.start).max() * faces.shape[1]
        self._largest_sample = min(
            _MOST_MEMBERS / len(limits), _MOST_COMPARISONS / (choices.mean() * faces_of_leaf)
        )
        self._sample, self._sweeps, self._settled_in = np.empty(0, np.int64), 0, False
        self._buyers = new_buyers(instance, filters, self._sample, np.empty(0), np.empty(0))

    def sweep(self, progress: float, deadline: Deadline) -> int:
        """Returns the size of the sample."""
        now = {
            name: float(np.exp(np.interp(progress, _STAGES, np.log(values))))
            for name, values in _SCHEDULE.items()
        }
        least, last = now["least penalty"] * self._unit, progress >= _STAGES[-2]
        if self._sweeps % _SWEEPS_PER_SAMPLE == 0 or last != self._settled_in:
            self._resample(_LAST_SAMPLE if last else now["sample"], least, deadline)
        self._sweeps, self._settled_in = self._sweeps + 1, last
        buyers, price, blur = self._buyers, self._price, now["noise"] * self._unit
        noise, leaves = self._noise * blur, self._instance.tree.leaves
        heat, inertia = now["heat"] * self._leaf_volume, now["inertia"] * self._unit
        temper = Temper(heat, inertia, now["reach"] * self._extent)
        for leaf in self._rng.permutation(np.flatnonzero(self._limits)).tolist():
            if deadline.expired:
                break
            offers, limit = offers_to(leaf, buyers, price, noise), float(self._limits[leaf])
            seed = int(self._rng.integers(2**32))
            price[leaf] = bid(self._filters, int(leaves[leaf]), offers, limit, temper, seed)
            mark(buyers, leaf, offers.held)
        rounds = 0 if deadline.expired else round(now["price rounds"])
        out = settle_prices(buyers, price, noise, self._limits, _PRICE_STEP * blur, rounds)
        raised = buyers.penalty * np.where(out, now["rise"], now["fall"])
        np.clip(raised, least, 1e9 * len(leaves) * self._leaf_volume, out=buyers.penalty)
        return len(out)

    def _resample(self, size: float, least_penalty: float, deadline: Deadline) -> None:
        """Draw by importance. Those who are hard to please, or uncovered, are in for themselves."""
        instance, earlier, size = self._instance, self._buyers, min(size, self._largest_sample)
        count = len(self._odds)
        if len(self._sample) == count:
            return
        odds = np.ones(count) if size >= count else np.minimum(size * self._odds, 1)
        hard = earlier.penalty > 1.3 * least_penalty
        bits = Crowd.everyone(instance).covering_bits(self._filters, deadline)
        uncovered = np.flatnonzero(~bits.any(axis=1))
        odds[self._sample[hard]] = 1
        odds[self._rng.permutation(uncovered)[: int(size / 4)]] = 1
        penalty = np.zeros(count)
        penalty[self._sample[hard]] = (earlier.penalty * earlier.weight)[hard]
        self._sample = sample = np.flatnonzero(self._rng.random(count) < odds)
        own = np.maximum(penalty[sample], least_penalty)
        self._buyers = new_buyers(instance, self._filters, sample, 1 / odds[sample], own)
