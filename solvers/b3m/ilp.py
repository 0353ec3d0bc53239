"""`ilp` for B3M and F-B3M: a good plan and prices first, as they fix topics, and then the model."""

from ...core.arrays import Flags
from ...core.model import Model, require_room
from ...formulations.b3m.coverage import relaxed
from ...formulations.b3m.models import SelectionModel, model_size
from ...problems.b3m.instance import B3m
from ..exact import solve_paper_model, write_if_asked
from ..search import Search
from .paper import best_selection, greedy_runs, start_greedily
from .stages import Stages


def ilp(search: Search[B3m]) -> None:
    settings, deadline = search.settings, search.deadline
    search.log.measure(formulation="none")
    if settings.formulation == "paper":
        _paper_ilp(search)
        return
    greedy = start_greedily(search)
    if deadline.expired and not settings.write_model:
        return
    stages = Stages(search, greedy)
    if settings.write_model or not search.best.closed:
        require_room("compact", model_size(stages.coverage), "auto")
    if settings.formulation == "auto":
        stages.share_costs(deadline.part(0.3))
        stages.tighten(deadline)
        stages.bound_spectrally(deadline)
        stages.walk(deadline.part(0.05, at_most=5))
        stages.swap(deadline.part(0.2, at_most=20))
        stages.solve_core(search.while_improving(0.2))
        stages.tighten(deadline)
    if settings.write_model or search.has_time_for(model_size(stages.coverage), deadline):
        built = stages.build(stages.coverage)
        write_if_asked(search, built.model)
        stages.solve(built, deadline)


def _paper_ilp(search: Search[B3m]) -> None:
    coverage = relaxed(search.instance)

    def build() -> tuple[Model, SelectionModel]:
        built = SelectionModel(coverage, search.backend.integers_only, cuts=False)
        return built.model, built

    def fallback() -> Flags:
        return best_selection(search.instance, greedy_runs(search.instance, search.deadline))

    solve_paper_model(search, model_size(coverage, cuts=False), build, fallback)
