"""The placement that is in service, and the limits on how a new one may differ from it."""

import numbers
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from ...core.arrays import Flags, Indices
from ...core.arrow import compute, from_numpy, ids_of
from ...core.errors import InputError, unknown_name
from ...core.table import Table
from ..ids import positions
from ..maxdatarcvd.instance import MaxDataRcvd
from ..mcss.instance import Mcss
from ..placement import UNSERVED, Placement, read_assignments
from ..registry import PROBLEMS

Placing = Mcss | MaxDataRcvd

_OUR_NAME = re.compile(r"m(\d{1,17})")
_LISTED = 20


@dataclass(frozen=True)
class MoveLimits:
    """At most `max_moves` pairs or clients may move, beside those that a `drain` moves."""

    max_moves: int | None = None
    drain: tuple[str, ...] = ()

    @classmethod
    def parse(cls, problem: str, started: bool, max_moves: Any, drain: Any) -> "MoveLimits":
        whole = isinstance(max_moves, numbers.Integral) and not isinstance(max_moves, bool)
        if max_moves is not None and not (whole and int(max_moves) >= 0):
            raise InputError(f"max_moves is {max_moves!r}: must be a whole number, 0 or more")
        several = isinstance(drain, Iterable) and not isinstance(drain, str | bytes)
        names = () if drain is None else tuple(drain) if several else (drain,)
        if not all(isinstance(name, str | numbers.Integral) for name in names):
            raise InputError(f"drain is {drain!r}: must be a machine's name, or a list of names")
        most = None if max_moves is None else int(max_moves)
        moves = cls(most, tuple(dict.fromkeys(map(str, names))))
        if moves.flag and not PROBLEMS[problem].counts_moves:
            *first, last = (name for name, outline in PROBLEMS.items() if outline.counts_moves)
            raise InputError(f"{moves.flag} is for {', '.join(first)} and {last}, not {problem}")
        if moves.flag and not started:
            raise InputError(f"{moves.flag} needs --start, the plan that is in service")
        return moves

    @property
    def flag(self) -> str | None:
        """One that was given, to name in a refusal."""
        return "--max-moves" if self.max_moves is not None else "--drain" if self.drain else None

    def drained(self, names: list[str]) -> list[int]:
        """The positions of the drained machines among these."""
        number = {name: at for at, name in enumerate(names)}
        for name in self.drain:
            if name not in number and len(number) <= _LISTED:
                raise InputError(f"--drain: {unknown_name('machine', name, number)}")
            if name not in number:
                raise InputError(f"--drain: unknown machine {name!r}")
        return [number[name] for name in self.drain]


@dataclass(frozen=True)
class Baseline:
    """`machine` has each pair's place in the start: a position in `names`, or `UNSERVED`.

    A fixed fleet comes first in `names`. A `closed` machine is drained, or has left the fleet.
    """

    machine: Indices
    names: pa.Array
    closed: Flags
    max_moves: int | None

    def named(self, machine: Indices) -> Placement:
        """Machines past `names` are new, and continue the series m1, m2, ..."""
        new = int(machine.max(initial=UNSERVED)) + 1 - len(self.names)
        if new <= 0:
            return Placement(machine, self.names)
        matches = map(_OUR_NAME.fullmatch, self.names.to_pylist())
        last = max((int(match[1]) for match in matches if match), default=0)
        return Placement(
            machine, pa.concat_arrays([self.names, ids_of("m", last + np.arange(new))])
        )


def read_baseline(
    instance: Placing, tables: Mapping[str, Table], moves: MoveLimits
) -> tuple[Baseline, list[str]]:
    """Also a sentence for each row that is no pair of this instance."""
    start, faults = read_assignments(instance.workload, tables["assignments"])
    machine, names = start.machine, start.names().cast(pa.large_string())
    closed = np.zeros(len(names), np.bool_)
    if isinstance(instance, MaxDataRcvd):
        fleet = instance.machine_ids.cast(pa.large_string())
        number = positions(pa.chunked_array([names]), fleet).copy()
        gone = np.flatnonzero(number < 0)
        number[gone] = len(fleet) + np.arange(len(gone))
        machine = np.append(number, UNSERVED).astype(np.int32)[machine]
        names = pa.concat_arrays([fleet, compute.take(names, from_numpy(gone))])
        closed = np.arange(len(names)) >= len(fleet)
    closed[moves.drained(names.to_pylist() if moves.drain else [])] = True
    return Baseline(machine, names, closed, moves.max_moves), faults
