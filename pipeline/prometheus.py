"""The result of a Prometheus query as rates: an instant vector, or a statistic of a range."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from ..core.arrays import Floats
from ..core.arrow import from_numpy, text_column, to_numpy
from ..core.errors import InputError, unknown_name
from ..core.table import Table
from ..instances.paths import AnyPath
from ..instances.text.files import opening
from ..instances.text.names import means, plain
from ..instances.text.objects import Node, read_documents
from ..instances.text.rows import malformed_error
from .options import Merge, Options, Statistic
from .report import QueryRead

_FETCH = "Fetch /api/v1/query_range with query=sum by (topic) (rate(COUNTER[5m]))"
_OR_RATES = f"{_FETCH}, or pass --values-are-rates if these are rates"
_RESULT = re.compile(rb'\{.*?"(resultType":"|errorType":"|result":\[\{"metric":)')
_NAMES_A_RATE = re.compile(r"(?i)(?:(?<![a-z])i?|minute|mean)rate|per_?sec")
_NEVER_A_TOPIC = {"__name__", "job", "instance"}
_MERGES: dict[Merge, Callable[[list[float]], float]] = {
    Merge.MAX: max,
    Merge.SUM: sum,
    Merge.MEAN: lambda values: sum(values) / len(values),
}

_Samples = dict[float, list[float]]
"""For each step's time, the values of a topic's series. A step with only bad ones has none."""


def is_query_result(path: AnyPath) -> bool:
    return bool(_RESULT.match(opening(path)))


def read_query_result(path: AnyPath, options: Options) -> tuple[Table, QueryRead]:
    """The topics' rates, with their sizes if ``--byte-rates`` has a second result."""
    topics, read = _read(path, options)
    if options.byte_rates is None:
        return topics, read
    # The peaks of messages and of bytes may fall at different times, so a size is of the means.
    means = replace(options, timing=replace(options.timing, statistic=Statistic.MEAN))
    messages = to_numpy(_read(path, means)[0].data["rate"]).tolist()
    volume = dict(zip(*_read(options.byte_rates, means)[0].data.to_pydict().values(), strict=True))
    names = topics.data["topic"].to_pylist()
    if volume.keys().isdisjoint(names):
        raise InputError(f"{options.byte_rates}: has none of the topics of {path}. Use one label")
    sizes = [
        volume[name] / rate if rate and volume.get(name) else None
        for name, rate in zip(names, messages, strict=True)
    ]
    return replace(
        topics, data=topics.data.append_column("size", pa.array(sizes, pa.float64()))
    ), read


def _read(path: AnyPath, options: Options) -> tuple[Table, QueryRead]:
    """A topic's series are merged step by step, and the statistic is taken after that."""
    kind, series = _series(path, options)
    label = _topic_label(path, series, options.rate_topic_column)
    samples: dict[str, _Samples] = defaultdict(lambda: defaultdict(list))
    sources: dict[str, list[Node]] = defaultdict(list)
    faults, rows = [], 0
    for each in series:
        topic = each.object("metric").text(label, "")
        sources[topic].append(each)
        for time, value in _points(each, kind):
            rows += 1
            at_step = samples[topic][time if kind == "matrix" else 0]
            if cause := _fault(topic, label, value):
                faults.append(f"{each.place}: {cause}")
            else:
                at_step.append(abs(value))
    if faults and (not options.skip_malformed or len(faults) == rows):
        raise malformed_error(faults[0], len(faults), rows)
    steps = len({time for own in samples.values() for time in own})
    topics = [topic for topic, own in samples.items() if any(own.values())]
    repeated = [topic for topic in topics if len(sources[topic]) > 1]
    if repeated and options.merge_rates is None:
        raise _several_series(repeated, sources[repeated[0]], label)
    merge, statistic = _MERGES[options.merge_rates or Merge.SUM], options.timing.statistic
    rates = np.array([_rate(samples[topic], steps, merge, statistic) for topic in topics])
    read = QueryRead(
        path=str(path),
        columns={"topic": label},
        rows=rows,
        malformed=len(faults),
        duplicates_merged=sum(len(sources[topic]) - 1 for topic in repeated),
        conflicts_merged=len(repeated),
        steps=steps,
        gaps=sum(steps - len(samples[topic]) for topic in topics),
    )
    data = pa.Table.from_arrays([text_column(topics), from_numpy(rates)], ["topic", "rate"])
    return Table(data, str(path), lambda row: sources[topics[row]][0].place), read


