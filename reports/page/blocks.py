"""What a page is made of. All of it is plain text, which the template escapes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..charts.canvas import Chart


@dataclass(frozen=True)
class Table:
    """The first `text_columns` are flush left, and the rows in `marked` stand out."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    text_columns: int = 1
    marked: Sequence[int] = ()


@dataclass(frozen=True)
class Facts:
    title: str
    facts: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Notes:
    title: str
    notes: Sequence[str]


Block = Chart | Table | Facts | Notes


@dataclass(frozen=True)
class Tile:
    name: str
    figure: str
    remark: str = ""


@dataclass(frozen=True)
class Section:
    """One answer. `subject` names the instance, and `status` is that of a result."""

    subject: str
    question: str
    status: str
    verdict: str
    tiles: Sequence[Tile] = ()
    blocks: Sequence[Block] = field(default_factory=list)
