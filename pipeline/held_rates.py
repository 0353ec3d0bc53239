"""Rates read on the driver: for a broker's export, and where topics have more than a rate."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ..core.arrays import Floats, Indices, Ints
from ..core.arrow import compute, from_numpy, to_numpy
from ..core.errors import InputError
from ..core.table import Table
from ..instances.text.names import find_column, refuse_misspelt
from ..instances.text.totals import TOTAL, find_total
from ..problems.ids import number_ids
from .options import Merge, Options, Statistic
from .prometheus import is_query_result, read_query_result
from .raw.columns import Role
from .raw.held import HeldRows
from .raw.source import Source, open_source
from .report import Input, RatesRead


@dataclass(frozen=True)
class HeldRates:
    """Each ``topic`` once and in order, with its ``rate``, and maybe ``size`` and ``required``."""

    topics: Table
    period: float | None
    read: Input

    @staticmethod
    def of(topics: Table, period: float | None, read: Input) -> "HeldRates":
        order = compute.sort_indices(topics.data.column("topic"))
        data = topics.data.take(order)
        in_order = Table(data, topics.source, lambda row: topics.where(order[row].as_py()))
        return HeldRates(in_order, period, read)

    def extend(self, topics: pa.Table) -> pa.Table:
        """These topics with our columns beyond the rate, null for a topic that we lack."""
        own = self.topics.data
        known = own.column("topic").cast(topics.column("topic").type).combine_chunks()
        rows = compute.index_in(topics.column("topic"), value_set=known)
        for name in own.column_names[2:]:
            topics = topics.append_column(name, own.column(name).take(rows))
        return topics


def open_rates(options: Options) -> Source | HeldRates:
    """A table of plain rates, which is left to be read, or else the rates themselves."""
    assert options.rates is not None
    if is_query_result(options.rates):
        topics, read = read_query_result(options.rates, options)
        return HeldRates.of(topics, options.timing.period, read)
    if options.timing.statistic != Statistic.MEAN:
        raise InputError("--statistic needs --events and --window, or a Prometheus range query")
    roles = [
        Role("topic", "--rate-topic-column", options.rate_topic_column, 0),
        Role("rate", "--rate-column", options.rate_column, 1),
    ]
    if options.size_column:
        roles.append(Role("size", "--size-column", options.size_column))
    if options.bytes_column:
        roles.append(Role("bytes", "--bytes-column", options.bytes_column))
    source = open_source(options.rates, roles, options.header)
    for name in ["required"] if len(roles) > 2 else ["size", "required"]:
        if _has_spare_column(source, name):
            roles.append(Role(name, f"the column {name}", optional=True))
    if len(roles) == 2:
        return source
    return read_rates(open_source(options.rates, roles, options.header), options)


def read_rates(source: Source, options: Options) -> HeldRates:
    """The same rates, counts and faults as `rates_from_table` finds on Spark."""
    rows = HeldRows(source)
    rows.require("topic", "rate")
    rate, size = _amounts(rows, options.decimal)
    if (total := find_total(rows.table.data.column("topic"), rate)) is not None:
        rows.refuse(np.arange(len(rate)) == total, lambda _: TOTAL)
    table, rate = rows.kept(options.skip_malformed), rate[rows.sound]
    ids, topic = number_ids(table.ids("topic"))
    first = np.unique(topic, return_index=True)[1]
    conflicts = _conflicts(table, "rate", rate, topic, first, options)
    columns = {"topic": ids, "rate": from_numpy(_merged(rate, topic, len(ids), options))}
    if size is not None:
        size = size[rows.sound]
        conflicts |= _conflicts(table, "size", size, topic, first, options)
        sizes = _merged_sizes(size, rate, topic, len(ids), options)
        columns["size"] = pa.array(sizes, mask=np.isnan(sizes))
    if "required" in source.columns:
        marks = np.bincount(topic, table.optional_flags("required"), len(ids))
        columns["required"] = pa.array(marks > 0)
    read = RatesRead(
        path=str(source.path),
        columns=source.columns,
        rows=len(rows.table),
        malformed=rows.faults.count,
        duplicates_merged=len(table) - len(ids),
        conflicts_merged=len(conflicts),
    )
    data = pa.Table.from_arrays(list(columns.values()), list(columns))
    topics = Table(data, table.source, lambda row: table.where(int(first[row])))
    return HeldRates.of(topics, options.timing.period, read)


def total_rate(rates: HeldRates, copies: Floats | float = 1.0) -> float:
    """The sum of the rates, each as many times as `copies` says."""
    with np.errstate(over="ignore", invalid="ignore"):
        total = float(np.sum(to_numpy(rates.topics.data.column("rate")) * copies))
    if not np.isfinite(total):
        raise InputError(f"{rates.read.path}: the sum of the rates overflows. Rescale them")
    return total


def _has_spare_column(source: Source, name: str) -> bool:
    for part in source.parts:
        names, taken = part.names or (), part.positions.values()
        if find_column(part.path, names, name) not in (None, *taken):
            return True
        refuse_misspelt(part.path, [own for at, own in enumerate(names) if at not in taken], name)
    return False


def _amounts(rows: HeldRows, decimal: str | None) -> tuple[Floats, Floats | None]:
    """Each row's rate, and its size, which is NaN where it is not known."""
    rate = rows.amounts("rate", decimal)
    if "size" in rows.source.columns:
        return rate, rows.amounts("size", decimal, absent="nan")
    if "bytes" not in rows.source.columns:
        return rate, None
    total, unknown = rows.amounts("bytes", decimal, absent="nan"), np.full(len(rate), np.nan)
    rows.refuse((total > 0) & (rate == 0), lambda _: "has bytes, but its rate is 0")
    return rate, np.divide(total, rate, out=unknown, where=(rate > 0) & rows.sound)


