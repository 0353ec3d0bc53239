"""Tables and parameters that a cluster's plan would not honour as they were meant."""

from collections.abc import Mapping
from typing import Any

from ...core.errors import InputError
from ...core.table import Table
from .fleet import Fleet

_UNREAD = {
    ("clients", "backup"): "The plan chooses the backups",
    ("machines", "vm"): "Give each machine its limits, or all of them one type with --vm",
    ("machines", "vm_price"): "All machines of a table have the price of --vm-price",
}


def require_sense(
    source: Mapping[str, Table], fleet: Fleet, own: Mapping[str, Any], client_zones: list[str]
) -> None:
    for (name, column), advice in _UNREAD.items():
        if name in source and column in source[name].data.column_names:
            raise InputError(f"{source[name].source}: cannot have a column {column}. {advice}")
    if fleet.listed is not None and own.get("machines", fleet.listed) != fleet.listed:
        raise InputError(
            f"{source['machines'].source}: lists {fleet.listed:,} machines, and machines is "
            f"{own['machines']:,}. Add or remove rows, or remove the table and with it its limits"
        )
    require_one_spelling("zones", [*fleet.zones, *client_zones])
    _require_zones(fleet, own)


def require_one_spelling(kind: str, names: list[str]) -> None:
    spelt: dict[str, str] = {}
    for name in names:
        if (other := spelt.setdefault(name.casefold(), name)) != name:
            raise InputError(f"the {kind} {other!r} and {name!r} differ only in case")


def _require_zones(fleet: Fleet, own: Mapping[str, Any]) -> None:
    needs = "survive zone" if own.get("survive") == "zone" else own.get("cross_zone_price")
    if needs and not fleet.zones:
        name = needs if isinstance(needs, str) else "cross_zone_price"
        source = "--zones, as 3 or a,b,c" if fleet.listed is None else "the machines table a zone"
        raise InputError(f"{name} needs the zones of the machines: give {source}")
