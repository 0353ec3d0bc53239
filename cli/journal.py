"""The finished rows of a study, kept in a file beside its output so that it can resume."""

import hashlib
import inspect
import json
import os
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from ..core.version import VERSION
from ..reports.study import Case
from ..solvers.own import Named


class Journal:
    """A line for each finished case. A case is known by all that decides its table."""

    def __init__(self, output: Path | None) -> None:
        self.path = output and output.with_name(f"{output.name}.finished")
        self._tables: dict[str, Any] = {}
        if self.path and self.path.is_file():
            for line in self.path.read_bytes().splitlines():
                with suppress(ValueError, TypeError):  # a kill can cut a line short
                    self._tables.update(json.loads(line))

    def find(self, key: str) -> dict[str, Any] | None:
        return self._tables.get(key)

    def add(self, key: str, table: dict[str, Any]) -> None:
        if self.path:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with open(self.path, "a", opener=partial(os.open, mode=0o600)) as file:
                file.write(f"\n{json.dumps({key: table})}")

    def remove(self) -> None:
        if self.path:
            self.path.unlink(missing_ok=True)


def key_of(case: Case) -> str:
    """Changes with the case, and with each file that it reads: tables, plans, the user's code."""
    named = [case.given.get("catalogue"), case.settings.get("start")]
    named += [*case.settings.get("plans", {}).values(), *map(_source_file, case.methods)]
    paths = [Path(name) for name in named if name] + [case.source] * isinstance(case.source, Path)
    files = [it for path in map(Path, paths) for it in (path, *sorted(path.rglob("*")))]
    stamps = [(it.name, it.stat().st_size, it.stat().st_mtime_ns) for it in files if it.is_file()]
    settings = {name: value for name, value in case.settings.items() if name != "threads"}
    known = [VERSION, case.source, case.seed, case.given, case.methods, settings, stamps]
    return hashlib.sha256(json.dumps(known, sort_keys=True, default=str).encode()).hexdigest()


def _source_file(method: object) -> str | None:
    if not isinstance(method, Named):
        return None
    return getattr(inspect.getmodule(method.load()), "__file__", None)
