"""From sections to the file."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ...core.errors import InputError
from ...core.text import visible
from ...core.version import VERSION
from ...instances.output import SEAL
from ...solvers.result import Result
from ..files import REPORT
from ..gap import GapTable
from ..wording import shortened
from .blocks import Section
from .solved import solved_section

_LONGEST_TEXT = 1000
_BADGES = {
    "optimal": "Proven optimal",
    "feasible": "Checked, not proven optimal",
    "violated": "Fails its check",
    "infeasible": "Proven impossible",
    "estimate": "Estimated from samples",
    "unknown": "No plan found",
}


def report(answer: Result | GapTable, path: str | os.PathLike[str], name: str = "") -> None:
    """Write a result or a gap table as one self-contained HTML page. `name` is the instance's.

    Raises
    ------
    InputError
        Where `path` holds anything but an earlier report.
    """
    if not isinstance(answer, Result | GapTable):
        raise InputError(f"report takes what solve() or gap() returns, not {answer!r}")
    REPORT.require_writable(Path(path))
    write_page(Path(path), [solved_section(answer, name)])


def write_page(path: Path, sections: Sequence[Section]) -> None:
    """The first section heads the page."""
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["kind"] = lambda block: type(block).__name__
    page = templates.get_template("page.html")
    REPORT.write(path, page.render(sections=sections, badges=_BADGES, version=VERSION, seal=SEAL))


def _as_text(value: Any) -> Any:
    """Applies to all that the template prints, but for what it marks as safe."""
    is_markup = hasattr(value, "__html__")
    return value if is_markup else shortened(visible(str(value)), _LONGEST_TEXT)
