"""A raw file or folder, looked at before Spark starts: which column plays which role."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...core.errors import InputError
from ...instances.paths import AnyPath
from ...instances.text.dialect import Dialect
from ...instances.text.files import parts
from ...instances.text.layout import Layout
from ...instances.text.names import count_known, find_column, is_kafka_listing, missing_column
from ...instances.text.rows import Part, Source, open_layout


@dataclass(frozen=True)
class Role:
    """A column that we need, the flag that picks it, and the user's `choice` there, if any.

    `position`, from 0, is where a file without a header has it.
    """

    name: str
    flag: str
    choice: str | None = None
    position: int | None = None
    optional: bool = False


def open_source(
    path: AnyPath, roles: Sequence[Role], dialect: Dialect, either_way: bool = False
) -> Source:
    """Find the columns of each part. With `either_way`, the order of two does not matter."""
    wanted = [role.choice or role.name for role in roles if role.choice or not role.optional]
    wanted = [name for name in wanted if not name.isdecimal()]
    layouts = [open_layout(file, wanted, dialect) for file in parts(path)]
    found = [_part(layout, roles, either_way) for layout in layouts if layout.width]
    return Source(path, found, dialect)


def _part(layout: Layout, roles: Sequence[Role], either_way: bool) -> Part:
    path, names, found = layout.path, layout.names, {}
    for role in roles:
        at = _find(layout, role)
        if at is not None and (role.choice or not role.optional or at not in found.values()):
            found[role.name] = at
    open_roles = [role for role in roles if role.name not in found and not role.optional]
    free = [at for at in range(layout.width) if at not in found.values()]
    free = [at for at in free if names is None or not count_known([names[at]], ())]
    by_elimination = len(open_roles) == len(free) and (layout.width == 1 or either_way)
    for role in open_roles:
        if by_elimination:
            found[role.name] = free.pop(0)
        elif names is None and role.position in free:
            found[role.name] = role.position
        else:
            unnamed = f"{path}: has {layout.width} column(s) and no header to name the {role.name}"
            cause = missing_column(path, names, role.name) if names else unnamed
            raise InputError(f"{cause}. Pass {role.flag} with a name, or a position from 1")
    if len(set(found.values())) < len(found):
        flags = " and ".join(role.flag for role in roles if role.name in found)
        raise InputError(f"{path}: {flags} must be different columns")
    return Part(layout, {role.name: found[role.name] for role in roles if role.name in found})


def _find(layout: Layout, role: Role) -> int | None:
    path, names, choice = layout.path, layout.names or (), role.choice
    if choice is not None and choice.isdecimal():
        if not 1 <= int(choice) <= layout.width:
            raise InputError(f"{path}: {role.flag} is {choice}, of columns 1 to {layout.width}")
        return int(choice) - 1
    if choice is None and role.name == "subscriber" and is_kafka_listing(names):
        choice = "group"  # Kafka delivers a copy to each group, and not to each of its consumers.
    if choice is not None and names.count(choice) == 1:
        return names.index(choice)
    try:
        at = find_column(path, names, choice or role.name)
    except InputError as error:
        raise InputError(f"{error}. Pass {role.flag} with a position from 1") from None
    if at is None and choice is not None:
        advice = "Correct" if names else "Pass --header, or give a position from 1 to"
        raise InputError(f"{missing_column(path, names, choice)}. {advice} {role.flag}")
    return at
