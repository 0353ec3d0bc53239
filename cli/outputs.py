"""The flags for what a command writes besides its summary. A path is tried before any solving."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..core.errors import InputError
from ..instances.output import is_taken, reserve_beside
from ..instances.paths import is_inside, parse_path
from .printing import note

if TYPE_CHECKING:
    from ..reports.gap import GapTable
    from ..reports.page.blocks import Section
    from ..solvers.result import Result

Report = Annotated[Path | None, typer.Option(help="Write a self-contained HTML page to this file.")]
Csv = Annotated[Path | None, typer.Option(help="Write the rows to this file, for a spreadsheet.")]
PlanFormat = Annotated[
    str | None,
    typer.Option(
        help="csv (exact ids), parquet, or spreadsheet (CSV for Excel). "
        "The default is CSV with formulas escaped, and Parquet above a million rows."
    ),
]

Row = dict[str, Any]

_MOST_WITH_CHARTS = 10


@dataclass(frozen=True)
class Outputs:
    """The files that were asked for. `out` is the plan's folder."""

    report: Path | None
    csv: Path | None = None
    out: str | None = None
    model: Path | None = None

    def __post_init__(self) -> None:
        from ..reports.files import REPORT, ROWS

        for kind, path in ((REPORT, self.report), (ROWS, self.csv)):
            if path is not None:
                kind.require_writable(path)
        files = [path for path in (self.report, self.csv, self.model) if path is not None]
        if len({path.resolve() for path in files}) < len(files):
            raise InputError(f"{files[0]}: two outputs have this name, and they need a file each")
        plan = None if self.out is None else parse_path(self.out)
        for path in files:
            if isinstance(plan, Path) and is_inside(path, plan):
                raise InputError(f"{path}: must be outside {self.out}, which the plan replaces")

    def section(
        self, answer: "Result | GapTable", folder: str | Path, number: int = 0
    ) -> "list[Section]":
        """One, if there is to be a report. It is made now, while the instance is at hand."""
        if self.report is None:
            return []
        from ..reports.page.solved import solved_section

        return [solved_section(answer, Path(folder).resolve().name, number < _MOST_WITH_CHARTS)]

    def write_gaps(self, tables: Sequence[Row], sections: "list[Section]", finished: bool) -> None:
        from ..reports.files import gap_rows

        self._write_rows(gap_rows(tables), finished)
        if self.report is not None:
            from ..reports.page.overview import overview_section

            overview = [overview_section(tables)] if len(tables) > 1 else []
            self.write_page(overview + sections, finished)

    def write_samples(self, summaries: Sequence[Row], finished: bool) -> None:
        from ..reports.files import gap_rows

        tables = (own | table for own in summaries for table in own["samples"])
        self._write_rows(gap_rows(tables), finished)
        if self.report is not None:
            from ..reports.page.sampled import sampled_section

            self.write_page([sampled_section(summary) for summary in summaries], finished)

    def write_study(self, tables: Sequence[Row], finished: bool) -> None:
        from ..reports.files import gap_rows

        self._write_rows(gap_rows(tables), finished)
        if self.report is not None:
            from ..reports.page.studied import studied_section

            runs = groupby(tables, lambda table: table["instance"])
            self.write_page([studied_section(list(own)) for _, own in runs], finished)

    def write_sweep(self, rows: Sequence[Row], finished: bool) -> None:
        from ..reports.sweep import flat

        self._write_rows(map(flat, rows), finished)
        if self.report is not None:
            from ..reports.page.swept import swept_section

            runs = enumerate(groupby(rows, lambda row: row["instance"]))
            sections = [swept_section(list(own), at < _MOST_WITH_CHARTS) for at, (_, own) in runs]
            self.write_page(sections, finished)

    def write_page(self, sections: "Sequence[Section]", finished: bool) -> None:
        if self.report is not None:
            from ..reports.page.document import write_page

            write_page(path := _place(self.report, finished), sections)
            note(f"The report is in {path}.")

    def _write_rows(self, rows: Iterable[Row], finished: bool) -> None:
        if self.csv is not None:
            from ..reports.files import write_rows

            write_rows(path := _place(self.csv, finished), list(rows))
            note(f"The rows are in {path}.")


def _place(path: Path, finished: bool) -> Path:
    """The output of a run that did not finish goes beside an earlier one."""
    return path if finished or not is_taken(path) else reserve_beside(path, folder=False)
