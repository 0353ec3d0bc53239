"""Each command in the manual's `sh` blocks runs, in the order of its page.

The commands run in this process, to share one JVM. Workloads are generated smaller than the page
says, and searches get a second. What `curl` would fetch comes from real brokers' exports.
"""

import re
import shlex
import shutil
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from pubsubopt.cli import app
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"```sh\n(.*?)```", re.DOTALL)
COMMAND = re.compile(r"cat >> .*?\nEND$|^[^\s#].*?$", re.DOTALL | re.MULTILINE)
EXPORTS = ROOT / "tests" / "pipeline" / "exports"
FETCHED = [
    *(f"rabbitmq/{name}" for name in ("bindings.json", "exchanges.json", "published.csv")),
    "nats/connz.json",
]
FILE = re.compile(r"```python\n# (\w+\.py)\n(.*?)```", re.DOTALL)
SMALLER = {"--scale": "0.0003", "--samples": "2", "--subscribers": "20", "--seeds": "0"}
RUN_BY_CI = (["./run", "demo"], ["./run", "test"])


def run_blocks(page):
    for name, code in FILE.findall(page.read_text()):
        Path(name).write_text(code)
    for command in COMMAND.findall("".join(BLOCK.findall(page.read_text())).replace("\\\n", "")):
        words = shlex.split(command, comments=True)
        if words[0] == "cat":
            subprocess.run(command, shell=True, check=True)
        elif words[0] == "pytest":
            subprocess.run([sys.executable, "-m", *words], check=True)
        elif words[0] != "curl" and words not in RUN_BY_CI:
            assert words[0] in ("./run", "pubsubopt"), command
            run([smaller(flag, word) for flag, word in pairwise(words)])


def smaller(flag, word):
    return word.split(",")[0] if flag == "--vary" else SMALLER.get(flag, word)


def run(arguments):
    quick = ["--timeout", "1"] if arguments[0] in ("solve", "gap", "sweep") else []
    with pytest.raises(SystemExit) as ended:
        app.run([*arguments, *quick])
    assert ended.value.code == 0, arguments


def link_inputs():
    for name in ("instances", "tests"):
        Path(name).symlink_to(ROOT / name)
    for file in [*(EXPORTS / name for name in FETCHED), *(ROOT / "instances" / "logs").iterdir()]:
        Path(file.name).symlink_to(file)
    Path("rates.json").symlink_to(EXPORTS / "prometheus" / "matrix.json")


@pytest.fixture(scope="module")
def after_the_tutorial(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tutorial")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        link_inputs()
        run_blocks(ROOT / "docs" / "tutorial.md")
    return folder


def test_the_tutorial_leaves_the_files_that_it_names(after_the_tutorial):
    text = (ROOT / "docs" / "tutorial.md").read_text()
    names = re.findall(r"`([\w/]+\.(?:csv|html|toml))`", text)
    assert len(names) > 4
    assert [name for name in names if not (after_the_tutorial / name).exists()] == []


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page.stem != "tutorial" and BLOCK.search(page.read_text())],
    ids=lambda page: page.stem,
)
def test_a_page(page, after_the_tutorial, tmp_path, monkeypatch):
    """The other pages take the tutorial's `shop` and its plan as given."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    link_inputs()
    for name, source in {"shop": "shop", "today": "shop", "monday": "plan"}.items():
        shutil.copytree(after_the_tutorial / source, name)
    run_blocks(page)