def _conflicts(
    table: Table, name: str, values: Floats, topic: Indices, first: Ints, options: Options
) -> set[int]:
    """The topics whose rows differ in these values. Any such needs ``--merge-rates``."""
    earlier = values[first[topic]]
    rows = np.flatnonzero((values != earlier) & ~(np.isnan(values) & np.isnan(earlier)))
    topics = set(topic[rows].tolist())
    if topics and options.merge_rates is None:
        row = int(rows[0])
        here, there = (f"{it[row]:.15g}".replace("nan", "empty") for it in (values, earlier))
        raise table.error(
            row,
            f"topic {table.data.column('topic')[row].as_py()!r} has {name} {here} here, and "
            f"{there} at {table.where(int(first[topic[row]]))}. --merge-rates max, mean or sum "
            f"accepts such topics ({len(topics):,} in all)",
        )
    return topics


def _largest(values: Floats, topic: Indices, topics: int) -> Floats:
    largest = np.full(topics, np.nan)
    np.fmax.at(largest, topic, values)
    return largest


def _merged(rate: Floats, topic: Indices, topics: int, options: Options) -> Floats:
    if options.merge_rates in (None, Merge.MAX):
        return _largest(rate, topic, topics)
    order = np.argsort(rate)  # as on Spark, for a sum of fractions depends on its order
    total = np.bincount(topic[order], rate[order], topics).astype(np.float64)
    return total if options.merge_rates == Merge.SUM else total / np.bincount(topic)


def _merged_sizes(
    size: Floats, rate: Floats, topic: Indices, topics: int, options: Options
) -> Floats:
    """Where rates are added or averaged, the mean size by rate keeps the bytes right."""
    largest = _largest(size, topic, topics)
    if options.merge_rates in (None, Merge.MAX):
        return largest
    known = ~np.isnan(size)
    messages = np.bincount(topic[known], rate[known], topics)
    volume = np.bincount(topic[known], (size * rate)[known], topics)
    differ = largest != -_largest(-size, topic, topics)
    return np.divide(volume, messages, out=largest, where=differ & (messages > 0))
