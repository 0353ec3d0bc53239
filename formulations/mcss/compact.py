"""The compact model of MCSS: the merged model, with its pairs and copies counted by machine."""

import numpy as np

from ...core.arrays import Flags, Floats
from ...core.model import ModelBuilder
from ...problems.mcss.instance import Mcss
from ...problems.placement import Chunks
from ..counts import add_counts
from .choices import Choices
from .merged import add_merged, limit_in_units, merged_size, tie_weightless


class CompactModel:
    """Exact for any limits and rates. It grows with topics × machines."""

    name = "compact"

    @staticmethod
    def size(instance: Mcss, choices: Choices, most: int) -> float:
        topics = int(np.count_nonzero(choices.forced + choices.candidates))
        return merged_size(instance, choices) + (4 + 2 * len(instance.limits)) * topics * most

    def __init__(self, instance: Mcss, choices: Choices, fewest: int, most: int) -> None:
        builder = ModelBuilder()
        self.merged = merged = add_merged(builder, instance, choices, fewest, most)
        order = np.argsort(-instance.workload.rate[merged.topics], kind="stable")
        topics = merged.topics[order]
        total, kind = (choices.forced + choices.candidates)[topics], np.zeros(most, np.int64)
        most_here = np.minimum(total, choices.per_copy[topics])
        self.counts = counts = add_counts(builder, topics, total, most_here, kind, 0.0)
        self.used = used = builder.columns("used", most, machine=range(most))
        builder.add(merged.count_rows(builder)[order, None], counts.pairs)
        copies = builder.rows(len(topics), lower=0, upper=0)
        builder.add(copies[:, None], counts.hosts)
        builder.add(copies, merged.copies[order], -1.0)
        fleet = builder.rows(1, lower=0, upper=0)
        builder.add(fleet, used)
        builder.add(fleet, merged.machines, -1.0)
        used_first = builder.rows(max(most - 1, 0), lower=0)
        builder.add(used_first, used[:-1])
        builder.add(used_first, used[1:], -1.0)
        for limit in range(len(instance.limits)):
            host, pair, ceiling = limit_in_units(instance, limit, topics)
            rows = builder.rows(most, "load", upper=0, limit=limit, machine=range(most))
            counts.add_load(builder, rows, host, pair)
            builder.add(rows, used, -min(ceiling, np.sum(host + pair * most_here)))
        tie_weightless(builder, instance, topics, counts.hosts, used)
        self.model = builder.build()

    def read(self, values: Floats) -> tuple[Flags, Chunks]:
        return self.merged.read(values), self.counts.read(values)

    def write(self, taken: Flags, chunks: Chunks) -> Floats | None:
        """The point of a plan, or None if the model cannot express it."""
        values = np.zeros(self.model.columns)
        if not self.counts.write(values, chunks):
            return None
        values[self.used] = values[self.counts.hosts].any(axis=0)
        copies = np.bincount(chunks.topic, minlength=len(self.merged.place))
        self.merged.write(values, taken, copies, int(values[self.used].sum()))
        return values
