"""Plans whose ids a spreadsheet would run as formulas."""

import csv
import itertools
import re

import pyarrow as pa
import pytest

import pubsubopt
from pubsubopt.instances.spreadsheets import escape_formulas, first_formula, unescape_formulas
from support.pages import odd_fleet

IDS = ["=1+1", "'=1+1", "+49", "@all", "-x", " =2", "\t=3", "a;=4", "'tis", "a-b", "café"]


def runs(text):
    """As a spreadsheet might split and trim it."""
    return any(cell.strip(' "').startswith(tuple("=+-@")) for cell in re.split("[;\t\r\n]", text))


def test_every_short_text_is_made_safe_and_comes_back():
    texts = [
        "".join(text) for n in range(6) for text in itertools.product("a'=-;\t\n \"", repeat=n)
    ]
    table = pa.table({"id": texts})
    escaped = escape_formulas(table)
    assert not any(map(runs, escaped["id"].to_pylist()))
    assert first_formula(escaped) is None
    assert unescape_formulas(escaped) == table
    assert all(first_formula(pa.table({"id": [text]})) for text in filter(runs, texts[:800]))


def machines_in(plan):
    with (plan / "assignments.csv").open(encoding="utf-8-sig", newline="") as stream:
        return {row["machine"] for row in csv.DictReader(stream)}


def test_formulas_are_escaped_unless_csv_is_asked_for_by_name(tmp_path):
    instance, plan = odd_fleet(IDS), tmp_path / "plan"
    result = pubsubopt.solve(instance, "gs")
    result.save(plan)
    assert not any(map(runs, machines_in(plan)))
    assert (plan / "assignments.csv").read_bytes().startswith(b"subscriber,")
    assert pubsubopt.check(instance, plan).objective == len(IDS)
    assert pubsubopt.solve(instance, start=plan, max_moves=0).metrics["before"]["valid"]

    result.save(plan, "csv")
    assert machines_in(plan) == set(IDS)
    assert len(result.notes) == 1 and "written exactly" in result.notes[0]
    assert pubsubopt.check(instance, plan).valid

    result.save(plan, "spreadsheet")
    assert not any(map(runs, machines_in(plan)))
    assert {"'=1+1", "''=1+1", "'tis", "a-b"} <= machines_in(plan)
    assert (plan / "assignments.csv").read_bytes().startswith(b"\xef\xbb\xbfsubscriber,")
    assert len(result.notes) == 1 and "apostrophe" in result.notes[0]
    for source in (plan, plan / "assignments.csv"):
        verdict = pubsubopt.check(instance, source)
        assert verdict.valid and verdict.objective == len(IDS)

    result.save(plan, "parquet")
    assert result.notes == []


@pytest.mark.parametrize("format", ["csv", "spreadsheet"])
def test_negative_numbers_are_no_formulas(format, tmp_path):
    instance = pubsubopt.from_tables(
        "sa",
        brokers={"broker": ["top", "leaf"], "parent": [None, "top"], "x0": [0, 1]},
        interests={"subscriber": ["a-b"], "x0": [1], "lo0": [-2.5], "hi0": [-1]},
    )
    result = pubsubopt.solve(instance, "gr")
    result.save(tmp_path / "plan", format)
    assert result.notes == []
    assert "leaf,-2.5,-1" in (tmp_path / "plan" / "filters.csv").read_text()
    assert pubsubopt.check(instance, tmp_path / "plan").valid
