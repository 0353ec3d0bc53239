"""Our dual simplex against SciPy's LP solver."""

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.sparse import csr_array

from pubsubopt.formulations.wtco.dual_simplex import (
    SOLVED,
    STUCK,
    Basis,
    new_lp,
    optimise,
    priced_bound,
)


@pytest.mark.parametrize("seed", range(5))
def test_solving_again_after_each_change_of_bounds(seed):
    rng, columns = np.random.default_rng(seed), 40
    matrix = (rng.random((60, columns)) < 0.25) * rng.integers(1, 4, (60, columns)).astype(float)
    cost, least = rng.uniform(0.2, 2, columns), rng.integers(1, 5, 60).astype(float)
    lp, reduced, bases = new_lp(cost, csr_array(matrix), least, 0, 0), np.empty(columns), []
    for _ in range(20):
        lower = rng.random(columns) < 0.1
        upper = lower | (rng.random(columns) < 0.75)
        lp.lower[:columns], lp.upper[:columns] = lower, upper
        if bases and rng.random() < 0.5:
            bases[rng.integers(len(bases))].restore()
        status = optimise(lp, np.inf, 1000)
        expected = linprog(cost, -matrix, -least, bounds=np.c_[lower, upper].astype(float))
        assert status == (SOLVED if expected.success else STUCK)
        if expected.success:
            assert priced_bound(lp, cost, reduced) == pytest.approx(expected.fun)
            assert cost @ lp.level[:columns] == pytest.approx(expected.fun)
            bases.append(Basis(lp))
    assert bases
