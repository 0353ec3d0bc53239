"""The multiple-choice knapsack: take one option of each group, for the most value that fits.

Groups are CSR rows of options by rising weight. The first of each has no weight and no value.

The LP gives capacity a price, and each group a base option with the most value less the price of
its weight. Any choice is worth the LP's value, less what its options lose against the base ones
in those terms, less the price of the room that it leaves. The search changes the base a group at
a time, cheapest changes first, and keeps the undominated (weight, value) states that can still
win. This is the expanding core of Pisinger, "A minimal algorithm for the multiple-choice knapsack
problem". A limit on states and steps turns it into a heuristic that still gives a bound.
"""

import numpy as np
from numba import njit

from .arrays import Floats, Ints

_ROOM, _VALUE, _CHANGE = range(3)
"""The columns of a state: the room left (negative if overfull), the value, its last change."""
_STEPS_PER_STATE = 1000

Outlook = tuple[float, float, float, float]
"""The price, and the least loss for a unit of weight added, for one shed, and for any change."""
Changes = list[tuple[int, int, int]]
"""A group, its new option, and the place of the change before (−1 for none)."""


def best_choice(
    start: Ints, weight: Floats, value: Floats, capacity: float, slack: float, effort: int
) -> tuple[Ints, float]:
    """The place of each group's chosen option in the group, and a bound on any choice's value.

    Gains of up to `slack` are not sought. `effort` is the most states to keep, and the search ends
    after a thousand steps for each. The bound has no margin for rounding.
    """
    price, base = _relax(start, weight, value, capacity)
    room, worth = capacity - weight[base].sum(), value[base].sum()
    choice = _filled(start, weight, value, base, room, price)
    best, relaxed = value[choice].sum(), worth + price * room
    loss, cheapest, doubt = _losses(start, weight, value, base, price, relaxed - best - slack)
    gradient = np.minimum(cheapest[:, 0], cheapest[:, 1])
    core = np.flatnonzero(gradient < np.inf)
    core = core[np.argsort(gradient[core], kind="stable")]
    # Room can also be left empty, which loses its price.
    cheapest = np.minimum.accumulate(np.vstack([[price, np.inf, np.inf], cheapest[core[::-1]]]))
    root = np.array([[room, worth, -1.0]])
    options = (start, weight, value, loss)
    bound = _search(options, base, core, cheapest, root, price, choice, best, slack, effort)
    return choice - start[:-1], float(min(relaxed, bound) + doubt)


@njit(cache=True)
def _relax(start: Ints, weight: Floats, value: Floats, capacity: float) -> tuple[float, Ints]:
    """The LP's price, and a choice that fits and is best at that price.

    A choice that fits and one that does not are worth the same at one price. The best choice at
    that price lies between them and replaces one, until it is no better than they are.
    """
    light, price = start[:-1].copy(), 0.0
    heavy = _best_between(light, start[1:] - 1, weight, value, price)
    if _total(weight, heavy) <= capacity:
        return price, heavy
    while True:
        load, worth = _total(weight, light), _total(value, light)
        price = max(0.0, (_total(value, heavy) - worth) / (_total(weight, heavy) - load))
        middle = _best_between(light, heavy, weight, value, price)
        new_load, new_worth = _total(weight, middle), _total(value, middle)
        if new_worth - worth - price * (new_load - load) <= 1e-13 * new_worth:
            break
        light, heavy = (middle, heavy) if new_load <= capacity else (light, middle)
    for group in range(len(light)):
        if load + weight[heavy[group]] - weight[light[group]] <= capacity:
            load += weight[heavy[group]] - weight[light[group]]
            light[group] = heavy[group]
    return price, light


@njit(cache=True)
def _total(amount: Floats, choice: Ints) -> float:
    total = 0.0
    for option in choice:
        total += amount[option]
    return float(total)


@njit(cache=True)
def _best_between(light: Ints, heavy: Ints, weight: Floats, value: Floats, price: float) -> Ints:
    choice = light.copy()
    for group in range(len(choice)):
        most = -np.inf
        for option in range(light[group], heavy[group] + 1):
            if value[option] - price * weight[option] > most:
                most, choice[group] = value[option] - price * weight[option], option
    return choice


@njit(cache=True)
def _filled(
    start: Ints, weight: Floats, value: Floats, base: Ints, room: float, price: float
) -> Ints:
    """The base with its room filled greedily, in passes that ask ever less value for the weight."""
    choice, discount = base.copy(), 4.0**-7
    while discount <= 1:
        for group in range(len(choice)):
            old, most = choice[group], 0.0
            for option in range(old + 1, start[group + 1]):
                added = weight[option] - weight[old]
                if added > room:
                    break
                if value[option] - value[old] - price * (1 - discount) * added > most:
                    most = value[option] - value[old] - price * (1 - discount) * added
                    choice[group] = option
            room -= float(weight[choice[group]] - weight[old])
        discount *= 4
    return choice


