"""The kernels against a plain reading of Algorithms 1 to 7 of Setty et al., in exact fractions."""

import math
from fractions import Fraction

import pytest

import pubsubopt
from pubsubopt.core.random import uniform_for
from pubsubopt.heuristics.mcss.selection import greedy_selection, random_selection
from pubsubopt.solvers.mcss.paper import pack
from support import check_plan, infeasibility_of
from support.brute_force import pairs_of
from support.tiny import random_mcss, tables, with_several_limits


class Reading:
    def __init__(self, instance):
        exact = lambda value: Fraction(str(value))  # noqa: E731
        self.rate = [exact(rate) for rate in instance.workload.rate]
        self.tau = math.inf if instance.tau.item() == math.inf else exact(instance.tau.item())
        self.capacity = exact(instance.parameters["capacity"])
        self.vm_cost = exact(instance.parameters["vm_cost"])
        self.traffic_cost = exact(instance.parameters["traffic_cost"])
        self.pairs = pairs_of(instance.workload)

    def select(self, choose):
        selected = []
        for v in sorted({v for v, _ in self.pairs}):
            topics = [t for u, t in self.pairs if u == v]
            remaining = min(self.tau, sum(self.rate[t] for t in topics))
            topics = [t for t in topics if 0 < 2 * self.rate[t] <= self.capacity]
            while remaining > 0:
                topic = choose(v, topics, remaining)
                topics.remove(topic)
                selected.append((v, topic))
                remaining -= self.rate[topic]
        return sorted(selected)

    def gsp(self):
        def ratio(topic, remaining):
            return min(1, self.rate[topic] / remaining) / (2 * self.rate[topic])

        return self.select(
            lambda v, topics, remaining: max(
                topics, key=lambda t: (ratio(t, remaining), self.rate[t])
            )
        )

    def rsp(self, seed):
        return self.select(lambda v, topics, _: min(topics, key=lambda t: uniform_for(seed, v, t)))

    def load(self, machine):
        topics = [t for _, t in machine]
        return sum(self.rate[t] for t in [*topics, *set(topics)])

    def fits(self, machine, pairs):
        return self.load(machine + pairs) <= self.capacity

    def ffbp(self, selected):
        machines = []
        for pair in selected:
            if not any(self.fits(machine, [pair]) for machine in machines):
                machines.append([])
            next(machine for machine in machines if self.fits(machine, [pair])).append(pair)
        return machines

    def fill(self, machine, pairs):
        while pairs and self.fits(machine, pairs[:1]):
            machine.append(pairs.pop(0))

    def deploy(self, machines, pairs, distribute, steps):
        machines, pairs = [list(machine) for machine in machines], list(pairs)
        if distribute:
            for machine in sorted(machines, key=self.load) if steps >= "d" else machines:
                self.fill(machine, pairs)
        while pairs:
            machines.append([])
            self.fill(machines[-1], pairs)
        return machines

    def cost(self, machines):
        return self.vm_cost * len(machines) + self.traffic_cost * sum(map(self.load, machines))

    def cbp(self, selected, steps):
        groups = [[pair for pair in selected if pair[1] == t] for t in range(len(self.rate))]
        groups, machines = [group for group in groups if group], []
        if steps >= "c":
            groups.sort(key=lambda group: -sum(self.rate[t] for _, t in group))
        for group in groups:
            if machines and self.fits(machines[-1], group):
                machines[-1] += group
                continue
            spread, fresh = (self.deploy(machines, group, way, steps) for way in (True, False))
            machines = spread if steps < "e" or self.cost(spread) < self.cost(fresh) else fresh
        return machines


def feasible_instances(kind, **sizes):
    instances = (random_mcss(seed, kind, **sizes) for seed in range(40))
    return [instance for instance in instances if infeasibility_of(instance) is None]


def chosen(instance, selected):
    return [pair for pair, on in zip(pairs_of(instance.workload), selected, strict=True) if on]


@pytest.mark.parametrize("kind", ["whole", "decimal", "irrational"])
@pytest.mark.parametrize("sizes", [(8, 12, 50), (70, 3, 200)], ids=["short lists", "long lists"])
def test_selections(kind, sizes):
    topics, subscribers, pairs = sizes
    for instance in feasible_instances(kind, topics=topics, subscribers=subscribers, pairs=pairs):
        if kind == "irrational" and instance.tau.item() != math.inf:
            tau = instance.tau.item() * 1.01  # a sum of doubles is no exact tie
            instance = type(instance).from_workload(
                instance.workload, instance.parameters | {"tau": tau}
            )
        reading = Reading(instance)
        if kind == "irrational":
            reading.capacity *= 1 + Fraction(1, 10**12)
        assert chosen(instance, greedy_selection(instance)) == reading.gsp()
        assert chosen(instance, random_selection(instance, 7)) == reading.rsp(7)


@pytest.mark.parametrize("steps", "abcde")
def test_packings(steps):
    for instance in feasible_instances("whole", topics=10, subscribers=14, pairs=70):
        reading, pairs = Reading(instance), pairs_of(instance.workload)
        selected = reading.gsp()
        machines = reading.ffbp(selected) if steps == "a" else reading.cbp(selected, steps)
        where = {pair: number for number, machine in enumerate(machines) for pair in machine}
        plan = pack(instance, greedy_selection(instance), steps)
        assert plan.machine.tolist() == [where.get(pair, -1) for pair in pairs]


@pytest.mark.parametrize("steps", "abcde")
@pytest.mark.parametrize("kind", ["whole", "decimal", "irrational", "wide"])
def test_packings_keep_every_limit(steps, kind):
    drawn = [with_several_limits(random_mcss(seed, kind, 10, 14, 70), seed) for seed in range(25)]
    feasible = [instance for instance in drawn if infeasibility_of(instance) is None]
    assert len(feasible) > 15
    for instance in feasible:
        assert (
            check_plan(instance, pack(instance, greedy_selection(instance), steps)).violations == []
        )


def test_first_fit_outgrows_its_first_guess_of_machines():
    """Each machine has room for one pair, so there are as many copies as pairs."""
    data = tables({"t": 5}, {f"s{v}": ["t"] for v in range(200)})
    instance = pubsubopt.from_tables("mcss", **data, capacity=14)
    for method in ("gsp-ffbp", "gsp-cbp"):
        assert pubsubopt.solve(instance, method).metrics["machines"] == 200


def test_the_seed_alone_decides_a_random_selection():
    instance = random_mcss(3, topics=30, subscribers=9000, pairs=40000)
    plans = [
        pubsubopt.solve(instance, "rsp-cbp", seed=seed, threads=threads).tables()
        for seed, threads in [(1, 1), (1, 2), (2, 2)]
    ]
    assert instance.tau.item() != math.inf
    assert plans[0] == plans[1] != plans[2]
