"""`ingest --problem cluster`: whole clients from NATS, EMQX and tables, and today's placement."""

import csv
import json
import shutil

import pytest

import pubsubopt
from support import ROOT, shared_file

LOGS = ROOT / "instances" / "logs"
COUNTS = ("--rate-column", "count", "--bytes-column", "bytes", "--period", "30s")


@pytest.fixture
def ingest(command, tmp_path):
    def run(subscriptions, *flags, fails=None):
        code, out, err = command(
            *("ingest", "--problem", "cluster", "--subscriptions", subscriptions, *flags),
            *("--out", tmp_path / "instance", "--json"),
        )
        assert (code, fails in err) == (2, True) if fails else code == 0, err
        return None if fails else json.loads(out)

    return run


@pytest.fixture
def file(tmp_path):
    def write(name, content):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return tmp_path / name

    return write


def rows(tmp_path, name):
    table = pubsubopt.load(tmp_path / "instance", machines=3).tables()[name]
    return sorted((tuple(row.values()) for row in table.to_pylist()), key=str)


def nats(ingest, tmp_path, export=LOGS / "nats", publications=LOGS / "publications.csv"):
    flags = ("--publications", publications, *COUNTS, "--plan-out", tmp_path / "today")
    return ingest(export, "--from", "nats", *flags)


def test_the_formula_meets_the_real_cluster_in_messages_and_on_the_wire(ingest, tmp_path):
    report = nats(ingest, tmp_path)
    assert (report["clients"], report["groups"], report["publishers"]) == (60, 4, 15)
    with shared_file("brokers/nats-cluster/measured.csv").open() as text:
        measured = list(csv.DictReader(text))
    limits = {"max_messages": "5000/s", "max_out": "1 Gbit/s", "framing": "nats"}
    instance = pubsubopt.load(tmp_path / "instance", machines=3, **limits)
    result = pubsubopt.gap(instance, ["auto"], plans={"today": tmp_path / "today"}, timeout=0)
    load = {
        (r["machine"], r["limit"]): r["load"]
        for r in result.results[1].tables()["loads"].to_pylist()
    }
    for real, server in zip(measured, report["servers"], strict=True):
        messages = float(real["in_msgs"]) + float(real["out_msgs"])
        assert load[real["machine"], "max_messages"] == pytest.approx(messages, rel=0.005)
        assert load[real["machine"], "max_out"] / 8 == pytest.approx(
            float(real["tcp_out_bytes"]), rel=0.04
        )
        assert server["predicted"] / 30 == pytest.approx(messages, rel=0.005)
        assert server["measured_share"] == pytest.approx(server["predicted_share"], rel=0.005)
        assert server["measured"] / 30 == pytest.approx(messages * 30.1 / 35.1, rel=0.005)


def test_ids_survive_a_reconnect_and_a_shared_name_is_split_by_its_counters(ingest, file, tmp_path):
    def connection(cid, name, subject, sent):
        details = [{"subject": subject, "sid": "1", "msgs": 0}]
        return {
            "cid": cid,
            "ip": "10.0.0.7",
            "in_msgs": sent,
            "subscriptions_list_detail": details,
        } | name

    clients = [({"name": "app"}, "a", 30), ({"name": "app"}, "b", 10), ({}, "a", 0), ({}, "b", 0)]
    published, seen = file("p.csv", "publisher,subject,count,bytes\napp,a,8,8\ngone,b,4,4\n"), []
    for order in (clients, clients[::-1]):
        for server, own in (("S1", order[:1]), ("S2", order[1:])):
            listed = [connection(cid, *each) for cid, each in enumerate(own)]
            page = {
                "server_id": server,
                "num_connections": len(own),
                "total": len(own),
                "offset": 0,
            }
            file(f"export/{server}.json", page | {"connections": listed})
        report = nats(ingest, tmp_path, tmp_path / "export", published)
        seen.append((rows(tmp_path, "subscriptions"), rows(tmp_path, "publications")))
    assert seen[0] == seen[1]
    assert set(seen[0][1]) == {("app", "a", 6), ("app#2", "a", 2), ("gone", "b", 4)}
    assert set(seen[0][0]) == {("10.0.0.7", "a"), ("10.0.0.7#2", "b"), ("app", "a"), ("app#2", "b")}
    assert report["notes"][0].startswith("clients on no machine today, such as 'gone': 1.")


def test_two_snapshots_give_the_measured_rate(ingest, file, tmp_path):
    shutil.copytree(LOGS / "nats", tmp_path / "export")
    for path in list((tmp_path / "export").glob("*varz*")):
        page = json.loads(path.read_text())
        later = {"now": page["now"].replace("T14:57", "T14:58"), "in_msgs": page["in_msgs"] + 600}
        file(f"export/later-{path.name}", page | later)
    report = nats(ingest, tmp_path, tmp_path / "export")
    assert [server["measured"] for server in report["servers"]] == pytest.approx([300] * 3)


