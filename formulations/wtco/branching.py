"""Branch and cut on the partition rows, for several threads at once."""

import heapq
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ...core.arrays import Flags, Floats
from ...core.deadline import Deadline
from ...core.dual_simplex import SOLVED, STUCK, Basis
from ...problems.wtco.layers import pieces
from .cuts import Cuts
from .node_lp import NodeLp

_DIVE = 100
"""The nodes that a thread takes depth first, before it starts afresh from the lowest bound."""
_MOST_WAITING = 200_000
_WHOLE = 1e-5


@dataclass(order=True, frozen=True)
class Node:
    """The plans that hold the `taken` links and only `allowed` ones. None is below the `bound`.

    `branch` is the last decision: the link, the side that it was sent to, and how far it went.
    """

    bound: float
    taken: Flags = field(compare=False)
    allowed: Flags = field(compare=False)
    branch: tuple[int, int, float] | None = field(default=None, compare=False)


class Tree:
    """Plans above `cutoff()` are of no interest, and any that is found goes to `on_plan`."""

    def __init__(
        self,
        cuts: Cuts,
        cutoff: Callable[[], float],
        on_plan: Callable[[Flags], object],
        on_bound: Callable[[float], object],
    ) -> None:
        self._cuts = cuts
        self._cutoff, self._on_plan, self._on_bound = cutoff, on_plan, on_bound
        every = np.ones(len(cuts.links), np.bool_)
        self._waiting = [Node(cuts.bound, ~every, every)]
        self._in_hand: list[float] = []
        self._lock = threading.Lock()
        self._gain, self._trials = np.zeros((2, 2, len(every)))
        self.nodes = 0

    def work(self, deadline: Deadline) -> None:
        """Each thread calls this. It returns when the tree is done, or at the deadline."""
        lp = NodeLp(self._cuts)
        while not deadline.expired:
            with self._lock:
                if not (self._waiting or self._in_hand):
                    return
                top = heapq.heappop(self._waiting) if self._waiting else None
                self._in_hand += [] if top is None else [top.bound]
            if top is None:
                time.sleep(0.002)
                continue
            left = self._dive(lp, top, deadline)
            with self._lock:
                self._in_hand.remove(top.bound)
                for node in left:
                    heapq.heappush(self._waiting, node)
                bounds = [*self._in_hand, *(node.bound for node in self._waiting[:1])]
                self._on_bound(min([self._cutoff(), *bounds]))

    def _dive(self, lp: NodeLp, top: Node, deadline: Deadline) -> list[Node]:
        """The nodes that are left. With too many waiting, a dive goes on to its end."""
        stack: list[tuple[Node, Basis | None]] = [(top, None)]
        done = 0
        most = math.inf if len(self._waiting) > _MOST_WAITING else min(_DIVE, 1 + self.nodes)
        while stack and done < most and not deadline.expired:
            node, basis = stack.pop()
            if node.bound < self._cutoff():
                lp.go_back(basis)
                if children := self._children(lp, node, deadline):
                    stack += [(children[0], lp.basis()), (children[1], None)]
                done, self.nodes = done + 1, self.nodes + 1
                if lp.solves >= _DIVE:
                    lp.refresh()
        return [node for node, _ in stack]

    def _children(self, lp: NodeLp, node: Node, deadline: Deadline) -> list[Node]:
        cutoff = self._cutoff()
        status, bound = lp.solve(node.taken, node.allowed, cutoff, deadline)
        if node.branch is not None and math.isfinite(bound):
            link, side, distance = node.branch
            self._gain[side, link] += max(min(bound, cutoff) - node.bound, 0) / distance
            self._trials[side, link] += 1
        if bound >= cutoff or (status == STUCK and not self._connects(node.allowed)):
            return []
        x, reduced = lp.x.copy(), lp.reduced
        settled = node.allowed & ~node.taken & (bound + np.abs(reduced) >= cutoff)
        taken = node.taken | settled & (reduced < 0)
        allowed = node.allowed & ~(settled & (reduced > 0))
        free, bound = allowed & ~taken, max(node.bound, bound)
        doubtful = np.flatnonzero(free & (np.abs(x - 0.5) < 0.5 - _WHOLE))
        if status != SOLVED:
            lp.refresh()
        if not len(doubtful):
            if self._connects(plan := taken | free & (x > 0.5)):
                self._on_plan(plan)
            if bound >= self._cutoff() or not free.any():
                return []
            doubtful = np.flatnonzero(free)
        link, share = self._most_telling(doubtful, np.clip(x[doubtful], 0.01, 0.99))
        with_it, without_it = taken.copy(), allowed.copy()
        with_it[link], without_it[link] = True, False
        return [
            Node(bound, taken, without_it, (link, 0, share)),
            Node(bound, with_it, allowed, (link, 1, 1 - share)),
        ]

    def _most_telling(self, links: np.ndarray, x: Floats) -> tuple[int, float]:
        """By the product of the gains that each side has brought so far, or else by weight."""
        weight = self._cuts.links.weight[links]
        gain = (self._gain[:, links] + 0.3 * weight) / (self._trials[:, links] + 1)
        best = int(np.argmax(gain[0] * x * gain[1] * (1 - x)))
        return int(links[best]), float(x[best])

    def _connects(self, chosen: Flags) -> bool:
        layers = self._cuts.layers
        return len(np.unique(pieces(layers, chosen))) == layers.topic.max() + 1
