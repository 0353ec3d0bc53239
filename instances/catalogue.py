"""Catalogues of machine types: the bundled one, or the user's own."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..core.arrow import text_column
from ..core.errors import InputError, unknown_name
from ..core.table import Column, Table
from ..core.units import parse_bandwidth
from ..problems.ids import unique_ids
from ..problems.parameters import BEST
from ..problems.registry import parse_parameters
from ..problems.units import LIMITS
from .paths import AnyPath
from .tables import read_table
from .text.layout import find_layout
from .text.numbers import AmbiguousNumberError, NumberFormat, find_number_format
from .text.reader import read_text
from .text.totals import TOTAL, find_total

BUNDLED = Path(__file__).with_name("catalogue.csv")
_INTERNET = "5 Gbit/s"
"""The most that EC2 lets a machine of fewer than 32 vCPUs send to the internet."""

_COLUMNS = (Column("vm"), Column("vm_price"), *(Column(name, optional=True) for name in LIMITS))
_QUANTITY = re.compile(r"(\$?)(\d(?:[\d.,'’\s]*\d)?)(.*)", re.DOTALL)


def read_catalogue(path: Path) -> dict[str, dict[str, Any]]:
    """Each type's parameters. An empty cell is no limit."""
    if not path.exists():
        raise InputError(f"{path}: no such catalogue")
    read = None if path.suffix == ".parquet" else _read_quantities
    table, types = read_table(path, _COLUMNS, read), {}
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
    prices = np.array([own["vm_price"] for own in types.values()], np.float64)
    if (total := find_total(table.ids("vm"), prices)) is not None:
        raise table.error(total, f"{TOTAL}. Remove it")
    return types


def _read_quantities(path: AnyPath, columns: Sequence[Column]) -> Table:
    """Text in which each number, with or without a unit, is restated as a flag takes it."""
    table = read_text(path, columns)
    cells = table.data.to_pydict()
    names = list(cells)[1:]
    matches = (_QUANTITY.fullmatch(cell) for name in names for cell in cells[name])
    marked = [found[2] for found in matches if found and re.search("[.,]", found[2])]
    try:
        style = find_number_format(marked, find_layout(path, cells, header=True).separator)
    except AmbiguousNumberError as error:
        raise InputError(f"{path}: {error}. Write it without thousands separators") from None
    cells |= {name: [_restated(cell, style) for cell in cells[name]] for name in names}
    return replace(table, data=pa.Table.from_arrays([*map(text_column, cells.values())], [*cells]))


def _restated(cell: str, style: NumberFormat) -> str:
    found = _QUANTITY.fullmatch(cell)
    if found is None or not re.match(style.pattern, found[2]):
        return cell
    return found[1] + re.sub(style.grouping, "", found[2]).replace(style.decimal, ".") + found[3]


def with_vm(
    stored: Mapping[str, Any], given: Mapping[str, Any], recorded: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """All the parameters, with those that `vm` stands for. For "best", also those of each type.

    What is `given` wins over what is `stored`, and within each, a parameter wins over its `vm`.
    What a plan has `recorded` comes last. Under a `vm`, the figures of its own type are left out.
    """
    merged = {**recorded, **stored, **given}
    if "vm" not in merged:
        return merged, {}
    types = read_catalogue(Path(merged.get("catalogue", BUNDLED)))
    listed = {figure for own in types.values() for figure in own.items()} | {("max_out", _INTERNET)}
    under = {**dict(figure for figure in recorded.items() if figure not in listed), **stored}
    if "catalogue" not in merged and merged.get("out_price"):
        types = {name: _to_the_internet(own) for name, own in types.items()}
    over = given if "vm" in given else {**stored, **given}
    vms = {name: {**under, **own, **over, "vm": name} for name, own in types.items()}
    if merged["vm"] == BEST:
        return {**under, **given}, vms
    if merged["vm"] not in vms:
        raise InputError(unknown_name("vm", merged["vm"], [*types, BEST]))
    return vms[merged["vm"]], {}


def _to_the_internet(bundled: dict[str, Any]) -> dict[str, Any]:
    """Traffic that has a price leaves the region."""
    capped = "max_out" in bundled and parse_bandwidth(bundled["max_out"]) > parse_bandwidth(
        _INTERNET
    )
    return bundled | {"max_out": _INTERNET} if capped else bundled
