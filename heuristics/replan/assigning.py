"""From counts to a machine for each pair, with as many pairs at home as the counts allow."""

import numpy as np
from numba import njit

from ...core.arrays import Flags, Indices, Ints, ranks_within
from ...problems.placement import UNSERVED, Chunks
from ...problems.replan.instance import ReplanInstance
from .placing import in_order

_MOST_MEETINGS = 10_000_000


def assign_pairs(replan: ReplanInstance, chunks: Chunks, selected: Flags | None = None) -> Indices:
    """Assign the `selected` pairs, by default all, to chunks that are in order.

    Pairs stay at home first. The places left go to those that the start served, and then to others.
    """
    home, topic = replan.home, replan.workload.topic
    selected = np.ones(len(home), np.bool_) if selected is None else selected
    at_home, first = replan.chunk_of_pairs(chunks, home), replan.topic_starts(chunks)
    served, count = replan.baseline.machine != UNSERVED, chunks.count.copy()
    return _assign(topic, selected, served, at_home, first, first.copy(), chunks.machine, count)


def aligned(replan: ReplanInstance, machine: Indices) -> Indices:
    """A plan that was made without regard to the start, as close to the start as renaming gets it.

    Each machine takes the place of one of equal capacity, those with most pairs in common first.
    """
    chunks, selected = replan.chunks(machine), None
    if replan.elastic:
        selected, number = machine != UNSERVED, np.unique(chunks.machine, return_inverse=True)[1]
        kind = np.zeros(max(int(number.max(initial=-1)) + 1, replan.machines), np.int64)
        chunks = Chunks(chunks.topic, number, chunks.count)
    else:
        kind = np.unique(replan.capacity[:-1, 0], return_inverse=True)[1]
        count = chunks.count * ~replan.baseline.closed[chunks.machine]
        chunks = in_order(Chunks(chunks.topic, chunks.machine, count))
    name = _names(replan, chunks, kind)
    renamed = in_order(Chunks(chunks.topic, name[chunks.machine], chunks.count))
    return assign_pairs(replan, renamed, selected)


def with_idle_served(replan: ReplanInstance, machine: Indices) -> Indices:
    """A topic that has fallen silent loads and costs nothing, so its pairs need not stop.

    They stay at home, or go to the first machine that is paid for anyway.
    """
    stopped = replan.idle[machine[replan.idle] == UNSERVED]
    if len(stopped) == 0:
        return machine
    paid = np.bincount(machine[machine != UNSERVED]) > 0
    hosts = np.flatnonzero(paid) if replan.elastic else replan.open
    if len(hosts):
        machine, home = machine.copy(), replan.home[stopped]
        machine[stopped] = np.where(np.isin(home, hosts), home, hosts[0])
    return machine


def _names(replan: ReplanInstance, chunks: Chunks, kind: Ints) -> Ints:
    """For each machine in use, the number that it takes."""
    new, old = _by_pairs_in_common(replan, chunks)
    alike = kind[new] == kind[old]
    name, taken = np.full(len(kind), -1), np.zeros(len(kind), np.bool_)
    _match(new[alike], old[alike], name, taken)
    nameless = np.flatnonzero((name < 0) & (np.bincount(chunks.machine, minlength=len(kind)) > 0))
    vacant = replan.open[~taken[replan.open]]
    if replan.elastic:
        name[nameless] = np.r_[vacant, replan.machines + np.arange(len(kind))][: len(nameless)]
    else:
        nameless, vacant = (
            some[np.argsort(kind[some], kind="stable")] for some in (nameless, vacant)
        )
        rank = ranks_within(np.bincount(kind[nameless]))
        name[nameless] = vacant[np.searchsorted(kind[vacant], kind[nameless]) + rank]
    return name


def _by_pairs_in_common(replan: ReplanInstance, chunks: Chunks) -> tuple[Ints, Ints]:
    """New and old machines that share a topic. The most widespread topics may be left out."""
    homes, first = replan.homes, replan.topic_starts(replan.homes)
    hosts = np.diff(first)[chunks.topic]
    fewest_first = np.sort(hosts)
    too_many = fewest_first[np.cumsum(fewest_first) > _MOST_MEETINGS]
    hosts *= hosts < too_many.min(initial=_MOST_MEETINGS)
    own = np.repeat(np.arange(len(hosts)), hosts)
    other = first[chunks.topic[own]] + ranks_within(hosts)
    keys, meeting = np.unique(chunks.machine[own] << 32 | homes.machine[other], return_inverse=True)
    common = np.bincount(meeting, np.minimum(chunks.count[own], homes.count[other]))
    keys = keys[np.argsort(-common, kind="stable")]
    return keys >> 32, keys & 0xFFFFFFFF


@njit(cache=True)
def _match(new: Ints, old: Ints, name: Ints, taken: Flags) -> None:
    for at in range(len(new)):
        if name[new[at]] < 0 and not taken[old[at]]:
            name[new[at]], taken[old[at]] = old[at], True


@njit(cache=True)
def _assign(
    topic: Indices,
    selected: Flags,
    served: Flags,
    at_home: Indices,
    first: Ints,
    current: Ints,
    machine: Ints,
    count: Ints,
) -> Indices:
    placed = np.empty(len(topic), np.int32)
    for pair in range(len(topic)):
        chunk, placed[pair] = at_home[pair], UNSERVED
        if selected[pair] and chunk >= 0 and count[chunk] > 0:
            placed[pair] = machine[chunk]
            count[chunk] -= 1
    for turn in (True, False):
        for pair in range(len(topic)):
            if selected[pair] and served[pair] == turn and placed[pair] == UNSERVED:
                t = topic[pair]
                while current[t] < first[t + 1] and count[current[t]] == 0:
                    current[t] += 1
                if current[t] < first[t + 1]:
                    placed[pair] = machine[current[t]]
                    count[current[t]] -= 1
    return placed
