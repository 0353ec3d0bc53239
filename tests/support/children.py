"""Backend processes that one solve hands on to the next."""

from collections import defaultdict

from pubsubopt.solvers.backends.process import ProcessBackend


class SpareChildren:
    """A backend still has a child at its end only if that child has finished its last model."""

    def __init__(self):
        self._idle = defaultdict(list)

    def lend(self, patch):
        solve = ProcessBackend.solve

        def solve_with_a_spare(backend, *arguments, **named):
            if backend._child is None and (idle := self._suiting(backend)):
                backend._child = idle.pop()
            return solve(backend, *arguments, **named)

        def hand_back(backend, *_):
            if backend._child is not None:
                self._suiting(backend).append(backend._child)
                backend._child = None

        patch.setattr(ProcessBackend, "solve", solve_with_a_spare)
        patch.setattr(ProcessBackend, "__exit__", hand_back)

    def close(self):
        for idle in self._idle.values():
            for child in idle:
                child.kill()

    def _suiting(self, backend):
        """HiGHS fixes its number of threads once for a process."""
        return self._idle[backend.name, backend.threads]
