"""The multipliers of a certificate for WTCO."""

import numpy as np

from ...problems.wtco.candidates import candidates
from ...problems.wtco.instance import Wtco
from ..search import Search
from .paper import candidates_fit
from .stages import Stages

_STEPS = 600


def find_multipliers(search: Search[Wtco]) -> None:
    """There are none where the links are too many to list."""
    instance, best = search.instance, search.best
    if best.multipliers:
        return
    best.multipliers["shares"] = lambda: {"gaps": np.zeros(instance.workload.pairs)}
    if candidates_fit(instance) and (links := candidates(instance, search.deadline)):
        Stages(search).share_weights(links, best.plan, _STEPS, search.deadline)
