"""The merged-machine model: a relaxation by itself, and the first part of each exact model.

    minimise    machine price · M + Σ host price · c[t] + Σ pair price · (forced + x)
    subject to  each subscriber's x covers its need
                x[p] ≤ c[t],  pairs of t ≤ per_copy[t] · c[t],  c[t] ≤ M
                Σ host load · c[t] + Σ pair load · pairs of t ≤ capacity · M, for each limit

x picks the open pairs, c[t] counts the machines that host t, and M is the size of the fleet.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.arrays import Flags, Floats, Ints
from ...core.model import ModelBuilder
from ...core.numbers import common_unit, in_whole_units
from ...problems.mcss.instance import Mcss
from ..cover_cuts import cover_cuts
from .choices import Choices


@dataclass(frozen=True)
class Merged:
    """The model's columns. `topics` are those that can be served; `place` is a topic's position."""

    choices: Choices
    topics: Ints
    place: Ints
    taken: Ints
    copies: Ints
    machines: Ints

    def read(self, values: Floats) -> Flags:
        return values[self.taken] > 0.5

    def write(self, values: Floats, taken: Flags, copies: Ints, machines: int) -> None:
        values[self.taken] = taken
        values[self.copies] = copies[self.topics]
        values[self.machines] = machines

    def count_rows(self, builder: ModelBuilder) -> Ints:
        """Add a row for each topic that says: what the caller adds to it equals its pairs."""
        forced = self.choices.forced[self.topics]
        rows = builder.rows(len(self.topics), lower=forced, upper=forced)
        builder.add(rows[self.place[self.choices.topic]], self.taken, -1.0)
        return rows


def merged_size(instance: Mcss, choices: Choices) -> int:
    """About how many non-zeros the model has."""
    topics = np.count_nonzero(choices.forced + choices.candidates)
    return (6 + len(instance.limits)) * len(choices.topic) + 4 * int(topics)


def add_merged(
    builder: ModelBuilder,
    instance: Mcss,
    choices: Choices,
    fewest: int,
    most: int,
    cuts: bool = True,
) -> Merged:
    """Add the model, for fleets of `fewest` to `most` machines."""
    prices, most_pairs = instance.prices, choices.forced + choices.candidates
    topics = np.flatnonzero(most_pairs)
    builder.offset += float(np.sum(choices.forced * prices.pair))
    subscriber = np.searchsorted(instance.workload.start, choices.pair, "right") - 1
    who = {"subscriber": subscriber, "topic": choices.topic}
    merged = Merged(
        choices,
        topics,
        np.cumsum(most_pairs > 0) - 1,
        builder.columns("serve", len(choices.topic), cost=prices.pair[choices.topic], **who),
        builder.columns(
            "copies",
            len(topics),
            cost=prices.host[topics],
            upper=np.minimum(most_pairs[topics], most),
            topic=topics,
        ),
        builder.columns("machines", 1, cost=prices.machine, upper=most),
    )
    builder.add(builder.rows(1, lower=fewest), merged.machines)
    covers = (choices.start, choices.weight, choices.need, merged.taken, cuts)
    unit = (choices.whole and common_unit(instance.workload.rate)) or 1.0
    add_covers(builder, *covers, unit=unit, subscriber=subscriber[choices.start[:-1]])
    _add_copies(builder, merged, fewest, who)
    for limit in range(len(instance.limits)):
        _add_total_load(builder, merged, instance, limit)
    return merged


def limit_in_units(instance: Mcss, limit: int, topics: Ints) -> tuple[Floats, Floats, float]:
    """The topics' host and pair loads and the ceiling, as small whole numbers where possible."""
    limits = instance.limits
    loads = np.concatenate([limits.host_load[topics, limit], limits.pair_load[topics, limit]])
    loads, ceiling, _ = in_whole_units(loads, limits.ceiling[limit : limit + 1])
    return loads[: len(topics)], loads[len(topics) :], float(ceiling[0])


def tie_weightless(
    builder: ModelBuilder, instance: Mcss, topics: Ints, hosts: Ints, used: Ints
) -> None:
    """A copy that counts against no limit, such as one of empty messages, still needs a machine."""
    limits = instance.limits
    weightless = ~(limits.host_load[topics] + limits.pair_load[topics]).any(axis=1)
    rows = builder.rows(hosts[weightless].shape, upper=0)
    builder.add(rows, hosts[weightless])
    builder.add(rows, used, -1.0)


def add_covers(
    builder: ModelBuilder,
    start: Ints,
    weight: Floats,
    need: Floats,
    taken: Ints,
    cuts: bool = True,
    **label: Any,
) -> None:
    """Each subscriber's need, with its cover cuts. `taken` has the column of each pair."""
    owner = np.repeat(np.arange(len(need)), np.diff(start))
    builder.add(builder.rows(len(need), "need", lower=need, **label)[owner], taken, weight)
    for found in cover_cuts(start, weight, need) if cuts else ():
        rows = builder.rows(len(found.owner), "cut", lower=found.least)
        builder.add(rows[found.cut], taken[found.item])


def _add_copies(builder: ModelBuilder, merged: Merged, fewest: int, who: dict[str, Any]) -> None:
    choices, topics = merged.choices, merged.topics
    forced, place = choices.forced[topics], merged.place[choices.topic]
    optional = np.flatnonzero(forced[place] == 0)
    keys = {kind: numbers[optional] for kind, numbers in who.items()}
    hosted = builder.rows(len(optional), "hosted", upper=0, **keys)
    builder.add(hosted, merged.taken[optional])
    builder.add(hosted, merged.copies[place[optional]], -1.0)
    enough = builder.rows(len(topics), "room", lower=forced, topic=topics)
    builder.add(enough, merged.copies, choices.per_copy[topics])
    builder.add(enough[place], merged.taken, -1.0)
    known = np.flatnonzero(forced)
    least = choices.copies(choices.forced)[topics[known]]
    rows = builder.rows(len(known), "fewest_copies", lower=least, topic=topics[known])
    builder.add(rows, merged.copies[known])
    wide = np.flatnonzero(choices.copies(choices.forced + choices.candidates)[topics] > fewest)
    within_fleet = builder.rows(len(wide), "within_fleet", upper=0, topic=topics[wide])
    builder.add(within_fleet, merged.copies[wide])
    builder.add(within_fleet, merged.machines, -1.0)


def _add_total_load(builder: ModelBuilder, merged: Merged, instance: Mcss, limit: int) -> None:
    choices, limits, topics = merged.choices, instance.limits, merged.topics
    host, pair, ceiling = limit_in_units(instance, limit, topics)
    stated = np.sum(limits.host_load[topics, limit] + limits.pair_load[topics, limit])
    unit = float(stated / np.sum(host + pair)) if stated else 1.0
    forced = np.sum(choices.forced[topics] * pair)
    row = builder.rows(1, "limit", upper=-forced, unit=unit, limit=limit)
    builder.add(row, merged.copies, host)
    builder.add(row, merged.taken, pair[merged.place[choices.topic]])
    builder.add(row, merged.machines, -ceiling)
