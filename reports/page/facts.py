"""Metrics, notes and settings as blocks, whatever they hold."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from ...core.text import show
from ..wording import label, metric_text, sentence
from .blocks import Block, Facts, Notes, Table

MOST_ROWS = 20
_TITLE = "The plan in figures"
_SHOWN_ELSEWHERE = ("paper_bound", "curve")


def metric_blocks(metrics: Mapping[str, Any]) -> Iterator[Block]:
    """The single figures together, then a block for each group of figures and each list."""
    own = {key: value for key, value in metrics.items() if key not in _SHOWN_ELSEWHERE}
    return _blocks(_TITLE, own)


def note_blocks(notes: Sequence[str], title: str = "Notes") -> list[Block]:
    rest = [f"And {len(notes) - MOST_ROWS:,} more."] if len(notes) > MOST_ROWS else []
    return [Notes(title, [*map(sentence, notes[:MOST_ROWS]), *rest])] if notes else []


def setting_facts(settings: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Under the names of the flags, and not rounded."""
    return [
        (name, show(value) if isinstance(value, float) else metric_text(name, value))
        for name, value in settings.items()
    ]


def _blocks(title: str, values: Mapping[str, Any]) -> Iterator[Block]:
    single = [(k, v) for k, v in values.items() if not isinstance(v, dict | list)]
    if single:
        facts = [(label(key), metric_text(key, value)) for key, value in single[: 2 * MOST_ROWS]]
        if len(single) > len(facts):
            facts.append(("More", f"{len(single) - len(facts):,} not shown"))
        yield Facts(title, facts)
    groups = {key: value for key, value in values.items() if isinstance(value, dict)}
    for _, run in groupby(groups, lambda key: list(groups[key])):
        alike = {key: groups[key] for key in run}
        if len(alike) > 1 or (len(alike) == len(values) and title != _TITLE):
            yield _side_by_side(title if len(alike) == len(values) else "", alike)
        else:
            yield from (block for key in alike for block in _blocks(label(key), alike[key]))
    for key, value in values.items():
        if isinstance(value, list) and value:
            yield _list_block(label(key), value)


def _side_by_side(title: str, groups: Mapping[str, Mapping[str, Any]]) -> Block:
    """Groups with the same keys, such as "before" and "after", as the rows of one table."""
    rows = [{"": label(key), **group} for key, group in groups.items()]
    return _list_block(title or label(" and ".join(groups)), rows)


def _list_block(title: str, items: list[Any]) -> Block:
    shown = items[:MOST_ROWS]
    rest = f"And {len(items) - len(shown):,} more." if len(items) > len(shown) else ""
    if not all(isinstance(item, dict) for item in shown):
        return Notes(title, [metric_text("", item) for item in shown] + ([rest] if rest else []))
    names = list(dict.fromkeys(name for item in shown for name in item))
    rows = [[metric_text(name, item.get(name)) for name in names] for item in shown]
    return Table(title, [label(name) for name in names], rows, rest)
