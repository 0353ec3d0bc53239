from importlib import import_module

import pytest

from pubsubopt.solvers.search import Search


@pytest.fixture
def no_shortcut(monkeypatch):
    """`auto`, and `ilp` for WTCO, do not take a tiny instance straight to a model."""
    monkeypatch.setattr(Search, "can_try_model_first", False)
    monkeypatch.setattr(import_module("pubsubopt.solvers.wtco.ilp"), "_TINY", 0)
