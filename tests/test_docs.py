"""The manual's code runs, and its worked examples hold."""

import re

import pytest

import pubsubopt
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", ROOT / "docs" / "api.md"], ids=["readme", "api"]
)
def test_python_blocks_run(page):
    blocks = re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
    assert blocks
    for block in blocks:
        exec(block, {})


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\(([\w/.-]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)


@pytest.mark.parametrize("problem", ["mcss", "maxdatarcvd", "b3m", "wtco", "sa"])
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
