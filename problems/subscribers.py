"""Subscribers that differ: the optional table ``subscribers``, with their `tau` and `weight`."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from ..core.arrays import Floats, Indices, Ints
from ..core.arrow import compute, from_numpy, text_column
from ..core.errors import InputError
from ..core.numbers import LARGEST_EXACT, common_unit, is_whole, plain
from ..core.table import Column, Table
from .amounts import in_range
from .ids import positions, unique_ids

SUBSCRIBERS = (
    Column("subscriber"),
    Column("tau", "number", optional=True, infinity="all"),
    Column("weight", "number", optional=True),
)


@dataclass(frozen=True)
class Traits:
    """`tau` and `weight` have an entry for each subscriber, or a single one for all.

    A `tau` is infinite for "all", and NaN where the parameter holds. The other attributes describe
    the whole table, so that each part of a workload has the same tolerances.

    Attributes
    ----------
    weight_step
        An amount of which each weight is a whole multiple, if one is known.
    unmatched
        The rows whose subscriber has no subscription.
    """

    tau: Floats = field(default_factory=lambda: np.full(1, np.nan))
    weight: Floats = field(default_factory=lambda: np.ones(1))
    whole_taus: bool = True
    weighted: bool = False
    whole_weights: bool = True
    weight_step: float | None = 1.0
    unmatched: int = 0

    @classmethod
    def read(cls, table: Table, subscriber_ids: pa.Array) -> "Traits":
        listed = read_subscribers(table)
        tau, weight = (np.asarray(listed[name]) for name in ("tau", "weight"))
        whole = is_whole(weight) and weight.sum() + len(subscriber_ids) < LARGEST_EXACT
        step = common_unit(np.append(weight, 1.0))
        facts = is_whole(tau[~np.isnan(tau)]), bool(np.any(weight != 1)), whole, step
        traits = cls(tau, weight, *facts).of(listed, subscriber_ids)
        if len(subscriber_ids):
            traits.require_matches(table)
        return traits

    def of(self, listed: pa.Table, subscriber_ids: pa.Array) -> "Traits":
        """With the entries of these subscribers, from some rows of `read_subscribers`."""
        row = positions(pa.chunked_array([subscriber_ids]), listed["subscriber"].combine_chunks())
        tau, weight = (
            np.append(listed[name], own)[row] for name, own in (("tau", np.nan), ("weight", 1.0))
        )
        unmatched = len(listed) - int(np.count_nonzero(row >= 0))
        return replace(self, tau=tau, weight=weight, unmatched=unmatched)

    def require_matches(self, table: Table) -> None:
        if 0 < len(table) == self.unmatched:
            raise InputError(
                f"{table.source}: none of its subscribers has a subscription. Write the ids as "
                "they are in the subscriptions table"
            )

    def taus(self, parameter: float | str) -> Floats:
        return np.where(np.isnan(self.tau), math.inf if parameter == "all" else parameter, self.tau)

    def rows(self, subscriber_ids: pa.Array, which: Ints | Indices) -> pa.Table:
        """Those of some subscribers, in the form of `read_subscribers`."""
        own = (np.broadcast_to(of, len(subscriber_ids))[which] for of in (self.tau, self.weight))
        ids = compute.take(subscriber_ids, from_numpy(which))
        return pa.Table.from_arrays([ids, *map(from_numpy, own)], ["subscriber", "tau", "weight"])

    def tables(self, subscriber_ids: pa.Array) -> dict[str, pa.Table]:
        """The table, with the subscribers who differ, if any does."""
        differs = ~np.isnan(self.tau) | (self.weight != 1)
        if not differs.any():
            return {}
        rows = self.rows(subscriber_ids, np.flatnonzero(differs))
        taus, number = np.unique(rows["tau"], return_inverse=True)
        words = [
            "all" if tau == math.inf else "" if np.isnan(tau) else str(plain(tau)) for tau in taus
        ]
        return {
            "subscribers": rows.set_column(1, "tau", text_column(words).take(from_numpy(number)))
        }

    @property
    def notes(self) -> list[str]:
        left_out = f"subscribers: rows without a subscription, left out: {self.unmatched:,}"
        return [left_out] if self.unmatched else []


def read_subscribers(table: Table) -> pa.Table:
    """Each ``subscriber`` once, with a ``tau`` as in `Traits` and a ``weight``."""
    if not {"tau", "weight"} & set(table.data.column_names):
        raise InputError(f"{table.source}: needs a column tau, a column weight, or both")
    tau, everything = table.without_word("tau", "all")
    tau = np.where(everything, math.inf, in_range(tau, "tau", optional=True))
    weight = np.nan_to_num(in_range(table, "weight", optional=True), nan=1.0)
    columns = [unique_ids(table, "subscriber"), from_numpy(tau), from_numpy(weight)]
    return pa.Table.from_arrays(columns, ["subscriber", "tau", "weight"])
