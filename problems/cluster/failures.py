"""The loads of `traffic` while a machine or a zone is down, for many failures in one pass.

Let a topic be published at the rate p(s) on s and R in all, and W = Σ_s F(s). Then, less the
deliveries and the traffic of no known publisher,

    in(s) = p(s) + (R − p(s)) · F(s)        out(s) = p(s) · (W − F(s))

A machine that stays up only gets more clients, its *arrivals*. They raise its F by the *gain*
(1 − F) · F', where F' is that of the arrivals alone, with each group's share taken among the
members that were elsewhere. The differences lose digits only against the load with all up, and
against the rate of a publisher with no backup, whose plan is invalid in any case.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from ...core.arrays import Floats, Indices, Ints
from .messaging import Messaging, Sparse
from .traffic import by_machine, wanted_by


class _Served(NamedTuple):
    """With a row for each topic: the copies of a message that are delivered, p and F."""

    copies: Sparse
    published: Sparse
    wanted: Sparse


@dataclass(frozen=True)
class Failures:
    """Results have a row for each failure, and a column for each machine.

    Attributes
    ----------
    machine, backup
        Each client's, or −1. No backup fails together with its client's machine.
    failure
        For each machine, the number of the failure that takes it down, or −1.
    """

    machine: Indices
    backup: Indices
    failure: Ints

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.failure.max()) + 1, len(self.failure)

    @property
    def clients(self) -> Floats:
        everyone = csr_array(np.ones((1, len(self.machine))))
        there = by_machine(everyone, self.machine, len(self.failure)).toarray()
        return self._up(there + self._arrivals(everyone).toarray().reshape(self.shape))

    def carried(self, messaging: Messaging, size: Floats | None) -> Floats:
        """Along a third axis: the messages in and out, and the bytes in and out."""
        now, more = self._served(messaging)
        (failures, machines), live = self.shape, self.clients > 0
        failure_of, machine_of = np.divmod(np.arange(failures * machines), machines)
        entry = live / np.maximum(live.sum(axis=1, keepdims=True), 1)
        stranded = np.where(self.backup < 0, self._failure_of_clients, -1)
        lost_rate = by_machine(messaging.published, stranded, failures)  # from R
        added_reach = by_machine(more.wanted, failure_of, failures)  # to W
        added_reach -= by_machine(now.wanted, self.failure, failures)

        whole_rate = diags_array(now.published.sum(axis=1))
        reach, local = diags_array(now.wanted.sum(axis=1)), now.published * now.wanted
        more_local = more.published * more.wanted + _times(more.wanted, now.published, machine_of)
        more_local += _times(more.published, now.wanted, machine_of)
        into = now.published + whole_rate @ now.wanted - local
        more_into = more.published + whole_rate @ more.wanted - more_local
        more_into -= _times(more.wanted, lost_rate, failure_of)
        out = reach @ now.published - local
        more_out = reach @ more.published - more_local
        more_out += _times(more.published, added_reach, failure_of)

        def total(weight: Floats, before: Sparse, added: Sparse) -> Floats:
            return self._up(weight @ before + (weight @ added).reshape(self.shape))

        def in_and_out(weight: Floats) -> list[Floats]:
            uncovered, weighted = messaging.uncovered * weight, diags_array(weight)
            others = total(uncovered, now.wanted, more.wanted)
            received = total(weight, into, more_into) - lost_rate.T @ weighted @ now.wanted
            received += uncovered.sum() * entry + others * (1 - entry)
            sent = total(weight, out, more_out) + added_reach.T @ weighted @ now.published
            sent += total(messaging.rate * weight, now.copies, more.copies)
            sent += entry * (others.sum(axis=1, keepdims=True) - others)
            return [self._up(received), self._up(sent)]

        data = [0 * entry] * 2 if size is None else in_and_out(size)
        return np.stack([*in_and_out(np.ones(len(messaging.rate))), *data], axis=2)

    def _served(self, messaging: Messaging) -> tuple[_Served, _Served]:
        """By the machines with all up, and what the arrivals add to that."""
        (failures, machines), topic = self.shape, messaging.queue_topic
        machine_of = np.tile(np.arange(machines), failures)
        matrices = messaging.plain, messaging.members, messaging.published
        plain, members, published = (
            by_machine(own, self.machine, machines).sorted_indices() for own in matrices
        )
        new_plain, new_members, new_published = map(self._arrivals, matrices)
        in_group = messaging.members.sum(axis=1)
        share, new_share = (_divided(it, in_group[it.tocoo().row]) for it in (members, new_members))
        elsewhere = in_group[new_members.tocoo().row] - _at(new_members, members, machine_of)
        wanted = wanted_by(plain, share, topic)
        alone = wanted_by(new_plain, _divided(new_members, elsewhere), topic)
        gain = alone - _times(alone, wanted, machine_of)
        ones = np.ones(len(topic)), (topic, np.arange(len(topic)))
        by_topic = csr_array(ones, (len(messaging.rate), len(topic)))
        return (
            _Served(plain + by_topic @ share, published, wanted),
            _Served(new_plain + by_topic @ new_share, new_published, gain),
        )

    @property
    def _failure_of_clients(self) -> Ints:
        return np.append(self.failure, -1)[self.machine]

    def _arrivals(self, by_client: Sparse) -> Sparse:
        """The sums of the columns of those who arrive, for each failure and each machine."""
        (failures, machines), failure = self.shape, self._failure_of_clients
        place = np.where((failure < 0) | (self.backup < 0), -1, failure * machines + self.backup)
        return by_machine(by_client, place, failures * machines)

    def _up(self, values: Floats) -> Floats:
        return np.where(self.failure == np.arange(self.shape[0])[:, None], 0, values)


def _at(entries: Sparse, matrix: Sparse, column: Ints) -> Floats:
    """For each entry (t, c), ``matrix[t, column[c]]``."""
    own = entries.tocoo()
    return matrix[own.row, column[own.col]] if own.nnz else own.data


def _times(entries: Sparse, matrix: Sparse, column: Ints) -> Sparse:
    product = entries.copy()
    product.data *= _at(entries, matrix, column)
    return product


def _divided(entries: Sparse, divisors: Floats) -> Sparse:
    quotient = entries.copy()
    quotient.data /= divisors
    return quotient
