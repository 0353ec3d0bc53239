"""Cuts for rows of the form: the weights of the items taken add up to a need."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats, Ints


class Cuts(NamedTuple):
    """Cut i says that cover `owner[i]` takes `least[i]` or more of the `item`s whose `cut` is i."""

    owner: Ints
    least: Ints
    cut: Ints
    item: Ints


def cover_cuts(start: Ints, weight: Floats, need: Floats) -> Iterator[Cuts]:
    """Two kinds of cut for the covers with the items ``start[i]:start[i + 1]``, none empty.

    A cover takes at least as many items as its largest would need, and at least one besides the
    smallest ones, where those together fall short.
    """
    if len(need) == 0:
        return
    owner = np.repeat(np.arange(len(need)), np.diff(start))
    order = np.lexsort((weight, owner))
    share = weight[order] / need[owner]
    running = np.cumsum(share)
    up_to = running - (running - share)[start[:-1]][owner]
    from_top = up_to[start[1:] - 1][owner] - up_to + share
    # Each item adds a rounding to the running sums, so a cut is made only with room to spare.
    short = (1 - 1e-6 - np.diff(start) * np.spacing(running[-1]))[owner]
    fewest = np.bincount(owner[from_top < short], minlength=len(need)) + 1
    for least, members, useful in (
        (fewest, np.ones(len(owner), np.bool_), fewest > 1),
        (np.ones_like(fewest), up_to >= short, np.bincount(owner, up_to < short) > 0),
    ):
        members = members & useful[owner]
        cut = (np.cumsum(useful) - 1)[owner[members]]
        yield Cuts(np.flatnonzero(useful), least[useful], cut, order[members])
