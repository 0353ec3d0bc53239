"""The errors that a user can act on. The command line prints them without a traceback."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A file, flag or argument is wrong. The message names the place and the cause."""


class ModelTooLargeError(InputError):
    """A model would not fit in memory, so it was not built."""


def unknown_name(kind: str, name: object, known: Iterable[str]) -> str:
    """Say that `name` is no `kind`, with the nearest right name and all the others."""
    names = list(known)
    nearest = get_close_matches(str(name).lower(), names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"unknown {kind} {name!r}.{hint} Choose from: {', '.join(names) or '(none)'}"


def require_known(kind: str, name: object, known: Collection[str]) -> None:
    if not isinstance(name, str) or name not in known:
        raise InputError(unknown_name(kind, name, known))
