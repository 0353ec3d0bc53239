"""Diving: fix a pattern that the LP likes, generate columns again, and so on down to a plan.

A *discrepancy* goes back on a choice: it bars that pattern from being fixed, and takes the next
one. This is limited discrepancy search, as in Sadykov, Vanderbeck, Pessoa, Tahiri and Uchoa,
"Primal Heuristics for Branch and Price: The Assets of Diving Methods".
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ..bounds.patterns.generation import ColumnGeneration, Fractional
from ..core.arrays import Floats
from ..core.deadline import Deadline
from ..formulations.patterns import Machines, Pattern

_WHOLE = 1e-6
_DEAD_ENDS = 3
"""A node is given up after this many choices that the LP refutes at once."""
_SLACK = 0.03
"""Below the root, the LP is solved to within this share of what a plan may still lose."""
_CHOICES_AT_ONCE = 0.1


@dataclass
class _Fork:
    """A solved node, and the `moves` from it that are still to be tried."""

    fixed: Machines
    duals: Floats
    bound: float
    moves: list[tuple[Pattern, int]]
    barred: frozenset[Pattern]
    discrepancies: int
    dead_ends: int = 0


class Diver:
    """Seeks solutions that cost no more than `cutoff()`, from the root of the `generation`."""

    def __init__(
        self, generation: ColumnGeneration, cutoff: Callable[[], float], rng: np.random.Generator
    ) -> None:
        self._generation, self._cutoff, self._rng = generation, cutoff, rng

    def plans(
        self, duals: Floats, discrepancies: int, nodes: int, deadline: Deadline, hasty: bool = False
    ) -> Iterator[Machines]:
        """A `hasty` dive also fixes the whole part of every amount, at each step."""
        forks: list[_Fork] = []
        fixed, barred, lower = Counter(), frozenset(), np.zeros(self._generation.model.ordinary)
        for _ in range(nodes):
            solution = self._solve(fixed, lower, duals, deadline)
            if forks:
                forks[-1].dead_ends += solution is None
                forks[-1].discrepancies -= solution is not None
            if solution is not None:
                whole = _whole_parts(solution)
                if _is_whole(solution.amounts).all():
                    yield fixed + whole
                else:
                    priced, moves = self._generation.priced, self._moves(solution, barred, hasty)
                    base = fixed + whole if hasty else fixed
                    moves = moves[: discrepancies + _DEAD_ENDS]
                    forks.append(
                        _Fork(base, priced.duals, priced.bound, moves, barred, discrepancies)
                    )
            while forks and not self._is_open(forks[-1]):
                forks.pop()
            if not forks or deadline.expired:
                return
            fork = forks[-1]
            pattern, amount = fork.moves.pop(0)
            fixed, duals = fork.fixed + Counter({pattern: amount}), fork.duals
            barred, discrepancies = fork.barred, fork.discrepancies
            fork.barred |= {pattern}

    def choices(self, duals: Floats, noise: float, deadline: Deadline) -> Fractional | None:
        """Dive until all ordinary columns but the first are 0 or 1. No pattern is fixed."""
        lower = np.zeros(self._generation.model.ordinary)
        solution = self._solve(Counter(), lower, duals, deadline)
        while solution is not None:
            values = solution.ordinary
            fractional = 1 + np.flatnonzero(~_is_whole(values[1:]))
            if len(fractional) == 0:
                return solution
            liking = values[fractional] + noise * self._rng.random(len(fractional))
            ranked = fractional[np.argsort(-liking, kind="stable")]
            likely = ranked[: int(_CHOICES_AT_ONCE * len(ranked))]
            likely = likely[np.cumprod(values[likely] > 0.5 + _WHOLE) > 0]  # so none are rivals
            lower[likely] = lower[ranked[0]] = 1
            solution = self._solve(Counter(), lower, self._generation.priced.duals, deadline)
        return None

    def _solve(
        self, fixed: Machines, lower: Floats, duals: Floats, deadline: Deadline
    ) -> Fractional | None:
        if deadline.expired:
            return None
        generation, cutoff = self._generation, self._cutoff()
        generation.move_to(fixed, lower, duals)
        return generation.solution if generation.solve(deadline, cutoff, _SLACK) else None

    def _moves(
        self, solution: Fractional, barred: frozenset[Pattern], hasty: bool
    ) -> list[tuple[Pattern, int]]:
        """The fractional patterns, the nearest to a whole number first, and how many to fix."""
        amounts = solution.amounts % 1 if hasty else solution.amounts
        distance = np.abs(amounts - np.maximum(np.rint(amounts), 1))
        order = np.argsort(distance + 1e-4 * self._rng.random(len(amounts)))
        order = order[~_is_whole(amounts[order])].tolist()
        moves = [(solution.patterns[i], max(int(amounts[i]), 1)) for i in order]
        return [move for move in moves if move[0] not in barred]

    def _is_open(self, fork: _Fork) -> bool:
        patient = fork.discrepancies >= 0 and fork.dead_ends < _DEAD_ENDS
        return patient and bool(fork.moves) and fork.bound <= self._cutoff()


def _is_whole(amounts: Floats) -> np.ndarray:
    return np.abs(amounts - np.rint(amounts)) < _WHOLE


def _whole_parts(solution: Fractional) -> Machines:
    whole = np.floor(solution.amounts + _WHOLE).astype(np.int64).tolist()
    return +Counter(dict(zip(solution.patterns, whole, strict=True)))
