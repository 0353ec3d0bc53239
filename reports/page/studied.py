"""The section on a study: many gap tables of one family or instance."""

from collections.abc import Sequence

from ..charts.studies import study_charts
from ..study import Row, cells, cells_table
from ..wording import capital, counted, gap_percent
from .blocks import Section, Table
from .facts import note_blocks
from .overview import joint_status, proofs

_CAPTION = (
    "A gap is to the best plan of its run, which is the optimum where that is proven. Gaps count "
    "only the valid plans, those that keep every limit. All figures but the worst are means."
)


def studied_section(tables: Sequence[Row]) -> Section:
    rows = cells(tables)
    header, lines = cells_table(rows)
    table = Table(
        "The summary", list(map(capital, header)), lines, _CAPTION, len(rows[0]["vary"]) + 1
    )
    notes = note_blocks(list(dict.fromkeys(note for own in tables for note in own["notes"])))
    verdict = f"Of the {counted(len(tables), 'run')}, {proofs(tables)}."
    if ranked := [row for row in rows if row["worst_gap"]]:
        worst = max(ranked, key=lambda row: row["worst_gap"])
        verdict += (
            f" The widest gap is that of {worst['method']}, {gap_percent(worst['worst_gap'])}."
        )
    question = "How close do the methods come to the optimum?"
    blocks = [*study_charts(rows), table, *notes]
    return Section(tables[0]["instance"], question, joint_status(tables), verdict, blocks=blocks)
