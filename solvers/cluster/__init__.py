"""The record of the cluster problem."""

from collections.abc import Mapping
from typing import Any

from ...bounds.cluster.loads import Loads
from ...bounds.cluster.moves import moves_bound
from ...bounds.cluster.quick import find_infeasibility, least_rent, quick_bound
from ...instances.footprint import Footprint
from ...instances.generators import services, spotify, twitter
from ...pipeline.sample.cluster import sample_clients
from ...problems.cluster.checker import check_connections, check_moves
from ...problems.cluster.instance import Cluster
from ..problem import Method, Problem, relaxation
from .methods import auto, ilp, lp
from .models import stated
from .round_robin import round_robin
from .start import read_start


def quick_bounds(instance: Cluster) -> dict[str, float]:
    loads = Loads.of(instance)
    bounds = {"unavoidable load": quick_bound(loads)}
    if instance.start is not None and instance.start.max_moves is not None:
        bounds["limit on moves"] = moves_bound(loads)
    return bounds


def _with_parameters(instance: Cluster, parameters: Mapping[str, Any]) -> Cluster:
    return Cluster.of(instance.messaging, instance.source, parameters)


PROBLEM = Problem(
    instance=Cluster,
    check=check_connections,
    infeasibility=lambda instance: find_infeasibility(Loads.of(instance)),
    methods=(
        Method("auto", auto, searches=True),
        Method("ilp", ilp, searches=True, formulations=("auto", "compact")),
        relaxation(lp, "compact"),
        Method("round-robin", round_robin),
    ),
    quick_bounds=quick_bounds,
    model=stated,
    start=read_start,
    check_moves=check_moves,
    sample=sample_clients,
    footprint=Footprint(heuristic=170, search=250),
    generators={
        "services": services.generate,
        "spotify": services.on_accounts(spotify.generate),
        "twitter": services.on_accounts(twitter.generate),
    },
    with_parameters=_with_parameters,
    rough_cost=lambda instance: least_rent(Loads.of(instance)),
)
