"""From events to rates, on logs small enough to work out by hand."""

import re

import pyarrow as pa
import pytest
from pyarrow import parquet

from pubsubopt.core.errors import InputError
from pubsubopt.instances.paths import scratch_in
from pubsubopt.pipeline.log_columns import open_events
from pubsubopt.pipeline.options import Options
from pubsubopt.pipeline.raw.rows import RawRows
from pubsubopt.pipeline.times import parse_times
from support.importing import case, reported, table

TEN = 1714557600  # 2024-05-01T10:00:00Z


@pytest.fixture
def ingested(spark, save, tmp_path):
    """Each topic's rate, or its rate and size, and the period. A log is text, or its rows."""

    def run(log, *switches, **flags):
        if isinstance(log, list):
            log = "topic,time\n" + "".join(f"{topic},{time}\n" for topic, time in log)
        flags |= {"events": save("log.csv", log) if isinstance(log, str) else log}
        clients, out = save("clients.csv", "client,filter\nann,#\n"), tmp_path / "out"
        report = reported(*switches, broker="mqtt", subscriptions=clients, out=out, **flags)
        rows = table(out, "topics")
        return {row[0]: row[1:] if row[2:] else row[1] for row in rows}, report["period"]

    return run


def logged(name, file="e.csv"):
    return case(name, events=file)["events"]


@pytest.mark.parametrize(
    ("flags", "busy", "rare", "period"),
    [
        ({"period": "40s"}, 1.2, 0.1, 40),
        ({"since": TEN + 15, "until": TEN + 399}, 7, 0, 384),
        ({"window": "10s"}, 12 / 40, 1 / 40, 10),
        ({"window": "10s", "statistic": "p95"}, 3, 0, 10),
        ({"window": "10s", "statistic": "peak", "period": "1s"}, 0.5, 0.1, 1),
    ],
)
def test_rates_and_their_period(ingested, flags, busy, rare, period):
    """Forty windows of 10 s. The busy topic has 5, 4 and 3 events in three of them."""
    log = [("busy", 0)] * 5 + [("busy", 15)] * 4 + [("busy", 200)] * 3 + [("rare", 399)]
    found = ingested([(topic, TEN + time) for topic, time in log], **flags)
    assert found == (pytest.approx({"busy": busy, "rare": rare}), period)


@pytest.mark.parametrize(
    ("start", "end", "statistic"), [(1800, 5400, "peak"), (1800, 5400, "mean"), (3000, 4200, "p95")]
)
def test_a_steady_rate_is_the_same_in_partly_covered_windows(ingested, start, end, statistic):
    log = [("a", TEN + second) for second in range(start, end)]
    assert ingested(log, window="1h", statistic=statistic) == ({"a": 3600}, 3600)


def test_a_sliver_of_a_window_makes_no_peak(ingested):
    log = [("a", TEN + second) for second in range(3600)] + [("b", TEN + 3600)] * 5
    assert ingested(log, window="1h", statistic="peak")[0] == {"a": 3600, "b": 5}
    with pytest.raises(InputError, match="covers 10 s, too little"):
        ingested(log[:10], window="1h", statistic="peak")


@pytest.mark.parametrize(
    ("times", "period"),
    [
        (["2024-05-01", "2024-05-02"], 2 * 86400),
        (["2024-05-01"], 86400),
        (["2024-05-01T00:00:00+02:00", "2024-05-02T00:00:00+02:00"] * 2, 2 * 86400),
        ([TEN, TEN + 300, TEN + 600] * 2, 900),
        ([TEN, TEN], None),
    ],
)
def test_a_coarse_time_lasts_until_the_next(ingested, times, period):
    assert ingested([("a", time) for time in times]) == ({"a": len(times)}, period)


def test_windows_finer_than_the_times_are_refused(ingested):
    with pytest.raises(InputError, match="steps of 86400 s"):
        ingested([("a", "2024-05-01"), ("a", "2024-05-02")], window="1h", statistic="peak")


def test_a_time_of_zero_is_asked_about_or_skipped(ingested):
    with pytest.raises(InputError, match=r"line 8: time '0' is far from .* --skip-malformed"):
        ingested(logged("time-zero", "e.jsonl"))
    period = ingested(logged("time-zero", "e.jsonl"), "--skip-malformed")[1]
    assert period == pytest.approx(3, rel=0.01)


