"""Rates read on the driver: answers of a real Prometheus, and tables with sizes."""

import json
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet

from pubsubopt.core.errors import InputError
from pubsubopt.pipeline.options import Merge, Options, Statistic, Timing
from pubsubopt.pipeline.rates import read_rates
from support.importing import EXPORTS, reported, table

ANSWERS = EXPORTS / "prometheus"


def options(path, statistic="mean", **flags):
    timing = Timing(statistic=Statistic(statistic))
    return Options(subscriptions=Path("s"), out=Path("o"), rates=path, timing=timing, **flags)


def read(path, **flags):
    return read_rates(options(path, **flags))


def rows(path, **flags):
    return [tuple(row.values()) for row in read(path, **flags).topics.data.to_pylist()]


def matrix(*series, **fields):
    result = [{"metric": labels, "values": list(values.items())} for labels, values in series]
    data = {"resultType": "matrix", "result": result}
    return json.dumps({"status": "success", "data": data, **fields}, indent=2, sort_keys=True)


@pytest.mark.parametrize(
    ("name", "statistic", "alerts", "late"),
    [
        ("vector", "mean", 1, 6),
        ("matrix", "mean", (28 + 40 + 10) / 30, 3),
        ("matrix", "p95", 10, 6),
        ("matrix", "peak", 40, 6),
    ],
)
def test_the_rates_that_the_counters_were_given(name, statistic, alerts, late):
    """In 30 minutes ``alerts`` had two bursts, and ``late`` had a series for the last 15."""
    expected = [("alerts", alerts), ("idle", 0), ("late", late), ("orders", 4)]
    assert rows(ANSWERS / f"{name}.json", statistic=statistic) == expected
    apart = ANSWERS / ("by_instance.json" if name == "vector" else "by_instance_matrix.json")
    assert rows(apart, statistic=statistic, merge_rates=Merge.SUM) == expected


def test_gaps_and_skipped_samples_are_counted():
    report = read(ANSWERS / "matrix.json").read
    assert (report.rows, report.steps, report.gaps) == (105, 30, 15)
    rates = read(ANSWERS / "nan.json", skip_malformed=True)
    assert (rates.read.malformed, rates.topics.data["topic"].to_pylist()) == (
        1,
        ["alerts", "late", "orders"],
    )


def test_series_are_added_before_the_peak_and_a_skipped_sample_is_no_zero(save, caplog):
    one, two = ({"subject": "a", "pod": pod} for pod in "12")
    text = matrix(
        (one, {0: "5", 60: "1"}),
        (two, {0: "1", 60: "3"}),
        ({"subject": "b"}, {0: "NaN", 60: "8"}),
        warnings=["partial response"],
    )
    path, flags = save("answer", text.encode("utf-16")), {"merge_rates": Merge.SUM}
    assert rows(path, statistic="peak", skip_malformed=True, **flags) == [("a", 6), ("b", 8)]
    assert rows(path, skip_malformed=True, **flags) == [("a", 5), ("b", 8)]
    assert "partial response" in caplog.text


@pytest.mark.parametrize(
    ("name", "flags", "message"),
    [
        ("by_instance", {}, r"result\[4\]: topic 'orders' has another series.*sum by \(topic\)"),
        ("counter", {}, r"messages_total .* is a counter.*rate\(messages_total\[5m\]\)"),
        ("nan", {}, r"result\[1\]: rate nan of topic 'idle' is not finite. --skip-malformed"),
        ("infinite", {}, "rate inf of topic 'idle' is not finite"),
        ("unlabelled", {}, "no label names a topic"),
        ("empty", {}, "found no series"),
        ("scalar", {}, "is a scalar"),
        ("bad_query", {}, "refused the query.*unclosed left parenthesis"),
        ("too_many_points", {}, "11,000 points"),
        ("vector", {"statistic": "peak"}, "needs /api/v1/query_range"),
        ("vector", {"rate_topic_column": "topics"}, "Did you mean 'topic'"),
        ("vector", {"rate_column": "2"}, "--rate-column has no effect"),
    ],
)
def test_an_answer_that_holds_no_rates(name, flags, message):
    with pytest.raises(InputError, match=message):
        read(ANSWERS / f"{name}.json", **flags)


def test_a_doubtful_label_needs_the_flag(save):
    path = save("answer.json", matrix(({"queue": "q", "stream": "s", "job": "j"}, {0: "1"})))
    with pytest.raises(InputError, match=r"names the topic: queue, stream$"):
        read(path)
    assert rows(path, rate_topic_column="stream") == [("s", 1)]


