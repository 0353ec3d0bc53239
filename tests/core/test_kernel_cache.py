"""Where compiled kernels go when the install is read-only."""

import os
import tempfile
from pathlib import Path

import numba
import pytest

from pubsubopt.core import kernel_cache


@pytest.fixture
def chosen(tmp_path, monkeypatch):
    def chosen(writable):
        with monkeypatch.context() as patch:
            patch.setenv("NUMBA_CACHE_DIR", "")
            patch.setattr(tempfile, "tempdir", str(tmp_path))
            patch.setattr(kernel_cache, "_can_be_written", lambda _: writable)
            kernel_cache.provide_kernel_cache()
            folder = os.environ["NUMBA_CACHE_DIR"]
            assert writable or folder == numba.config.CACHE_DIR
        numba.config.reload_config()
        return folder

    return chosen


def test_the_usual_places_come_first(chosen):
    assert chosen(writable=True) == ""


def test_otherwise_each_run_finds_the_same_folder_unless_others_can_write_to_it(chosen, tmp_path):
    first = Path(chosen(writable=False))
    assert first.parent == tmp_path and str(first) == chosen(writable=False)
    first.chmod(0o777)
    assert str(first) != chosen(writable=False)


def test_an_index_that_names_a_module_of_an_earlier_release_is_forgotten(tmp_path):
    import pickle

    import numba
    from numba.core.caching import IndexDataCacheFile

    import pubsubopt.core.kernels  # noqa: F401

    (tmp_path / "kernel.nbi").write_bytes(
        pickle.dumps(numba.__version__) + b"cpubsubopt.gone\nA\n."
    )
    assert IndexDataCacheFile(str(tmp_path), "kernel", (0, 0)).load("key") is None