@pytest.mark.parametrize(
    "strays", [[-1] * 150, [0, 253402214400000, TEN + 86400]], ids=["most", "mixed"]
)
def test_other_stray_times(ingested, strays):
    log = [("a", time) for time in [*range(TEN, TEN + 100), *strays]]
    assert ingested(log, "--skip-malformed") == ({"a": 100}, 100)


def test_a_long_silence_is_accepted_with_the_log_s_ends(ingested):
    log = [("a", time) for time in [*range(TEN, TEN + 99), TEN + 990]]
    with pytest.raises(InputError, match=r"line 101: .* --since and --until"):
        ingested(log)
    assert ingested(log, since=TEN, until=TEN + 1000) == ({"a": 100}, 1000)


def test_counts_and_sizes(ingested):
    assert ingested(logged("count-column")) == ({"x": 12000, "y": 10, "z": 3}, 120)
    assert ingested(logged("count-column"), count_column="none")[0] == {"x": 2, "y": 1, "z": 1}
    assert ingested("topic,count,size\na,1,100\na,3,20\na,2,\n")[0] == {"a": (6, 40)}
    assert ingested("topic,Messages,Bytes\na,1,100\na,3,20\n")[0] == {"a": (4, 30)}
    with pytest.raises(InputError, match=r"line 2: count '1\.234' has two readings"):
        ingested("topic,count\na,1.234\n")
    assert ingested("topic,count\na,1.234\n", decimal=",")[0] == {"a": 1234}


@pytest.mark.parametrize("name", ["Number of messages", "Count (msgs)", "n", "cuont"])
def test_a_column_that_may_be_a_count_is_asked_about(ingested, name):
    log = f"topic,country,account,{name}\na,de,7,1000\n"
    with pytest.raises(InputError, match=re.escape(f"pass --count-column {name!r}")):
        ingested(log)
    if name == "n":
        assert ingested(log, count_column=name)[0] == {"a": 1000}
        with pytest.raises(InputError, match="--size-column none"):
            ingested("topic,Size (kB)\na,12\n")


def test_amounts_are_read_as_in_a_table(ingested, save):
    log = 'topic,count,size\na,"1,200,000",12 kB\nb,1 200,"0,5 KiB"\n'
    assert ingested(log)[0] == {"a": (1_200_000, 12_000), "b": (1200, 512)}
    stored = save("e.jsonl", '{"topic": "a", "count": 20.0, "size": 1.125}\n')
    assert ingested(stored, decimal=",")[0] == {"a": (20, 1.125)}
    with pytest.raises(InputError, match=r"line 3: count '2\.5' is no number with --decimal ,"):
        ingested("topic,count\na,1\na,2.5\na,3\n", "--skip-malformed", decimal=",")


STAGGERED = [(TEN + 300 * at + (topic == "b"), topic, 300) for at in range(4) for topic in "ab"]
HOURLY = [(TEN + 3600 * at, "a", 3600) for at in range(3)]


def counted(rows):
    return "time,topic,count\n" + "".join(f"{time},{topic},{n}\n" for time, topic, n in rows)


def daily(*buckets):
    return counted((f"2024-{date}", "a", 86400 * days) for date, days in buckets)


@pytest.mark.parametrize(
    ("log", "flags"),
    [
        ("date,hour,topic,count\n2024-05-01,9,a,3600\n2024-05-01,10,a,3600\n", {}),
        ("date,hour,topic,count\n2024-05-01 9:30,9,a,60\n2024-05-01 9:31,9,a,60\n", {}),
        (counted(HOURLY), {"until": TEN + 3900}),
        (counted(HOURLY), {"since": TEN + 300, "until": TEN + 3900}),
        (counted([*HOURLY, (TEN + 10800, "a", 300)]), {"until": TEN + 11100}),
        (counted(STAGGERED), {}),
        (daily(("01-01", 91), ("04-01", 91), ("07-01", 92)), {}),
        (daily(("01-01", 31), ("02-01", 29), ("03-01", 31)), {}),
        (daily(("05-01", 2), ("05-03", 2), ("05-05", 1), ("05-06", 1)), {}),
    ],
    ids=["hour", "clock", "cut", "one", "unfinished", "staggered", "quarters", "months", "empty"],
)
def test_buckets_of_one_event_a_second(ingested, log, flags):
    assert ingested(log, period="1s", **flags)[0]["a"] == pytest.approx(1, rel=1e-3)


def test_staggered_buckets_show_no_finer_peak(ingested):
    with pytest.raises(InputError, match="steps of 300 s"):
        ingested(counted(STAGGERED), window="1m", statistic="peak")


