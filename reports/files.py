"""The kinds of file that reports are written as."""

from ..instances.output import FileKind

GENERATOR = '<meta name="generator" content="pubsubopt'
REPORT = FileKind("report", GENERATOR)
ROWS = FileKind("table", '"status","stopped","objective"', "utf-8-sig")
"""Without the byte order mark, Excel takes UTF-8 for the system's own encoding."""
