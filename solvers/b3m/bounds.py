"""The bounds that every B3M and F-B3M result carries."""

from ...bounds.b3m.quick import quick_bounds

__all__ = ["quick_bounds"]
