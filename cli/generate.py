"""The `generate` command."""

from typing import Annotated, Any

import typer

from ..core.errors import InputError
from ..instances.output import require_replaceable
from ..instances.paths import is_remote, parse_path
from ..problems.registry import FAMILIES
from ..solvers.problem import require_known_engine
from .flags import Format, Master, with_flag_groups
from .printing import say


@with_flag_groups
def generate(
    family: Annotated[str, typer.Argument(help=f"One of {', '.join(FAMILIES)}.")],
    *,
    out: Annotated[str, typer.Option(help="The instance folder to write.")],
    seed: Annotated[int, typer.Option(help="The same seed gives the same instance.")] = 0,
    format: Format = None,
    engine: Annotated[str, typer.Option(help="local, or spark: for any size and path.")] = "local",
    master: Master = None,
    knobs: dict[str, Any],
    generated: dict[str, Any],
) -> None:
    """Write one of the papers' workloads as an instance."""
    from ..instances.folders import require_format, write_instance
    from ..solvers.generating import generate

    require_format(format)
    folder, given = parse_path(out), knobs | generated
    require_known_engine(engine)
    if engine == "local" and (master or is_remote(folder)):
        raise InputError(f"{'--master' if master else out} needs --engine spark")
    if not is_remote(folder):
        require_replaceable(folder, "instance")
    if engine == "spark":
        from ..pipeline.session import spark_session
        from ..solvers.spark.generating import generate_on_spark

        with spark_session(master) as spark:
            written = generate_on_spark(spark, folder, family, seed=seed, format=format, **given)
    else:
        instance = generate(family, seed=seed, **given)
        write_instance(instance, folder, format)
        written = f"{instance.problem}, {instance.describe()}"
    say(f"Wrote {out}: {written}.")
