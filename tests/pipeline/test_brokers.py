"""``ingest --from``, against what real brokers delivered. Only the test of a log needs Spark."""

import csv
import itertools
import json
import re
import subprocess
import sys
import tomllib
from collections import Counter

import pytest

import pubsubopt
from pubsubopt.core.errors import InputError
from pubsubopt.pipeline.brokers import wildcards
from support import shared_file
from support.importing import EXPORTS, case, printed, reported, table

NATS, RABBITMQ, MOSQUITTO = (EXPORTS / name for name in ("nats", "rabbitmq", "mosquitto"))
COUNTED = {
    "nats": {"subscriptions": NATS / "connz.json", "rates": NATS / "published.csv"},
    "rabbitmq": {
        "subscriptions": RABBITMQ / "bindings.json",
        "exchanges": RABBITMQ / "exchanges.json",
        "exchange": "events",
        "rates": RABBITMQ / "published.csv",
    },
    "mqtt": {"subscriptions": MOSQUITTO / "clients.csv", "rates": MOSQUITTO / "published.csv"},
}
GROUPS = {"billing": "billing", "worker": "workers", "other": "others", "all": "all"}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "instance"


@pytest.fixture
def counted(out):
    """Ingest one of the real exports, with any of its flags replaced."""

    def run(broker, *switches, **flags):
        flags = {"rate_column": "count", **COUNTED[broker], **flags}
        return reported(*switches, broker=broker, out=out, **flags)

    return run


@pytest.fixture
def made_up(out, save):
    """Ingest an export, with these topics at rate 1. Gives each subscriber's topics."""

    def run(broker, export, topics, *switches, **flags):
        text = export if isinstance(export, str) else "\n".join(map(json.dumps, export))
        rates = save("rates.csv", "topic,rate\n" + "".join(f"{t},1\n" for t in topics.split()))
        flags |= {"subscriptions": save("export", text), "rates": rates}
        run.report = reported(*switches, broker=broker, out=out, **flags)
        taken = {}
        for subscriber, topic in table(out, "subscriptions"):
            taken[subscriber] = f"{taken.get(subscriber, '')} {topic}".strip()
        return taken

    return run


def planned(out):
    """The messages of each pair, with further copies given back to their client."""
    rates, messages = {row[0]: row[1] for row in table(out, "topics")}, Counter()
    for subscriber, topic in table(out, "subscriptions"):
        name = "dashboard" if subscriber.startswith("amq.gen-") else subscriber.partition("#")[0]
        messages[name, topic] += rates[topic]
    return messages


def received(path):
    """The same from the clients' own records, with a group's members taken together."""
    messages = Counter()
    for row in csv.DictReader(path.read_text(encoding="utf-8").splitlines()):
        name = GROUPS.get(row["subscriber"].partition("-")[0], row["subscriber"])
        messages[name, row["topic"]] += int(row["count"])
    return messages


def connz(*connections, server="A", **fields):
    """A connection is its name, or its fields, and then ``subject`` or ``subject group``."""
    listed = [
        {
            "cid": cid,
            **(own if isinstance(own, dict) else {"name": own}),
            "subscriptions_list_detail": [
                dict(zip(("subject", "qgroup"), each.split(), strict=False)) for each in subjects
            ],
        }
        for cid, (own, *subjects) in enumerate(connections, 1)
    ]
    sizes = {"num_connections": len(listed), "total": len(listed), "offset": 0}
    return {"server_id": server, **sizes, "connections": listed, **fields}


def definitions(exchanges, *bindings, vhost="/"):
    """An exchange is ``name type [alternate]``, and a binding ``source key destination``."""
    declared = [
        {"name": name, "type": kind, "vhost": vhost, "internal": False}
        | {"arguments": {"alternate-exchange": alternate[0]} if alternate else {}}
        for name, kind, *alternate in map(str.split, exchanges)
    ]
    names = {each["name"] for each in declared}
    bound = [
        {"source": source, "routing_key": key, "destination": to, "vhost": vhost}
        | {"destination_type": "exchange" if to in names else "queue"}
        for source, key, to in map(str.split, bindings)
    ]
    return {"exchanges": declared, "bindings": bound}


