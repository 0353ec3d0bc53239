"""Record what a real Mosquitto delivers and a real Prometheus answers, both on 127.0.0.1.

Needs Debian's mosquitto, mosquitto-clients and prometheus. It rewrites the two folders beside it.
"""

import csv
import socket
import subprocess
import time
from collections import Counter
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

HERE = Path(__file__).parent
HOST = "127.0.0.1"

SHORT = ["/".join(levels) for size in (1, 2) for levels in product(["a", "b", ""], repeat=size)]
TOPICS = [*filter(None, SHORT), "a/b/c", "a//c", "a/b/c/d", "A/b", "a.b", "a b/é", "$app", "$app/b"]
SINGLE = (
    "# + +/+ +/# /# /+ +/ / a a/ a/# a/+ a/b a/b/# a/+/c a/+/# +/b +/+/+ a//c a.b a/* nothing/# "
    "$app/# $app/+ +/é"
)
CLIENTS = {
    **{f"one-{number}": [each] for number, each in enumerate(SINGLE.split(), 1)},
    "overlap": ["a/#", "a/+", "+/b"],
    "twice": ["a/b", "a/b"],
    "worker-1": ["$share/workers/a/+"],
    "worker-2": ["$share/workers/a/+"],
    "worker-3": ["$share/workers/+/b"],
    "other-1": ["$share/others/a/+"],
    "all-1": ["$share/all/#"],
}
"""A client named after a group, with a number, is a member of it."""

START, MINUTES = 1_700_000_000, 30
COUNTERS = {
    # The messages a second in each minute, or None while there is no such series.
    ("orders", "one"): lambda minute: 2,
    ("orders", "two"): lambda minute: 2,
    ("alerts", "one"): lambda minute: {10: 40, 20: 10}.get(minute, 1),
    ("late", "one"): lambda minute: 6 if minute >= 15 else None,
    ("idle", "one"): lambda minute: 0,
}
RATE = "rate(messages_total[1m])"
BY_TOPIC = f"sum by (topic) ({RATE})"
RANGE = {"start": START + 60, "end": START + 60 * MINUTES, "step": 60}
QUERIES = {
    "vector": {"query": BY_TOPIC},
    "matrix": {"query": BY_TOPIC, **RANGE},
    "by_instance": {"query": RATE},
    "by_instance_matrix": {"query": RATE, **RANGE},
    "counter": {"query": "messages_total"},
    "nan": {"query": f"{BY_TOPIC} / {BY_TOPIC}"},
    "infinite": {"query": f"1 / {BY_TOPIC}"},
    "unlabelled": {"query": f"sum({RATE})"},
    "empty": {"query": "rate(no_such_total[1m])"},
    "scalar": {"query": "1"},
    "bad_query": {"query": "rate("},
    "too_many_points": {"query": BY_TOPIC, **RANGE, "step": 0.1},
}


def free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


@contextmanager
def serving(command, ready):
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        deadline = time.monotonic() + 30
        while not succeeds(ready):
            if server.poll() is not None or time.monotonic() > deadline:
                raise SystemExit(f"{command[0]} did not start")
            time.sleep(0.1)
        yield
    finally:
        server.terminate()
        server.wait()


def succeeds(attempt):
    try:
        attempt()
    except OSError:
        return False
    return True


def write_csv(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def deliveries(work, protocol):
    """Clients subscribe and leave, two messages go to each topic, and the clients collect them."""
    port, settings = free_port(), work / "mosquitto.conf"
    settings.write_text(f"listener {port} {HOST}\nallow_anonymous true\nsys_interval 0\n")
    common = ["-h", HOST, "-p", str(port), "-V", protocol, "-q", "1"]
    session = ["mosquitto_sub", *common, "-c", *(["-x", "600"] if protocol == "5" else []), "-i"]
    with serving(["mosquitto", "-c", settings], lambda: socket.create_connection((HOST, port))):
        for client, filters in CLIENTS.items():
            for each in filters:
                subprocess.run([*session, client, "-t", each, "-E"], check=True)
        for topic in TOPICS * 2:
            subprocess.run(["mosquitto_pub", *common, "-t", topic, "-m", "x"], check=True)
        collect = ["-t", "unused", "-W", "3", "-F", "%t"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "encoding": "utf-8"}
        running = {name: subprocess.Popen([*session, name, *collect], **pipes) for name in CLIENTS}
        got = {name: Counter(run.communicate()[0].splitlines()) for name, run in running.items()}
    return [(name, *each) for name in CLIENTS for each in sorted(got[name].items())]


def capture_mosquitto(work, out):
    pairs = [(client, each) for client, filters in CLIENTS.items() for each in filters]
    write_csv(out / "clients.csv", ["client", "filter"], pairs)
    write_csv(out / "published.csv", ["topic", "count"], [(topic, 2) for topic in TOPICS])
    for protocol in ("311", "5"):
        rows = deliveries(work, protocol)
        write_csv(out / f"received_{protocol}.csv", ["subscriber", "topic", "count"], rows)


def samples():
    """The counters as OpenMetrics text, read every 15 s."""
    yield "# TYPE messages counter"
    for (topic, instance), rate in COUNTERS.items():
        total = 1000
        for second in range(0, 60 * MINUTES + 1, 15):
            if (now := rate(second // 60)) is not None:
                labels = f'topic="{topic}",instance="{instance}"'
                yield f"messages_total{{{labels}}} {total} {START + second}"
                total += 15 * now
    yield "# EOF"


def capture_prometheus(work, out):
    text, settings, data = work / "samples.txt", work / "prometheus.yml", work / "data"
    text.write_text("\n".join(samples()) + "\n")
    settings.write_text("scrape_configs: []\n")
    load = ["promtool", "tsdb", "create-blocks-from", "openmetrics", "--quiet", text, data]
    subprocess.run(load, check=True)
    address, fetch = f"{HOST}:{free_port()}", build_opener(ProxyHandler({})).open
    flags = {"config.file": settings, "storage.tsdb.path": data, "web.listen-address": address}
    command = ["prometheus", *(f"--{name}={value}" for name, value in flags.items())]
    with serving(command, lambda: fetch(f"http://{address}/-/ready")):
        for name, query in QUERIES.items():
            path, when = (
                ("query_range", {}) if "step" in query else ("query", {"time": RANGE["end"]})
            )
            try:
                answer = fetch(f"http://{address}/api/v1/{path}?{urlencode(query | when)}")
            except HTTPError as refusal:
                answer = refusal
            (out / f"{name}.json").write_bytes(answer.read())


if __name__ == "__main__":
    for name, capture in (("mosquitto", capture_mosquitto), ("prometheus", capture_prometheus)):
        (HERE / name).mkdir(exist_ok=True)
        with TemporaryDirectory() as folder:
            capture(Path(folder), HERE / name)
