"""The entry points ``pubsubopt`` and ``solve``."""

import gc
import logging
import signal
import sys
from types import FrameType
from typing import Annotated

import typer

from ..core.errors import InputError
from ..core.version import VERSION
from . import exits
from .check import check
from .gap import gap
from .generate import generate
from .ingest import ingest
from .printing import note
from .sample import sample
from .solve import solve
from .sweep import sweep

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, no_args_is_help=True)
for command in (solve, gap, sweep, check, ingest, sample, generate):
    app.command()(command)


@app.callback(invoke_without_command=True)
def _root(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Plan publish/subscribe systems: a checked plan, a valid bound and the gap between them."""
    if version:
        print(f"pubsubopt {VERSION}")
        raise typer.Exit


def run(arguments: list[str]) -> None:
    """Run a command, and end with SystemExit."""
    log, handler = logging.getLogger("pubsubopt"), logging.StreamHandler(sys.stderr)
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        app(arguments, prog_name="pubsubopt")
    except InputError as error:
        note(f"error: {error}")
        sys.exit(exits.BAD_INPUT)
    except MemoryError:
        note("error: this machine has too little memory for the instance")
        sys.exit(exits.BAD_INPUT)
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)


def _as_ctrl_c(number: int, frame: FrameType | None) -> None:
    """A shell starts a background job with Ctrl-C ignored, and that must still end."""
    handler = signal.getsignal(signal.SIGINT)
    (handler if callable(handler) else signal.default_int_handler)(number, frame)


def main(arguments: list[str] | None = None) -> None:
    """Collecting garbage among the libraries' own objects would be a third of a small solve."""
    gc.set_threshold(500_000)
    signal.signal(signal.SIGTERM, _as_ctrl_c)
    try:
        run(sys.argv[1:] if arguments is None else arguments)
    finally:
        gc.freeze()


def solve_main() -> None:
    arguments = sys.argv[1:]
    main(arguments if arguments == ["--version"] else ["solve", *arguments])
