"""Sixteen single floats that a kernel treats as one value, with ``+``, ``-``, ``*`` and ``/``.

Numba keeps no short row in a register by itself. LLVM maps these to the vectors that the processor
has, and may divide by a reciprocal that is good to about six digits.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

LANES = 16

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_ZEROS = ir.Constant(_VECTOR, None)


class _Lanes(types.Type):
    pass


_LANES = _Lanes("Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())


def _load(_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _LANES(array, types.intp), generate


def _store(_context: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)
        return context.get_dummy_value()

    return types.void(array, types.intp, _LANES), generate


def _each(_context: Any, value: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        word = ir.IntType(32)
        first = builder.insert_element(_ZEROS, arguments[0], word(0))
        return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(word, LANES), None))

    return _LANES(types.float32), generate


def _positive(_context: Any, value: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        above = builder.fcmp_ordered(">", arguments[0], _ZEROS)
        return builder.select(above, arguments[0], _ZEROS)

    return _LANES(_LANES), generate


def _define(symbol: Callable[..., Any], instruction: str, flags: list[str]) -> None:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments, flags=flags)

    apply: Any = intrinsic(lambda _context, left, right: (_LANES(_LANES, _LANES), generate))
    overload(symbol)(
        lambda left, right: (lambda left, right: apply(left, right)) if left == _LANES else None
    )


_define(operator.add, "fadd", [])
_define(operator.sub, "fsub", [])
_define(operator.mul, "fmul", [])
_define(operator.truediv, "fdiv", ["fast"])

load: Any = intrinsic(_load)
"""``load(array, index)`` has the entries of a float32 array from that flat index on."""
store: Any = intrinsic(_store)
"""``store(array, index, lanes)`` writes them."""
each: Any = intrinsic(_each)
"""``each(number)`` has it in every lane."""
positive: Any = intrinsic(_positive)
"""``positive(lanes)`` has 0 in place of each negative one."""
