"""`lp` for B3M and F-B3M, and the model that a user can add to."""

from ...core.arrays import Floats
from ...core.model import require_room
from ...formulations.b3m.coverage import as_stated, followers_of, relaxed
from ...formulations.b3m.models import SelectionModel, model_size
from ...heuristics.b3m.repair import repair, round_demand
from ...problems.b3m.instance import B3m
from ..exact import Stated
from ..linear import can_relax, solve_relaxation
from ..search import Search
from .paper import best_selection, greedy_runs


def lp(search: Search[B3m]) -> None:
    """The topics go in by falling value, as far as the budget lasts, and the rest is spent well."""
    instance, cuts = search.instance, search.settings.formulation != "paper"
    coverage = relaxed(instance)
    if can_relax(search, "compact" if cuts else "paper", model_size(coverage, cuts)):
        model = SelectionModel(coverage, False, cuts, whole=True).model
        if (values := solve_relaxation(search, model).values) is not None:
            own = as_stated(instance)
            selected = round_demand(own, values[: own.topics])
            search.best.offer(
                repair(own, followers_of(own), selected, search.deadline), "rounded LP"
            )
    if search.best.plan is None:
        search.best.offer(
            best_selection(instance, greedy_runs(instance, search.deadline)), "greedy"
        )


def stated(instance: B3m) -> Stated:
    coverage = relaxed(instance)
    require_room("paper's", model_size(coverage, cuts=False), "auto")
    built = SelectionModel(coverage, False, cuts=False, exact=True)

    def true_values(values: Floats) -> Floats:
        return built.write(built.read(values))

    return Stated(built.model, built.read, true_values=true_values)
