"""What the `ilp` methods of all problems share."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from ..core.arrays import Floats
from ..core.model import Model, require_room
from .backends.export import write_model
from .search import Search


class Readable(Protocol):
    def read(self, values: Floats) -> Any:
        """The plan of a model's solution."""
        ...


class Stated(NamedTuple):
    """A model that holds every plan, with each in its own columns, and so can take further rows.

    Where its fleet is limited, a plan outside it costs `beyond` at least, and `scope` says so.
    `true_values` corrects the columns that a solution can understate.
    """

    model: Model
    read: Callable[[Floats], Any]
    beyond: float | None = None
    scope: str = ""
    true_values: Callable[[Floats], Floats] = lambda values: values


def write_if_asked(search: Search[Any], model: Model) -> None:
    if search.settings.write_model is not None:
        with search.log.timing("write"):
            write_model(model, search.settings.write_model, search.instance.ids)


def note_too_large(search: Search[Any], name: str, nonzeros: float) -> None:
    search.log.note(
        f"the {name} model, of about {nonzeros:,.0f} non-zeros, is too large for this "
        "machine's memory and was not built"
    )


def solve_paper_model(
    search: Search[Any],
    nonzeros: float,
    build: Callable[[], tuple[Model, Readable]],
    fallback: Callable[[], Any],
) -> None:
    """Solve a paper's model alone, for comparison: no presolve of ours, no start, no other bound.

    The `fallback` plan is returned only if the solver finds none.
    """
    require_room("paper's", nonzeros, "ilp without --formulation paper, or --method auto")
    if search.settings.write_model or search.has_time_for(nonzeros, search.deadline):
        model, columns = build()
        write_if_asked(search, model)
        search.run_model(
            "paper",
            model,
            search.deadline,
            lambda values: search.best.offer(columns.read(values), "paper model"),
        )
    fall_back(search, fallback, "heuristic")


def fall_back(search: Search[Any], fallback: Callable[[], Any], source: str) -> None:
    """Offer a heuristic's plan where the paper's model has left none."""
    if search.best.plan is None:
        search.log.note("the paper's model gave no valid plan, so this is a heuristic's")
        search.best.offer(fallback(), source)
