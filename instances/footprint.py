"""The memory that solving an instance takes, estimated before its tables are read."""

from dataclasses import dataclass

from ..core.arrow import compute
from ..core.errors import InputError
from ..core.machine import memory_bytes
from ..core.table import Column
from .parquet import parquet_batches
from .paths import AnyPath
from .tables import find_table
from .text.files import BYTES_PER_ROW, parts
from .text.source import table_size

_HELD_WHOLE = "For this problem the driver of --engine spark holds it all too: use a larger machine"
_SAMPLE_ROWS = 1 << 16
_SUBSCRIBER = Column("subscriber")


@dataclass(frozen=True)
class Footprint:
    """The bytes for each row of the largest `table`: with a paper's `heuristic`, and a `search`.

    A problem that Spark splits by subscriber also has the bytes for each topic or subscriber.
    """

    heuristic: int
    search: int
    per_id: int = 0
    table: str = "subscriptions"


def require_memory(folder: AnyPath, footprint: Footprint, searches: bool = False) -> None:
    """Raise where the instance cannot be loaded and solved in this machine's memory."""
    name, per_id = footprint.table, footprint.per_id
    if (path := find_table(folder, name)) is None:
        return
    rows, text = table_size(parts(path))
    listed = find_table(folder, "topics") if per_id else None
    topics = table_size(parts(listed))[0] if listed else 0
    per_pair = footprint.search if searches else footprint.heuristic

    def needed(subscribers: float) -> float:
        reading = text + BYTES_PER_ROW * rows if text else 0
        return max(reading, per_pair * rows) + per_id * (subscribers + topics)

    if needed(rows) <= memory_bytes():
        return
    if (need := needed(rows * _subscribers_per_row(path))) > memory_bytes():
        advice = "Use --engine spark" if per_id else _HELD_WHOLE
        raise InputError(
            f"{folder}: its {'roughly ' if text else ''}{rows:,.0f} {name} take about "
            f"{need / 1e9:,.2f} GB to solve, and this machine has "
            f"{memory_bytes() / 1e9:,.2f} GB. {advice}"
        )


def _subscribers_per_row(path: AnyPath) -> float:
    """In the first rows of Parquet that is grouped by subscriber. Otherwise 0, the least."""
    files = parts(path) if path.suffix == ".parquet" else []
    for file in files:
        for batch in parquet_batches(file, [_SUBSCRIBER], _SAMPLE_ROWS):
            ids = batch.ids(_SUBSCRIBER.name)
            runs = 1 + (compute.sum(compute.not_equal(ids[1:], ids[:-1])).as_py() or 0)
            return runs / len(ids) if runs == len(compute.unique(ids)) else 0.0
    return 0.0
