import shutil

import pytest

from pubsubopt.solvers.loading import EXAMPLES


@pytest.fixture
def tiny():
    """The example that `run` finds as the folder ``tiny``."""
    return "mcss-tiny"


@pytest.fixture
def run(command, tiny, tmp_path, monkeypatch):
    """`command`, for a line of words, in a working folder of the test's own."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(EXAMPLES / tiny, "tiny")
    return lambda line: command(*line.split())
