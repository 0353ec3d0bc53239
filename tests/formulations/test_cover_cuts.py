"""The cuts that B3M and MCSS share."""

import numpy as np

from pubsubopt.formulations.cover_cuts import cover_cuts


def test_a_long_cover_late_in_a_large_model_keeps_its_smallest_solution():
    """The running sum is large by then, and rounds each of the equal shares the same way."""
    earlier, need = 1_000_000, 100_000
    start = np.array([0, earlier, earlier + need + 5])
    fewest = next(cover_cuts(start, np.ones(start[-1]), np.array([1.0, need])))
    assert need - 5 <= fewest.least.item() <= need
