"""Tools for the innermost kernels, which mostly wait on memory."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils, config
from numba.extending import intrinsic

from .arrays import Flags, Floats, Ints
from .kernel_cache import forget_outdated_kernels

forget_outdated_kernels()


def bare_kernel(**options: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A cached kernel that allocates nothing, compiled without reference counts.

    Where a tuple of many arrays is passed from call to call, counting costs more than the work.
    """
    options |= {"cache": True, "_nrt": False}
    return njit(**options)


def inner_kernel() -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A bare kernel for inlining. With no way in from Python, it compiles sooner."""
    options: dict[str, Any] = {"_nrt": False, "forceinline": True, "error_model": "numpy"}
    options |= {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    decorator: Any = njit
    return decorator(**options)


AHEAD = 48
"""How many steps ahead a short loop should ask."""


def _prefetch(_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, word(0), word(3), word(1)])  # to read, keep, data
        return context.get_dummy_value()

    return types.void(array, types.intp), generate


prefetch: Any = (lambda *_: None) if getattr(config, "DISABLE_JIT", 0) else intrinsic(_prefetch)
"""In a kernel, ``prefetch(array, index)`` starts to load that flat entry, without waiting."""


STRIDE = 4096


@njit(cache=True)
def flagged(flags: Flags, first: int) -> Ints:
    """The flagged positions among `STRIDE` from `first`, found without a branch to mispredict."""
    positions, count = np.empty(STRIDE, np.int64), 0
    for at in range(first, min(first + STRIDE, len(flags))):
        positions[count] = at
        count += flags[at]
    return positions[:count]


@njit(cache=True, inline="always")
def entry(values: Floats, at: int) -> float:
    """From an array that has an entry for each position, or a single one for all."""
    return values[at if len(values) > 1 else 0]
