"""The upper bound of Lambert and Sakellariou."""

from ...problems.maxdatarcvd.instance import MaxDataRcvd


def paper_bound(instance: MaxDataRcvd) -> float:
    """No more than the fleet's capacity, and no more than there is."""
    return min(float(instance.capacity.sum()), instance.workload.full_cost)
