"""What is left of B3M or F-B3M once all but a few topics are fixed."""

from functools import partial

import numpy as np

from ...core.arrays import Flags
from ...core.numbers import is_whole
from ...formulations.b3m.coverage import Coverage, fix_topics, restrict
from ...formulations.kinds import Kinds
from ..engine.b3m import Part, SpreadCoverage
from ..engine.sums import Tally, add_up
from .merging import Core, merge_and_sample


def core_of(
    whole: SpreadCoverage, held: Coverage, selected: Flags, is_open: Flags, size: int, seed: int
) -> tuple[Coverage, Core]:
    """The coverage has the open topics and the core's kinds, and no offset.

    `held` is that of `whole`, with the budget that the core is to keep. A subscriber whose value
    is a sum over its open topics goes into their profits, so only the others can be sampled.
    """
    take, topics = selected & ~is_open, int(is_open.sum())
    kinds, profits = whole.shards.step(partial(_restrict, take, is_open))
    profit = held.profit[is_open] + add_up(profits, topics).dense(topics)[0]
    core = merge_and_sample(kinds, size, seed)
    start, topic, gives, need, _ = core.kinds
    rows = {"start": start, "topic": topic, "need": need, "worth": 1 / need}
    coverage = fix_topics(held, take, is_open, profit, 0.0)
    return coverage._replace(**rows, whole=is_whole(gives, need), offset=0.0), core


def _restrict(take: Flags, is_open: Flags, part: Part) -> tuple[Kinds, Tally]:
    rest = restrict(part.coverage, take[part.place], is_open[part.place])
    place = (np.cumsum(is_open, dtype=np.int32) - 1)[part.place[rest.origin]]
    gives = np.minimum(rest.rate[rest.topic], rest.need[rest.owner()])
    at_stake = rest.worth * rest.need if rest.fractional else np.ones(rest.subscribers)
    kinds = Kinds(rest.start, place[rest.topic], gives, rest.need, at_stake)
    return kinds, Tally.of(place, rest.profit)