@pytest.mark.parametrize(("overlap", "copies"), [("each", 2), ("one", 1)])
def test_emqx_with_shared_subscriptions_and_clients_that_only_publish(
    overlap, copies, ingest, file, tmp_path
):
    def page(data):
        return {"data": data, "meta": {"page": 1, "limit": 100, "hasnext": False}}

    taken = [
        ("a", "t/#"),
        ("a", "t/+"),
        ("a", "$share/g/t/1"),
        ("b", "$share/g/t/1"),
        ("b", "$share/g/t/+"),
    ]
    node = {"a": "emqx@1", "b": "emqx@2", "sensor": "emqx@2"}
    file("export/s.json", page([{"clientid": c, "topic": t, "node": node[c]} for c, t in taken]))
    file(
        "export/c.json",
        page([{"clientid": c, "connected": True, "node": n} for c, n in node.items()]),
    )
    flags = (
        "--publications",
        file("p.csv", "Client;Topic;Rate\nsensor;t/1;10\n"),
        "--overlap",
        overlap,
    )
    report = ingest(tmp_path / "export", "--from", "mqtt", *flags, "--plan-out", tmp_path / "today")
    assert [(it["machine"], it["clients"], it["predicted"]) for it in report["servers"]] == [
        ("emqx@1", 1, 10 + 10 * copies + 5),
        ("emqx@2", 2, 10 + 10 + 15),
    ]
    assert pubsubopt.check(
        pubsubopt.load(tmp_path / "instance", machines=2), tmp_path / "today"
    ).valid


def test_tables_keep_groups_and_a_second_ingest_keeps_zones_and_pins(ingest, file, tmp_path):
    taken = file("s.csv", "client,subject,queue group,server\na,t,g,n1\nb,t,g,n2\nb,u,,n2\n")
    rates = ("--rates", file("r.csv", "topic,rate\nt,6\nu,1\n"))
    ingest(taken, *rates, "--publications", file("p.csv", "publisher,topic\na,t\nb,t\n"))
    assert rows(tmp_path, "publications") == [("a", "t", 3), ("b", "t", 3)]
    assert rows(tmp_path, "subscriptions") == [("a", "t", "g"), ("b", "t", "g"), ("b", "u", None)]
    file("instance/clients.csv", "client,zone,machine\na,east,\nb,,\nold,,n1\nidle,,\n")
    for _ in range(2):
        assert ingest(taken, *rates)["kept"] == [
            f"{it} in clients and disconnected" for it in ("zone", "machine")
        ]
        assert rows(tmp_path, "clients") == [("a", "east"), ("b", "")]
    ingest(file("s2.csv", "client,subject,node\nold,t,n2\n"), *rates)
    assert rows(tmp_path, "clients") == [("old", "n1")]
    file("instance/clients.csv", "client,owner\na,ops\n")
    ingest(taken, *rates, fails="its column 'owner' would be lost")


@pytest.mark.parametrize(
    ("taken", "published", "flags", "message"),
    [
        ("a,t,n1\na,u,n2\n", "p,t,1\np,u,1\n", (), "line 3: client 'a' is on another machine"),
        ("a,x,n1\n", "p,t,1\n", (), "line 2: topic 'x' has no rate"),
        ("a,t,n1\n", "p,t,1\np,t,2\n", (), "line 3: topic 't' has rate 2 here"),
        ("a,t,\n", "p,t,1\n", ("--plan-out", "today"), "needs to know where the clients are"),
        ("a,t,n1\n", "p,t,1\n", ("--plan-out", "instance/today"), "neither inside the other"),
        ("a,t,n1\n", "p,t,1\n", ("--from", "rabbitmq"), "not from RabbitMQ"),
    ],
)
def test_bad_input(taken, published, flags, message, ingest, file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    publications = file("p.csv", f"publisher,topic,rate\n{published}")
    subscriptions = file("s.csv", f"subscriber,topic,machine\n{taken}")
    ingest(subscriptions, "--publications", publications, *flags, fails=message)
    assert not (tmp_path / "instance").exists()


@pytest.mark.parametrize("beside_rates", [False, True])
def test_publications_keep_their_counts_and_place_their_publishers(
    beside_rates, ingest, file, tmp_path
):
    taken = file("s.csv", "subscriber,topic,machine,zone\na,t,n1,east\n")
    flags = ["--publications", file("p.csv", "publisher,topic,count,node\np,t,9,n1\nq,t,1,n2\n")]
    flags += ["--rates", file("r.csv", "topic,count\nt,10\n")] if beside_rates else []
    report = ingest(taken, *flags, "--rate-column", "count")
    assert [(it["machine"], it["predicted"]) for it in report["servers"]] == [("n1", 20), ("n2", 2)]
    assert report["notes"] == ["columns that are not read: 'zone'"]


def test_a_machines_table_is_never_passed_over(ingest, file, command, tmp_path):
    nats(ingest, tmp_path)
    file("instance/machines.csv", "machine,max_messages\nn1,3000/s\nn2,3000/s\nn3,\n")
    folders = tmp_path / "instance", tmp_path / "today"
    assert "over its max_messages of 3,000/s" in command("check", *folders, "--machines", 3)[1]
    assert "lists 3 machines, and machines is 4" in command("check", *folders, "--machines", 4)[2]
