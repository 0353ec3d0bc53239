"""The flags for what a command writes besides its summary. A path is tried before any solving."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..core.errors import InputError
from ..reports.files import REPORT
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

_MOST_WITH_CHARTS = 10


class Outputs:
    """Gathers the sections of a report as they are solved, so that no instance has to be kept."""

    def __init__(
        self, report: Path | None, csv: Path | None = None, out: Path | None = None
    ) -> None:
        self._report, self._csv = report, csv
        self._sections: list[Section] = []
        if csv is not None:
            from ..reports.rows import ROWS

            ROWS.require_writable(csv)
        if report is not None:
            REPORT.require_writable(report)
            if out is not None and report.resolve().is_relative_to(out.resolve()):
                raise InputError(f"{report}: must be outside {out}, which the plan replaces")
            if csv is not None and report.resolve() == csv.resolve():
                raise InputError(f"{report}: --report and --csv need a file each")

    def add(self, answer: "Result | GapTable", folder: Path) -> None:
        if self._report is not None:
            from ..reports.page.solved import solved_section

            charts = len(self._sections) < _MOST_WITH_CHARTS
            self._sections.append(solved_section(answer, folder.resolve().name, charts))

    def write_result(self, result: "Result", folder: Path) -> None:
        self.add(result, folder)
        self._write_page(self._sections)

    def write_gaps(self, tables: Sequence[dict[str, Any]]) -> None:
        from ..reports.rows import gap_rows, write_rows

        if self._csv is not None:
            write_rows(self._csv, gap_rows(tables))
        if self._report is not None:
            from ..reports.page.overview import overview_section

            self._write_page([overview_section(tables)] * (len(tables) > 1) + self._sections)

    def _write_page(self, sections: "Sequence[Section]") -> None:
        if self._report is not None:
            from ..reports.page.document import write_page

            write_page(self._report, sections)
            note(f"The report is in {self._report}.")
