"""The subscribers of MCSS who care about a few open topics, and the way back to everyone.

Flags and prices here are for the topics that have open pairs.
"""

from functools import partial

import numpy as np

from ...bounds.mcss.sharing import Picks, choose
from ...core.arrays import Flags, Floats, offsets
from ...core.cover import TABLE_CELLS
from ...formulations.kinds import Kinds
from ..engine.mcss import Chosen, Open
from ..engine.sums import Tally, add_up
from .merging import Core, merge_and_sample


def core_of(chosen: Chosen, hosted: Flags, is_open: Flags, size: int, seed: int) -> Core:
    """Those who follow an open topic, each with its topics that are open or `hosted`."""
    return merge_and_sample(chosen.shards.map(partial(_followers, hosted, is_open)), size, seed)


def cheapest_covers(chosen: Chosen, price: Floats) -> Chosen:
    """Every subscriber chooses again, at this `price` for a pair of each topic."""
    shards, tallies = chosen.shards.step(partial(_choose, price))
    return Chosen(shards, add_up(tallies, len(price)).dense(len(price))[0].astype(np.int64))


def _followers(hosted: Flags, is_open: Flags, opened: Open) -> Kinds:
    needs = opened.needs
    topic = opened.place[needs.topic]
    owner = np.repeat(np.arange(len(needs.need)), np.diff(needs.start))
    cares = np.bincount(owner, is_open[topic], len(needs.need)) > 0
    pairs = cares[owner] & (hosted | is_open)[topic]
    start = offsets(np.bincount(owner[pairs], minlength=len(cares))[cares])
    need = needs.need[cares]
    return Kinds(start, topic[pairs], needs.weight[pairs], need, np.ones(len(need)))


def _choose(price: Floats, opened: Open) -> tuple[Open, Tally]:
    needs, place, picks = opened.needs, opened.place, Picks.none(opened.needs)
    tariff = np.column_stack([price[place], np.zeros(len(place))])
    choose(needs, tariff, opened.share, picks, TABLE_CELLS, 0, len(needs.need))
    takers = np.bincount(needs.topic[picks.taken], minlength=len(place))
    return opened._replace(taken=picks.taken), Tally.of(place, takers)
