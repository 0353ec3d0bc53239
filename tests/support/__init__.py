"""What several test modules share: tiny instances, brute force, and the papers' pseudocode."""

from pathlib import Path

import pytest

from pubsubopt.core.errors import InputError
from pubsubopt.solvers.backends.choice import pulp_name

ROOT = Path(__file__).resolve().parents[2]


def shared_file(name):
    """A public data set kept beside the checkout. The test skips where it is absent."""
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"needs ../shared/{name}, which is not part of the repository")
    return path


def cbc_name():
    try:
        return pulp_name("cbc")
    except InputError:
        pytest.skip("this PuLP comes without CBC")
