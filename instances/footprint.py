"""The memory that solving an instance takes, estimated before its tables are read."""

from dataclasses import dataclass

from ..core.arrow import compute
from ..core.errors import InputError
from ..core.machine import memory_bytes
from ..core.table import Column
from .parquet import count_parquet, parquet_batches
from .paths import AnyPath
from .tables import find_table
from .text.files import BYTES_PER_ROW, measure, parts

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


@dataclass(frozen=True)
class Size:
    """A table's rows, and its bytes if it is text. Text is held whole while it is read."""

    rows: float
    text: float

    @classmethod
    def of(cls, path: AnyPath | None) -> "Size":
        files = parts(path) if path else []
        if path and path.suffix == ".parquet":
            return cls(sum(count_parquet(file, ()) for file in files), 0)
        measured = [measure(file) for file in files]
        return cls(sum(lines for lines, _ in measured), sum(size for _, size in measured))


def require_memory(folder: AnyPath, footprint: Footprint, searches: bool = False) -> None:
    """Raise where the instance cannot be loaded and solved in this machine's memory."""
    name, per_id = footprint.table, footprint.per_id
    path = find_table(folder, name)
    pairs = Size.of(path)
    topics = Size.of(find_table(folder, "topics") if per_id else None)
    per_pair = footprint.search if searches else footprint.heuristic

    def needed(subscribers: float) -> float:
        reading = pairs.text + BYTES_PER_ROW * pairs.rows if pairs.text else 0
        return max(reading, per_pair * pairs.rows) + per_id * (subscribers + topics.rows)

    if path is None or needed(pairs.rows) <= memory_bytes():
        return
    if (need := needed(pairs.rows * _subscribers_per_row(path))) > memory_bytes():
        advice = "Use --engine spark" if per_id else _HELD_WHOLE
        raise InputError(
            f"{folder}: its {'' if not pairs.text else 'roughly '}{pairs.rows:,.0f} {name} take "
            f"about {need / 1e9:,.2f} GB to solve, and this machine has "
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
