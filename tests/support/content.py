"""Subscriber assignment for the tests: small instances, and the problem in plain Python."""

import math
import random
from fractions import Fraction
from functools import cache
from itertools import combinations, product

import pubsubopt


def sa_tables(brokers, interests):
    """From {broker: (parent, place)} and {subscriber: (place, ((lo, hi), ...))}."""
    tree = {"broker": list(brokers), "parent": [parent for parent, _ in brokers.values()]}
    people = {"subscriber": list(interests)}
    for axis in range(len(next(iter(brokers.values()))[1])):
        tree[f"x{axis}"] = [float(place[axis]) for _, place in brokers.values()]
        people[f"x{axis}"] = [float(place[axis]) for place, _ in interests.values()]
    for axis in range(max((len(box) for _, box in interests.values()), default=1)):
        for end, name in enumerate(("lo", "hi")):
            people[f"{name}{axis}"] = [float(box[axis][end]) for _, box in interests.values()]
    return {"brokers": tree, "interests": people}


def random_sa(seed, kind="whole", subscribers=5, brokers=4):
    """Trees of any shape, one to three dimensions, and sometimes shares, alphas and limits."""
    rng = random.Random(f"sa {seed} {kind}")

    def length():
        if kind == "wide":
            return 10 ** rng.uniform(-3, 5)
        return {"whole": rng.randint(0, 6), "decimal": rng.randint(0, 60) / 10}.get(
            kind, rng.uniform(0, 6)
        )

    def place():
        return (rng.randint(-3, 3), rng.randint(-3, 3))

    def box():
        lows = [length() - 2 for _ in range(dimensions)]
        return tuple((low, low + length()) for low in lows)

    dimensions, tree = rng.choice([1, 2, 2, 3]), {"root": (None, (0, 0))}
    for number in range(rng.randint(max(1, brokers // 2), brokers)):
        tree[f"b{number}"] = ("root" if seed % 2 else rng.choice(list(tree)), place())
    boxes = [box() for _ in range(subscribers)]
    people = {f"s{v}": (place(), rng.choice(boxes[: v + 2])) for v in range(subscribers)}
    data, inner = sa_tables(tree, people), {parent for parent, _ in tree.values()}
    if rng.random() < 0.3:
        data["brokers"]["share"] = [None if name in inner else rng.randint(1, 3) for name in tree]
    if rng.random() < 0.3:
        data["brokers"]["alpha"] = [rng.choice([None, 1, 2]) for _ in tree]
    if rng.random() < 0.2:
        data["interests"]["max_latency"] = [rng.choice([None, 9, 14]) for _ in people]
    lbf = rng.choice([1, 1.3, 2])
    return pubsubopt.from_tables(
        "sa",
        **data,
        alpha=rng.randint(1, 3),
        max_delay=rng.choice([0.3, 1, 3]),
        lbf=lbf,
        max_lbf=lbf + rng.choice([0.3, 1, 2]),
    )


def hull(boxes):
    return tuple(
        (min(lo for lo, _ in sides), max(hi for _, hi in sides))
        for sides in zip(*boxes, strict=True)
    )


def contains(outer, inner):
    return hull([outer, inner]) == outer


@cache
def union_volume(boxes):
    """Exactly, by inclusion and exclusion."""
    total = Fraction(0)
    for size in range(1, len(boxes) + 1):
        for some in combinations(boxes, size):
            widths = [
                Fraction(min(hi for _, hi in sides)) - Fraction(max(lo for lo, _ in sides))
                for sides in zip(*some, strict=True)
            ]
            total -= (-1) ** size * math.prod(max(width, 0) for width in widths)
    return total


def boxes_of(rows):
    return [
        tuple((row[f"lo{axis}"], row[f"hi{axis}"]) for axis in range(9) if f"lo{axis}" in row)
        for row in rows
    ]


class Plain:
    """An instance as its tables give it."""

    def __init__(self, instance):
        brokers, people = (table.to_pylist() for table in instance.tables().values())
        self.parameters, self.boxes = instance.parameters, boxes_of(people)
        self.parent = {row["broker"]: row["parent"] for row in brokers}
        self.alpha = {
            row["broker"]: row.get("alpha") or self.parameters["alpha"] for row in brokers
        }
        self.leaves = [
            b for b, above in self.parent.items() if above and b not in self.parent.values()
        ]
        share = {row["broker"]: Fraction(row.get("share") or 1) for row in brokers}
        total = sum(share[leaf] for leaf in self.leaves)
        self.fair = {leaf: share[leaf] / total * len(people) for leaf in self.leaves}
        self.place = {row["broker"]: (row["x0"], row["x1"]) for row in brokers}
        self.homes = [(row["x0"], row["x1"]) for row in people]
        self.candidates = [self._within_limit(row) for row in people]

    def path(self, broker):
        """From the broker up, without the publisher."""
        return [broker, *self.path(self.parent[broker])] if self.parent[broker] else []

    def limit(self, leaf, factor):
        return math.floor(self.fair[leaf] * Fraction(str(factor)))

    def _within_limit(self, row):
        latency = {
            leaf: math.dist((row["x0"], row["x1"]), self.place[leaf])
            + sum(math.dist(self.place[b], self.place[self.parent[b]]) for b in self.path(leaf))
            for leaf in self.leaves
        }
        limit = row.get("max_latency") or min(latency.values()) * (1 + self.parameters["max_delay"])
        return [leaf for leaf in self.leaves if latency[leaf] <= limit * (1 + 1e-9)]


def partitions(items, most):
    """Every way to split a list into at most `most` parts."""
    if not items:
        yield []
        return
    for rest in partitions(items[1:], most):
        for at in range(len(rest) + (len(rest) < most)):
            yield [*rest[:at], [items[0], *(rest[at] if at < len(rest) else [])], *rest[at + 1 :]]


def sa_optimum(instance, factor=None):
    """Over every assignment within the cap, or a given `factor`, and every grouping into boxes."""
    plain = Plain(instance)

    def factor_of(leaves):
        return max((leaves.count(leaf) / plain.fair[leaf] for leaf in set(leaves)), default=0)

    @cache
    def filters(broker, below):
        """The least cost of a subtree, by the filter of its top. `below` has (box, leaf) pairs."""
        children = [child for child, parent in plain.parent.items() if parent == broker]
        parts = [
            filters(child, tuple(pair for pair in below if child in plain.path(pair[1]))).items()
            for child in children
        ] or [[(tuple(box for box, _ in below), 0)]]
        if plain.parent[broker] is None:
            return {(): sum(min(cost for _, cost in part) for part in parts)}
        found = {}
        for choice in product(*parts):
            items = sorted({box for boxes, _ in choice for box in boxes})
            for split in partitions(items, plain.alpha[broker]):
                boxes = tuple(sorted(map(hull, split)))
                cost = union_volume(boxes) + sum(cost for _, cost in choice)
                found[boxes] = min(cost, found.get(boxes, cost))
        return found

    options = list(product(*plain.candidates))
    least = min(map(factor_of, options), default=math.inf)
    if least > Fraction(str(plain.parameters["max_lbf"])):
        return None
    cap = max(least, Fraction(str(factor or plain.parameters["lbf"])))
    root = next(broker for broker, parent in plain.parent.items() if parent is None)
    return float(
        min(
            filters(root, tuple(zip(plain.boxes, leaves, strict=True)))[()]
            for leaves in options
            if factor_of(leaves) <= cap
        )
    )
