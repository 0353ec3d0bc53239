"""Each kind of output when the disk is full, the writer is killed, or the place is not ours."""

import os
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

import pubsubopt
from pubsubopt import InputError
from pubsubopt.instances.output import require_replaceable
from pubsubopt.reports.files import GENERATOR, REPORT
from pubsubopt.reports.rows import write_rows

TINY = pubsubopt.example("mcss-tiny")
ROW = {"status": "optimal", "stopped": "done", "objective": 1}


def write_model(path):
    pubsubopt.solve(TINY, "ilp", formulation="paper", write_model=path, timeout=0)


WRITERS = {
    "csv": lambda path: pubsubopt.save(TINY, path, "csv"),
    "parquet": lambda path: pubsubopt.save(TINY, path, "parquet"),
    "plan": lambda path: pubsubopt.solve(TINY, "gsp-cbp").save(path),
    "report.html": lambda path: REPORT.write(path, GENERATOR * 9),
    "rows.csv": lambda path: write_rows(path, [ROW] * 9),
    "model.mps": write_model,
    "model.lp": write_model,
}


def content(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@contextmanager
def files_of_at_most(size):
    """Past it a write fails, in C as in Python, as it does on a full disk."""
    earlier = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, earlier[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, earlier)


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_leaves_the_earlier_output(tmp_path, name):
    for _ in range(2):
        WRITERS[name](tmp_path / name)
    earlier = content(tmp_path)
    with pytest.raises(InputError, match=f"{name}: cannot write"), files_of_at_most(60):
        WRITERS[name](tmp_path / name)
    assert content(tmp_path) == earlier


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("locked", ["itself", "its folder"])
def test_what_is_read_only_is_left_alone(tmp_path, monkeypatch, name, locked):
    WRITERS[name](tmp_path / name)
    earlier, path = content(tmp_path), tmp_path / name if locked == "itself" else tmp_path
    path.chmod(0o555)
    if os.geteuid() == 0:  # who may write anywhere
        monkeypatch.setattr(os, "access", lambda path, _: bool(Path(path).stat().st_mode & 0o200))
    with pytest.raises(InputError, match=r"is read-only|cannot write into"):
        WRITERS[name](tmp_path / name)
    path.chmod(0o755)
    assert content(tmp_path) == earlier


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_of_the_user_s_is_never_replaced(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=r"is a file|that pubsubopt wrote"):
        WRITERS[name](tmp_path / name)
    assert content(tmp_path) == {tmp_path / name: b"mine"}


def test_a_kill_in_the_middle_leaves_the_earlier_output(tmp_path):
    for name in ("csv", "report.html"):
        WRITERS[name](tmp_path / name)
    earlier = content(tmp_path)
    script = """
import os, signal
from pathlib import Path
from pubsubopt.instances.output import staged_folder
from pubsubopt.reports.files import REPORT
with staged_folder(Path("csv"), "instance") as folder, REPORT.staged(Path("report.html")) as page:
    (folder / "topics.csv").write_text("half")
    page.write_text("half")
    os.kill(os.getpid(), signal.SIGKILL)
"""
    assert (
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -signal.SIGKILL
    )
    assert earlier.items() < content(tmp_path).items()


def test_the_working_directory_is_not_swapped_away(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="is the working directory"):
        pubsubopt.save(TINY, ".")


def test_a_table_that_an_input_links_to_is_an_input(tmp_path):
    pubsubopt.save(TINY, tmp_path / "first")
    (tmp_path / "second").mkdir()
    (tmp_path / "second" / "topics.csv").symlink_to("../first/topics.csv")
    with pytest.raises(InputError, match=r"would replace the input .*second/topics\.csv"):
        require_replaceable(tmp_path / "first", "instance", [tmp_path / "second"])
