"""How the objective and the bound moved during a solve."""

from itertools import groupby

from ..core.numbers import plain

Moment = tuple[float, float | None, float | None]
"""The seconds so far, the objective and the bound."""

MOST_MOMENTS = 200


def condensed(moments: list[Moment], maximize: bool) -> list[list[float | None]]:
    """The changes and the last moment, thinned evenly. No bound is tighter than the last.

    One that was must have been discarded since, as a checked plan contradicted it.
    """
    sign, last = -1 if maximize else 1, moments[-1][2]

    def held(bound: float | None) -> bool:
        return bound is not None and last is not None and sign * bound <= sign * last

    sound = [(at, objective, bound if held(bound) else None) for at, objective, bound in moments]
    changes = [next(same) for _, same in groupby(sound[:-1], key=lambda moment: moment[1:])]
    kept = [*changes[:: len(changes) // (MOST_MOMENTS - 1) + 1], sound[-1]]
    return [
        [round(at, 6), *(None if value is None else plain(value) for value in values)]
        for at, *values in kept
    ]
