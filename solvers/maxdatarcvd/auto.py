"""`auto` for MaxDataRcvd: the stages of `ilp` that fit the instance, for as long as they pay."""

from ...problems.maxdatarcvd.instance import MaxDataRcvd
from ..search import Search
from .ilp import begin, close_gap

_LARGEST_MODEL = 500_000


def auto(search: Search[MaxDataRcvd]) -> None:
    close_gap(begin(search), _LARGEST_MODEL, search.while_improving)
