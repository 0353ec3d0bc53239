"""The price search: each leaf has a price that keeps its load within its limit.

In a sweep, each leaf in turn reshapes its filter and sets its price (`filter_moves`). Then the
subscribers choose again (`subscriber_choice`). One whom no leaf takes pays a penalty instead, which
grows until some leaf finds it worth covering.

A run cools from bold moves on a small sample to slight ones on a large sample. Its filters may
still leave a few out, so `covering.complete` makes the plan.
"""

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.deadline import Deadline, Pace
from ...problems.sa.instance import Sa
from .covering import Pool
from .filter_moves import Annealing, move_filter
from .filters import Filters
from .subscriber_choice import NOISE_ENTRIES, mark, new_sample, prospects_of, settle_prices

_STAGES = (0.0, 0.5, 0.78, 1.0)
_SCHEDULE = {
    "sample": (8_000, 20_000, 60_000, 60_000),
    "noise": (2.5, 0.6, 0.17, 0.15),
    "least penalty": (4, 4, 4, 8),
    "rise": (1.5, 1.5, 1.7, 2),
    "fall": (0.97, 0.97, 1, 1),
    "heat": (0.03, 0.008, 1e-4, 1e-6),
    "damping": (0.01, 0.3, 3, 20),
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


def price_search(
    instance: Sa,
    filters: Filters,
    limits: Ints,
    volume: float,
    sweeps: int,
    rng: np.random.Generator,
    deadline: Deadline,
) -> bool:
    """Reshape `filters`, expecting a total of about `volume`. False if the run had to hurry."""
    search = _PriceSearch(
        instance, filters, np.ceil((1 - _SPARE) * limits.astype(np.float64)), volume, rng
    )
    work = sweeps * min(len(instance.interests), _SWEEP_SIZE)
    pace, done, progress = Pace(deadline), 0, 0.0
    while progress < 1 and not deadline.expired:
        done += search.sweep(progress, deadline)
        progress = pace.progress(done / work)
    return not (pace.hurried or deadline.expired)


class _PriceSearch:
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
        self._drawn, self._sweeps, self._settled_in = np.empty(0, np.int64), 0, False
        self._sample = new_sample(instance, filters, self._drawn, np.empty(0), np.empty(0))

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
        sample, price, blur = self._sample, self._price, now["noise"] * self._unit
        noise, leaves = self._noise * blur, self._instance.tree.leaves
        heat, damping = now["heat"] * self._leaf_volume, now["damping"] * self._unit
        annealing = Annealing(heat, damping, now["reach"] * self._extent)
        for leaf in self._rng.permutation(np.flatnonzero(self._limits)).tolist():
            if deadline.expired:
                break
            prospects, limit = prospects_of(leaf, sample, price, noise), float(self._limits[leaf])
            seed = int(self._rng.integers(2**32))
            price[leaf] = move_filter(
                self._filters, int(leaves[leaf]), prospects, limit, annealing, seed
            )
            mark(sample, leaf, prospects.held)
        rounds = 0 if deadline.expired else round(now["price rounds"])
        out = settle_prices(sample, price, noise, self._limits, _PRICE_STEP * blur, rounds)
        raised = sample.penalty * np.where(out, now["rise"], now["fall"])
        np.clip(raised, least, 1e9 * len(leaves) * self._leaf_volume, out=sample.penalty)
        return len(out)

    def _resample(self, size: float, least_penalty: float, deadline: Deadline) -> None:
        """Draw by importance. Those who are hard to please, or uncovered, are in for themselves."""
        instance, earlier, size = self._instance, self._sample, min(size, self._largest_sample)
        count = len(self._odds)
        if len(self._drawn) == count:
            return
        odds = np.ones(count) if size >= count else np.minimum(size * self._odds, 1)
        hard = earlier.penalty > 1.3 * least_penalty
        bits = Pool.everyone(instance).covering_bits(self._filters, deadline)
        uncovered = np.flatnonzero(~bits.any(axis=1))
        odds[self._drawn[hard]] = 1
        odds[self._rng.permutation(uncovered)[: int(size / 4)]] = 1
        penalty = np.zeros(count)
        penalty[self._drawn[hard]] = (earlier.penalty * earlier.weight)[hard]
        self._drawn = drawn = np.flatnonzero(self._rng.random(count) < odds)
        own = np.maximum(penalty[drawn], least_penalty)
        self._sample = new_sample(instance, self._filters, drawn, 1 / odds[drawn], own)
