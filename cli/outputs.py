"""The flags for what a command writes besides its summary. A path is tried before any solving."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..core.errors import InputError
from ..reports.files import REPORT, ROWS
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
        help="csv, parquet, or spreadsheet: CSV with formulas escaped. "
        "The default is CSV up to a million rows."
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

    def __post_init__(self) -> None:
        if self.csv is not None:
            ROWS.require_writable(self.csv)
        if (report := self.report) is not None:
            from ..instances.paths import is_inside, parse_path

            REPORT.require_writable(report)
            plan = None if self.out is None else parse_path(self.out)
            if isinstance(plan, Path) and is_inside(report, plan):
                raise InputError(f"{report}: must be outside {self.out}, which the plan replaces")
            if self.csv is not None and report.resolve() == self.csv.resolve():
                raise InputError(f"{report}: --report and --csv need a file each")

    def section(
        self, answer: "Result | GapTable", folder: str | Path, number: int = 0
    ) -> "list[Section]":
        """One, if there is to be a report. It is made now, while the instance is at hand."""
        if self.report is None:
            return []
        from ..reports.page.solved import solved_section

        return [solved_section(answer, Path(folder).resolve().name, number < _MOST_WITH_CHARTS)]

    def write_gaps(self, tables: Sequence[Row], sections: "list[Section]") -> None:
        from ..reports.rows import gap_rows

        self._write_rows(gap_rows(tables))
        if self.report is not None:
            from ..reports.page.overview import overview_section

            self.write_page([overview_section(tables)] * (len(tables) > 1) + sections)

    def write_samples(self, summaries: Sequence[Row]) -> None:
        from ..reports.rows import gap_rows

        self._write_rows(gap_rows(own | table for own in summaries for table in own["samples"]))
        if self.report is not None:
            from ..reports.page.sampled import sampled_section

            self.write_page([sampled_section(summary) for summary in summaries])

    def write_sweep(self, rows: Sequence[Row]) -> None:
        from ..reports.sweep import flat

        self._write_rows(map(flat, rows))
        if self.report is not None:
            from ..reports.page.swept import swept_section

            runs = enumerate(groupby(rows, lambda row: row["instance"]))
            self.write_page(
                [swept_section(list(own), at < _MOST_WITH_CHARTS) for at, (_, own) in runs]
            )

    def write_page(self, sections: "Sequence[Section]") -> None:
        if self.report is not None:
            from ..reports.page.document import write_page

            write_page(self.report, sections)
            note(f"The report is in {self.report}.")

    def _write_rows(self, rows: Iterable[Row]) -> None:
        if self.csv is not None:
            from ..reports.rows import write_rows

            write_rows(self.csv, list(rows))
