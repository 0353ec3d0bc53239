"""Each kind of output when the disk is full, the writer is killed, or the place is not ours."""

import json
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
from pubsubopt.instances.output import RECEIPT, require_replaceable, staged_folder
from pubsubopt.reports.files import write_rows

TINY = pubsubopt.example("mcss-tiny")
ROW = {"status": "optimal", "stopped": "done", "objective": 1}


def write_model(path):
    pubsubopt.solve(TINY, "ilp", formulation="paper", write_model=path, timeout=0)


WRITERS = {
    "csv": lambda path: pubsubopt.save(TINY, path, "csv"),
    "parquet": lambda path: pubsubopt.save(TINY, path, "parquet"),
    "plan": lambda path: pubsubopt.solve(TINY, "gsp-cbp").save(path),
    "report.html": lambda path: pubsubopt.report(pubsubopt.solve(TINY, "gsp-cbp"), path),
    "rows.csv": lambda path: write_rows(path, [ROW] * 9),
    "model.mps": write_model,
    "model.lp": write_model,
}


def content(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def mode(path):
    return path.stat().st_mode & 0o777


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
Path.replace = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
with staged_folder(Path("csv"), "instance") as folder:
    (folder / "topics.csv").write_text("half")
    REPORT.write(Path("report.html"), "half")
"""
    assert (
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -signal.SIGKILL
    )
    assert earlier.items() < content(tmp_path).items()
    assert [mode(stage) for stage in tmp_path.glob("pubsubopt-partial-*")] == [0o700, 0o700]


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


@pytest.mark.parametrize("name", WRITERS)
def test_an_edit_is_never_replaced_though_it_keeps_the_size_and_the_time(tmp_path, name):
    WRITERS[name](out := tmp_path / name)
    file = max(out.glob("[a-z]*")) if out.is_dir() else out
    facts = file.stat()
    file.write_bytes(file.read_bytes()[:-1] + b"7")
    os.utime(file, ns=(facts.st_atime_ns, facts.st_mtime_ns))
    earlier = content(tmp_path)
    with pytest.raises(InputError, match="was changed after pubsubopt wrote it"):
        WRITERS[name](out)
    assert content(tmp_path) == earlier


def test_a_receipt_without_digests_goes_by_the_times(tmp_path):
    WRITERS["plan"](out := tmp_path / "plan")
    receipt = json.loads((out / RECEIPT).read_text())
    (out / RECEIPT).write_text(json.dumps({key: receipt[key] for key in ("kind", "files")}))
    require_replaceable(out, "plan")
    os.utime(out / "assignments.csv", (0, (out / RECEIPT).stat().st_mtime + 1))
    with pytest.raises(InputError, match=r"assignments\.csv was changed"):
        require_replaceable(out, "plan")


def test_a_file_added_among_a_table_s_parts_is_noticed(tmp_path):
    with staged_folder(out := tmp_path / "plan", "plan") as stage:
        (stage / "selected.csv").mkdir()
        (stage / "selected.csv" / "part-0.csv").write_text("topic")
    (out / "selected.csv" / ".DS_Store").touch()
    require_replaceable(out, "plan")
    (out / "selected.csv" / "mine.csv").write_text("topic")
    with pytest.raises(InputError, match=r"selected\.csv/mine\.csv"):
        require_replaceable(out, "plan")


def test_an_edit_that_is_carried_over_stays_protected(tmp_path):
    WRITERS["csv"](out := tmp_path / "instance")
    (out / "instance.toml").write_text("tau = 3")
    with staged_folder(out, "instance", kept=["instance.toml"]) as stage:
        (stage / "instance.toml").write_text("tau = 3")
    with pytest.raises(InputError, match=r"instance\.toml was changed"):
        WRITERS["csv"](out)


@pytest.mark.parametrize("name", WRITERS)
def test_a_replaced_output_keeps_its_mode(tmp_path, name):
    WRITERS[name](out := tmp_path / name)
    paths = [out, *sorted(out.glob("*"))]
    modes = [0o750 if out.is_dir() else 0o600, 0o640, *[0o600] * 9][: len(paths)]
    for path, own in zip(paths, modes, strict=True):
        path.chmod(own)
    WRITERS[name](out)
    assert [*map(mode, paths)] == modes


def test_a_new_table_is_as_private_as_the_most_private_before_it(tmp_path):
    WRITERS["csv"](out := tmp_path / "instance")
    (out / "subscriptions.csv").chmod(0o600)
    WRITERS["parquet"](out)
    assert mode(out / "subscriptions.parquet") == 0o600
