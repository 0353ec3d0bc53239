"""What is checked before Spark starts: flags, durations, times and Java."""

from pathlib import Path

import pytest

from pubsubopt.core.errors import InputError
from pubsubopt.core.units import parse_duration
from pubsubopt.pipeline.options import Options, Timing, parse_instant
from pubsubopt.pipeline.session import require_java


def test_durations():
    texts = ["90s", "1h", "2d", "1h30m", "1.5 min", "250ms", "60", "1H"]
    assert list(map(parse_duration, texts)) == [90, 3600, 172800, 5400, 90, 0.25, 60, 3600]


@pytest.mark.parametrize("text", ["", "0s", "-1h", "1M", "1 month", "nan", "inf", "h"])
def test_what_is_no_duration(text):
    with pytest.raises(InputError, match="is not a duration"):
        parse_duration(text)


def test_instants():
    texts = ["1714555800", "1714555800000", "2024-05-01T09:30", "2024-05-01 11:30+02:00"]
    assert set(map(parse_instant, texts)) == {1714555800 * 10**6}
    assert parse_instant("1500", "ms") == 1_500_000


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({}, "topics need rates"),
        ({"rates": Path("r"), "events": Path("e")}, "not both"),
        ({"events": Path("e"), "rate_column": "2"}, "--rate-column needs --rates"),
        ({"rates": Path("r"), "timing": Timing(window=60)}, "need --events"),
        ({"default_rate": -1}, "is negative"),
        ({"default_rate": 1, "problem": "mcs"}, "Did you mean 'mcss'"),
    ],
)
def test_flags_that_do_not_go_together(flags, message):
    with pytest.raises(InputError, match=message):
        Options(subscriptions=Path("s"), out=Path("o"), **flags)


def test_a_missing_or_old_java_gets_a_plain_message(monkeypatch, tmp_path, save):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(InputError, match=r"no java in JAVA_HOME .* needs Java 17"):
        require_java()
    save("bin/java", "#!/bin/sh\necho 'openjdk version \"1.8.0_392\"' >&2\n").chmod(0o755)
    with pytest.raises(InputError, match=r"is Java 8\. "):
        require_java()


def test_java_25_needs_pyspark_4_2(monkeypatch, tmp_path, save):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    save("bin/java", "#!/bin/sh\necho 'openjdk version \"25.0.3\"' >&2\n").chmod(0o755)
    monkeypatch.setattr("pyspark.__version__", "4.2.0")
    require_java()
    monkeypatch.setattr("pyspark.__version__", "4.1.1")
    with pytest.raises(InputError, match=r"is Java 25\. PySpark 4\.1 needs Java 17 to 21"):
        require_java()
