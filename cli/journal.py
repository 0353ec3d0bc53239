"""The finished rows of a study, kept in a file beside its output so that it can resume."""

import hashlib
import inspect
import json
import os
import sys
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from ..core.version import VERSION
from ..reports.study import Case
from ..solvers.own import Named

_OURS = Path(__file__).parents[1]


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
    named += [*case.settings.get("plans", {}).values(), *chain(*map(_source_files, case.methods))]
    paths = [Path(name) for name in named if name] + [case.source] * isinstance(case.source, Path)
    files = [it for path in map(Path, paths) for it in (path, *sorted(path.rglob("*")))]
    stamps = [(it.name, it.stat().st_size, it.stat().st_mtime_ns) for it in files if it.is_file()]
    settings = {name: value for name, value in case.settings.items() if name != "threads"}
    known = [VERSION, case.source, case.seed, case.given, case.methods, settings, stamps]
    return hashlib.sha256(json.dumps(known, sort_keys=True, default=str).encode()).hexdigest()


def _source_files(method: object) -> list[str]:
    """The module of a user's function, and those loaded from the folder of its top package."""
    module = inspect.getmodule(method.load()) if isinstance(method, Named) else None
    if module is None or not (file := getattr(module, "__file__", None)):
        return []
    root = Path(file).parents[module.__name__.count(".") + hasattr(module, "__path__")]
    loaded = (str(getattr(it, "__file__", None)) for it in list(sys.modules.values()))
    own = (it for it in loaded if Path(it).is_relative_to(root) and "site-packages" not in it)
    return sorted({file, *(it for it in own if not Path(it).is_relative_to(_OURS))})
