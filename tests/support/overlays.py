"""Tiny instances of WTCO, and the problem in plain Python."""

import math
import random
from itertools import combinations

import pubsubopt

WEIGHTS = {
    "whole": lambda rng: float(rng.randint(0, 9)),
    "decimal": lambda rng: rng.randint(1, 90) / 10,
    "irrational": lambda rng: rng.uniform(0.5, 9),
    "wide": lambda rng: 10 ** rng.uniform(-6, 12),
}


def overlay_instance(follows, weights=None, **more):
    """From {node: topics} and {(a, b): weight}."""
    pairs = [(node, topic) for node, topics in follows.items() for topic in topics]
    subscriptions = {"subscriber": [n for n, _ in pairs], "topic": [t for _, t in pairs]}
    if weights is not None:
        a, b = ([link[end] for link in weights] for end in (0, 1))
        more["links"] = {"a": a, "b": b, "weight": list(weights.values())}
    return pubsubopt.from_tables("wtco", subscriptions=subscriptions, **more)


def random_wtco(seed, kind="whole", nodes=6, topics=6, listed=0.85):
    """Mostly with listed links; also with unit weights (whole) or coordinates (irrational)."""
    rng = random.Random(f"wtco {seed} {kind}")
    names = [f"n{node}" for node in range(rng.randint(max(2, nodes - 2), nodes))]
    every = [f"t{topic}" for topic in range(topics)]
    follows = {name: rng.sample(every, rng.randint(1, topics - 1)) for name in names}
    if kind == "whole" and seed % 4 == 3:
        return overlay_instance(follows, diameters="no")
    if kind == "irrational" and seed % 2:
        places = {f"x{axis}": [rng.uniform(-1, 1) for _ in names] for axis in range(2)}
        return overlay_instance(follows, nodes={"node": names, **places}, diameters="no")
    links = [link for link in combinations(names, 2) if rng.random() < listed]
    weights = {link: WEIGHTS[kind](rng) for link in links}
    return overlay_instance(follows, weights, diameters="no")


def plain_form(instance):
    """From the instance's tables: {topic: nodes}, and {(a, b): weight} in the order of ties."""
    tables = {name: table.to_pylist() for name, table in instance.tables().items()}
    members = {}
    for row in tables["subscriptions"]:
        members.setdefault(row["topic"], set()).add(row["subscriber"])
    nodes = list(dict.fromkeys(row["subscriber"] for row in tables["subscriptions"]))
    weight = dict.fromkeys(combinations(nodes, 2), 1.0)
    if "links" in tables:
        listed = {(row["a"], row["b"]): row["weight"] for row in tables["links"]}
        weight = {link: listed[link] for link in weight if link in listed}
    elif "nodes" in tables:
        place = {row["node"]: [row[x] for x in row if x[0] == "x"] for row in tables["nodes"]}
        weight = {(a, b): math.dist(place[a], place[b]) for a, b in weight}
    return members, weight


def pieces_of(nodes, links):
    piece = {node: frozenset([node]) for node in nodes}
    for a, b in links:
        if a in piece and b in piece:
            piece |= dict.fromkeys(piece[a] | piece[b], piece[a] | piece[b])
    return set(piece.values())


def missing_joins(members, links):
    return sum(len(pieces_of(nodes, links)) - 1 for nodes in members.values())


def links_of(result):
    return {(row["a"], row["b"]) for row in result.tables()["overlay"].to_pylist()}


def wtco_optimum(instance):
    """Each link in or out, as long as the links that are not out connect every topic."""
    members, weight = plain_form(instance)
    links, best = sorted(weight, key=weight.get, reverse=True), math.inf

    def decide(taken, rest):
        nonlocal best
        cost = sum(weight[link] for link in taken)
        if cost < best and not missing_joins(members, taken + rest):
            if rest:
                decide(taken, rest[1:])
                decide([*taken, rest[0]], rest[1:])
            else:
                best = cost

    decide([], links)
    return None if best == math.inf else best
