"""Catalogues of machine types: the bundled one, or the user's own."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import InputError, unknown_name
from ..core.table import Column
from ..core.units import parse_bandwidth
from ..problems.ids import unique_ids
from ..problems.parameters import BEST, COMPARED, MIXED, TYPES
from ..problems.registry import parse_parameters
from ..problems.units import LIMITS
from .tables import open_source
from .text.dialect import Dialect
from .text.rows import Rows, restated

BUNDLED = Path(__file__).with_name("catalogue.csv")
_INTERNET = "5 Gbit/s"
"""The most that EC2 lets a machine of fewer than 32 vCPUs send to the internet."""

_LIMITS = (*LIMITS, "max_connections")
_COLUMNS = (Column("vm"), Column("vm_price"), *(Column(name, optional=True) for name in _LIMITS))


def read_catalogue(path: Path, dialect: Dialect | None = None) -> dict[str, dict[str, Any]]:
    """Each type's parameters. An empty cell is no limit."""
    if not path.exists():
        raise InputError(f"{path}: no such catalogue")
    dialect = None if path == BUNDLED else dialect
    rows, types = Rows(open_source(path, _COLUMNS, dialect)), {}
    table, keys = rows.kept(None), list(rows.source.columns)[1:]
    marks = {key: rows.mark(key, keys) for key in keys}
    names = unique_ids(table, "vm").to_pylist()
    for row, (name, cells) in enumerate(zip(names, table.data.to_pylist(), strict=True)):
        given = {key: restated(cells[key], mark) for key, mark in marks.items() if cells[key]}
        types[name] = parse_parameters(given, table.where(row))
        if "vm_price" not in given or len(given) == 1:
            raise table.error(row, f"{name} needs a vm_price and one of {', '.join(_LIMITS)}")
        if name == BEST:
            raise table.error(row, f"a type cannot be called {BEST!r}, which compares them all")
    if not types:
        raise InputError(f"{path}: lists no machine type")
    rows.refuse_total(np.array([own["vm_price"] for own in types.values()], np.float64))
    rows.kept(None)
    return types


def with_vm(
    stored: Mapping[str, Any],
    given: Mapping[str, Any],
    recorded: Mapping[str, Any],
    dialect: Dialect | None = None,
) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """All the parameters, with those that `vm` stands for. For "best", also those of each type.

    What is `given` wins over what is `stored`, and within each, a parameter wins over its `vm`.
    What a plan has `recorded` comes last. Under a `vm`, the figures of its own type are left out.
    """
    merged = {**recorded, **stored, **given}
    if "vm" not in merged:
        return merged, {}
    types = read_catalogue(Path(merged.get("catalogue", BUNDLED)), dialect)
    listed = {figure for own in types.values() for figure in own.items()} | {("max_out", _INTERNET)}
    under = {**dict(figure for figure in recorded.items() if figure not in listed), **stored}
    if "catalogue" not in merged and merged.get("out_price"):
        types = {name: _to_the_internet(own) for name, own in types.items()}
    over = given if "vm" in given else {**stored, **given}
    vms = {name: {**under, **own, **over, "vm": name} for name, own in types.items()}
    if merged["vm"] == BEST:
        return {**under, **given}, {name: own | {COMPARED: True} for name, own in vms.items()}
    if merged["vm"] == MIXED and MIXED not in vms:
        return {**under, **given, "vm": MIXED, TYPES: vms}, {}
    if merged["vm"] not in vms:
        raise InputError(unknown_name("vm", merged["vm"], [*types, BEST, MIXED]))
    return vms[merged["vm"]], {}


def _to_the_internet(bundled: dict[str, Any]) -> dict[str, Any]:
    """Traffic that has a price leaves the region."""
    capped = "max_out" in bundled and parse_bandwidth(bundled["max_out"]) > parse_bandwidth(
        _INTERNET
    )
    return bundled | {"max_out": _INTERNET} if capped else bundled
