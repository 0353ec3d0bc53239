"""The trie against a plain reading of each broker's rules."""

from itertools import product

import pytest

from pubsubopt.pipeline.brokers import wildcards
from pubsubopt.pipeline.brokers.wildcards import AMQP, MQTT, NATS, match


def fits(pattern, words, one, many, least):
    if not pattern:
        return not words
    head, *rest = pattern
    if head == many:
        return any(fits(rest, words[n:], one, many, least) for n in range(least, len(words) + 1))
    return bool(words) and head in (one, words[0]) and fits(rest, words[1:], one, many, least)


def spelled(words, separator, longest):
    sizes = range(1, longest + 1)
    return [separator.join(each) for size in sizes for each in product(words, repeat=size)]


@pytest.mark.parametrize(
    ("syntax", "separator", "one", "many", "least", "other"),
    [(NATS, ".", "*", ">", 1, "b"), (AMQP, ".", "*", "#", 0, ""), (MQTT, "/", "+", "#", 0, "")],
    ids=["nats", "amqp", "mqtt"],
)
def test_every_short_filter_on_every_short_topic(syntax, separator, one, many, least, other):
    topics = spelled(["a", "$s", other], separator, 4)
    patterns = spelled(["a", "$s", other, one, many], separator, 3)
    if syntax is not AMQP:
        assert all(syntax.fault(each) for each in patterns if many + separator in each)
        patterns = [each for each in patterns if many + separator not in each]
    assert not any(map(syntax.fault, patterns))
    for pattern, found in match(syntax, patterns, topics).items():
        hides = syntax is MQTT and pattern[:1] in (one, many)
        assert [topics[at] for at in found] == [
            topic
            for topic in topics
            if fits(pattern.split(separator), topic.split(separator), one, many, least)
            and not (hides and topic.startswith("$"))
        ], pattern


def test_a_topic_does_not_meet_the_filters_that_it_cannot_match(monkeypatch):
    visits, after = [], wildcards._after
    monkeypatch.setattr(
        wildcards, "_after", lambda nodes, word: visits.append(len(nodes)) or after(nodes, word)
    )
    topics = [f"site{number}/device{number}/heat" for number in range(2000)]
    found = match(MQTT, [f"+/device{number}/#" for number in range(2000)], topics)
    assert all(found[f"+/device{number}/#"].tolist() == [number] for number in range(2000))
    assert 0 < sum(visits) <= 4 * len(topics)


def test_many_wildcards_in_one_binding_do_not_explode():
    pattern, key = "#.a." * 30 + "b", "a." * 100
    assert match(AMQP, [pattern], [key + "c", key + "b"])[pattern].tolist() == [1]
