"""The heuristics of Setty et al.: a selection of pairs, then a packing."""

from ...core.arrays import Flags
from ...heuristics.mcss.custom_packing import custom_packing
from ...heuristics.mcss.first_fit import first_fit_packing
from ...heuristics.mcss.selection import count_selected, greedy_selection, random_selection
from ...heuristics.spread import spread
from ...problems.mcss.instance import Mcss
from ...problems.placement import Placement
from ..search import Search


def gsp_cbp(search: Search[Mcss], steps: str = "e") -> None:
    search.best.offer(pack(search.instance, greedy_selection(search.instance), steps), "gsp-cbp")


def gsp_ffbp(search: Search[Mcss]) -> None:
    search.best.offer(pack(search.instance, greedy_selection(search.instance), "a"), "gsp-ffbp")


def rsp_cbp(search: Search[Mcss], steps: str = "e") -> None:
    selected = random_selection(search.instance, search.settings.seed)
    search.best.offer(pack(search.instance, selected, steps), "rsp-cbp")


def rsp_ffbp(search: Search[Mcss]) -> None:
    selected = random_selection(search.instance, search.settings.seed)
    search.best.offer(pack(search.instance, selected, "a"), "rsp-ffbp")


def pack(instance: Mcss, selected: Flags, steps: str) -> Placement:
    """Step (a) of CBP is plain first fit."""
    if steps == "a":
        return first_fit_packing(instance, selected)
    workload = instance.workload
    count = count_selected(workload.topic, selected, workload.topics)
    return spread(workload, custom_packing(instance, count, steps), selected)
