"""The words and picture of B3M: what a smaller or a larger budget would buy."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...core.arrays import Floats
from ...core.deadline import Deadline
from ...heuristics.b3m.greedy import satisfaction_curve
from ...problems.b3m.instance import B3m
from ...solvers.b3m.paper import greedy_runs
from ...solvers.result import Result
from ..charts.canvas import BLUE, ORANGE, PALE, SOFT, Chart, canvas, legend, panels, svg_of
from ..wording import capital, figure
from . import Words, words_for

_SECONDS = 10.0


def budget_curve(instance: B3m) -> Floats:
    """Rows of (cost, objective), each of a plan: the greedy's steps, up to twice the budget."""
    wider = replace(instance, budget=2 * instance.budget or float(instance.cost.sum()))
    runs = greedy_runs(wider, Deadline(_SECONDS), "r")
    return satisfaction_curve(runs, runs[0].spent[-1])


def budget_chart(result: Result) -> Chart | None:
    if not isinstance(instance := result._instance, B3m):
        return None  # on Spark the driver has no subscriber, so no greedy can draw a curve
    spent, value = budget_curve(instance).T
    budget, cost = instance.budget, result.metrics["cost"]
    caption = (
        f"The plan spends {figure(cost)} of a budget of {figure(budget)}. The curve is what a "
        "quick greedy choice of topics reaches at each cost; a full solve may reach more."
    )
    with canvas(3.2) as drawn:
        (axes,) = panels(drawn, 1)
        axes.fill_between(spent, value, step="post", color=PALE, alpha=0.3, linewidth=0)
        axes.step(spent, value, where="post", color=PALE, linewidth=2, label="Greedy choice")
        if budget <= instance.cost.sum():
            axes.axvline(budget, color=SOFT, linestyle="--", linewidth=1, label="Budget")
            axes.plot(budget, result.bound or 0, "_", ms=18, mew=2, color=ORANGE, label="Bound")
        axes.plot(cost, result.objective or 0, "o", color=BLUE, label="This plan", clip_on=False)
        axes.set(xlabel="Cost", ylabel=capital(words_for(instance.problem).objective))
        axes.set(xlim=(0, None), ylim=(0, None))
        axes.locator_params(axis="x", nbins=6)
        legend(drawn, axes)
        return Chart("What the budget buys", caption, svg_of(drawn))


def _achieves(value: str, metrics: Mapping[str, Any]) -> str:
    if "share_of_weight_satisfied" in metrics:
        return (
            f"satisfies {metrics['satisfied']:,} subscribers, of weight {value}, within the budget"
        )
    return f"satisfies {value} of the subscribers within the budget"


WORDS = Words(
    "How many subscribers can the budget satisfy?",
    "number satisfied",
    _achieves,
    budget_chart,
)
