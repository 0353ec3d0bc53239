"""The record of B3M. Its methods serve F-B3M too."""

from functools import partial

from ...bounds.b3m.quick import quick_bounds
from ...core.arrays import Flags
from ...core.deadline import Deadline
from ...formulations.b3m.coverage import as_stated, followers_of
from ...heuristics.b3m.repair import repair
from ...instances.footprint import Footprint
from ...instances.generators import quorums, spotify, twitter
from ...pipeline.sample.topics import by_subscribers, shrink_b3m
from ...problems.b3m.certificate import LAYOUT, recheck
from ...problems.b3m.checker import check_selection
from ...problems.b3m.instance import B3m
from ..problem import Certifier, Method, Problem, coreset, relaxation
from ..start import read_start
from .auto import auto
from .certify import find_multipliers
from .ilp import ilp
from .lp import lp, stated
from .paper import paper_greedy


def mend(instance: B3m, selected: Flags, seed: int, deadline: Deadline) -> Flags:
    coverage = as_stated(instance)
    return repair(coverage, followers_of(coverage, instance.workload.audience), selected, deadline)


PROBLEM = Problem(
    instance=B3m,
    check=check_selection,
    methods=(
        Method("auto", auto, searches=True),
        Method("ilp", ilp, searches=True, formulations=("auto", "compact", "paper")),
        relaxation(lp, "compact", "paper"),
        Method("greedy", paper_greedy),
        coreset(size=1000, rounds=1000, sweeps=40),
    ),
    quick_bounds=quick_bounds,
    model=stated,
    certifier=Certifier(LAYOUT, recheck, find_multipliers),
    start=partial(read_start, mend),
    sample=partial(by_subscribers, shrink_b3m),
    footprint=Footprint(heuristic=11, search=18, per_id=55),
    generators={
        "spotify": spotify.generate,
        "twitter": twitter.generate,
        "quorum": quorums.quorum,
        "set-union": quorums.set_union,
    },
)
