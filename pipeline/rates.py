"""The topics' rates from a table: a row for each topic, or Grafana's column for each.

Topics are few beside the pairs, so the driver reads them.
"""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from ..core.arrays import Floats, Indices, Ints
from ..core.arrow import compute, from_numpy, text_column, with_nulls
from ..core.errors import InputError
from ..core.table import Table
from ..instances.paths import AnyPath
from ..instances.text.files import parts
from ..instances.text.layout import find_layout
from ..instances.text.names import count_known, means, refuse_misspelt
from ..instances.text.rows import Rows, matching
from ..instances.text.source import Role, Source, open_source, typed_layout
from ..problems.ids import number_ids
from ..problems.workload import pair_keys
from .options import Merge, Options, Statistic
from .prometheus import is_query_result, read_query_result, refuse_rising
from .report import Input, QueryRead, RatesRead

_BYTES_PER_ROW = 100
_KEYS = ("publisher", "topic")


@dataclass(frozen=True)
class Rates:
    """Each ``topic`` once and in order, with its ``rate``, and maybe ``size`` and ``required``."""

    topics: Table
    period: float | None
    read: Input

    @staticmethod
    def of(topics: Table, period: float | None, read: Input) -> "Rates":
        order = compute.sort_indices(topics.data.column("topic"))
        data = topics.data.take(order)
        in_order = Table(data, topics.source, lambda row: topics.where(order[row].as_py()))
        return Rates(in_order, period, read)

    def extend(self, topics: pa.Table) -> pa.Table:
        """These topics with our columns beyond the rate, null for a topic that we lack."""
        own = self.topics.data
        for name in own.column_names[2:]:
            known = own.column("topic").cast(topics.column("topic").type).combine_chunks()
            rows = compute.index_in(topics.column("topic"), value_set=known)
            topics = topics.append_column(name, own.column(name).take(rows))
        return topics


def read_rates(options: Options) -> Rates:
    assert options.rates is not None
    if is_query_result(options.rates):
        topics, read = read_query_result(options.rates, options)
    elif options.byte_rates:
        raise InputError("--byte-rates needs a Prometheus result as --rates")
    elif series := _open_series(options.rates, options):
        topics, read = _from_series(series, options)
    else:
        topics, read = _from_rows(_open_rows(options.rates, options), options)
    return Rates.of(topics, options.timing.period, read)


def read_publications(options: Options) -> tuple[Rates, Table]:
    """Each publisher's rate on each topic. A topic has their sum, and the mean of their sizes."""
    assert options.publications is not None
    publisher = Role("publisher", "--publisher-column", options.publisher_column, 0)
    source = _open_rows(options.publications, options, publisher)
    rows, read = _from_rows(source, options)
    (ids, topic), rate = number_ids(rows.ids("topic")), rows.amounts("rate")
    summed = replace(options, merge_rates=Merge.SUM)
    columns = {"topic": ids, "rate": from_numpy(_merged(rate, topic, len(ids), summed))}
    if "size" in rows.data.column_names:
        sizes = _merged_sizes(rows.optional_amounts("size"), rate, topic, len(ids), summed)
        columns["size"] = with_nulls(sizes)
    data = pa.Table.from_arrays(list(columns.values()), list(columns))
    topics = Table(data, rows.source, lambda row: rows.where(int(np.argmax(topic == row))))
    return Rates.of(topics, options.timing.period, read), rows


def total_rate(path: object, rate: Floats, copies: Floats | float = 1.0) -> float:
    """The sum of the rates, each as many times as `copies` says."""
    with np.errstate(over="ignore", invalid="ignore"):
        total = float(np.sum(rate * copies))
    if not np.isfinite(total):
        raise InputError(f"{path}: the sum of the rates overflows. Rescale them")
    return total


def _open_series(path: AnyPath, options: Options) -> Source | None:
    """A table with a column of times, whose other columns are named after the topics."""
    found = []
    for file in () if options.given("rate_topic_column rate_column") else parts(path):
        layout = typed_layout(file) or find_layout(file, ["topic", "rate"], options.dialect)
        names = layout.names or ()
        times = [at for at, name in enumerate(names) if means(name, "time")]
        if len(times) != 1 or count_known(names, ["topic", "rate", "value", "count"]):
            return None
        series = {f"the rate of {name}": at for at, name in enumerate(names) if at != times[0]}
        if len(series) < len(names) - 1 or not series:
            raise InputError(f"{file}: needs a column for each topic, each with its own name")
        found.append(replace(layout, roles=(("time", times[0]), *series.items())))
    return Source(path, found, options.dialect) if found else None


