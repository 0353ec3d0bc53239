"""A real NATS cluster on 127.0.0.1, and clients that speak just enough of its protocol."""

import json
import queue
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, suppress
from http.client import HTTPConnection

HOST = "127.0.0.1"


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while True:
        with suppress(OSError):
            if condition():
                return
        assert time.monotonic() < deadline, "the cluster did not get there in time"
        time.sleep(0.05)


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


class Mesh:
    def __init__(self, program, names):
        ports = iter(free_ports(3 * len(names)))
        self.ports = {name: (next(ports), next(ports), next(ports)) for name in names}
        routes = ",".join(f"nats://{HOST}:{own[2]}" for own in self.ports.values())
        self.servers = {
            name: subprocess.Popen(
                [
                    *(program, "--name", name, "--addr", HOST, "--port", str(clients)),
                    *("--http_port", str(monitor), "--cluster_name", "test"),
                    *("--cluster", f"nats://{HOST}:{cluster}", "--routes", routes),
                ],
                stderr=subprocess.DEVNULL,
            )
            for name, (clients, monitor, cluster) in self.ports.items()
        }

    def fetch(self, name, path):
        connection = HTTPConnection(HOST, self.ports[name][1], timeout=10)
        try:
            connection.request("GET", f"/{path}")
            return json.load(connection.getresponse())
        finally:
            connection.close()

    def is_whole(self):
        routes = (self.fetch(name, "routez")["routes"] for name in self.servers)
        return all(len({it["remote_id"] for it in own}) == len(self.servers) - 1 for own in routes)

    def settled(self, *keys):
        """The sum of these counters on each server, once they have stopped changing."""
        seen = []

        def steady():
            pages = {name: self.fetch(name, "varz") for name in self.servers}
            seen.append({name: sum(page[key] for key in keys) for name, page in pages.items()})
            return seen[-6:] == [seen[-1]] * 6

        wait_for(steady)
        return seen[-1]

    def kill(self, name):
        server = self.servers.pop(name)
        server.kill()
        server.wait()

    def close(self):
        for name in list(self.servers):
            self.kill(name)


class Client:
    """A thread reads all that comes, and answers the server's pings."""

    def __init__(self, port, name, filters):
        self.socket, self.pongs = socket.create_connection((HOST, port)), queue.SimpleQueue()
        self.writing = threading.Lock()
        threading.Thread(target=self._read, daemon=True).start()
        hello = json.dumps({"name": name, "verbose": False})
        lines = [f"CONNECT {hello}", *(f"SUB {it} {sid}" for sid, it in enumerate(filters))]
        self.send("".join(f"{line}\r\n" for line in lines))

    def send(self, text):
        """Returns when the server has taken it all."""
        with self.writing:
            self.socket.sendall(f"{text}PING\r\n".encode())
        self.pongs.get(timeout=30)

    def publish(self, subject, count):
        self.send(f"PUB {subject} 2\r\nhi\r\n" * count)

    def close(self):
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self.socket.close()

    def _read(self):
        with suppress(OSError), self.socket.makefile("rb") as lines:
            for line in lines:
                if line == b"PONG\r\n":
                    self.pongs.put(True)
                elif line == b"PING\r\n":
                    with self.writing:
                        self.socket.sendall(b"PONG\r\n")