def emqx(page, hasnext, *rows):
    data = [{"clientid": client, "topic": topic, "qos": 0} for client, topic in rows]
    return {"data": data, "meta": {"page": page, "limit": 2, "hasnext": hasnext}}


def test_nats_gives_the_servers_own_2379_deliveries(counted, out):
    report = counted("nats")
    connections = json.loads((NATS / "connz.json").read_text())["connections"]
    assert report["deliveries"] == sum(each["out_msgs"] for each in connections) == 2379
    assert planned(out) == received(NATS / "received.csv")
    assert pubsubopt.load(out, "mcss", capacity=1000).workload.full_cost == 2379
    pairs = table(out, "subscriptions")
    assert pairs == sorted(set(pairs))
    assert [pair for pair in pairs if "#" in pair[0]] == [("overlap#2", "orders.eu.created")]
    assert report["untaken_topics"] == ["debug.trace"]
    assert [tuple(each.values()) for each in report["unmatched_filters"]] == [
        ("idle", "inventory.>", None)
    ]


def test_rabbitmq_gives_the_exchanges_own_2442_deliveries(counted, out):
    report = counted("rabbitmq")
    exchanges = json.loads((RABBITMQ / "exchanges.json").read_text())
    statistics = next(each["message_stats"] for each in exchanges if each["name"] == "events")
    assert report["deliveries"] == statistics["publish_out"] == 2442
    assert planned(out) == received(RABBITMQ / "received.csv")
    assert pubsubopt.load(out, "mcss", capacity=1000).workload.full_cost == 2442
    assert report["untaken_topics"] == ["debug.trace"]
    assert [tuple(each.values()) for each in report["unmatched_filters"]] == [
        ("idle", "inventory.#", "events")
    ]
    assert counted("rabbitmq", exchange=None) == report


@pytest.mark.parametrize(("protocol", "overlap"), [("311", "one"), ("5", None)])
def test_mqtt_gives_what_mosquitto_delivered(counted, out, protocol, overlap):
    report = counted("mqtt", overlap=overlap)
    assert planned(out) == received(MOSQUITTO / f"received_{protocol}.csv")
    assert [each["filter"] for each in report["unmatched_filters"]] == ["a/*", "nothing/#"]
    assert report["overlaps_merged"] == (3 if overlap else 0)
    assert report["read"]["subscriptions"]["duplicates_merged"] == 1


def test_payload_totals_become_sizes_that_give_the_servers_bytes(counted, out):
    counted("nats", bytes_column="bytes", period="10s", problem="mcss")
    volume = {topic: rate * size for topic, rate, size in table(out, "topics")}
    connections = json.loads((NATS / "connz.json").read_text())["connections"]
    sent = sum(volume[topic] for _, topic in table(out, "subscriptions"))
    assert sent == sum(each["out_bytes"] for each in connections)
    settings = tomllib.loads((out / "instance.toml").read_text())
    assert settings == {"format_version": 1, "problem": "mcss", "period": 10}


def test_the_summary_names_what_is_left_over_and_spark_is_not_loaded(out):
    flags = [f"--{name}={path}" for name, path in COUNTED["nats"].items()]
    script = (
        "import atexit, sys; from pubsubopt.cli.app import main; "
        "atexit.register(lambda: print('pyspark' in sys.modules)); main()"
    )
    command = ["ingest", "--from=nats", *flags, "--rate-column=count", f"--out={out}"]
    done = subprocess.run([sys.executable, "-P", "-c", script, *command], capture_output=True)
    assert done.returncode == 0, done.stderr
    for part in (b"2,379 deliveries", b"'debug.trace'", b"'inventory.>' of 'idle'", b"\nFalse\n"):
        assert part in done.stdout


def test_the_summary_says_that_a_table_has_no_period(out):
    text = printed(broker="mqtt", out=out, rate_column="count", **COUNTED["mqtt"])
    assert "in a time that is not known" in text


