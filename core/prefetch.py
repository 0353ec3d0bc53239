"""A hint to the processor, for kernels that wait on memory."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.extending import intrinsic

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
"""In a kernel, ``prefetch(array, index)`` starts to load that flat entry, and does not wait for it."""
