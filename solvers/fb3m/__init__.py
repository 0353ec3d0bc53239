"""The record of F-B3M: that of B3M, with options for the greedy."""

from dataclasses import replace

from ...problems.fb3m.instance import Fb3m
from ...problems.parameters import one_of
from .. import b3m
from ..problem import Option

_GREEDY = {
    "type": Option("both", one_of("both", "g", "r")),
    "updates": Option("lazy", one_of("lazy", "eager")),
}
_METHODS = (
    replace(own, options=_GREEDY) if own.name == "greedy" else own for own in b3m.PROBLEM.methods
)
PROBLEM = replace(b3m.PROBLEM, instance=Fb3m, methods=tuple(_METHODS))