def test_a_broker_export_with_rates_from_prometheus(save, tmp_path):
    clients, out = save("clients.csv", "client,filter\nann,+\nbob,alerts\n"), tmp_path / "out"
    flags = {"rates": ANSWERS / "matrix.json", "statistic": "peak"}
    assert reported(broker="mqtt", subscriptions=clients, out=out, **flags)["deliveries"] == 90


def test_size_and_required_in_each_format(save, tmp_path):
    columns = {"topic": ["b", "a"], "rate": [1.5, 2], "size": [float("nan"), 100.5]}
    parquet.write_table(pa.table(columns | {"required": [None, True]}), tmp_path / "r.parquet")
    text = "Topic;Rate;Size;Required\nb;1,5;;\na;2;100,5;Yes\n"
    lines = (
        '{"topic": "b", "rate": 1.5}\n{"topic": "a", "rate": 2, "size": 100.5, "required": true}'
    )
    for path in (tmp_path / "r.parquet", save("r.csv", text), save("r.jsonl", lines)):
        assert rows(path) == [("a", 2, 100.5, True), ("b", 1.5, None, False)]


def test_merging_keeps_the_bytes(save):
    path = save("r.csv", "topic,rate,size,required\na,1,100,no\na,3,20,yes\nb,0,7,\nb,0,9,\n")
    assert rows(path, merge_rates=Merge.SUM) == [("a", 4, 40, True), ("b", 0, 9, False)]
    assert rows(path, merge_rates=Merge.MAX) == [("a", 3, 100, True), ("b", 0, 9, False)]


def test_a_column_named_size_may_be_the_rate(save):
    assert rows(save("r.csv", "topic,size\na,3\n"), rate_column="size") == [("a", 3)]


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("size\na,1,5\nb,1,-5", {}, "line 3: size '-5' is negative"),
        ("size\na,1,5\nb,1,2 km", {}, "line 3: size '2 km' is not a number"),
        ("size\na,1,5\nb,1e999,5", {}, "line 3: rate '1e999' is not finite"),
        ("size\na,1,5\nb,,5", {}, "line 3: rate is empty"),
        ("size\na,1,5\nb", {}, "line 3: expected 3 fields"),
        ('size\na,1,"1,234"', {}, "line 2: size '1,234' could be.*--decimal"),
        ("size\na,1,5\na,1,6", {}, "line 3: topic 'a' has size 6 here, and 5 at .*line 2"),
        ("size\na,1,5\na,2,5", {}, "line 3: topic 'a' has rate 2 here, and 1 at"),
        ("required\na,1,maybe", {}, "line 2: required 'maybe' is neither"),
        ("b\na,1,5\nc,0,5", {"bytes_column": "b"}, "line 3: has bytes, but its rate is 0"),
    ],
)
def test_a_bad_table_is_refused_with_its_line(save, text, flags, message):
    with pytest.raises(InputError, match=message):
        read(save("r.csv", f"topic,rate,{text}\n"), **flags)


def test_a_column_for_each_topic(save):
    assert rows(save("r.csv", "a,Time,b\n4,10:00,\n2,10:01,6\n")) == [("a", 3), ("b", 3)]
    with pytest.raises(InputError, match="line 4: time 'Total' is no time"):
        read(save("r.csv", "Time,a\n10:00,4\n10:01,2\nTotal,6\n"))
    with pytest.raises(InputError, match=r"only rise.*--values-are-rates"):
        read(save("r.csv", "Time,a\n10:00,100\n10:01,160\n10:02,220\n"))


def test_malformed_rows_are_skipped_and_the_rest_merged(save):
    text = 'topic;rate\né;1.000,5\n007;0,25\n7;-1\n007;0,5\nx\n;4\n"a;b";NaN\nZ;2\nZ;2\n'
    flags = {"skip_malformed": True, "merge_rates": Merge.SUM}
    assert rows(save("r.csv", text), **flags) == [("007", 0.75), ("Z", 4), ("é", 1000.5)]
    assert read(save("r.csv", text), **flags).read.malformed == 4


def test_size_and_required_reach_the_topics_of_a_plain_ingest(spark, save, tmp_path):
    reported(
        subscriptions=save("s.csv", "subscriber,topic\nann,a\nann,new\n"),
        rates=save("r.csv", "topic,rate,size,required\nb,1,,no\na,2,100,yes\n"),
        default_rate=7,
        out=tmp_path / "out",
    )
    expected = [("a", 2, 100, True), ("b", 1, None, False), ("new", 7, None, None)]
    assert table(tmp_path / "out", "topics") == expected
