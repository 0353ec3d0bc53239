"""Fractional Budgeted Maximum Multiset Multicover."""

from .. import b3m

OUTLINE = b3m.OUTLINE
