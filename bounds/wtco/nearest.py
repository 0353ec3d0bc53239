"""A bound at any size: each subscription but one of a topic has a link towards that one.

A link serves at most one such need for each topic that its ends share. So a subscription costs at
least the least weight for each shared topic among the links that could serve it.
"""

import numpy as np

from ...core.arrays import Floats
from ...core.deadline import Deadline
from ...problems.wtco.instance import Wtco
from ...problems.wtco.layers import layers_of
from ...problems.wtco.network import ends_of, link_keys

_MOST_AXES = 6
_ROUNDING = 1e-11


def nearest_bound(instance: Wtco, neighbours: int, deadline: Deadline) -> float:
    """From coordinates, it looks at so many `neighbours` of each node, and at none otherwise."""
    workload, network = instance.workload, instance.network
    if not instance.joins:
        return 0.0
    appetite = np.diff(workload.start)
    if network.listed is None and network.points is not None:
        least = _by_neighbours(instance, network.points, neighbours, deadline)
    else:
        least = np.repeat(_lightest(instance) / appetite, appetite)
    least[workload.audience[workload.topic] == 1] = 0
    dearest = np.zeros(workload.topics)
    np.maximum.at(dearest, workload.topic, least)
    return max(0.0, float(least.sum() * (1 - _ROUNDING) - dearest.sum()))


def _lightest(instance: Wtco) -> Floats:
    """The weight of each node's lightest link."""
    listed = instance.network.listed
    if listed is None:
        return np.ones(instance.nodes)
    lightest = np.full(len(instance.network.node_ids), np.inf)
    for chunk in listed.chunks():
        for end in ends_of(listed.keys[chunk]):
            np.minimum.at(lightest, end, listed.weight[chunk])
    return lightest[: instance.nodes]


def _by_neighbours(instance: Wtco, points: Floats, neighbours: int, deadline: Deadline) -> Floats:
    """Any other link is longer than that to the last neighbour, and shares no more than all.

    Neighbours are found on the first few axes, where a distance can only be shorter.
    """
    from scipy.spatial import KDTree

    workload, places = instance.workload, points[: instance.nodes, :_MOST_AXES]
    appetite = np.diff(workload.start)
    distance, found = KDTree(places).query(places, min(neighbours + 1, len(places)), workers=-1)
    distance, found = np.asarray(distance), np.asarray(found)
    node = np.arange(len(places))[:, None]
    keys = np.unique(link_keys(node, found[:, :-1])[found[:, :-1] != node])
    links, least = instance.network.links(keys), np.repeat(distance[:, -1] / appetite, appetite)
    for chunk in links.chunks():
        if deadline.expired:
            return np.repeat(distance[:, 1] / appetite, appetite)
        layers = layers_of(workload, links[chunk])
        shared = np.diff(layers.start)
        price = np.repeat(layers.weight / np.maximum(shared, 1), shared)
        for end in (layers.tail, layers.head):
            np.minimum.at(least, end, price)
    return least
