"""The running processes, for tests of what ends with what."""

import subprocess
import time


def processes():
    """By id, the parent's id and the command line."""
    listing = subprocess.check_output(
        ["ps", "-ww", "-A", "-o", "pid=,ppid=,stat=,args="], text=True
    )
    rows = (line.split(None, 3) for line in listing.splitlines())
    return {int(pid): (int(ppid), args) for pid, ppid, stat, args in rows if stat[0] != "Z"}


def children_of(parent, named=""):
    return [pid for pid, (ppid, args) in processes().items() if ppid == parent and named in args]


def workers_of(parent):
    return children_of(parent, "backends.worker")


def wait_for(condition):
    give_up = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < give_up
        time.sleep(0.05)
    return found