def test_mosquitto_s_log_has_times_and_sizes(ingested):
    found = ingested(logged("mosquitto-log", "e.jsonl"))
    assert found == ({"home/a/temp": (7, 400), "home/b/temp": (4, 400)}, 61)


@pytest.mark.parametrize(
    ("name", "time_format", "period"),
    [
        ("date-and-time", None, 3 * 3600 + 1),
        ("day-first", None, 2 * 86400 + 60),
        ("iso-minutes", None, 3),
        ("strftime", "%d/%m/%Y %H:%M", 31 * 60),
        ("month-as-minutes", "yyyy/MM/dd", 3 * 86400),
    ],
)
def test_dates_with_one_reading(ingested, name, time_format, period):
    assert ingested(logged(name), time_format=time_format)[1] == period


def test_a_year_of_two_digits_is_named_with_the_whole_time(ingested):
    log = "topic;date;time\na;13.05.24;9:05\na;14.05.24;9:05\n"
    with pytest.raises(InputError, match=r"line 2: time '13\.05\.24 9:05' has a year of two dig"):
        ingested(log)
    assert ingested(log, time_format="d.M.yy H:mm")[1] // 86400 == 1


def test_the_advice_for_a_date_with_two_readings_works(ingested):
    log = [("a", "01.02.2026 9:00"), ("a", "02.02.2026 9:00")]
    with pytest.raises(InputError, match=r"line 2: .* its day or its month first") as error:
        ingested(log)
    patterns = re.findall("--time-format '(.*?)'", str(error.value))
    assert [ingested(log, time_format=it)[1] // 86400 for it in patterns] == [1, 31]


@pytest.mark.parametrize(
    ("time_format", "message"),
    [
        ("yyyy/mm/dd", "mm is minutes"),
        ("yyyy/MM/dd HH:MM", "MM is the month"),
        ("yyyy/MM/dd hh:mm", "HH counts to 23"),
        ("YYYY/MM/DD", "the year is yyyy"),
        ("EEE yyyy/MM/dd", "is no pattern"),
        ("%Q", "%Q is not one of"),
    ],
)
def test_a_pattern_that_does_not_mean_what_it_seems_to(ingested, time_format, message):
    with pytest.raises(InputError, match=message):
        ingested(logged("month-as-minutes"), time_format=time_format)


def test_a_count_from_the_log_s_start_needs_its_unit(ingested):
    log = [("a", 0), ("a", 1999)]
    with pytest.raises(InputError, match="pass its unit as --time-format"):
        ingested(log)
    assert ingested(log, time_format="ms")[1] == 2


def test_every_spelling_of_an_instant_agrees(spark, save, tmp_path):
    def times(path, time_format=None):
        source = open_events(Options(subscriptions=path, events=path, out=path))
        with scratch_in(tmp_path) as scratch:
            found = parse_times(RawRows.read(spark, source, scratch), time_format)
            return [row.time for row in found.rows.values(time=found.time).collect()]

    def listed(*cells):
        return save("a.csv", "topic\ttime\n" + "".join(f"a\t{cell}\n" for cell in cells))

    same = [f"{TEN}{zeros}" for zeros in ("", ".0", "000", "000000", "000000000")]
    same += ["2024-05-01T10:00:00Z", "2024-05-01 12:00:00+02:00", "2024/05/01 10:00"]
    same += ["2024-05-01T10:00Z", "2024-05-01T11:00:00.000000Z+0100", "2024-05-01 10:00:00,000"]
    same += ["1 May 2024 10:00", "May 1, 2024, 10:00 AM", "01/May/2024:12:00:00 +0200"]
    same += ["Wed, 01 May 2024 10:00:00 GMT", "2024.05.01 6:00:00 pm +08:00"]
    instant = TEN * 10**6
    assert times(listed(*same, "9:30", "soon")) == [instant] * len(same) + [None, None]
    assert times(listed("5/1/2024 10:00 AM", "5/13/2024"))[0] == instant
    assert times(listed("20240501T1000"), "%Y%m%dT%H%M") == [instant]
    for unit in ("us", "ns"):
        column = pa.array([instant], pa.timestamp("us")).cast(pa.timestamp(unit))
        parquet.write_table(
            pa.table({"topic": ["a"], "time": column}), tmp_path / f"{unit}.parquet"
        )
        assert times(tmp_path / f"{unit}.parquet") == [instant]
