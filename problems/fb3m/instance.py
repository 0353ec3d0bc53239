"""An instance of Fractional Budgeted Maximum Multiset Multicover."""

from typing import ClassVar

from ..b3m.instance import B3m


class Fb3m(B3m):
    """As B3M, but a subscriber counts for the fraction of its need that it gets."""

    problem: ClassVar[str] = "fb3m"
    fractional: ClassVar[bool] = True
