"""The bounds that every MCSS result carries."""

from ...bounds.mcss.paper import paper_bound
from ...bounds.mcss.quick import quick_bound
from ...formulations.mcss.choices import Choices
from ...problems.mcss.instance import Mcss


def quick_bounds(instance: Mcss, choices: Choices | None = None) -> dict[str, float]:
    forced = quick_bound(instance, choices)
    return {"paper": paper_bound(instance), "forced pairs": forced.cost}
