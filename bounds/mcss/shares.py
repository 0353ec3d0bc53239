"""The shares of a certificate: those of the open pairs, and others that stand in for presolve."""

import numpy as np

from ...core.arrays import Floats
from ...formulations.mcss.choices import Choices
from ...problems.workload import Workload


def all_shares(workload: Workload, choices: Choices, of_open: Floats | float) -> dict[str, Floats]:
    """A forced pair pays for a whole copy, and its topic refunds the copies that are not needed.

    No pair pays more, so a dominated one is still no cheaper than what dominates it. Where one copy
    serves all who could ask, one forced pair is enough.
    """
    shares, forced = np.zeros(workload.pairs), np.flatnonzero(choices.is_forced)
    topic, one = workload.topic[forced], np.zeros(workload.topics, np.int64)
    one[topic] = forced
    crowded = choices.forced + choices.candidates > choices.per_copy
    shares[forced[crowded[topic] | (one[topic] == forced)]] = 1
    shares[choices.pair] = of_open
    return {"shares": shares}
