"""Small inputs do not wait for the compiler: a kernel that is not in the cache runs uncompiled.

A call that takes too long or fails that way is undone, and repeated compiled. All kernels are
compiled once the process has met a large input or has spent `_PATIENCE`, and from the start if
PUBSUBOPT_COMPILE is ``always``.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import numpy as np
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher

from .deadline import UNCOMPILED
from .uncompiled import run_uncompiled

_PATIENCE, _LONGEST_CALL = 6.0, 1.0
_SMALL_BYTES, _LARGE_BYTES = 100_000, 1_000_000

_compile = Dispatcher._compile_for_args  # pyright: ignore[reportAttributeAccessIssue]
_spent = 0.0


def postpone_compiling() -> None:
    Dispatcher._compile_for_args = _for_new_types  # pyright: ignore[reportAttributeAccessIssue]


def suits(arguments: tuple[Any, ...]) -> bool:
    """Whether these are small and simple enough for an uncompiled kernel."""
    return _bytes_in(arguments) <= _SMALL_BYTES and all(map(_is_plain, _values_in(arguments)))


@contextmanager
def as_compiling() -> Iterator[None]:
    """One thread at a time, while the clock stands still: a search then does its usual work."""
    with global_compiler_lock, event.trigger_event(UNCOMPILED):
        yield


def _for_new_types(kernel: Any, *arguments: Any, **named: Any) -> Callable[..., Any]:
    """Numba calls this where a kernel has no code for these arguments, and then what it returns."""
    global _spent
    ours = str(kernel.py_func.__module__).startswith("pubsubopt.")
    if ours and _spent < _PATIENCE and os.environ.get("PUBSUBOPT_COMPILE") != "always":
        if suits(arguments) and not (kernel.overloads or _is_cached(kernel)):
            return partial(_try_uncompiled, kernel)
        if _bytes_in(arguments) > _LARGE_BYTES:
            _spent = _PATIENCE
    return _compile(kernel, *arguments, **named)


def _try_uncompiled(kernel: Any, *arguments: Any) -> Any:
    global _spent
    with as_compiling():
        saved = [(array, array.copy()) for array in _arrays_in(arguments) if array.flags.writeable]
        began = time.thread_time()
        try:
            return run_uncompiled(kernel, arguments, _LONGEST_CALL)
        except Exception:
            for array, before in saved:
                array[...] = before
        finally:
            _spent += time.thread_time() - began
    return _compile(kernel, *arguments)(*arguments)


@cache
def _is_cached(kernel: Any) -> bool:
    return bool(kernel._cache._cache_file._load_index())


def _is_plain(value: Any) -> bool:
    """Python has no single floats, and a change to a list or a generator could not be undone."""
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype != np.float32
    return isinstance(value, int | float | None)


def _values_in(values: tuple[Any, ...]) -> Iterator[Any]:
    for value in values:
        yield from _values_in(value) if isinstance(value, tuple) else [value]


def _arrays_in(values: tuple[Any, ...]) -> list[np.ndarray]:
    return [value for value in _values_in(values) if isinstance(value, np.ndarray)]


def _bytes_in(values: tuple[Any, ...]) -> int:
    return sum(array.nbytes for array in _arrays_in(values))