def _from_series(source: Source, options: Options) -> tuple[Table, QueryRead]:
    """As in a result of Prometheus, a step at which a topic has no value counts as zero."""
    if flag := options.given("size_column bytes_column merge_rates"):
        raise InputError(f"{flag} has no effect on a table with a column for each topic")
    rows, roles = Rows(source, _BYTES_PER_ROW * len(source.columns)), list(source.columns)[1:]
    timeless = ~matching(rows.table.data.column("time"), r"\d")
    rows.refuse(timeless, rows.about("time", "is no time"))
    columns = [_amounts(rows, role, roles, "null|undefined|nan") for role in roles]
    if not len(rows.kept(options.skip_malformed)):
        raise InputError(f"{source.path}: has no rows below its header")
    values = np.array(columns)[:, rows.sound]
    if not options.values_are_rates:
        refuse_rising(source.path, list(values))
    steps, statistic = values.shape[1], options.timing.statistic
    ranked = np.sort(np.nan_to_num(values))
    rank = steps if statistic == Statistic.PEAK else -(-95 * steps // 100)
    rate = ranked.mean(axis=1) if statistic == Statistic.MEAN else ranked[:, rank - 1]
    read = QueryRead(**rows.summary, steps=steps, gaps=int(np.isnan(values).sum()))
    data = [text_column(list(source.columns.values())[1:]), from_numpy(rate)]
    path, read = str(source.path), replace(read, columns={})
    return Table(pa.Table.from_arrays(data, ["topic", "rate"]), path, lambda _: path), read


def _open_rows(path: AnyPath, options: Options, *before: Role) -> Source:
    if options.timing.statistic != Statistic.MEAN:
        raise InputError("--statistic needs --events and --window, or a Prometheus range query")
    roles = [
        Role("topic", "--rate-topic-column", options.rate_topic_column, len(before)),
        Role("rate", "--rate-column", options.rate_column, len(before) + 1),
        Role("size", "--size-column", options.size_column, optional=True),
        Role("required", optional=True),
    ]
    roles += [Role("machine", optional=True)] if before else []
    if options.bytes_column:
        roles[2] = Role("bytes", "--bytes-column", options.bytes_column)
    source = open_source(path, [*before, *roles], options.dialect)
    spare = [name for name in source.layout.names or () if name not in source.columns.values()]
    for role in roles:
        if role.name not in source.columns:
            refuse_misspelt(path, spare, role.name)
    return source


def _from_rows(source: Source, options: Options) -> tuple[Table, RatesRead]:
    """Rows that repeat a topic's rate are merged. Different rates need ``--merge-rates``.

    Where the rows have publishers, each publisher's topics are apart from the others'.
    """
    rows, keys = Rows(source, _BYTES_PER_ROW), [it for it in _KEYS if it in source.columns]
    rows.require(*keys, "rate")
    roles = [role for role in ("rate", "size", "bytes") if role in source.columns]
    rate, size = _amounts(rows, "rate", roles), None
    if len(roles) > 1:
        size = _amounts(rows, roles[1], roles, absent="nan")
    if size is not None and "bytes" in roles:
        rows.refuse((size > 0) & (rate == 0), lambda _: "has bytes, but its rate is 0")
        size = np.divide(size, rate, out=np.full(len(rate), np.nan), where=rate > 0)
    rows.refuse_total(rate)
    table, rate = rows.kept(options.skip_malformed), rate[rows.sound]
    numbers = [number_ids(table.ids(key))[1] for key in keys]
    _, first, topic = np.unique(pair_keys(numbers[0], numbers[-1]), True, True)
    ids = {key: table.ids(key).take(from_numpy(first)).combine_chunks() for key in keys}
    conflicts = _conflicts(table, "rate", rate, topic, first, options)
    columns = ids | {"rate": from_numpy(_merged(rate, topic, len(first), options))}
    if size is not None:
        conflicts |= _conflicts(table, "size", size[rows.sound], topic, first, options)
        columns["size"] = with_nulls(
            _merged_sizes(size[rows.sound], rate, topic, len(first), options)
        )
    if "machine" in source.columns:
        columns["machine"] = table.data["machine"].take(from_numpy(first))
    if "required" in source.columns:
        marks = np.bincount(topic, table.optional_flags("required"), len(first))
        columns["required"] = pa.array(marks > 0)
    read = RatesRead(
        **rows.summary, duplicates_merged=len(table) - len(first), conflicts_merged=len(conflicts)
    )
    data = pa.Table.from_arrays(list(columns.values()), list(columns))
    return Table(data, table.source, lambda row: table.where(int(first[row]))), read


def _amounts(rows: Rows, role: str, beside: list[str], absent: str = "") -> Floats:
    values = rows.numbers(role, beside, absent)
    rows.refuse(values < 0, rows.about(role, "is negative"))
    return np.abs(values)


def _conflicts(
    table: Table, name: str, values: Floats, topic: Indices | Ints, first: Ints, options: Options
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


def _largest(values: Floats, topic: Indices | Ints, topics: int) -> Floats:
    largest = np.full(topics, np.nan)
    np.fmax.at(largest, topic, values)
    return largest


def _merged(rate: Floats, topic: Indices | Ints, topics: int, options: Options) -> Floats:
    if options.merge_rates in (None, Merge.MAX):
        return _largest(rate, topic, topics)
    order = np.argsort(rate)  # a sum of fractions depends on its order
    total = np.bincount(topic[order], rate[order], topics).astype(np.float64)
    return total if options.merge_rates == Merge.SUM else total / np.bincount(topic)


def _merged_sizes(
    size: Floats, rate: Floats, topic: Indices | Ints, topics: int, options: Options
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
