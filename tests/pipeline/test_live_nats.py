"""Three real NATS servers carry what the plan says, also after one of them is killed."""

import json
import os
import shutil

import pytest

import pubsubopt
from support.nats import Client, Mesh, wait_for

FILTERS = {
    **{f"trader-{n}": ["ticks.a", f"ticks.{'bc'[n % 2]}"] for n in range(5)},
    **{f"packer-{n}": ["orders.* pack"] for n in range(3)},
    **{f"biller-{n}": ["orders.eu bill", "flags"] for n in range(2)},
    "audit": ["orders.>", "*.eu"],
    "feed": [],
    "shop-eu": ["flags"],
    "shop-us": [],
}
PUBLISHED = [
    ("feed", "ticks.a", 3000),
    ("feed", "ticks.b", 2000),
    ("feed", "ticks.c", 1000),
    ("shop-eu", "orders.eu", 3000),
    ("shop-us", "orders.us", 2000),
    ("shop-us", "orders.eu", 500),
    ("audit", "flags", 300),
    ("audit", "unheard", 700),
]


@pytest.fixture
def mesh():
    program = shutil.which("nats-server", path=f"{os.environ['PATH']}:/usr/sbin")
    if program is None:
        pytest.skip("needs nats-server, which .ci/run installs")
    running = Mesh(program, ["n1", "n2", "n3"])
    try:
        wait_for(running.is_whole)
        yield running
    finally:
        running.close()


def connect(mesh, clients, machines):
    for name, machine in machines.items():
        if name in clients:
            clients[name].close()
        clients[name] = Client(mesh.ports[machine][0], name, FILTERS[name])
    mesh.settled("subscriptions", "connections")


def measure(mesh, clients):
    before = mesh.settled("in_msgs", "out_msgs")
    for publisher, subject, count in PUBLISHED:
        clients[publisher].publish(subject, count)
    return {name: it - before[name] for name, it in mesh.settled("in_msgs", "out_msgs").items()}


def loads(instance, machines):
    plan = {"connections": {"client": list(machines), "machine": list(machines.values())}}
    result = pubsubopt.gap(instance, ["auto"], plans={"own": plan}, timeout=0).results[1]
    return {row["machine"]: row["load"] for row in result.tables()["loads"].to_pylist()}


def test_export_ingest_solve_deploy_and_fail(mesh, command, tmp_path):
    clients, export = {}, tmp_path / "export"
    export.mkdir()
    connect(mesh, clients, {name: f"n{at % 3 + 1}" for at, name in enumerate(FILTERS)})
    today = measure(mesh, clients)
    for name in mesh.servers:
        for path in ("connz?subs=detail&auth=1", "varz"):
            (export / f"{name}-{path[:4]}.json").write_text(json.dumps(mesh.fetch(name, path)))
    rows = "".join(f"{publisher},{subject},{count}\n" for publisher, subject, count in PUBLISHED)
    (tmp_path / "published.csv").write_text(f"publisher,subject,rate\n{rows}")
    code, out, _ = command(
        *("ingest", "--problem", "cluster", "--from", "nats", "--subscriptions", export, "--json"),
        *("--publications", tmp_path / "published.csv", "--out", tmp_path / "instance"),
        *("--plan-out", tmp_path / "today"),
    )
    predicted = {row["machine"]: row["predicted"] for row in json.loads(out)["servers"]}
    assert code == 0 and today == pytest.approx(predicted, rel=0.02)

    instance = pubsubopt.load(tmp_path / "instance", machines=3, survive="machine")
    tables = pubsubopt.solve(instance, start=tmp_path / "today", timeout=1).tables()
    rows, planned = tables["connections"].to_pylist(), tables["loads"].to_pylist()
    machines = {row["client"]: row["machine"] for row in rows}
    connect(mesh, clients, machines)
    expected = {row["machine"]: row["load"] for row in planned}
    assert measure(mesh, clients) == pytest.approx(expected, rel=0.02, abs=20)

    worst = max(planned, key=lambda row: row["worst_load"] * bool(row["worst_failure"]))
    mesh.kill(down := worst["worst_failure"])
    wait_for(mesh.is_whole)
    backups = {row["client"]: row["backup"] for row in rows if row["machine"] == down}
    connect(mesh, clients, backups)
    after = measure(mesh, clients)
    for client in clients.values():
        client.close()
    assert after[worst["machine"]] == pytest.approx(worst["worst_load"], rel=0.02)
    plain = pubsubopt.load(tmp_path / "instance", machines=3)
    assert after == pytest.approx(loads(plain, machines | backups), rel=0.02)
