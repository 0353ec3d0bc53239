"""From events to rates, on a log small enough to work out by hand."""

import pytest

from pubsubopt.core.errors import InputError
from pubsubopt.pipeline.events import Extent, count_events, event_rates
from pubsubopt.pipeline.options import Statistic, Timing

SECOND = 10**6
# Forty windows of 10 s. The busy topic has 5, 4 and 3 events in three of them.
LOG = [("busy", 0)] * 5 + [("busy", 15)] * 4 + [("busy", 200)] * 3 + [("rare", 390)]


@pytest.mark.parametrize(
    ("timing", "busy", "rare", "period"),
    [
        (Timing(), 12, 1, 390),
        (Timing(period=39), 1.2, 0.1, 39),
        (Timing(since=15 * SECOND, until=390 * SECOND), 7, 0, 375),
        (Timing(window=10), 12 / 40, 1 / 40, 10),
        (Timing(window=10, statistic=Statistic.P95), 3, 0, 10),
        (Timing(window=10, statistic=Statistic.PEAK, period=1), 0.5, 0.1, 1),
        (Timing(window=100, until=300 * SECOND), 4, 0, 100),
    ],
)
def test_rates_and_their_period(spark, timing, busy, rare, period):
    values = ", ".join(f"('{topic}', {time * SECOND}L)" for topic, time in LOG)
    events = spark.sql(f"select * from values {values} as log(topic, time)")
    rates, found = event_rates(count_events(events, timing), timing, Extent(0, 390 * SECOND))
    assert dict(rates.collect()) == pytest.approx({"busy": busy, "rare": rare})
    assert found == period


def test_a_log_of_one_instant_cannot_be_rescaled(spark):
    timing = Timing(period=60)
    counts = count_events(spark.sql("select 'a' as topic, 0L as time"), timing)
    with pytest.raises(InputError, match="all have the same time"):
        event_rates(counts, timing, Extent(0, 0))