@njit(cache=True)
def _losses(
    start: Ints, weight: Floats, value: Floats, base: Ints, price: float, gap: float
) -> tuple[Floats, Floats, float]:
    """Each option's loss; each group's least losses below `gap`, as in an `Outlook`; and the most
    that a choice can gain because rounding left the base short of the best."""
    loss, cheapest, doubt = np.empty(len(weight)), np.empty((len(base), 3)), 0.0
    for group in range(len(base)):
        profit, gain = value[base[group]] - price * weight[base[group]], 0.0
        adding = shedding = least = np.inf
        for option in range(start[group], start[group + 1]):
            lost = profit - (value[option] - price * weight[option])
            loss[option], gain = max(lost, 0.0), max(gain, -lost)
            if loss[option] < gap and option != base[group]:
                added, least = weight[option] - weight[base[group]], min(least, loss[option])
                if added > 0:
                    adding = min(adding, loss[option] / added)
                else:
                    shedding = min(shedding, loss[option] / -added)
        cheapest[group, 0], cheapest[group, 1], cheapest[group, 2] = adding, shedding, least
        doubt += gain
    return loss, cheapest, doubt


@njit(cache=True)
def _search(
    options: tuple[Ints, Floats, Floats, Floats],
    base: Ints,
    core: Ints,
    cheapest: Floats,
    states: Floats,
    price: float,
    choice: Ints,
    best: float,
    slack: float,
    effort: int,
) -> float:
    """Improve `choice`, which is worth `best`, and return the bound.

    Row i of `cheapest` has the least losses among the last i groups of the core.
    """
    start, weight, value, loss = options
    relaxed = states[0, _VALUE] + price * states[0, _ROOM]
    changes = [(0, 0, 0)][:0]
    winner, forgone, steps = -1, -np.inf, _STEPS_PER_STATE * effort
    for stage, group in enumerate(core):
        row, grown = len(core) - stage - 1, states
        if len(states) == 0 or steps < 0:
            break
        outlook = (price, cheapest[row, 0], cheapest[row, 1], cheapest[row, 2])
        for option in range(start[group], start[group + 1]):
            if option == base[group] or loss[option] >= relaxed - best - slack:
                continue
            if steps < 0:
                forgone = max(forgone, relaxed - loss[option])
                continue
            added, gained = weight[option] - weight[base[group]], value[option] - value[base[group]]
            for state in range(len(states)):
                if states[state, _ROOM] >= added and states[state, _VALUE] + gained > best:
                    best, winner = states[state, _VALUE] + gained, len(changes)
                    changes.append((group, option, int(states[state, _CHANGE])))
            steps -= len(grown) + len(states)
            change = (added, gained, group, option)
            grown = _merge(grown, states, change, outlook, best + slack, changes)
            if len(grown) > effort:
                grown, promise = _thin(grown, outlook, effort // 2)
                forgone = max(forgone, promise)
        states = grown
        if steps < 0:
            forgone = max(forgone, _thin(states, outlook, 0)[1])
    if winner >= 0:
        for group in range(len(base)):
            choice[group] = base[group]
    while winner >= 0:
        group, option, winner = changes[winner]
        choice[group] = option
    return max(best + slack, forgone)


@njit(cache=True)
def _promise(room: float, value: float, outlook: Outlook) -> float:
    """The most that a state can be worth after at least one more change."""
    price, adding, shedding, least = outlook
    return value + price * room - max(room * adding if room >= 0 else -room * shedding, least)


@njit(cache=True)
def _merge(
    kept: Floats,
    states: Floats,
    change: tuple[float, float, int, int],
    outlook: Outlook,
    to_beat: float,
    changes: Changes,
) -> Floats:
    """Of the `kept` states and the changed `states`, the undominated ones that promise enough.

    All three lists go by falling room.
    """
    added, gained, group, option = change
    merged = np.empty((len(kept) + len(states), 3))
    old = new = size = 0
    most = -np.inf
    while old < len(kept) or new < len(states):
        changed = old == len(kept) or (
            new < len(states) and states[new, _ROOM] - added > kept[old, _ROOM]
        )
        if changed:
            room, value = states[new, _ROOM] - added, states[new, _VALUE] + gained
            last, new = states[new, _CHANGE], new + 1
        else:
            room, value, last = kept[old, _ROOM], kept[old, _VALUE], kept[old, _CHANGE]
            old += 1
        if value > most and _promise(room, value, outlook) > to_beat:
            if changed:
                changes.append((group, option, int(last)))
                last = len(changes) - 1.0
            size -= size > 0 and merged[size - 1, _ROOM] == room
            merged[size, _ROOM], merged[size, _VALUE], merged[size, _CHANGE] = room, value, last
            size += 1
        most = max(most, value)
    return merged[:size]


@njit(cache=True)
def _thin(states: Floats, outlook: Outlook, size: int) -> tuple[Floats, float]:
    """About `size` of the most promising states, of equals the nearest to full, and the best
    promise among the others."""
    rank, low, high = np.empty(len(states)), np.inf, -np.inf
    for state in range(len(states)):
        room = states[state, _ROOM]
        rank[state] = _promise(room, states[state, _VALUE], outlook) - 1e-6 * outlook[0] * abs(room)
        low, high = min(low, rank[state]), max(high, rank[state])
    for _ in range(40):
        middle, above = (low + high) / 2, 0
        for state in range(len(states)):
            above += rank[state] > middle
        low, high = (middle, high) if above > size else (low, middle)
        if size >= above >= size - size // 4:
            break
    count, forgone = 0, -np.inf
    for state in range(len(states)):
        if rank[state] > high:
            for column in range(3):
                states[count, column] = states[state, column]
            count += 1
        else:
            forgone = max(forgone, _promise(states[state, _ROOM], states[state, _VALUE], outlook))
    return states[:count], forgone
