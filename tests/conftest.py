import os

import pytest

from pubsubopt.cli import app
from pubsubopt.solvers.backends.choice import BACKENDS
from pubsubopt.solvers.backends.process import ProcessBackend
from support.children import SpareChildren

# The tests' inputs are small, but are to run the machine code that large ones do.
os.environ["PUBSUBOPT_COMPILE"] = "always"


@pytest.fixture(scope="session")
def spare_children():
    spare = SpareChildren()
    yield spare
    spare.close()


@pytest.fixture(autouse=True)
def reused_children(request, spare_children):
    """A backend's process takes longer to start than a tiny model to solve, so solves share it."""
    with pytest.MonkeyPatch.context() as patch:
        if not request.node.get_closest_marker("own_children"):
            spare_children.lend(patch)
        yield


@pytest.fixture(scope="session", params=BACKENDS)
def backend(request):
    """Each backend in turn, with one child process for all its tests."""
    with ProcessBackend(request.param, threads=1) as running:
        yield running


@pytest.fixture
def command(capsys):
    """Run the command line in this process. Gives the exit code, the output and the errors."""

    def run(*arguments):
        with pytest.raises(SystemExit) as exit:
            app.run([*map(str, arguments)])
        return exit.value.code, *capsys.readouterr()

    return run
