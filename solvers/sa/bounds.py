"""The bound that every result of subscriber assignment carries. The paper has none."""

from ...bounds.sa.regions import regions_bound
from ...core.deadline import Deadline
from ...problems.sa.instance import Sa
from ...problems.sa.loads import load_limits

_QUICK_CELLS = 256
_OVERTIME = 0.3


def quick_bounds(
    instance: Sa, factor: float | None = None, deadline: Deadline | None = None
) -> dict[str, float]:
    """For plans up to a load-balance `factor`, by default the cap."""
    limits = load_limits(instance.fair, factor or instance.load_cap)
    deadline = deadline or Deadline(_OVERTIME)
    return {"regions": regions_bound(instance, limits, _QUICK_CELLS, deadline)}
