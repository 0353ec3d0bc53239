"""Which topics each filter matches, by a trie of the filters.

A topic walks the trie word by word, in all the nodes that its words so far can reach. So it costs
its length times the number of filters' prefixes that fit it, however many other filters there are.
"""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Indices
from ...core.errors import InputError
from ...core.machine import memory_bytes

_BYTES_PER_PAIR = 64
_ENOUGH_TO_JUDGE = 1 << 18
_ONE, _MANY = 1, 2
"""The edges for one word and for any number of words. No word of a topic can equal them."""


@dataclass(frozen=True)
class Syntax:
    """One broker's wildcards: for `one` word, and for `many`, which is `least` or more.

    With `inside`, `many` need not come last. A `reserved` character may stand in no longer word.
    No filter that starts with a wildcard matches a topic that starts with `hidden`.
    """

    separator: str
    one: str | None = None
    many: str | None = None
    least: int = 0
    inside: bool = False
    empty_words: bool = True
    reserved: str = ""
    hidden: str | None = None

    def fault(self, pattern: str) -> str | None:
        """Why the broker would refuse this filter."""
        words = pattern.split(self.separator)
        if not self.inside and self.many in words[:-1]:
            return f"{self.many} must come last"
        if not self.empty_words and "" in words:
            return "it has an empty token"
        for mark in self.reserved:
            if any(mark in word and mark != word for word in words):
                return f"{mark} must be a whole level"
        return None

    def has_wildcard(self, text: str) -> bool:
        words = text.split(self.separator)
        return self.one in words or self.many in words or any(c in text for c in self.reserved)

    def edges(self, pattern: str) -> Iterable[str | int]:
        for word in pattern.split(self.separator):
            if word == self.many:
                yield from [*[_ONE] * self.least, _MANY]
            else:
                yield _ONE if word == self.one else word


NATS = Syntax(".", "*", ">", least=1, empty_words=False)
AMQP = Syntax(".", "*", "#", inside=True)
MQTT = Syntax("/", "+", "#", reserved="+#", hidden="$")
LITERAL = Syntax(".")


class _Node:
    """One that `loops` follows the wildcard for many words, and takes any further word."""

    __slots__ = ("children", "loops", "topics")

    def __init__(self, loops: bool = False) -> None:
        self.children: dict[str | int, _Node] = {}
        self.loops = loops
        self.topics: array[int] | None = None


def match(syntax: Syntax, patterns: Iterable[str], topics: Sequence[str]) -> dict[str, Indices]:
    """For each pattern, the positions of the topics that it matches, ascending.

    The topics are taken in random order, so the first of them show whether all would be too many.
    """
    root = _Node()
    found = {pattern: _insert(root, syntax.edges(pattern)) for pattern in set(patterns)}
    start, matches, judged = _entered([root]), 0, 0
    order: list[int] = np.random.default_rng(0).permutation(len(topics)).tolist()
    for done, position in enumerate(order, 1):
        topic = topics[position]
        words, nodes = topic.split(syntax.separator), start
        if syntax.hidden and topic.startswith(syntax.hidden):
            nodes = _entered([root.children.get(words.pop(0))])
        for word in words:
            nodes = _after(nodes, word)
        for node in nodes:
            if node.topics is not None:
                node.topics.append(position)
                matches += 1
        if done >= 16 and matches > judged + _ENOUGH_TO_JUDGE:
            require_room(matches * len(topics) // done)
            judged = matches
    return {pattern: np.sort(np.array(rows, np.int32)) for pattern, rows in found.items()}


def require_room(pairs: int) -> None:
    if pairs * _BYTES_PER_PAIR > memory_bytes():
        raise InputError(
            f"the filters of --subscriptions expand to about {pairs:,} pairs, and this machine has "
            f"memory for {memory_bytes() // _BYTES_PER_PAIR:,}. Give rates for fewer topics"
        )


def _insert(node: _Node, edges: Iterable[str | int]) -> "array[int]":
    for edge in edges:
        if edge not in node.children:
            node.children[edge] = _Node(loops=edge == _MANY)
        node = node.children[edge]
    if node.topics is None:
        node.topics = array("i")
    return node.topics


def _after(nodes: set[_Node], word: str) -> set[_Node]:
    following: list[_Node | None] = []
    for node in nodes:
        following += node.children.get(word), node.children.get(_ONE), node if node.loops else None
    return _entered(following)


def _entered(nodes: Iterable[_Node | None]) -> set[_Node]:
    """These nodes, and those beyond them by wildcards that match no word at all."""
    reached = set()
    for node in nodes:
        while node is not None:
            reached.add(node)
            node = node.children.get(_MANY)
    return reached
