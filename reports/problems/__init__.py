"""Each problem's words and picture: `WORDS`, in the module of its name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from ...solvers.result import Result
from ..charts.canvas import Chart


@dataclass(frozen=True)
class Words:
    """What a problem asks, and the name of its objective.

    `achieves` says what a plan does, from its objective as text and its metrics. `picture` draws a
    result, or gives None where there is nothing to draw. `moved` is what a move is a move of.
    """

    question: str
    objective: str
    achieves: Callable[[str, Mapping[str, Any]], str]
    picture: Callable[[Result], Chart | list[Chart] | None]
    moved: str = "subscription"


def words_for(problem: str) -> Words:
    return import_module(f".{problem}", __package__).WORDS
