"""The subscribers of MCSS who care about a few open topics, and the way back to everyone.

Flags and prices here are for the topics that have open pairs.
"""

from functools import partial

import numpy as np

from ...bounds.mcss.sharing import Picks, choose
from ...core.arrays import Flags, Floats, offsets
from ...core.cover import TABLE_CELLS
from ...formulations.kinds import Kinds
from ...formulations.mcss.hosting import Hosting
from ..engine.mcss import Chosen, Open
from ..engine.sums import Tally, add_up
from .merging import Core, merge_and_sample


def core_of(chosen: Chosen, hosting: Hosting, is_open: Flags, size: int, seed: int) -> Core:
    """Those who would gain by some of the open topics. The prices have decided for the others."""
    return merge_and_sample(chosen.shards.map(partial(_undecided, hosting, is_open)), size, seed)


def cheapest_covers(chosen: Chosen, price: Floats) -> Chosen:
    """Every subscriber chooses again, at this `price` for a pair of each topic."""
    shards, tallies = chosen.shards.step(partial(_choose, price))
    return Chosen(shards, add_up(tallies, len(price)).dense(len(price))[0].astype(np.int64))


def _undecided(hosting: Hosting, is_open: Flags, opened: Open) -> Kinds:
    """Of the hosted topics, each keeps those of its covers: with all open ones, none, and now."""
    needs, hosted = opened.needs, hosting.hosted
    topic = opened.place[needs.topic]
    owner = np.repeat(np.arange(len(needs.need)), np.diff(needs.start))
    wanted, costs = opened.taken.copy(), []
    for price in (hosting.price(hosted | is_open), hosting.price(hosted & ~is_open)):
        taken = _cheapest(price, opened)
        wanted |= taken
        costs.append(np.bincount(owner, price[topic] * taken, len(needs.need)))
    cares = costs[0] < costs[1] * (1 - 1e-9)
    pairs = cares[owner] & (is_open[topic] | hosted[topic] & wanted)
    start = offsets(np.bincount(owner[pairs], minlength=len(cares))[cares])
    need = needs.need[cares]
    return Kinds(start, topic[pairs], needs.weight[pairs], need, np.ones(len(need)))


def _choose(price: Floats, opened: Open) -> tuple[Open, Tally]:
    taken = _cheapest(price, opened)
    takers = np.bincount(opened.needs.topic[taken], minlength=len(opened.place))
    return opened._replace(taken=taken), Tally.of(opened.place, takers)


def _cheapest(price: Floats, opened: Open) -> Flags:
    needs, place, picks = opened.needs, opened.place, Picks.none(opened.needs)
    tariff = np.column_stack([price[place], np.zeros(len(place))])
    choose(needs, tariff, opened.share, picks, TABLE_CELLS, 0, len(needs.need))
    return picks.taken
