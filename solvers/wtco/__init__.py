"""The record of WTCO."""

from functools import partial

from ...instances.footprint import Footprint
from ...instances.generators import overlay
from ...pipeline.sample.topics import by_subscribers
from ...pipeline.sample.wtco import shrink_wtco
from ...problems.wtco.checker import check_overlay, find_infeasibility
from ...problems.wtco.forwarding import check_trees
from ...problems.wtco.instance import Wtco
from ..problem import Method, Option, Problem, above_zero
from ..start import read_start
from . import paper
from .auto import auto
from .bounds import quick_bounds
from .ilp import ilp
from .mend import mend

PROBLEM = Problem(
    instance=Wtco,
    check=lambda own, plan: check_overlay(own.workload, own.network, plan),
    check_extras=lambda own, plan, more: check_trees(
        own.workload, own.network, plan, more["trees"]
    ),
    infeasibility=lambda own: find_infeasibility(own.workload, own.network),
    methods=(
        Method("auto", auto, searches=True),
        Method("ilp", ilp, searches=True, formulations=("auto", "cuts", "flow", "paper")),
        Method("grmaw", paper.grmaw),
        Method("trmaw", paper.trmaw),
        Method("pdmaw", paper.pdmaw),
        Method("pdrdmaw", paper.pdrdmaw),
        Method("dcmaw", paper.dcmaw, options={"parts": Option(None, above_zero(int))}),
        Method("gm", paper.gm),
    ),
    quick_bounds=quick_bounds,
    start=partial(read_start, mend),
    sample=partial(by_subscribers, shrink_wtco),
    footprint=Footprint(heuristic=40, search=40),
    generators={"overlay": overlay.generate},
)
