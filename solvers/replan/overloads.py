"""The fewest pairs that must leave, for no machine to be overloaded.

A pair that leaves can be dropped, or in MCSS be given a new machine. So each machine is a problem
of its own: to keep the most pairs within its limits.
"""

from dataclasses import dataclass

import numpy as np

from ...bounds.replan import most_staying
from ...core.arrays import Indices, Ints
from ...core.backend import Backend
from ...core.deadline import Deadline
from ...core.model import ModelBuilder
from ...formulations.replan import add_layout
from ...heuristics.replan.assigning import assign_pairs
from ...heuristics.replan.placing import in_order
from ...heuristics.replan.shedding import lightest_staying
from ...problems.base import Infeasibility
from ...problems.placement import UNSERVED, Chunks
from ...problems.replan.instance import ReplanInstance


@dataclass(frozen=True)
class OverloadRepair:
    """The pairs that are `staying` overload nothing. No such choice lets fewer than `least` go."""

    staying: Indices
    leaving: int
    least: int


def repair_overloads(
    replan: ReplanInstance, backend: Backend, deadline: Deadline
) -> OverloadRepair:
    """By a greedy choice and its bound. Where these leave the limit in doubt, by models."""
    homes = replan.homes
    over = replan.overloaded(homes)[homes.machine]
    if not over.any():
        return OverloadRepair(replan.home, 0, 0)
    chunks = homes[over]
    count, most = lightest_staying(replan, chunks), most_staying(replan, chunks)
    pairs = int(chunks.count.sum())
    unsettled = np.flatnonzero(np.bincount(chunks.machine, count, len(most)) < most)
    for done, machine in enumerate(unsettled.tolist()):
        if pairs - count.sum() <= replan.max_moves or deadline.expired:
            break
        share = deadline.part(2 / (len(unsettled) - done))
        _settle(replan, backend, chunks, machine, count, most, share)
    kept = homes.count.copy()
    kept[over] = count
    staying = in_order(Chunks(homes.topic, homes.machine, kept))
    assigned = assign_pairs(replan, staying, replan.home != UNSERVED)
    return OverloadRepair(assigned, pairs - int(count.sum()), pairs - int(most.sum()))


def too_few_moves(
    replan: ReplanInstance, overload: str, least: int, enough: int | None
) -> Infeasibility:
    """`overload` is the first violation, and `enough` the moves of a checked plan."""
    most = replan.max_moves
    overloaded = int(replan.overloaded(replan.homes).sum())
    others = f" (other overloaded machines: {overloaded - 1:,})" if overloaded > 1 else ""
    verdict = "cannot mend that" if least > most else "may not be enough to mend that"
    would_do = f"It takes at least {least:,} moves"
    if enough is not None:
        proof = "the fewest" if enough == least else f"enough, though {least:,} may be enough too"
        would_do = f"It would do to have --max-moves {enough}, which is {proof}"
    facts = {
        "machines_overloaded": overloaded,
        "max_moves": most,
        "moves_at_least": least,
        "would_do": {} if enough is None else {"max_moves": enough},
    }
    return Infeasibility(f"{overload}{others}, and --max-moves {most} {verdict}. {would_do}", facts)


def _settle(
    replan: ReplanInstance,
    backend: Backend,
    chunks: Chunks,
    machine: int,
    count: Ints,
    most: Ints,
    deadline: Deadline,
) -> None:
    """Raise one machine's `count`s and lower its `most`, until they meet."""
    own = np.flatnonzero(chunks.machine == machine)
    topic, builder = chunks.topic[own], ModelBuilder(maximize=True)
    total = np.zeros(replan.workload.topics, np.int64)
    total[topic] = chunks.count[own]
    layout = add_layout(builder, replan, total, np.array([machine]), np.ones(len(total)))
    model = builder.build()
    start = np.zeros(model.columns)
    layout.write(start, in_order(Chunks(topic, chunks.machine[own], count[own])))
    outcome = backend.solve(model, deadline, start=start)
    if outcome.values is not None:
        found = outcome.values[layout.pairs[:, 0]].astype(np.int64)
        fits = not replan.overloaded(Chunks(topic, chunks.machine[own], found)).any()
        if fits and found.sum() > count[own].sum():
            count[own] = found
    if outcome.bound is not None and outcome.bound >= count[own].sum():
        most[machine] = min(most[machine], int(outcome.bound))
