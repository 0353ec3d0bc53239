"""The record of MCSS."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from ...bounds.mcss.paper import paper_bound
from ...bounds.mcss.quick import quick_bound
from ...formulations.mcss.choices import Choices
from ...instances.footprint import Footprint
from ...instances.generators import bin_packing, heavy_topics, quorums, spotify, twitter
from ...pipeline.sample.topics import by_subscribers, shrink_mcss
from ...problems.mcss.certificate import LAYOUT, recheck
from ...problems.mcss.checker import check_placement
from ...problems.mcss.infeasibility import find_infeasibility
from ...problems.mcss.instance import Mcss
from ...problems.parameters import one_of
from ...problems.replan.checker import check_moves
from ..problem import Certifier, Method, Option, Problem, coreset, relaxation
from ..replan.placement import read_start
from ..replan.problems import ForMcss
from .auto import auto
from .certify import find_multipliers
from .ilp import ilp
from .lp import lp, stated
from .paper import gsp_cbp, gsp_ffbp, rsp_cbp, rsp_ffbp
from .stages import CORE_SIZE

_STEPS = {"steps": Option("e", one_of(*"abcde"))}


def quick_bounds(instance: Mcss, choices: Choices | None = None) -> dict[str, float]:
    forced = quick_bound(instance, choices)
    return {"paper": paper_bound(instance), "forced pairs": forced.cost}


def _with_parameters(instance: Mcss, parameters: Mapping[str, Any]) -> Mcss:
    return Mcss.from_workload(instance.workload, parameters)


def _rough_cost(instance: Mcss) -> float:
    """The rent of the machines that all pairs would fill."""
    limits = instance.limits
    load = instance.workload.audience @ limits.pair_load + limits.host_load.sum(axis=0)
    return instance.prices.machine * np.ceil(load / np.maximum(limits.capacity, 1e-50)).max()


PROBLEM = Problem(
    instance=Mcss,
    check=check_placement,
    infeasibility=find_infeasibility,
    methods=(
        Method("auto", auto, searches=True),
        Method(
            "ilp",
            ilp,
            searches=True,
            formulations=("auto", "compact", "arcflow", "patterns", "paper"),
        ),
        relaxation(lp, "merged", "compact", "arcflow", "patterns", "paper"),
        Method("gsp-cbp", gsp_cbp, options=_STEPS),
        Method("gsp-ffbp", gsp_ffbp),
        Method("rsp-cbp", rsp_cbp, options=_STEPS),
        Method("rsp-ffbp", rsp_ffbp),
        coreset(size=CORE_SIZE, rounds=1000, sweeps=40),
    ),
    quick_bounds=quick_bounds,
    model=stated,
    certifier=Certifier(LAYOUT, recheck, find_multipliers),
    start=partial(read_start, ForMcss),
    check_moves=check_moves,
    sample=partial(by_subscribers, shrink_mcss),
    footprint=Footprint(heuristic=10, search=17, per_id=55),
    generators={
        "spotify": spotify.generate,
        "twitter": twitter.generate,
        "heavy-topics": heavy_topics.generate,
        "cover": quorums.cover,
        "bin-packing": bin_packing.generate,
    },
    with_parameters=_with_parameters,
    rough_cost=_rough_cost,
)
