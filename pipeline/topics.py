"""The topics of an ingest. They are few beside the pairs, so the driver joins and sorts them."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from ..core.arrays import Floats, Ints
from ..core.arrow import compute, from_numpy, to_numpy
from ..problems.ids import number_ids


@dataclass(frozen=True)
class Topics:
    """Each topic that is subscribed to or has a rate, in text order. A missing `rate` is NaN."""

    ids: pa.Array
    pairs: Ints
    rate: Floats

    @classmethod
    def of(cls, pairs: DataFrame, rates: pa.Table | None) -> "Topics":
        counts = pairs.groupBy("topic").count().toArrow()
        tables = [counts] if rates is None else [counts, rates]
        named = [
            chunk for table in tables for chunk in table["topic"].cast(pa.large_string()).chunks
        ]
        ids, number = number_ids(pa.chunked_array(named))
        count, rate = np.zeros(len(ids), np.int64), np.full(len(ids), np.nan)
        count[number[: len(counts)]] = to_numpy(counts["count"])
        if rates is not None:
            rate[number[len(counts) :]] = to_numpy(rates["rate"])
        order = to_numpy(compute.sort_indices(ids))
        return cls(ids.take(from_numpy(order)), count[order], rate[order])

    def unrated(self) -> pa.Table:
        ids = self.ids.take(from_numpy(np.flatnonzero(np.isnan(self.rate))))
        return pa.Table.from_arrays([ids], ["topic"])
