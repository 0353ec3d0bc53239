"""The record of MaxDataRcvd."""

from functools import partial

from ...bounds.maxdatarcvd.merged import fractional_bound
from ...bounds.maxdatarcvd.paper import paper_bound
from ...instances.footprint import Footprint
from ...instances.generators import heavy_topics, lambert, spotify, twitter
from ...pipeline.sample.topics import by_subscribers, shrink_maxdatarcvd
from ...problems.maxdatarcvd.certificate import LAYOUT, recheck
from ...problems.maxdatarcvd.checker import check_placement
from ...problems.maxdatarcvd.instance import MaxDataRcvd
from ...problems.replan.checker import check_moves
from ..problem import Certifier, Method, Problem, coreset, relaxation
from ..replan.placement import read_start
from ..replan.problems import ForFleet
from .certify import find_multipliers
from .ilp import auto, ilp
from .lp import lp, stated
from .paper import gs, mkpbs


def quick_bounds(instance: MaxDataRcvd) -> dict[str, float]:
    merged = fractional_bound(instance.demand) * instance.demand.unit
    return {"paper": paper_bound(instance), "merged knapsack LP": merged}


PROBLEM = Problem(
    instance=MaxDataRcvd,
    check=check_placement,
    methods=(
        Method("auto", auto, searches=True),
        Method(
            "ilp",
            ilp,
            searches=True,
            formulations=("auto", "compact", "arcflow", "patterns", "paper"),
        ),
        relaxation(lp, "merged", "compact", "arcflow", "patterns", "paper"),
        Method("gs", gs),
        Method("mkpbs", mkpbs),
        coreset(size=100, rounds=5),
    ),
    quick_bounds=quick_bounds,
    model=stated,
    certifier=Certifier(LAYOUT, recheck, find_multipliers),
    start=partial(read_start, ForFleet),
    check_moves=check_moves,
    sample=partial(by_subscribers, shrink_maxdatarcvd),
    footprint=Footprint(heuristic=11, search=18, per_id=55),
    generators={
        "lambert": lambert.generate,
        "heavy-topics": heavy_topics.generate,
        "spotify": spotify.generate,
        "twitter": twitter.generate,
    },
)
