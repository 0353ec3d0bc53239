"""A decorator for the innermost kernels."""

from collections.abc import Callable
from typing import Any

from numba import njit


def bare_kernel(**options: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A cached kernel that allocates nothing, compiled without reference counts.

    Where a tuple of many arrays is passed from call to call, counting costs more than the work.
    """
    options |= {"cache": True, "_nrt": False}
    return njit(**options)
