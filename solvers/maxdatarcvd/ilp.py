"""`ilp` for MaxDataRcvd."""

from ...core.arrays import Floats
from ...core.deadline import Deadline
from ...core.model import require_room
from ...formulations.maxdatarcvd.compact import CompactModel
from ...formulations.maxdatarcvd.paper import paper_model, paper_size
from ...heuristics.maxdatarcvd.greedy import greedy_schedule
from ...heuristics.maxdatarcvd.trim import trim_overloads
from ...heuristics.spread import spread
from ...problems.maxdatarcvd.instance import MaxDataRcvd
from ...problems.placement import chunks_of
from ..exact import solve_paper_model, write_if_asked
from ..search import Search
from .paper import both_heuristics


def ilp(search: Search[MaxDataRcvd]) -> None:
    instance = search.instance
    search.metrics["formulation"] = "none"
    if search.settings.formulation == "paper":
        solve_paper_model(
            search,
            paper_size(instance),
            lambda: paper_model(instance),
            lambda: spread(instance.workload, greedy_schedule(instance.demand)),
        )
        return
    search.bound_quickly()
    both_heuristics(search)
    size = CompactModel.size(instance.demand)
    if search.settings.write_model or not search.closed:
        require_room(CompactModel.name, size, "auto")
    if search.settings.write_model or search.has_time_for(size, search.deadline):
        exact = CompactModel(instance.demand)
        write_if_asked(search, exact.model)
        solve_exactly(search, exact, search.deadline)


def solve_exactly(search: Search[MaxDataRcvd], exact: CompactModel, deadline: Deadline) -> None:
    instance = search.instance

    def use(values: Floats) -> None:
        chunks = trim_overloads(instance.demand, exact.read(values))
        search.offer(spread(instance.workload, chunks), f"{exact.name} model")

    start = exact.write(chunks_of(instance.workload, search.plan))
    search.run_model(exact.name, exact.model, deadline, use, start)
