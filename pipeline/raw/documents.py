"""JSON as a server's API gives it: whole documents, whose parts know their place."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...core.errors import InputError
from ...instances.paths import AnyPath
from ...instances.text.files import parts, whole_text
from ...instances.text.objects import JSON_GROWTH

_BLANKS = re.compile(r"\s*")
_SURROGATE = re.compile("[\ud800-\udfff]")
_KINDS = {str: "text", int: "a whole number", list: "a list", dict: "an object"}


class Node(NamedTuple):
    """A `value` of a document, and the `trail` to it, such as ``.connections[3]``."""

    value: Any
    file: AnyPath
    trail: str = ""

    @property
    def place(self) -> str:
        return f"{self.file}, at {self.trail}" if self.trail else str(self.file)

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.place}: {cause}")

    def has(self, key: str) -> bool:
        return isinstance(self.value, dict) and self.value.get(key) is not None

    def text(self, key: str, default: str | None = None) -> str:
        found = self._field(key, str, default)
        if _SURROGATE.search(found):
            raise self.error(f"{key} is not valid Unicode")
        return found

    def whole(self, key: str, default: int | None = None) -> int:
        return self._field(key, int, default)

    def object(self, key: str) -> "Node":
        return Node(self._field(key, dict, None), self.file, f"{self.trail}.{key}")

    def items(self, key: str | None = None) -> list["Node"]:
        """The entries of the list under `key`, or of this node, which must then be a list."""
        values = self._field(key, list, None) if key else self.value
        trail = f"{self.trail}.{key}" if key else self.trail or "."
        return [Node(value, self.file, f"{trail}[{at}]") for at, value in enumerate(values)]

    def _field(self, key: str, kind: type, default: Any) -> Any:
        found = self.value[key] if self.has(key) else default
        if found is None:
            raise self.error(f"has no {key}")
        if type(found) is not kind:
            raise self.error(f"{key} is not {_KINDS[kind]}")
        return found


def read_documents(path: AnyPath, advice: str) -> list[Node]:
    """Those of a file or folder. A file may hold several, one after the other."""
    documents = [document for file in parts(path) for document in _documents(file, advice)]
    if not documents:
        raise InputError(f"{path}: is empty. {advice}")
    return documents


def _documents(file: AnyPath, advice: str) -> Iterator[Node]:
    text, end = whole_text(file, JSON_GROWTH), 0
    try:
        while (blanks := _BLANKS.match(text, end)) and blanks.end() < len(text):
            value, end = json.JSONDecoder().raw_decode(text, blanks.end())
            yield Node(value, file)
    except json.JSONDecodeError as error:
        place = f"{file}, line {error.lineno}, column {error.colno}"
        raise InputError(f"{place}: is not JSON, or is cut short. {advice}") from None
    except (ValueError, RecursionError):
        raise InputError(f"{file}: cannot be read as JSON. {advice}") from None
