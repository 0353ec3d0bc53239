import pytest

from pubsubopt.cli import app
from pubsubopt.solvers.backends.choice import BACKENDS
from pubsubopt.solvers.backends.process import ProcessBackend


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
