"""The `sample` command."""

from typing import Annotated, Any

import typer

from ..core.errors import InputError
from ..instances.output import require_replaceable
from ..instances.paths import is_remote, parse_path
from ..solvers.problem import find_problem
from .engines import loader
from .flags import Format, Master, with_flag_groups
from .printing import note, print_remarks, say


@with_flag_groups
def sample(
    instance: Annotated[str, typer.Argument(help="An instance folder. On Spark, it may be a URI.")],
    *,
    subscribers: Annotated[int, typer.Option(help="How many the sample has.")],
    out: Annotated[str, typer.Option(help="The instance folder to write.")],
    seed: Annotated[int, typer.Option(help="The same seed gives the same sample.")] = 0,
    format: Format = None,
    engine: Annotated[str, typer.Option(help="spark, or local: the same sample.")] = "spark",
    master: Master = None,
    parameters: dict[str, Any],
) -> None:
    """Write a smaller instance with the same shape."""
    from ..instances.folders import require_format, write_instance
    from ..instances.settings import read_settings
    from ..pipeline.sample.draw import require_drawable
    from ..solvers.generating import sample

    require_format(format)
    require_drawable(subscribers, [seed])
    source, target = parse_path(instance), parse_path(out)
    if not is_remote(source, target):
        require_replaceable(target, "instance", [source])
        if (parameters.get("problem") or read_settings(source).get("problem")) == "cluster":
            engine, master = "local", None  # its sample is drawn from the whole
    elif engine == "local":
        raise InputError(f"{instance if is_remote(source) else out}: a URI needs --engine spark")
    with loader(engine, master, None, None, None, instance, None) as load:
        require_replaceable(target, "instance", [source])
        whole = load(**parameters)
        drawn = sample(whole, subscribers, seed=seed)
        write_instance(drawn, target, format)
    say(f"Wrote {out}: {drawn.problem}, {drawn.describe()}.")
    if settings := ", ".join(f"{name} {value}" for name, value in drawn.settings().items()):
        say(f"  {settings}")
    print_remarks(whole.notes)
    if (infeasibility := find_problem(drawn.problem).infeasibility(drawn)) is not None:
        note(f"The sample is infeasible: {infeasibility.message}.")