def test_rates_from_a_log(spark, save, out):
    log = save("log.csv", "topic\na/b\na/c\na/b\nx\n")
    clients = save("clients.csv", "clientid,topic,qos\nann,a/+,1\n")
    report = reported(broker="mqtt", subscriptions=clients, events=log, out=out)
    assert table(out, "topics") == [("a/b", 2), ("a/c", 1), ("x", 1)]
    assert (report["deliveries"], report["untaken_topics"]) == (3, ["x"])
    assert "period" not in tomllib.loads((out / "instance.toml").read_text())


def test_nats_pages_are_joined_and_a_missing_one_is_named(counted, save, tmp_path):
    for number, offset in ((1, 10), (2, 0)):
        with pytest.raises(InputError, match=rf"a page is missing.*subs=detail.*offset={offset}'"):
            counted("nats", subscriptions=NATS / f"connz_page{number}.json")
        save(f"pages/{3 - number}.json", (NATS / f"connz_page{number}.json").read_bytes())
    assert counted("nats", subscriptions=tmp_path / "pages")["deliveries"] == 2379


def test_nats_names_stay_apart_and_a_group_spans_servers(made_up):
    one = connz(("app", "a"), ("app", "b"), ({}, "a"), ("w1", "a pool"), ("x", "a", "a", "*"))
    two = connz(("w2", "* pool"), ("pool", "b"), ("x#2", "b"), server="B")
    assert made_up("nats", [one, two], "a b") == {
        "app (cid 1 on A)": "a",
        "app (cid 2 on A)": "b",
        "cid 3 on A": "a",
        "pool (group)": "a b",
        "pool (cid 2 on B)": "b",
        "x": "a b",
        "x#2": "b",
        "x#3": "a",
        "x#4": "a",
    }
    assert made_up.report["further_subscribers"] == 2


def test_nats_accounts_have_subjects_of_their_own(made_up):
    export = [connz(("ann", "a"), ({"name": "sys", "account": "SYS"}, ">"))]
    with pytest.raises(InputError, match=r"Pass --account with one of '\$G', 'SYS'"):
        made_up("nats", export, "a")
    assert made_up("nats", export, "a", account="$G") == {"ann": "a"}
    assert made_up.report["notes"] == ["subscriptions of other accounts, left out: 1"]


def test_rabbitmq_definitions_lack_the_exclusive_queue(counted):
    report = counted("rabbitmq", subscriptions=RABBITMQ / "definitions.json", exchanges=None)
    assert report["deliveries"] == 2442 - 600
    assert any("omit exclusive queues" in note for note in report["notes"])


def test_rabbitmq_follows_cycles_alternates_and_each_type(made_up):
    export = definitions(
        ["in topic spare", "exact direct", "spare fanout", "aside headers"],
        *("in a.* exact", "exact a.b in", "exact a.b q", "exact a.* star", "in a.b q"),
        *("spare ignored rest", "aside x hidden"),
    )
    export["exchanges"][1] |= {
        "type": "x-delayed-message",
        "arguments": {"x-delayed-type": "direct"},
    }
    taken = made_up("rabbitmq", [export], "a.b a.c z", exchange="in")
    assert taken == {"q": "a.b", "rest": "z"}
    assert made_up.report["untaken_topics"] == ["a.c"]
    assert "bindings that they cannot reach, left out: 1" in made_up.report["notes"]


def test_rabbitmq_vhosts_and_the_default_exchange(made_up, counted, save):
    both = [definitions(["e topic"], f"e # {name}", vhost=name) for name in ("test", "live")]
    with pytest.raises(InputError, match="Pass --vhost with one of 'live', 'test'"):
        made_up("rabbitmq", both, "a", exchange="e")
    assert made_up("rabbitmq", both, "a", vhost="live") == {"live": "a"}
    rates = save("queues.csv", "topic,count\naudit,7\nnobody,1\n")
    assert counted("rabbitmq", exchange="amq.default", rates=rates)["deliveries"] == 7


def test_rabbitmq_pages(counted, save, tmp_path):
    items = json.loads((RABBITMQ / "exchanges.json").read_text())
    sizes = {"page_count": 2, "page_size": 8}
    first = save("pages/1.json", json.dumps({"items": items[:8], "page": 1, **sizes}))
    with pytest.raises(InputError, match=r"page 2 is missing.*exchanges\?page=2&page_size=8"):
        counted("rabbitmq", exchanges=first)
    save("pages/2.json", json.dumps({"items": items[8:], "page": 2, **sizes}))
    assert counted("rabbitmq", exchanges=tmp_path / "pages")["deliveries"] == 2442


