"""What the user has said about how the input is written."""

from dataclasses import dataclass

from ...core.errors import InputError

BLANKS = " "
"""The separator that stands for any run of blanks and tabs."""

SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", BLANKS: "blanks"}
"""The separators that are found without a flag, and their names."""

_SPELLINGS = {name: mark for mark, name in SEPARATORS.items()} | {"\\t": "\t", "space": BLANKS}


@dataclass(frozen=True)
class Dialect:
    """The flags ``--separator``, ``--decimal`` and ``--header``. None leaves it to the file.

    Flags that are `shared` by several inputs may be meant for just one of them. They do not apply
    to an input whose own header rules them out.
    """

    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    shared: bool = False

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal is '.' or ',', not {self.decimal!r}")
        if self.separator is not None:
            mark = _SPELLINGS.get(str(self.separator).lower(), str(self.separator))
            if len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in '"\r\n\0':
                raise InputError(
                    f"--separator is one character such as ';', or tab, or blanks, not {mark!r}"
                )
            object.__setattr__(self, "separator", mark)
