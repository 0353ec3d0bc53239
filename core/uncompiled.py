"""A kernel's own source as plain Python, which gives the same bits as its compiled form.

Numba computes on 64-bit numbers, where NumPy's scalars would stay as narrow as their arrays. So
each value that a kernel reads becomes a Python number first. A kernel is refused unless all that it
calls is known to agree, which rules out `fastmath`, Numba's random numbers and most intrinsics.
"""

import ast
import inspect
import math
import time
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba.core.dispatcher import Dispatcher
from numba.misc.quicksort import make_py_quicksort

_ALIKE = """
    abs bool float hash int len max min range heapify heappop heappush
    all any append arange argmax argmin array astype ceil copy cumsum diff empty empty_like
    flatnonzero floor full int32 int64 ones pop reshape searchsorted sign sort uint32 uint64
    where zeros zeros_like
""".split()  # noqa: SIM905
"""The functions and methods that mean the same to Python and NumPy as to Numba."""

_NARROW = frozenset(np.dtype(code).type for code in "?bBhHiIlqd")
"""Not uint64, which the kernels use because it wraps around."""

_until = 0.0


def run_uncompiled(kernel: Dispatcher, arguments: tuple[Any, ...], seconds: float) -> Any:
    """For one thread at a time. An error leaves the arguments half changed.

    Raises TimeoutError after so many seconds, and NotImplementedError if the kernel is refused.
    """
    global _until
    function = _as_python(kernel)
    _until = time.monotonic() + seconds
    with np.errstate(all="ignore"):
        return function(*map(_wide, arguments))


def _wide(value: Any) -> Any:
    return value.item() if type(value) in _NARROW else value


def _step(value: Any) -> Any:
    if time.monotonic() > _until:
        raise TimeoutError
    return value.item() if type(value) in _NARROW else value


def _sum(values: np.ndarray) -> Any:
    """From left to right, where NumPy would add in pairs."""
    return _wide(np.cumsum(values)[-1] if values.size else values.sum())


def _argsort(values: np.ndarray, kind: str = "quicksort") -> np.ndarray:
    """Each quicksort has its own order for ties."""
    if kind == "quicksort":
        return make_py_quicksort(is_argsort=True).run_quicksort(values)
    return np.argsort(values, kind="stable")


_STAND_INS: dict[str, Callable[..., Any]] = {
    "argsort": _argsort,
    "enumerate": lambda values: enumerate(map(_wide, values)),
    "exp": math.exp,
    "prange": range,
    "prefetch": lambda *_: None,
    "sum": _sum,
    "trailing_zeros": lambda bits: (int(bits) & -int(bits)).bit_length() - 1,
    "zip": lambda *rows: zip(*(map(_wide, row) for row in rows), strict=False),
}
_HELPERS = {
    "_wide": _wide,
    "_step": _step,
    "_invert": lambda value: not value if type(value) is bool else ~value,
    "_power": lambda base, power: base * base if type(power) is int and power == 2 else base**power,
} | {f"_as_{name}": function for name, function in _STAND_INS.items()}


def _call(helper: str, *nodes: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(helper, ast.Load()), list(nodes), [])


class _AsNumba(ast.NodeTransformer):
    """Rewrites one kernel, and puts those that it calls into its `scope`."""

    def __init__(self, scope: dict[str, Any]) -> None:
        self._scope = scope

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        self.generic_visit(node)
        is_entry = isinstance(node.ctx, ast.Load) and not isinstance(node.slice, ast.Slice)
        return _call("_wide", node) if is_entry else node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        owner, _, name = ast.unparse(node.func).rpartition(".")
        callee = None if owner else self._scope.get(name)
        if isinstance(callee, Dispatcher):
            self._scope[f"_as_{name}"] = _as_python(callee)
        elif name == "array" and len(node.args) + len(node.keywords) == 1:
            raise NotImplementedError("without a dtype, an empty list would give floats")
        elif name not in _STAND_INS:
            if name not in _ALIKE and not hasattr(callee, "_fields"):
                raise NotImplementedError(name)
            return node if name in ("len", "range", "int", "float") else _call("_wide", node)
        elif isinstance(node.func, ast.Attribute) and owner not in ("np", "math"):
            node.args.insert(0, node.func.value)
        node.func = ast.Name(f"_as_{name}", ast.Load())
        return node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        return _call("_invert", node.operand) if isinstance(node.op, ast.Invert) else node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        return _call("_power", node.left, node.right) if isinstance(node.op, ast.Pow) else node

    def visit_For(self, node: ast.For) -> ast.For:
        self.generic_visit(node)
        node.iter = _call("map", ast.Name("_step", ast.Load()), node.iter)
        return node

    def visit_While(self, node: ast.While) -> ast.While:
        self.generic_visit(node)
        node.test = _call("_step", node.test)
        return node


@cache
def _as_python(kernel: Any) -> Callable[..., Any]:
    if kernel.targetoptions.get("fastmath"):
        raise NotImplementedError("fastmath")
    function = kernel.py_func
    definition: Any = ast.parse(inspect.getsource(function)).body[0]
    definition.decorator_list, scope = [], function.__globals__ | _HELPERS
    tree = ast.fix_missing_locations(_AsNumba(scope).visit(ast.Module([definition], [])))
    exec(compile(tree, function.__code__.co_filename, "exec"), scope)
    return scope[function.__name__]