def test_emqx_pages(made_up):
    pages = [emqx(1, True, ("ann", "a/#"), ("w1", "$queue/a")), emqx(2, False, ("w2", "$queue/a"))]
    assert made_up("mqtt", pages, "a b") == {"$queue": "a", "ann": "a"}


def test_invalid_mqtt_filters_can_be_skipped_and_are_counted(made_up):
    rows = "filter,client\n#,ann\na/#/b,bob\n$share/g,eve\n,joe\n"
    assert made_up("mqtt", rows, "a", "--skip-malformed") == {"ann": "a"}
    assert made_up.report["read"]["subscriptions"]["malformed"] == 3


BARE = connz(("ann",)) | {"connections": [{"cid": 1, "subscriptions_list": ["a"]}]}
SHIFTED = [connz(("a", "a"), total=2), connz(("a", "a"), total=2, offset=1)]


@pytest.mark.parametrize(
    ("broker", "export", "message"),
    [
        ("nats", [BARE], r"at \.connections\[0\]: lacks the subjects.*subs=detail"),
        ("nats", [{"server_id": "A", "num_subscriptions": 1}], "is from subsz.*Fetch"),
        ("nats", [connz(("ann", "a"))] * 2, "Keep one snapshot"),
        ("nats", SHIFTED, "changed between its pages.*limit=4"),
        ("nats", [connz(("ann", ">.a"))], r"detail\[0\]: subject '>.a' is not valid"),
        ("nats", [connz(({"stop": "then"}, "a"))], "is a closed connection"),
        ("nats", [connz(({"name": 5}, "a"))], "name is not text"),
        ("nats", [connz(("\ud800", "a"))], "name is not valid Unicode"),
        ("nats", [connz(("publisher",))], "has no subscriptions"),
        ("nats", [connz(("ann", "b.>"))], r"no filter, such as 'b.>', matches any topic"),
        ("nats", [[]], "is not from a NATS server's connz"),
        ("nats", '{"server_id":\n "A', "is not JSON, or is cut short .* line 2 column 2"),
        ("nats", "", "is empty. Fetch"),
        ("rabbitmq", [{"error": "not_authorised"}], "is not a list of RabbitMQ's bindings"),
        ("rabbitmq", [definitions(["e headers"], "e k q")], "'e', of type headers"),
        ("rabbitmq", [definitions(["f topic"], "e k q")], "lacks the exchange 'e'. Fetch"),
        ("rabbitmq", [definitions([], "e k q", "f k q")], "Pass --exchange with one of 'e', 'f'"),
        ("rabbitmq", [definitions(["e topic", "f topic"], "e a f")], "no binding leads"),
        ("mqtt", "client,filter\nann,a\nbob,a+\n", r"line 3: .*\+ must be a whole level"),
        ("mqtt", "client,filter\nann,a\nbob,$share//a\n", "line 3: .*GROUP/FILTER"),
        ("mqtt", "client,filter\n", "has no subscriptions"),
        ("mqtt", [emqx(1, True, ("ann", "a"))], r"page 2 is missing.*page=2&limit=2"),
        ("mqtt", [emqx(2, False, ("ann", "a"))], "page 1 is missing"),
        ("mqtt", [emqx(1, False, ("ann", "a"))] * 2, "holds page 1 twice"),
    ],
)
def test_a_bad_export_is_refused_with_its_place(made_up, out, broker, export, message):
    with pytest.raises(InputError, match=message):
        made_up(broker, export, "a")
    assert not out.exists()


