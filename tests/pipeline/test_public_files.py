"""Each public graph and log, against its published counts. `test_latencies` has the matrices."""

import pytest

from pubsubopt.pipeline.ingest import ingest
from pubsubopt.pipeline.options import Options

NUMBERED = {"subscriber_column": "1", "topic_column": "2"}


@pytest.fixture
def run(shared_data, spark, tmp_path):
    def report(name, **flags):
        return ingest(Options(subscriptions=shared_data / name, out=tmp_path / "out", **flags))

    return report


@pytest.mark.parametrize(
    ("name", "flags", "pairs", "subscribers", "topics"),
    [
        ("wiki-vote/Wiki-Vote.txt", {}, 103_689, 6_110, 2_381),
        ("ego-twitter/out.ego-twitter", {}, 33_101, 938, 22_964),
        ("lastfm-2k/user_artists.dat", NUMBERED, 92_834, 1_892, 17_632),
        ("lastfm-2k/user_friends.dat", {"undirected": True}, 2 * 12_717, 1_892, 1_892),
        ("dimacs-clique/MANN_a9.clq", {}, 2 * 918, 45, 45),
        ("dimacs-clique/hamming6-4.clq", {}, 2 * 704, 64, 64),
        ("dimacs-clique/c-fat200-2.clq", {}, 2 * 3_235, 200, 200),
        ("dimacs-clique/keller4.clq", {}, 2 * 9_435, 171, 171),
        ("dimacs-clique/brock200_2.clq", {}, 2 * 9_876, 200, 200),
    ],
)
def test_graphs(run, name, flags, pairs, subscribers, topics):
    report = run(name, default_rate=1, **flags)
    assert (report.pairs, report.subscribers, report.topics) == (pairs, subscribers, topics)


@pytest.mark.parametrize(
    ("language", "nodes", "edges"),
    [("PTBR", 1_912, 31_299), ("ENGB", 7_126, 35_324), ("DE", 9_498, 153_138)],
)
def test_twitch_friendships(run, shared_data, language, nodes, edges):
    report = run(
        f"twitch/{language}_edges.csv",
        undirected=True,
        rates=shared_data / f"twitch/{language}_target.csv",
        rate_topic_column="new_id",
        rate_column="views",
    )
    assert (report.pairs, report.subscribers, report.topics) == (2 * edges, nodes, nodes)


def test_college_messages(run, shared_data):
    log = "collegemsg/CollegeMsg.txt"
    columns = {"subscriber_column": "2", "topic_column": "1", "event_topic_column": "1"}
    report = run(log, events=shared_data / log, time_column="3", **columns)
    assert (report.pairs, report.subscribers, report.topics) == (20_296, 1_862, 1_350)
    assert (report.total_rate, round(report.period / 86_400)) == (59_835, 194)
