"""The backend-neutral sparse model, and a builder that makes one from whole arrays."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Flags, Floats, Indices, Ints, offsets
from .errors import ModelTooLargeError
from .labels import Block, with_parts
from .machine import memory_bytes

BYTES_PER_NONZERO = 1000
"""What a MIP solver comes to need for each coefficient: its copies, presolve, cuts and the tree."""


@dataclass(frozen=True)
class Model:
    """Optimise ``cost·x + offset`` with ``row_lower ≤ Ax ≤ row_upper`` and ``0 ≤ x ≤ upper``.

    A is in CSR form: `start`, `index`, `value`. `blocks` name its columns, `row_blocks` its rows.
    `interior` asks for an interior-point method on an LP, where the backend has one: it is not
    slowed by degeneracy, and its solution and duals lie amid the optimal ones, not at a vertex.
    A `tolerance` asks for a first-order method, whose answer may be that far from feasible.
    """

    cost: Floats
    upper: Floats
    integer: Flags
    start: Ints
    index: Indices
    value: Floats
    row_lower: Floats
    row_upper: Floats
    offset: float = 0.0
    maximize: bool = False
    blocks: tuple[Block, ...] = ()
    row_blocks: tuple[Block, ...] = ()
    interior: bool = False
    proving: bool = False
    """Asks for plain, quick branching: the start is likely the optimum, and the rows are strong."""
    tolerance: float = 0.0

    @property
    def columns(self) -> int:
        return len(self.cost)

    @property
    def rows(self) -> int:
        return len(self.row_lower)

    def row_of_entries(self) -> Ints:
        return np.repeat(np.arange(self.rows), np.diff(self.start))

    def objective(self, values: Floats) -> float:
        return float(self.cost @ values) + self.offset

    def admits(self, values: Floats, tolerance: float = 1e-13) -> bool:
        """Whether a point keeps every bound and row, by default up to the rounding of the sums."""
        terms = self.value * values[self.index]
        rows = self.row_of_entries()
        activity = np.bincount(rows, terms, self.rows)
        slack = tolerance * np.bincount(rows, np.abs(terms), self.rows)
        return bool(
            np.all((values >= 0) & (values <= self.upper))
            and np.all((activity >= self.row_lower - slack) & (activity <= self.row_upper + slack))
        )

    def without_columns(self, dropped: Flags) -> "Model":
        """The model with these columns fixed at 0 and left out."""
        kept, entries = ~dropped, ~dropped[self.index]
        return replace(
            self,
            cost=self.cost[kept],
            upper=self.upper[kept],
            integer=self.integer[kept],
            start=offsets(entries)[self.start],
            index=offsets(kept)[self.index[entries]].astype(np.int32),
            value=self.value[entries],
            blocks=tuple(block.only(own) for block, own in with_parts(self.blocks, kept)),
        )

    def linear(self) -> "Model":
        """The linear relaxation."""
        return replace(self, integer=np.zeros(self.columns, np.bool_))

    def describe(self) -> str:
        return f"{self.columns:,} columns, {self.rows:,} rows, {len(self.value):,} non-zeros"


def most_nonzeros() -> float:
    return memory_bytes() / BYTES_PER_NONZERO


def fits_in_memory(nonzeros: float) -> bool:
    return nonzeros <= most_nonzeros()


def require_room(name: str, nonzeros: float, instead: str, or_more: bool = False) -> None:
    """Refuse a model of about this many non-zeros before it is built, if it cannot fit."""
    if not fits_in_memory(nonzeros):
        raise ModelTooLargeError(
            f"the {name} model would have about {nonzeros:,.0f} non-zeros"
            f"{' or more' if or_more else ''} and need "
            f"{nonzeros * BYTES_PER_NONZERO / 1e9:,.0f} GB, and this machine has "
            f"{memory_bytes() / 1e9:,.0f} GB. Use --method {instead}"
        )


class ModelBuilder:
    """Collects blocks of columns, rows and coefficients. Every argument broadcasts.

    The `keys` of a block, such as ``topic=numbers``, say what its columns or rows are about.
    """

    def __init__(self, *, maximize: bool = False, offset: float = 0.0) -> None:
        self.maximize = maximize
        self.offset = offset
        self._blocks: list[Block] = []
        self._row_blocks: list[Block] = []
        self._columns: list[tuple[np.ndarray, ...]] = []
        self._rows: list[tuple[np.ndarray, ...]] = []
        self._entries: list[tuple[np.ndarray, ...]] = []
        self._column_count = 0
        self._row_count = 0

    def columns(
        self,
        name: str,
        shape: int | tuple[int, ...],
        *,
        cost: ArrayLike = 0.0,
        upper: ArrayLike = 1.0,
        integer: bool = True,
        **keys: ArrayLike,
    ) -> Ints:
        """Add columns from 0 to `upper`, and return their numbers in the given shape."""
        numbers = _numbers(self._column_count, shape)
        self._column_count += numbers.size
        self._blocks.append(_block(name, numbers, keys))
        self._columns.append(_flat(numbers, cost, upper, integer)[1:])
        return numbers

    def rows(
        self,
        shape: int | tuple[int, ...],
        name: str = "row",
        *,
        lower: ArrayLike = -np.inf,
        upper: ArrayLike = np.inf,
        unit: float = 1.0,
        **keys: ArrayLike,
    ) -> Ints:
        """Add empty rows, and return their numbers in the given shape."""
        numbers = _numbers(self._row_count, shape)
        self._row_count += numbers.size
        self._row_blocks.append(_block(name, numbers, keys, unit))
        self._rows.append(_flat(numbers, lower, upper)[1:])
        return numbers

    def add(self, rows: ArrayLike, columns: ArrayLike, values: ArrayLike = 1.0) -> None:
        """Add to coefficients. Repeats of a position are summed."""
        self._entries.append(_flat(rows, columns, values))

    def build(self) -> Model:
        from scipy.sparse import csr_array  # slow to import, and a backend's process needs none

        cost, upper, integer = _joined(self._columns, (np.float64, np.float64, np.bool_))
        row_lower, row_upper = _joined(self._rows, (np.float64, np.float64))
        rows, columns, values = _joined(self._entries, (np.int64, np.int64, np.float64))
        matrix = csr_array((values, (rows, columns)), shape=(len(row_lower), len(cost)))
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return Model(
            cost=cost,
            upper=upper,
            integer=integer,
            start=matrix.indptr.astype(np.int64),
            index=matrix.indices.astype(np.int32),
            value=matrix.data.astype(np.float64, copy=False),
            row_lower=row_lower,
            row_upper=row_upper,
            offset=self.offset,
            maximize=self.maximize,
            blocks=tuple(self._blocks),
            row_blocks=tuple(self._row_blocks),
        )


def _numbers(first: int, shape: int | tuple[int, ...]) -> Ints:
    return first + np.arange(int(np.prod(shape)), dtype=np.int64).reshape(shape)


def _block(name: str, numbers: Ints, keys: dict[str, ArrayLike], unit: float = 1.0) -> Block:
    spread = {kind: np.broadcast_to(own, numbers.shape) for kind, own in keys.items()}
    return Block(name, numbers.size, spread, unit)


def _flat(*arrays: ArrayLike) -> tuple[np.ndarray, ...]:
    return tuple(array.ravel() for array in np.broadcast_arrays(*arrays))


def _joined(parts: list[tuple[np.ndarray, ...]], types: tuple[type, ...]) -> list[np.ndarray]:
    return [
        np.concatenate([np.empty(0, kind), *(part[i].astype(kind) for part in parts)])
        for i, kind in enumerate(types)
    ]