@pytest.mark.parametrize(
    ("broker", "flags", "message"),
    [
        ("nats", {"rates": None}, "which subjects are published.*/api/v1/query"),
        ("nats", {"rates": NATS / "connz.json"}, "which subjects are published"),
        ("rabbitmq", {"rates": RABBITMQ / "exchanges.json"}, "which routing keys are published"),
        ("rabbitmq", {"exchanges": None}, "/api/exchanges', and pass it as --exchanges"),
        ("rabbitmq", {"exchanges": RABBITMQ / "bindings.json"}, "not a list of .* exchanges"),
        ("rabbitmq", {"exchange": "event"}, "nothing for the exchange 'event'.*'events'"),
        ("nats", {"exchange": "events"}, "--exchange needs --from rabbitmq"),
        ("nats", {"default_rate": 0}, "--default-rate has no effect with --from nats"),
        ("nats", {"statistic": "peak"}, "or a Prometheus range query"),
    ],
)
def test_missing_rates_and_idle_flags(counted, broker, flags, message):
    with pytest.raises(InputError, match=message):
        counted(broker, **flags)


def test_a_filter_in_the_rate_table_is_refused(made_up):
    with pytest.raises(InputError, match=re.escape("rates.csv, line 3: topic 'a.>' holds a wild")):
        made_up("nats", [connz(("ann", ">"))], "b a.>")


def test_an_expansion_beyond_the_memory_is_refused(counted, monkeypatch):
    monkeypatch.setattr(wildcards, "memory_bytes", lambda: 1000)
    with pytest.raises(InputError, match="about 30 pairs"):
        counted("nats")


def test_sizes_and_required_topics_reach_the_solver(save, out):
    rates = save("rates.csv", "topic,rate,size,required\nb,5,,\na,2,100,yes\n")
    clients = save("clients.csv", "client,filter\nann,#\n")
    reported(broker="mqtt", subscriptions=clients, rates=rates, out=out)
    workload = pubsubopt.load(out, "mcss", capacity=1000).workload
    assert (workload.size[0], workload.required.tolist()) == (100, [True, False])


def test_emqx_sends_a_copy_for_each_filter_and_has_named_queues(out):
    reported(broker="mqtt", out=out, **case("emqx", subscriptions="emqx.json", rates="r.csv"))
    expected = {
        ("dash", "sensors/1/heat"): 200,
        ("jobs", "orders/new"): 10,
        ("x", "orders/new"): 10,
    }
    assert planned(out) == expected


def test_a_dollar_queue_with_two_readings_is_asked_about(made_up):
    rows = "client,filter\nw1,$queue/a/#\nw2,$queue/a\n"
    with pytest.raises(InputError, match=r"two readings\. Pass --dollar-queue"):
        made_up("mqtt", rows, "a/1 b")
    assert made_up("mqtt", rows, "a/1 b", dollar_queue="shared") == {"$queue": "a/1"}
    assert made_up("mqtt", rows, "a/1 b", dollar_queue="named") == {"a": "a/1 b"}


@pytest.mark.parametrize(
    ("broker", "files"),
    [
        ("rabbitmq", case("rabbit-amq-topic", subscriptions="d.json", rates="r.csv")),
        ("rabbitmq", case("rabbitmqctl", subscriptions="b.txt", exchanges="e.txt", rates="r.csv")),
        ("nats", case("nats-sys", subscriptions="connz.json", rates="r.csv")),
        ("mqtt", case("nanomq", subscriptions="s.json", rates="r.csv")),
    ],
    ids=["amq.topic", "rabbitmqctl", "nats-sys", "nanomq"],
)
def test_other_forms_of_export(out, broker, files):
    assert reported(broker=broker, out=out, **files)["pairs"] == 3


def test_a_policy_sets_an_alternate_exchange(out, made_up, save):
    files = case("rabbit-policy", subscriptions="definitions.json", rates="rates.csv")
    assert reported(broker="rabbitmq", exchange="events", out=out, **files)["deliveries"] == 4
    export = definitions(["e topic", "spare fanout"], "e a q", "spare x rest")
    export["exchanges"][0]["policy"] = "high"
    with pytest.raises(InputError, match=r"has the policy 'high'.* --policies"):
        made_up("rabbitmq", [export], "a b", exchange="e")
    low = {"pattern": "^e", "priority": 0, "definition": {"alternate-exchange": "spare"}}
    high = {"pattern": "e$", "priority": 1, "definition": {}}
    for policies, rest in (([low], {"rest": "b"}), ([low, high], {})):
        path = save("policies.json", json.dumps(policies))
        assert (
            made_up("rabbitmq", [export], "a b", exchange="e", policies=path) == {"q": "a"} | rest
        )


