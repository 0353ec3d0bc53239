"""What passes between the parent and a backend's process: pickles, over a pair of pipes.

The parent sends a `Request`. The child answers with any number of ``("solution", values)`` and
``("bound", value)``, and then one ``("done", Outcome)``.
"""

from collections.abc import Callable
from dataclasses import dataclass

from ...core.arrays import Floats
from ...core.model import Model

Report = Callable[[str, object], None]


@dataclass(frozen=True)
class Request:
    """A model to minimise by `finish_by`, a reading of ``time.monotonic()``."""

    model: Model
    finish_by: float
    start: Floats | None
    gap: float
    threads: int
    seed: int
    pulp_solver: str
