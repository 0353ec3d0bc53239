"""Catalogues of machine types: the bundled one, or the user's own."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..core.errors import InputError, unknown_name
from ..core.table import Column
from ..problems.ids import unique_ids
from ..problems.parameters import BEST, parse_parameters
from ..problems.units import LIMITS
from .tables import read_table

BUNDLED = Path(__file__).with_name("catalogue.csv")
_COLUMNS = (Column("vm"), Column("vm_price"), *(Column(name, optional=True) for name in LIMITS))


def read_catalogue(path: Path) -> dict[str, dict[str, Any]]:
    """Each type's parameters. An empty cell is no limit."""
    if not path.exists():
        raise InputError(f"{path}: no such catalogue")
    table, types = read_table(path, _COLUMNS), {}
    names = unique_ids(table, "vm").to_pylist()
    for row, (name, cells) in enumerate(zip(names, table.data.to_pylist(), strict=True)):
        given = {key: cell for key, cell in cells.items() if key != "vm" and cell not in (None, "")}
        types[name] = parse_parameters(given, table.where(row))
        if "vm_price" not in given or len(given) == 1:
            raise table.error(row, f"{name} needs a vm_price and one of {', '.join(LIMITS)}")
        if name == BEST:
            raise table.error(row, f"a type cannot be called {BEST!r}, which compares them all")
    if not types:
        raise InputError(f"{path}: lists no machine type")
    return types


def with_vm(
    stored: Mapping[str, Any], given: Mapping[str, Any], recorded: Mapping[str, Any]
) -> dict[str, Any]:
    """All the parameters, with those that `vm` stands for. For "best", each type's are in `vms`.

    What is `given` wins over what is `stored`, and within each, a parameter wins over its `vm`.
    What a plan has `recorded` comes last. Under a `vm`, the figures of its own type are left out.
    """
    merged = {**recorded, **stored, **given}
    if "vm" not in merged:
        return merged
    types = read_catalogue(Path(merged.get("catalogue", BUNDLED)))
    listed = {figure for own in types.values() for figure in own.items()}
    under = {**dict(figure for figure in recorded.items() if figure not in listed), **stored}
    over = given if "vm" in given else {**stored, **given}
    vms = {name: {**under, **own, **over, "vm": name} for name, own in types.items()}
    if merged["vm"] == BEST:
        return {**under, **given, "vms": vms}
    if merged["vm"] not in vms:
        raise InputError(unknown_name("vm", merged["vm"], [*types, BEST]))
    return vms[merged["vm"]]