def test_rabbitmqctl_s_arguments_are_followed(made_up, save):
    header = "source_name\tdestination_name\tdestination_kind\trouting_key\n"
    exchanges = (
        'name\ttype\targuments\ne\ttopic\t[{"alternate-exchange","spare"}]\nspare\tfanout\t[]\n'
    )
    bindings = header + "e\tq\tqueue\ta\nspare\trest\tqueue\t\n"
    taken = made_up("rabbitmq", bindings, "a b", exchanges=save("e.txt", exchanges))
    assert taken == {"q": "a", "rest": "b"}


def test_each_reader_of_a_stream_gets_a_copy(made_up):
    export = definitions(["e topic"], "e a log")
    export["queues"] = [{"name": "log", "arguments": {"x-queue-type": "stream"}}]
    with pytest.raises(InputError, match=r"is a stream.* --stream-readers"):
        made_up("rabbitmq", [export], "a")
    assert len(made_up("rabbitmq", [export], "a", stream_readers=3)) == 3


def test_nats_counters_that_contradict_the_rates(out):
    def run(export, *switches):
        files = case("nats-unexplained", subscriptions=export, rates="rates.csv")
        return reported(*switches, broker="nats", out=out, **files)

    with pytest.raises(InputError, match=r"'tenantB' .* no message.* 'pull' .* got 10 messages"):
        run("noauth.json")
    with pytest.raises(InputError, match=r"contradict the rates\. Subscriber 'pull'"):
        run("user.json")
    assert run("user.json", "--ignore-counters")["pairs"] == 3
    report = run("noauth.json", "--skip-subscriber=tenantB", "--skip-topic=_INBOX.>")
    assert (report["pairs"], report["unmatched_filters"]) == (7, [])


def test_a_tap_and_the_replies_that_it_saw_are_left_out(made_up):
    export = [connz(("tap", ">"), ("app", "a", "_INBOX.x.*"), ("audit", ">"))]
    flags = {"skip_subscriber": "tap", "skip_topic": "_INBOX.>"}
    assert made_up("nats", export, "a _INBOX.x.1", **flags) == {"app": "a", "audit": "a"}
    with pytest.raises(InputError, match="Did you mean 'tap'"):
        made_up("nats", export, "a", skip_subscriber="tapp")


@pytest.mark.parametrize("witness", ["varz", "routez"])
def test_a_part_of_a_real_cluster_is_refused(out, save, tmp_path, witness):
    cluster = shared_file("brokers/nats-cluster/published.csv").parent
    flags = {"rates": cluster / "published.csv", "rate_topic_column": "subject"}
    flags |= {"rate_column": "count", "merge_rates": "sum", "subscriptions": tmp_path / "all"}
    for name in (f"{witness}/n1", "connz/n1", "connz/n2"):
        save(f"all/{name.replace('/', '-')}.json", (cluster / f"{name}.json").read_bytes())
    with pytest.raises(InputError, match="cluster of 3 servers, and the connz of 1 of them"):
        reported(broker="nats", out=out, **flags)
    save("all/connz-n3.json", (cluster / "connz/n3.json").read_bytes())
    report = reported(broker="nats", out=out, **flags)
    read = report["read"]["subscriptions"]
    assert (read["servers"], read["counted"]) == (3, report["deliveries"])


def test_too_many_matches_are_refused_after_a_few_topics(monkeypatch):
    monkeypatch.setattr(wildcards, "memory_bytes", lambda: 2_500_000_000)
    steps, step = [], wildcards._after
    monkeypatch.setattr(wildcards, "_after", lambda *given: steps.append(1) or step(*given))
    filters = ["/".join(words) + "/#" for words in itertools.product("a+", repeat=14)]
    with pytest.raises(InputError, match="about 491,520,000 pairs"):
        wildcards.match(wildcards.MQTT, filters, [f"{'a/' * 14}{at}" for at in range(30_000)])
    assert len(steps) < 20 * 15
