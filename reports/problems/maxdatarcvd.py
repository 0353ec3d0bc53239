"""The words and picture of MaxDataRcvd."""

from ..charts.loads import load_chart
from ..wording import percent
from . import Words

WORDS = Words(
    "How much can the fleet deliver?",
    "rate delivered",
    lambda value, metrics: (
        f"delivers a total rate of {value} ({percent(metrics['share_received'])} of the demand)"
    ),
    load_chart,
)
