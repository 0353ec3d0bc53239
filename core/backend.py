"""What the mathematics may ask of a solver."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol

from .arrays import Floats
from .model import Model

if TYPE_CHECKING:
    from .deadline import Deadline


@dataclass(frozen=True)
class Outcome:
    """What a backend found.

    Attributes
    ----------
    status
        ``optimal`` within the gap that was asked for, ``infeasible``, ``stopped`` by the deadline,
        or ``failed`` with a `reason`.
    values
        The best point, integer columns rounded. It can break a row by the solver's tolerance, so a
        plan made from it must be checked.
    bound
        For an integer model, a bound on its optimum in its own sense, offset included.
    duals
        For an LP, the objective's gain for each unit that a row's limit rises. Only a first-order
        method may have any when it is stopped.
    """

    status: Literal["optimal", "infeasible", "stopped", "failed"]
    values: Floats | None = None
    bound: float | None = None
    duals: Floats | None = None
    reason: str = ""


class Backend(Protocol):
    def solve(
        self,
        model: Model,
        deadline: "Deadline",
        *,
        start: Floats | None = None,
        gap: float = 0.0,
        on_solution: Callable[[Floats], object] | None = None,
        on_bound: Callable[[float], object] | None = None,
    ) -> Outcome:
        """Solve until the relative `gap` or the deadline, reporting each improvement on the way."""
        ...
