"""Covering rows over links, and the model that has a column for each link and only such rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from ...core.arrays import Flags, Floats, Indices, Ints
from ...core.model import Model, ModelBuilder


@dataclass(frozen=True)
class Rows:
    """``matrix @ x ≥ least``, where x says which links are taken."""

    matrix: Any
    least: Floats

    @classmethod
    def of(
        cls,
        row: Ints | Indices,
        link: Ints | Indices,
        least: np.ndarray,
        links: int,
        value: Floats | float = 1.0,
    ) -> "Rows":
        """With the `value` at each (row, link). Repeats add up."""
        matrix = csr_array((np.full(len(row), value), (row, link)), shape=(len(least), links))
        return cls(matrix, least.astype(np.float64))

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        matrix = vstack([part.matrix for part in parts], "csr")
        return cls(matrix, np.concatenate([part.least for part in parts]))

    def __len__(self) -> int:
        return len(self.least)

    def __getitem__(self, which: Flags | Ints) -> "Rows":
        return Rows(self.matrix[which], self.least[which])

    def __add__(self, other: "Rows") -> "Rows":
        return Rows.joined([self, other])

    def on(self, links: Flags) -> "Rows":
        """The rows where only these links may be taken."""
        return Rows(self.matrix[:, links], self.least)

    def distinct(self) -> "Rows":
        """Rows are told apart by a random sum. A collision would only lose a row."""
        probe = np.random.default_rng(0).integers(2**32, size=self.matrix.shape[1])
        return self[np.sort(np.unique(self.slack(probe * 1.0), return_index=True)[1])]

    def slack(self, x: Floats) -> Floats:
        return self.matrix @ x - self.least

    def model(self, weight: Floats, integer: bool = True, **keys: Ints) -> Model:
        builder = ModelBuilder()
        columns = builder.columns("link", len(weight), cost=weight, integer=integer, **keys)
        self.add_to(builder, columns)
        return builder.build()

    def add_to(self, builder: ModelBuilder, columns: Ints) -> None:
        entries, rows = self.matrix.tocoo(), builder.rows(len(self), "cut", lower=self.least)
        builder.add(rows[entries.row], columns[entries.col], entries.data)
