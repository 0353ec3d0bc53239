"""The manual's code runs, and its worked examples hold."""

import re

import pytest

import pubsubopt
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_python_blocks_run():
    """But for the one that needs a cluster, and the files that test_manual.py runs."""
    text = "".join(page.read_text() for page in PAGES if page.stem != "spark")
    blocks = re.findall(r"```python\n(?!# \w+\.py)(.*?)```", text, re.DOTALL)
    assert len(blocks) >= 3
    for block in blocks:
        exec(block, {})


def anchors(page):
    titles = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_links_lead_somewhere():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\(([\w/.-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (
                page,
                name,
                anchor,
            )


@pytest.mark.parametrize("problem", ["mcss", "maxdatarcvd", "b3m", "wtco", "sa", "cluster"])
def test_the_worked_example(problem):
    """Each row of its table starts with a method and ends with that method's objective."""
    section = (ROOT / "docs" / f"{problem}.md").read_text().split("## Worked example")[1]
    section = section.split("\n## ")[0]
    rows = re.findall(r"^\| `([\w-]+)` \|.* ([\d.]+) \|$", section, re.MULTILINE)
    assert len(rows) >= 2
    for method, objective in rows:
        result = pubsubopt.solve(pubsubopt.example(f"{problem}-tiny"), method)
        assert result.objective == pytest.approx(float(objective))
    if (paper_bound := result.metrics["paper_bound"]) is not None:
        assert f": {paper_bound}." in section
