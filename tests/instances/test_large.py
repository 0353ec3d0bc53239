"""Large instances: tables that are read and written in pieces, and those that cannot fit."""

import gzip
import random

import pyarrow as pa
import pytest
from pyarrow import parquet

import pubsubopt
from pubsubopt.cli.engines import loader
from pubsubopt.core import pieces, table
from pubsubopt.core.id_index import IdIndex
from pubsubopt.instances import tables
from pubsubopt.instances.text.source import table_size


@pytest.fixture
def small_pieces(monkeypatch):
    for module in (pieces, table, tables):
        monkeypatch.setattr(module, "PIECE_ROWS", 50)


def test_ids_are_numbered_as_by_a_dict():
    draw, index, numbers = random.Random(0), IdIndex(), {}

    def some(count):
        ids = ["".join(draw.choices("a\0é", k=draw.randint(1, 11))) for _ in range(count)]
        column = pa.array(["cut off", *ids], pa.large_string())
        return ids, pa.chunked_array([column[1:9], column[9:9], column[9:]])

    for count in (10, 3000, 500):
        ids, column = some(count)
        assert index.add(column).tolist() == [numbers.setdefault(id, len(numbers)) for id in ids]
    ids, column = some(1000)
    assert index.find(column).tolist() == [numbers.get(id, -1) for id in ids]
    assert index.ids().to_pylist() == list(numbers)


def write(folder, rows, format):
    (folder / "topics.csv").write_text("topic,rate\n" + "".join(f"{t},1\n" for t in range(90)))
    if format == "csv":
        text = "".join(f"{subscriber},{topic}\n" for subscriber, topic in rows)
        (folder / "subscriptions.csv").write_text("subscriber,topic\n" + text)
    else:
        data = pa.table(list(zip(*rows, strict=True)), ["subscriber", "topic"])
        parquet.write_table(data, folder / "subscriptions.parquet", row_group_size=120)
    return folder


@pytest.mark.parametrize("format", ["csv", "parquet"])
@pytest.mark.parametrize("grouped", [False, True])
def test_rows_in_any_order_and_in_pieces(small_pieces, tmp_path, format, grouped):
    draw = random.Random(1)
    rows = [(f"s{int(draw.paretovariate(1))}", draw.randrange(90)) for _ in range(600)]
    rows.sort(key=lambda row: row[0] if grouped else "")
    instance = pubsubopt.load(write(tmp_path, rows, format), "mcss", capacity=99, tau=3)
    order = list(dict.fromkeys(subscriber for subscriber, _ in rows))
    expected = sorted(set(rows), key=lambda row: (order.index(row[0]), row[1]))
    found = instance.tables()["subscriptions"].to_pylist()
    assert [(row["subscriber"], int(row["topic"])) for row in found] == expected
    assert instance.workload.repeated_rows == len(rows) - len(expected)

    pubsubopt.save(instance, tmp_path / "copy", format)
    assert pubsubopt.load(tmp_path / "copy").tables() == instance.tables()
    result = pubsubopt.solve(instance, "gsp-cbp")
    result.save(tmp_path / "plan", format)
    verdict = pubsubopt.check(instance, tmp_path / "plan")
    assert (verdict.violations, verdict.objective) == ([], result.objective)


@pytest.mark.parametrize(("format", "place"), [("csv", "line 302"), ("parquet", "row 301")])
def test_a_fault_in_a_later_piece_has_its_place(small_pieces, tmp_path, format, place):
    write(tmp_path, [("s", 1)] * 300 + [("s", 90)], format)
    with pytest.raises(pubsubopt.InputError, match=f"{place}: topic '90' is not in"):
        pubsubopt.load(tmp_path, "mcss", capacity=9)


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_what_cannot_fit_is_refused_unread(tmp_path, monkeypatch, format):
    write(tmp_path, [(f"s{row // 50}", row % 91) for row in range(20_000)], format)
    monkeypatch.setenv("PUBSUBOPT_MEMORY_GB", "0.0001")
    with pytest.raises(pubsubopt.InputError, match=r"20,00. subscriptions .* --engine spark"):
        pubsubopt.load(tmp_path, "mcss", capacity=9)
    monkeypatch.setenv("PUBSUBOPT_MEMORY_GB", "0.001")
    with pytest.raises(pubsubopt.InputError, match="topic '90' is not in"):
        pubsubopt.load(tmp_path, "mcss", capacity=9)


def test_a_search_needs_more_memory_than_a_heuristic(tmp_path, monkeypatch):
    write(tmp_path, [(f"s{row // 80}", row % 90) for row in range(100_000)], "parquet")
    monkeypatch.setenv("PUBSUBOPT_MEMORY_GB", "0.0015")
    with loader("local", None, None, "mcss", "gsp-cbp", str(tmp_path), None) as load:
        assert load(problem="mcss", capacity=9).workload.pairs == 100_000
    refusal = pytest.raises(pubsubopt.InputError, match="--engine spark")
    with refusal, loader("local", None, None, "mcss", "auto", str(tmp_path), None):
        pass


def test_the_rows_of_zipped_text_are_estimated(tmp_path):
    draw, path = random.Random(2), tmp_path / "subscriptions.csv"
    text = "".join(f"{draw.getrandbits(60)},{draw.getrandbits(60)}\n" for _ in range(60_000))
    path.write_bytes(gzip.compress(text.encode(), 6))
    assert table_size([path]) == pytest.approx((60_000, len(text)), rel=0.02)
