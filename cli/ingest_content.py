"""``ingest --brokers --interests``."""

import json
from contextlib import ExitStack
from dataclasses import asdict

import typer

from ..core.errors import InputError
from ..instances.paths import AnyPath, is_remote
from ..pipeline import content

_ITS_FLAGS = {"brokers", "interests", "out", "as_json", "problem"}


def ingest_content(
    context: typer.Context, brokers: AnyPath, interests: AnyPath, out: AnyPath, as_json: bool
) -> None:
    _refuse_other_flags(context)
    with ExitStack() as stack:
        if is_remote(brokers, interests, out):
            from ..pipeline.session import spark_session

            stack.enter_context(spark_session())
        report = content.ingest_content(brokers, interests, out)
    if as_json:
        print(json.dumps(asdict(report), indent=2))
        return
    for name, read in report.read.items():
        print(f"Read {name} from {read.path}: {read.rows:,} rows")
    print(f"Wrote {report.out}: {report.subscribers:,} subscribers, {report.brokers:,} brokers")
    print(f"  leaves: {report.leaves:,}; levels: {report.levels:,}")
    print(f"  different interests: {report.different_interests:,}")
    print(
        f"  dimensions: {report.network_dimensions} of places, {report.event_dimensions} of events"
    )


def _refuse_other_flags(context: typer.Context) -> None:
    if context.params["problem"] not in (None, "sa"):
        raise InputError("--brokers and --interests make an instance of sa, and no other problem")
    for flag in context.command.params:
        name = str(flag.name)
        if name not in _ITS_FLAGS and context.params[name] != flag.default:
            raise InputError(f"{flag.opts[0]} has no effect with --brokers and --interests")
