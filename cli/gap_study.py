"""``gap --generate``, ``--vary`` and ``--seeds``: a study over many instances."""

from collections.abc import Iterator, Sequence
from itertools import groupby, product
from pathlib import Path
from typing import Any

from ..core.errors import InputError, require_known
from ..instances.settings import read_settings
from ..problems.registry import FAMILIES, PARAMETERS, PROBLEMS
from ..reports.gap import was_interrupted
from ..reports.study import Case, cells, cells_table, knob_parsers, option_parsers, parse_seeds
from ..reports.sweep import points
from ..reports.wording import GAP_FORMULA, counted, figure
from .jobs import Jobs
from .journal import Journal, key_of
from .outputs import Outputs
from .printing import note, print_json, print_remarks, print_table, say

Row = dict[str, Any]


def cases_of(
    sources: Sequence[str | Path],
    vary: Sequence[str],
    seeds: str | None,
    given: dict[str, Any],
    methods: list[Any],
    jobs: Jobs,
) -> Iterator[tuple[str, Case]]:
    """Each with the name of its source. `given` has the parameters and the generator's flags."""
    listed = parse_seeds(str(jobs.arguments.get("seed", 0)) if seeds is None else seeds)
    for source in sources:
        knobs, problem = {}, given.get("problem")
        if isinstance(source, Path):
            problem = problem or read_settings(source).get("problem")
        else:
            require_known("family", source, FAMILIES)
            knobs = knob_parsers(source)
            problem = problem or next(p for p in PROBLEMS if source in PROBLEMS[p].families)
        if problem is None:
            raise InputError(f"{source} names no problem: give --problem")
        parsers = option_parsers(problem).items()
        options = {name: own for name, own in parsers if name not in knobs.keys() | PARAMETERS}
        grid = points(vary, given | jobs.arguments["options"], options | knobs)
        where = jobs.path(source) if isinstance(source, Path) else source
        for point, seed in product(grid, listed):
            own = {name: value for name, value in point.items() if name in options}
            rest = {name: value for name, value in point.items() if name not in options}
            settings = jobs.arguments | {"options": jobs.arguments["options"] | own}
            yield str(source), Case(where, point, seed, given | rest, methods, settings)


def run_study(
    cases: Sequence[tuple[str, Case]], jobs: Jobs, outputs: Outputs, as_json: bool
) -> list[Row]:
    """The finished tables. They are written whatever ends the study."""
    journal = Journal(outputs.csv or outputs.report)
    keys = [key_of(case) for _, case in cases]
    done = {at: table for at, key in enumerate(keys) if (table := journal.find(key))}
    if done:
        note(f"Resuming: {len(done):,} of {len(cases):,} runs are in {journal.path}.")
    left = [at for at in range(len(cases)) if at not in done]
    try:
        for at, table in zip(left, jobs.answers([cases[at][1] for at in left]), strict=True):
            if was_interrupted(table):
                break
            done[at] = table = {"instance": cases[at][0], **table}
            journal.add(keys[at], table)
            found = f"{table['status']} {figure(table['best'])}"
            note(f"{len(done):,} of {len(cases):,}. {place(table)}: {found}")
    finally:
        tables, finished = [done[at] for at in sorted(done)], len(done) == len(cases)
        if tables:
            _show(tables, as_json)
            outputs.write_study(tables, finished)
        if finished:
            journal.remove()
        elif tables and journal.path:
            note(f"{len(done):,} of {len(cases):,} runs are finished. The same command resumes.")
    if not finished:
        raise KeyboardInterrupt
    return tables


def place(table: Row) -> str:
    varied = {**table.get("vary", {}), "seed": table["seed"]} if "seed" in table else {}
    return ", ".join([table["instance"], *(f"{name} {value}" for name, value in varied.items())])


def _show(tables: list[Row], as_json: bool) -> None:
    if as_json:
        print_json({"summary": cells(tables), "runs": tables})
        return
    for name, group in groupby(tables, lambda table: table["instance"]):
        own = list(group)
        say(f"{name} ({own[0]['problem']}): {counted(len(own), 'run')}")
        print_table(*cells_table(cells(own)))
        notes = dict.fromkeys(text for table in own for text in table["notes"])
        first = {text: place(table) for table in reversed(own) for text in table["notes"]}
        print_remarks([GAP_FORMULA, *(f"in {first[text]}: {text}" for text in [*notes][:10])])
