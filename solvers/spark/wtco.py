"""DcMAW on Spark: a task for each part. The driver divides the nodes and joins the parts."""

from functools import partial

import numpy as np
import pyarrow as pa

from ...core.arrays import Ints
from ...core.deadline import Deadline
from ...heuristics.wtco.growth import Rule
from ...pipeline.tasks import run_as_tasks
from ...problems.workload import Workload
from ...problems.wtco.candidates import candidates, pairs_of
from ...problems.wtco.instance import Wtco
from ...problems.wtco.network import Links, Network, ends_of, link_keys
from ..search import Search
from ..wtco import PROBLEM, paper
from .instance import OnSpark


def dcmaw(search: Search[OnSpark[Wtco]], parts: int | None) -> None:
    spark, on_driver = search.instance.spark, search.instance.on_driver

    def apart(groups: list[Ints]) -> list[Ints]:
        jobs = [
            partial(_grow, _part(on_driver, nodes), nodes, search.deadline.remaining)
            for nodes in groups
        ]
        return list(run_as_tasks(spark, jobs)) if jobs else []

    paper.dcmaw(search.child(problem=PROBLEM, instance=on_driver), parts, apart)


def _part(instance: Wtco, nodes: Ints) -> Wtco:
    """The instance of some ascending nodes. Their order stays, and with it GrMAW's ties."""
    pairs, start = pairs_of(instance.workload, nodes)
    topics, topic = np.unique(instance.workload.topic[pairs], return_inverse=True)
    ids, rows = pa.nulls(len(nodes)), (start, topic.astype(np.int32), np.bincount(topic))
    workload = Workload(pa.nulls(len(topics)), np.ones(len(topics)), ids, *rows)
    network, listed = instance.network, None
    if (
        network.listed is not None
        and (links := candidates(instance, Deadline(), nodes)) is not None
    ):
        ends = (np.searchsorted(nodes, end) for end in ends_of(links.keys))
        listed = Links(link_keys(*ends), links.weight)
    points = None if network.points is None else network.points[nodes]
    return Wtco(workload, Network(ids, listed, points))


def _grow(part: Wtco, nodes: Ints, seconds: float) -> Ints:
    a, b = ends_of(paper.grown(part, Rule.GREEDY, Deadline(seconds)).in_order)
    return link_keys(nodes[a], nodes[b])
