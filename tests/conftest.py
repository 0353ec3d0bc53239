import pytest

from pubsubopt.solvers.backends.choice import BACKENDS
from pubsubopt.solvers.backends.process import ProcessBackend


@pytest.fixture(scope="session", params=BACKENDS)
def backend(request):
    """Each backend in turn, with one child process for all its tests."""
    with ProcessBackend(request.param, threads=1) as running:
        yield running
