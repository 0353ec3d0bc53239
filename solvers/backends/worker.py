"""The child process of a backend: ``python -m pubsubopt.solvers.backends.worker NAME``."""

import contextlib
import os
import pickle
import queue
import shutil
import signal
import sys
import threading
from importlib import import_module
from pathlib import Path

from ...core.backend import Outcome
from .child import Request


def _listen(requests: "queue.SimpleQueue[Request]") -> None:
    """Pass on requests. The pipe closes when the parent ends, however it ends; then so do we."""
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    except EOFError:
        shutil.rmtree(os.environ["TMPDIR"], ignore_errors=True)  # our own, which the parent made
    except MemoryError:
        print("MemoryError: the model does not fit", file=sys.stderr, flush=True)
    finally:
        os.killpg(os.getpid(), signal.SIGKILL)  # the group includes a solver's own process


def _die_first() -> None:
    """When Linux runs out of memory it is to kill this process, as the parent has the best plan."""
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def main(backend: str) -> None:
    _die_first()
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a solver prints must stay out of the replies
    lock = threading.Lock()

    def report(kind: str, content: object) -> None:
        with lock:
            pickle.dump((kind, content), replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()

    requests: queue.SimpleQueue[Request] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    adapter = import_module(f".with_{backend}", __package__)
    while True:
        request = requests.get()
        try:
            outcome = adapter.run(request, report)
        except Exception as error:
            outcome = Outcome("failed", reason=f"{type(error).__name__}: {error}")
        report("done", outcome)


if __name__ == "__main__":
    main(sys.argv[1])
