"""SLP with its weighted sampling and its cover tests on Spark. The flows stay on the driver."""

from functools import partial
from typing import Any

from ...pipeline.coreset.sa import spread_weights
from ...pipeline.engine.instance import OnSpark
from ...problems.sa.instance import Sa
from ..sa.slp import slp
from ..search import Search
from ..spark.driver import on_driver


def coreset(search: Search[OnSpark[Sa]], **options: Any) -> None:
    weights = partial(spread_weights, search.instance.spark)
    with on_driver(search, search.instance.held):
        slp(search, weights, **options)  # pyright: ignore[reportArgumentType]
