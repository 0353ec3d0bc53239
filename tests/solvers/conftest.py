from importlib import import_module

import pytest


@pytest.fixture
def no_shortcut(monkeypatch):
    """`ilp` for WTCO treats a tiny instance as any other, and does not go straight to a model."""
    monkeypatch.setattr(import_module("pubsubopt.solvers.wtco.ilp"), "_TINY", 0)
