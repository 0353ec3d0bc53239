"""The `sample` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from .flags import Format, with_flag_groups
from .printing import note, say


@with_flag_groups
def sample(
    instance: Annotated[str, typer.Argument(help="An instance folder, or its URL for Spark.")],
    *,
    subscribers: Annotated[int, typer.Option(help="How many the sample has.")],
    out: Annotated[Path, typer.Option(help="The instance folder to write.")],
    seed: Annotated[int, typer.Option(help="The same seed gives the same sample.")] = 0,
    master: Annotated[str, typer.Option(help="Spark's master.")] = "local[*]",
    format: Format = None,
    parameters: dict[str, Any],
) -> None:
    """Write a smaller instance with the same shape, on Spark."""
    from ..instances.folders import require_format, save
    from ..instances.output import require_replaceable
    from ..pipeline.sample.samples import sample

    require_format(format)
    require_replaceable(out, "instance", [Path(instance)])
    drawn = sample(instance, subscribers, seed=seed, master=master, **parameters)
    save(drawn, out, format)
    say(f"Wrote {out}: {drawn.problem}, {drawn.describe()}.")
    if settings := ", ".join(f"{name} {value}" for name, value in drawn.settings().items()):
        say(f"  {settings}")
    if (infeasibility := drawn.infeasibility()) is not None:
        note(f"The sample is infeasible: {infeasibility.message}.")
