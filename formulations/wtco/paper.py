"""The paper's model (16): for any set S of links, the others make the joins that S lacks."""

import numpy as np

from ...core.arrays import Flags
from ...problems.wtco.layers import Layers, pieces
from .rows import Rows

_MOST_SETS = 200


def paper_rows(layers: Layers, taken: Flags) -> Rows:
    """Rows that a set of links breaks: none, if it is a valid overlay.

    One is that of the set itself. The others are each for a piece of a topic, with all links in S
    but those that leave this piece.
    """
    piece, link = pieces(layers, taken), layers.link_of_edges()
    tail, head = piece[layers.tail], piece[layers.head]
    rows = _row_of(layers, taken)
    for stray in np.unique(np.r_[tail[tail != head], head[tail != head]])[:_MOST_SETS]:
        others = np.ones(len(taken), np.bool_)
        others[link[(tail == stray) != (head == stray)]] = False
        rows += _row_of(layers, others)
    return rows[rows.least > 0]


def _row_of(layers: Layers, chosen: Flags) -> Rows:
    piece = pieces(layers, chosen)
    joining = layers.link_of_edges()[piece[layers.tail] != piece[layers.head]]
    missing = len(np.unique(piece)) - len(np.unique(layers.topic))
    return Rows.of(np.zeros_like(joining), joining, np.array([missing]), len(chosen))
