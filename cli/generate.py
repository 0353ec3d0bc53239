"""The `generate` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..instances.generators import families
from .flags import Format, with_flag_groups
from .printing import say


@with_flag_groups
def generate(
    family: Annotated[str, typer.Argument(help=f"One of {', '.join(families.FAMILIES)}.")],
    *,
    out: Annotated[Path, typer.Option(help="The instance folder to write.")],
    seed: Annotated[int, typer.Option(help="The same seed gives the same instance.")] = 0,
    format: Format = None,
    knobs: dict[str, Any],
    parameters: dict[str, Any],
) -> None:
    """Write one of the papers' workloads as an instance."""
    from ..instances.folders import require_format, save
    from ..instances.output import require_replaceable

    require_format(format)
    require_replaceable(out, "instance")
    instance = families.generate(family, seed=seed, **knobs, **parameters)
    save(instance, out, format)
    say(f"Wrote {out}: {instance.problem}, {instance.describe()}.")
