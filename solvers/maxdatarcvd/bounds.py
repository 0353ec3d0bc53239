"""The bounds that every MaxDataRcvd result carries."""

from ...bounds.maxdatarcvd.merged import fractional_bound
from ...bounds.maxdatarcvd.paper import paper_bound
from ...problems.maxdatarcvd.instance import MaxDataRcvd


def quick_bounds(instance: MaxDataRcvd) -> dict[str, float]:
    merged = fractional_bound(instance.demand) * instance.demand.unit
    return {"paper": paper_bound(instance), "merged knapsack LP": merged}