def _series(path: AnyPath, options: Options) -> tuple[str, list[Node]]:
    if flag := options.given("rate_column size_column bytes_column decimal"):
        raise InputError(f"{flag} has no effect on a Prometheus result. --byte-rates gives sizes")
    answer, *others = read_documents(path, _FETCH)
    if others:
        raise InputError(f"{path}: holds several results. Give one: a longer step covers more time")
    if answer.text("status") != "success":
        raise answer.error(f"Prometheus refused the query: {answer.text('error', 'no cause')}")
    for warning in answer.items("warnings") if answer.has("warnings") else ():
        if not options.skip_malformed and not str(warning.value).startswith("PromQL info"):
            raise answer.error(
                f"Prometheus warned {warning.value!r}, so series may be missing or wrong. Fetch "
                "it again, or pass --skip-malformed to take it as it is"
            )
        logging.getLogger("pubsubopt").warning("%s: Prometheus warned: %r", path, warning.value)
    data = answer.object("data")
    kind = data.text("resultType")
    if kind not in ("vector", "matrix"):
        raise answer.error(f"is a {kind}, with no series for each topic. {_FETCH}")
    if kind == "vector" and options.timing.statistic != Statistic.MEAN:
        raise answer.error("is one instant, and --statistic needs /api/v1/query_range")
    series = data.items("result")
    if not series:
        raise answer.error("the query found no series. Check the metric's name and the time")
    points = [np.array(list(_points(each, kind))) for each in series]
    if not options.values_are_rates:
        _refuse_stored(series)
        refuse_rising(path, [own[:, 1] for own in points])
    if kind == "matrix" and not _on_one_grid([own[:, 0] for own in points]):
        raise answer.error(
            "its series are not on one grid of times. A range selector, such as METRIC[1h], gives "
            f"such raw samples, which cannot be added or compared. {_FETCH}"
        )
    return kind, series


def _refuse_stored(series: list[Node]) -> None:
    """A series has a name only if no function was applied."""
    for each in series:
        name = each.object("metric").text("__name__", "")
        if name.endswith("_total") or (name and not _NAMES_A_RATE.search(name)):
            raise each.error(
                f"{name} is a stored metric, so it most likely is a counter and not a rate. "
                f"{_OR_RATES.replace('COUNTER', name)}"
            )


def refuse_rising(path: AnyPath, values: list[Floats]) -> None:
    """A counter falls only at a restart."""
    finite = [own[np.isfinite(own)] for own in values]
    moving = [np.diff(own) for own in finite if len(own) and np.ptp(own)]
    changes = np.concatenate([np.empty(0), *moving])
    rises, falls = np.count_nonzero(changes > 0), np.count_nonzero(changes < 0)
    whole = all(np.array_equal(own, np.rint(own)) for own in finite)
    if rises > 10 * falls and (whole or 2 * rises >= len(changes)):
        raise InputError(
            f"{path}: its series only rise, but for restarts, as counters do. {_OR_RATES}"
        )


def _on_one_grid(times: list[Floats]) -> bool:
    """Whether all times are whole steps apart, where a step is the least within any series."""
    milliseconds = [np.unique(np.rint(own * 1000)) for own in times]
    steps = [np.diff(own).min() for own in milliseconds if len(own) > 1]
    return not steps or not np.any(np.diff(np.concatenate(milliseconds)) % min(steps))


def _topic_label(path: AnyPath, series: list[Node], choice: str | None) -> str:
    """The one asked for, or the one that means a topic, or the only one that could."""
    labels = sorted({label for each in series for label in each.object("metric").value})
    if choice is not None:
        if choice not in labels:
            raise InputError(
                f"{path}: --rate-topic-column: {unknown_name('label', choice, labels)}"
            )
        return choice
    possible = [label for label in labels if label not in _NEVER_A_TOPIC]
    if not possible:
        raise InputError(f"{path}: no label names a topic. {_FETCH}")
    exact = [label for label in possible if plain(label) == "topic"]
    possible = exact or [it for it in possible if means(it, "topic", "routing key")] or possible
    if len(possible) > 1:
        raise InputError(
            f"{path}: pass --rate-topic-column with the label that names the topic: "
            f"{', '.join(possible)}"
        )
    return possible[0]


def _points(series: Node, kind: str) -> Iterator[tuple[float, float]]:
    key = "values" if kind == "matrix" else "value"
    try:
        points = series.value[key] if kind == "matrix" else [series.value[key]]
        if not points:
            raise ValueError
        for time, value in points:
            yield float(time), float(value)
    except (KeyError, TypeError, ValueError, OverflowError):
        raise series.error(f'has no {key} of the form [time, "number"]. {_FETCH}') from None


def _fault(topic: str, label: str, value: float) -> str | None:
    if not topic:
        return f"has no label {label}"
    if 0 <= value < math.inf:
        return None
    cause = "is negative" if math.isfinite(value) else "is not finite"
    return f"rate {value:g} of topic {topic!r} {cause}"


def _several_series(repeated: list[str], series: list[Node], label: str) -> InputError:
    """Unlike two rows of a table, two series with the same value are no repeat."""
    return series[1].error(
        f"topic {repeated[0]!r} has another series at {series[0].trail}. Query sum by ({label}) "
        f"(...), or pass --merge-rates sum, mean or max ({len(repeated):,} such topics in all)"
    )


def _rate(
    samples: _Samples, steps: int, merge: Callable[[list[float]], float], statistic: Statistic
) -> float:
    """A step without a series of the topic counts as zero, and one with a bad value not at all."""
    values = sorted(merge(at_step) for at_step in samples.values() if at_step)
    zeros = steps - len(samples)
    count = zeros + len(values)
    if statistic == Statistic.MEAN:
        return values[0] if not zeros and values[0] == values[-1] else sum(values) / count
    rank = count if statistic == Statistic.PEAK else -(-95 * count // 100)
    return values[rank - zeros - 1] if rank > zeros else 0.0
