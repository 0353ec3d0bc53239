"""Raw brokers and interests to an instance. A solve holds them in memory, so they need no Spark."""

from ..instances.output import require_replaceable, staged_folder
from ..instances.paths import AnyPath
from ..instances.settings import SETTINGS
from ..instances.tables import read_table, write_table
from ..instances.text.dialect import Dialect
from ..problems.sa.instance import Sa
from .report import ContentReport, Input
from .settings import Earlier


def ingest_content(
    brokers: AnyPath, interests: AnyPath, out: AnyPath, dialect: Dialect
) -> ContentReport:
    """Write the instance, after the same checks as when one is loaded."""
    paths = {"brokers": brokers, "interests": interests}
    require_replaceable(out, "instance", [brokers, interests], [SETTINGS])
    tables = {name: read_table(path, Sa.schema[name], dialect) for name, path in paths.items()}
    instance = Sa.from_tables(tables.get, {})
    with staged_folder(out, "instance", [brokers, interests], [SETTINGS]) as folder:
        for name, table in instance.tables().items():
            write_table(folder, name, table, "parquet")
        Earlier.at(out).write(folder, instance.problem, None, measured=False)
    return ContentReport(
        out=str(out),
        subscribers=len(instance.interests),
        different_interests=len(instance.interests.distinct[0]),
        brokers=len(instance.tree) - 1,
        leaves=len(instance.tree.leaves),
        levels=int(instance.tree.depth.max()),
        network_dimensions=instance.tree.points.shape[1],
        event_dimensions=instance.interests.faces.shape[1] // 2,
        read={
            name: Input(path=str(paths[name]), rows=len(table), malformed=0)
            for name, table in tables.items()
        },
    )
