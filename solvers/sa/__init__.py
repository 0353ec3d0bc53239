"""The record of subscriber assignment."""

from functools import partial

from ...heuristics.sa.preliminary import SlpOptions
from ...instances.footprint import Footprint
from ...instances.generators.content import groups, hot_spots, rss
from ...pipeline.sample.content import sample_sa
from ...problems.parameters import one_of
from ...problems.sa.checker import check_assignment
from ...problems.sa.infeasibility import explain_infeasibility
from ...problems.sa.instance import Sa
from ..problem import Method, Option, Problem, above_zero, relaxation
from ..start import read_start
from . import paper
from .auto import auto
from .bounds import quick_bounds
from .ilp import ilp
from .lp import lp, stated
from .mend import mend
from .slp import slp

_SLP = {
    "steps": Option(SlpOptions.steps, one_of("mended", "paper", "no-lp")),
    "epsilon": Option(SlpOptions.epsilon, above_zero(float)),
    "load_sample": Option(SlpOptions.load_sample, above_zero(int)),
    "super_interests": Option(SlpOptions.super_interests, above_zero(int)),
}

PROBLEM = Problem(
    instance=Sa,
    check=check_assignment,
    infeasibility=explain_infeasibility,
    methods=(
        Method("auto", auto, searches=True),
        Method("ilp", ilp, searches=True, formulations=("auto", "paper")),
        relaxation(lp, "rectangles", "filters", "paper"),
        Method("slp", slp, options=_SLP, solves_models=True),
        Method("gr", paper.gr),
        Method("gr-star", paper.gr_star),
        Method("gr-no-latency", paper.gr_no_latency),
        Method("closest", paper.closest),
        Method("closest-no-balance", paper.closest_no_balance),
        Method("balance", paper.balance),
        Method("coreset", None, options=_SLP, solves_models=True),
    ),
    quick_bounds=quick_bounds,
    model=stated,
    start=partial(read_start, mend),
    sample=sample_sa,
    footprint=Footprint(heuristic=40, search=40, table="interests"),
    generators={"hot-spots": hot_spots, "rss": rss, "groups": groups},
)
