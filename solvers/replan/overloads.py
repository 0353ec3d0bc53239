"""The fewest pairs that must leave, for no machine to be overloaded.

A pair that leaves can be dropped, or in MCSS be given a new machine. So each machine is a problem
of its own: to keep the most pairs within its limits.
"""

from dataclasses import dataclass

import numpy as np

from ...bounds.replan.staying import most_staying
from ...core.arrays import Indices, Ints
from ...core.deadline import Deadline
from ...core.model import ModelBuilder
from ...formulations.replan.layout import add_layout
from ...heuristics.replan.dealing import deal
from ...heuristics.replan.placing import in_order
from ...heuristics.replan.shedding import lightest_staying
from ...problems.base import Infeasibility
from ...problems.placement import UNSERVED, Chunks
from .search import Replanning


@dataclass(frozen=True)
class Relief:
    """The pairs that are `staying` overload nothing. No such choice lets fewer than `least` go."""

    staying: Indices
    leaving: int
    least: int


def relieve(search: Replanning, deadline: Deadline) -> Relief:
    """By a greedy choice and its bound. Where these leave the limit in doubt, by models."""
    situation, homes = search.situation, search.situation.homes
    over = situation.overloaded(homes)[homes.machine]
    if not over.any():
        return Relief(situation.home, 0, 0)
    chunks = Chunks(homes.topic[over], homes.machine[over], homes.count[over])
    count, most = lightest_staying(situation, chunks), most_staying(situation, chunks)
    pairs = int(chunks.count.sum())
    unsettled = np.flatnonzero(np.bincount(chunks.machine, count, len(most)) < most)
    for done, machine in enumerate(unsettled.tolist()):
        if pairs - count.sum() <= situation.max_moves or deadline.expired:
            break
        _settle(search, chunks, machine, count, most, deadline.part(2 / (len(unsettled) - done)))
    kept = homes.count.copy()
    kept[over] = count
    staying = in_order(Chunks(homes.topic, homes.machine, kept))
    dealt = deal(situation, staying, situation.home != UNSERVED)
    return Relief(dealt, pairs - int(count.sum()), pairs - int(most.sum()))


def too_few_moves(search: Replanning, least: int, enough: int | None) -> Infeasibility:
    """`enough` is the number of moves in a plan that passed the check."""
    situation, most = search.situation, search.situation.max_moves
    overloaded = int(situation.overloaded(situation.homes).sum())
    overload = search.instance.check(search.baseline.named(situation.home)).violations[0]
    others = f" (other overloaded machines: {overloaded - 1:,})" * (overloaded > 1)
    verdict = "cannot mend that" if least > most else "may not be enough to mend that"
    would_do = f"No fewer moves than {least:,} can"
    if enough is not None:
        proof = "the fewest" if enough == least else f"an upper figure; no fewer than {least:,} can"
        would_do = f"It would do to have --max-moves {enough}, which is {proof}"
    facts = {
        "machines_overloaded": overloaded,
        "max_moves": most,
        "moves_at_least": least,
        "would_do": {} if enough is None else {"max_moves": enough},
    }
    return Infeasibility(f"{overload}{others}, and --max-moves {most} {verdict}. {would_do}", facts)


def _settle(
    search: Replanning, chunks: Chunks, machine: int, count: Ints, most: Ints, deadline: Deadline
) -> None:
    """Raise one machine's `count`s and lower its `most`, until they meet."""
    situation, own = search.situation, np.flatnonzero(chunks.machine == machine)
    topic, builder = chunks.topic[own], ModelBuilder(maximize=True)
    total = np.zeros(situation.workload.topics, np.int64)
    total[topic] = chunks.count[own]
    layout = add_layout(builder, situation, total, np.array([machine]), np.ones(len(total)))
    model = builder.build()
    start = np.zeros(model.columns)
    layout.write(start, in_order(Chunks(topic, chunks.machine[own], count[own])))
    outcome = search.backend.solve(model, deadline, start=start)
    if outcome.values is not None:
        found = outcome.values[layout.pairs[:, 0]].astype(np.int64)
        fits = not situation.overloaded(Chunks(topic, chunks.machine[own], found)).any()
        if fits and found.sum() > count[own].sum():
            count[own] = found
    if outcome.bound is not None and outcome.bound >= count[own].sum():
        most[machine] = min(most[machine], int(outcome.bound))
