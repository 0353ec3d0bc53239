"""Branch and cut on the partition rows.

It goes in rounds. The most promising nodes are dealt to a fixed number of divers, which share
nothing until the round ends. So the tree is the same on any number of threads.
"""

import heapq
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from ...core.arrays import Flags, Floats
from ...core.deadline import Deadline
from ...problems.wtco.layers import pieces
from .cuts import Cuts
from .dual_simplex import SOLVED, STUCK, Basis
from .node_lp import NodeLp

_DIVERS = 4
_DIVE = 100
"""The nodes that a diver takes depth first, before it starts afresh from the lowest bounds."""
_DEALT = 25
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


@dataclass
class DiveResult:
    """What a dive brings back. `gain` and `trials` are for each side of each link."""

    gain: Floats
    trials: Floats
    nodes: list[Node] = field(default_factory=list)
    plan: Flags | None = None
    solved: int = 0


RunAll = Callable[[Sequence[Callable[[Deadline], DiveResult]], Deadline], list[DiveResult]]


class Tree:
    """Plans above `cutoff()` are of no interest, and any that is found goes to `on_plan`."""

    def __init__(
        self,
        cuts: Cuts,
        cutoff: Callable[[], float],
        on_plan: Callable[[Flags], object],
        on_bound: Callable[[float], object],
    ) -> None:
        self._cutoff, self._on_plan, self._on_bound = cutoff, on_plan, on_bound
        every = np.ones(len(cuts.links), np.bool_)
        self._waiting = [Node(cuts.bound, ~every, every)]
        self._divers = [_Diver(cuts) for _ in range(_DIVERS)]
        self._gain, self._trials = np.zeros((2, 2, len(every)))
        self._solved = 0

    def search(self, run_all: RunAll, deadline: Deadline) -> None:
        """Returns when the tree is done, or at the deadline."""
        while self._waiting and not deadline.expired:
            results = run_all(self._dives(), deadline)
            self._gain += sum(result.gain - self._gain for result in results)
            self._trials += sum(result.trials - self._trials for result in results)
            for result in results:
                self._solved += result.solved
                for node in result.nodes:
                    heapq.heappush(self._waiting, node)
                if result.plan is not None:
                    self._on_plan(result.plan)
            self._on_bound(min([self._cutoff(), *(node.bound for node in self._waiting[:1])]))

    def _dives(self) -> list[Callable[[Deadline], DiveResult]]:
        """With too many nodes waiting, each diver takes one to its end."""
        crowded, cutoff = len(self._waiting) > _MOST_WAITING, self._cutoff()
        most = math.inf if crowded else min(_DIVE, 1 + self._solved // _DIVERS)
        count = min(len(self._waiting), _DIVERS * (1 if crowded else _DEALT))
        dealt = [heapq.heappop(self._waiting) for _ in range(count)]
        return [
            partial(diver.dive, dealt[at::_DIVERS], most, cutoff, self._empty_result())
            for at, diver in enumerate(self._divers[:count])
        ]

    def _empty_result(self) -> DiveResult:
        return DiveResult(self._gain.copy(), self._trials.copy())


class _Diver:
    def __init__(self, cuts: Cuts) -> None:
        self._cuts = cuts

    @cached_property
    def _lp(self) -> NodeLp:
        return NodeLp(self._cuts)

    def dive(
        self, nodes: list[Node], most: float, cutoff: float, result: DiveResult, deadline: Deadline
    ) -> DiveResult:
        """Depth first from each node in turn. A plan ends the dive, as it lowers the cutoff."""
        stack: list[tuple[Node, Basis | None]] = [(node, None) for node in reversed(nodes)]
        lp = self._lp
        while stack and result.solved < most and result.plan is None and not deadline.expired:
            node, basis = stack.pop()
            if node.bound < cutoff:
                lp.go_back(basis)
                if children := self._children(node, cutoff, result, deadline):
                    stack += [(children[0], lp.basis()), (children[1], None)]
                result.solved += 1
                if lp.solves >= _DIVE:
                    lp.refresh()
        result.nodes = [node for node, _ in stack]
        return result

    def _children(
        self, node: Node, cutoff: float, result: DiveResult, deadline: Deadline
    ) -> list[Node]:
        lp = self._lp
        status, bound = lp.solve(node.taken, node.allowed, cutoff, deadline)
        if node.branch is not None and math.isfinite(bound):
            link, side, distance = node.branch
            result.gain[side, link] += max(min(bound, cutoff) - node.bound, 0) / distance
            result.trials[side, link] += 1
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
                result.plan = plan
            if not free.any():
                return []
            doubtful = np.flatnonzero(free)
        link, share = self._most_telling(doubtful, np.clip(x[doubtful], 0.01, 0.99), result)
        with_it, without_it = taken.copy(), allowed.copy()
        with_it[link], without_it[link] = True, False
        return [
            Node(bound, taken, without_it, (link, 0, share)),
            Node(bound, with_it, allowed, (link, 1, 1 - share)),
        ]

    def _most_telling(self, links: np.ndarray, x: Floats, result: DiveResult) -> tuple[int, float]:
        """By the product of the gains that each side has brought so far, or else by weight."""
        weight = self._cuts.links.weight[links]
        gain = (result.gain[:, links] + 0.3 * weight) / (result.trials[:, links] + 1)
        best = int(np.argmax(gain[0] * x * gain[1] * (1 - x)))
        return int(links[best]), float(x[best])

    def _connects(self, chosen: Flags) -> bool:
        layers = self._cuts.layers
        return len(np.unique(pieces(layers, chosen))) == layers.topic.max() + 1
