"""The record of WTCO."""

from functools import partial

from ...heuristics.wtco.division import mend
from ...heuristics.wtco.growth import Rule
from ...instances.footprint import Footprint
from ...instances.generators import overlay
from ...pipeline.sample.topics import by_subscribers
from ...pipeline.sample.wtco import shrink_wtco
from ...problems.wtco.certificate import LAYOUT, recheck
from ...problems.wtco.checker import check_overlay, check_trees, find_infeasibility
from ...problems.wtco.instance import Wtco
from ..problem import Certifier, Method, Option, Problem, above_zero, relaxation
from ..start import read_start
from .auto import auto
from .certify import find_multipliers
from .ilp import ilp
from .lp import lp, stated
from .paper import dcmaw, grow, quick_bounds

PROBLEM = Problem(
    instance=Wtco,
    check=check_overlay,
    check_extras=check_trees,
    infeasibility=find_infeasibility,
    methods=(
        Method("auto", auto, searches=True),
        Method("ilp", ilp, searches=True, formulations=("auto", "cuts", "flow", "paper")),
        relaxation(lp, "cuts", "flow"),
        Method("grmaw", partial(grow, Rule.GREEDY)),
        Method("trmaw", partial(grow, Rule.TREES)),
        Method("pdmaw", partial(grow, Rule.PRIMAL_DUAL)),
        Method("pdrdmaw", partial(grow, Rule.PRIMAL_DUAL, prune=True)),
        Method("dcmaw", dcmaw, options={"parts": Option(None, above_zero(int))}),
        Method("gm", partial(grow, Rule.UNWEIGHTED)),
    ),
    quick_bounds=quick_bounds,
    model=stated,
    certifier=Certifier(LAYOUT, recheck, find_multipliers),
    start=partial(read_start, mend),
    sample=partial(by_subscribers, shrink_wtco),
    footprint=Footprint(heuristic=40, search=40),
    generators={"overlay": overlay.generate},
)
