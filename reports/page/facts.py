"""Metrics, notes and settings as blocks, whatever they hold."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...core.numbers import show
from ..wording import figure, label, percent, sentence
from .blocks import Block, Facts, Notes, Table

MOST_ROWS = 20
_MOST_ITEMS = 8
_SHOWN_ELSEWHERE = ("paper_bound", "curve")


def metric_blocks(metrics: Mapping[str, Any]) -> Iterator[Block]:
    """The single figures together, then a block for each group of figures and each list."""
    own = {key: value for key, value in metrics.items() if key not in _SHOWN_ELSEWHERE}
    return _blocks("The plan in figures", own)


def note_blocks(notes: Sequence[str], title: str = "Notes") -> list[Block]:
    rest = [f"And {len(notes) - MOST_ROWS:,} more."] * (len(notes) > MOST_ROWS)
    return [Notes(title, [*map(sentence, notes[:MOST_ROWS]), *rest])] if notes else []


def setting_facts(settings: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Under the names of the flags, and not rounded."""
    return [
        (name, show(value) if isinstance(value, float) else _text(name, value))
        for name, value in settings.items()
    ]


def _blocks(title: str, values: Mapping[str, Any]) -> Iterator[Block]:
    single = [(k, v) for k, v in values.items() if not isinstance(v, dict | list)]
    if single:
        facts = [(label(key), _text(key, value)) for key, value in single[: 2 * MOST_ROWS]]
        rest = [("More", f"{len(single) - len(facts):,} not shown")] * (len(single) > len(facts))
        yield Facts(title, facts + rest)
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _blocks(label(key), value)
        elif isinstance(value, list) and value:
            yield _list_block(key, value)


def _list_block(key: str, items: list[Any]) -> Block:
    shown = items[:MOST_ROWS]
    rest = f"And {len(items) - len(shown):,} more." if len(items) > len(shown) else ""
    if not all(isinstance(item, dict) for item in shown):
        return Notes(label(key), [_text(key, item) for item in shown] + [rest] * bool(rest))
    names = list(dict.fromkeys(name for item in shown for name in item))
    rows = [[_text(name, item.get(name)) for name in names] for item in shown]
    return Table(label(key), [label(name) for name in names], rows, rest)


def _text(key: str, value: Any) -> str:
    if isinstance(value, dict):
        value = [f"{name} {_text(name, item)}" for name, item in value.items()]
    if isinstance(value, list):
        rest = f" and {len(value) - _MOST_ITEMS:,} more" * (len(value) > _MOST_ITEMS)
        return ", ".join(_text(key, item) for item in value[:_MOST_ITEMS]) + rest
    is_share = key.startswith("share_") and isinstance(value, int | float)
    return percent(value) if is_share else figure(value)
