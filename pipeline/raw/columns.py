"""Which column of a raw file plays which role."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...core.errors import InputError
from ...instances.paths import AnyPath
from ...instances.text.names import SYNONYMS, find_column, missing_column, plain, spellings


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


def assign_roles(
    path: AnyPath, names: Sequence[str] | None, width: int, roles: Sequence[Role], either_way: bool
) -> dict[str, int]:
    """The position of each role. With `either_way`, the order of two columns does not matter."""
    found = {role.name: at for role in roles if (at := _find(path, names, width, role)) is not None}
    open_roles = [role for role in roles if role.name not in found and not role.optional]
    free = [at for at in range(width) if at not in found.values()]
    if names is not None:
        reserved = {spelling for name in SYNONYMS for spelling in spellings(name)}
        free = [at for at in free if plain(names[at]) not in reserved]
    by_elimination = len(open_roles) == len(free) and (width == 1 or either_way)
    for role in open_roles:
        if by_elimination:
            found[role.name] = free.pop(0)
        elif names is None and role.position is not None and role.position in free:
            found[role.name] = role.position
        else:
            cause = (
                f"{path}: has {width} column(s) and no header to say which is the {role.name}"
                if names is None
                else missing_column(path, names, role.name)
            )
            raise InputError(f"{cause}. Pass {role.flag} with a name, or a position from 1")
    if len(set(found.values())) < len(found):
        flags = " and ".join(role.flag for role in roles)
        raise InputError(f"{path}: {flags} must be different columns")
    return {role.name: found[role.name] for role in roles if role.name in found}


def _find(path: AnyPath, names: Sequence[str] | None, width: int, role: Role) -> int | None:
    choice = role.choice
    if choice is not None and choice.isdecimal():
        if not 1 <= int(choice) <= width:
            raise InputError(f"{path}: {role.flag} is {choice}, but the columns are 1 to {width}")
        return int(choice) - 1
    if names is None:
        if choice is not None:
            raise InputError(
                f"{path}: has no header that names {choice!r}. Give {role.flag} a position from 1"
            )
        return None
    if choice is not None and names.count(choice) == 1:
        return names.index(choice)
    try:
        at = find_column(path, names, role.name if choice is None else choice)
    except InputError as error:
        raise InputError(f"{error}. Pass {role.flag} with a position from 1") from None
    if at is None and choice is not None:
        raise InputError(f"{missing_column(path, names, choice)}. Correct {role.flag}")
    return at
