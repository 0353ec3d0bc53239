"""Running ``ingest`` in the test's own process, and reading what it wrote."""

import io
import json
from contextlib import redirect_stdout

import typer
from pyarrow import parquet

from pubsubopt.cli.ingest import ingest

from . import ROOT

EXPORTS = ROOT / "tests" / "pipeline" / "exports"

_APP = typer.Typer()
_APP.command()(ingest)
_COMMAND = typer.main.get_command(_APP)


def printed(*switches, **flags):
    """What the command prints. Flags are keywords, and ``broker`` stands for ``--from``."""
    names = {name: "from" if name == "broker" else name.replace("_", "-") for name in flags}
    valued = [f"--{names[name]}={value}" for name, value in flags.items() if value is not None]
    with redirect_stdout(io.StringIO()) as text:
        _COMMAND.main([*switches, *valued], standalone_mode=False)
    return text.getvalue()


def reported(*switches, **flags):
    return json.loads(printed("--json", *switches, **flags))


def table(out, name):
    return [tuple(row.values()) for row in parquet.read_table(out / f"{name}.parquet").to_pylist()]


def case(name, **files):
    """The flags that name these files of a folder in ``exports/cases``."""
    return {flag: EXPORTS / "cases" / name / file for flag, file in files.items()}
