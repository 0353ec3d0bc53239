"""A model file gives the instance's optimum in HiGHS and in CBC, at any scale of the numbers."""

import re
import subprocess
from functools import cache

import highspy
import pulp
import pytest

import pubsubopt
from support import cbc_name
from support.tiny import tables

RATES = {"a": 5, "b": 4, "c": 3, "d": 7}
INTERESTS = {0: "ab", 1: "bcd", 2: "ad", 3: "c", 4: "abc"}
AMOUNTS = {
    "mcss": {"tau": 7, "capacity": 25, "vm_cost": 3},
    "maxdatarcvd": {"capacity": 19},
    "b3m": {"tau": 7, "budget": 27},
    "fb3m": {"tau": 7, "budget": 27},
}


def instance_of(problem, scale):
    if problem not in AMOUNTS:
        return pubsubopt.example(f"{problem}-tiny")
    data = tables({topic: rate * scale for topic, rate in RATES.items()}, INTERESTS)
    amounts = {name: amount * scale for name, amount in AMOUNTS[problem].items()}
    more = {"mcss": {"traffic_cost": 0.1}, "maxdatarcvd": {"machines": 2}}.get(problem, {})
    return pubsubopt.from_tables(problem, **data, **amounts, **more)


@cache
def optimum(problem, scale):
    result = pubsubopt.solve(instance_of(problem, scale))
    assert result.status == "optimal"
    return result.objective


def by_highs(path):
    highs = highspy.Highs()
    highs.silent()
    highs.readModel(str(path))
    highs.run()
    return highs.getObjectiveValue()


def by_cbc(path):
    said = subprocess.check_output([pulp.getSolver(cbc_name()).path, path, "solve"], text=True)
    return float(re.search(r"(?:Objective value:|Optimal objective)\s+(\S+)", said)[1])


@pytest.mark.filterwarnings("ignore:PULP_CBC_CMD is deprecated")
@pytest.mark.parametrize("solver", [by_highs, by_cbc])
@pytest.mark.parametrize("formulation", ["auto", "paper"])
@pytest.mark.parametrize(
    ("problem", "scale"),
    [("wtco", 1), *((problem, scale) for problem in AMOUNTS for scale in (1, 1e-10))],
)
def test_the_optimum_of_the_file(problem, scale, formulation, solver, tmp_path):
    instance = instance_of(problem, scale)
    for path in (tmp_path / "model.mps", tmp_path / "model.lp"):
        pubsubopt.solve(instance, "ilp", formulation=formulation, write_model=path, timeout=0)
        factor = re.search(r"objective by (\S+)", path.read_text())
        assert not (factor and scale == 1 and path.suffix == ".lp")
        found = solver(path) * (float(factor[1]) if factor else 1)
        assert found == pytest.approx(optimum(problem, scale), rel=1e-6, abs=0)
