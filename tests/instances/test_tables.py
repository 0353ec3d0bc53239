"""Instance and plan tables: exact ids, true places, and clear errors."""

import subprocess
import sys

import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import pubsubopt
from pubsubopt.core.errors import InputError
from pubsubopt.core.table import Column
from pubsubopt.instances.tables import find_table, read_table, write_table

TOPICS = [Column("topic"), Column("rate", "number"), Column("size", "number", optional=True)]
PAIRS = [Column("subscriber"), Column("topic")]


def read(tmp_path, text, columns=TOPICS):
    path = tmp_path / "topics.csv"
    path.write_bytes(text.encode())
    return read_table(path, columns)


def test_ids_are_exact_text_and_other_columns_are_left_out(tmp_path):
    table = read(tmp_path, "note,rate,topic\nx,1,007\nx,2.5,7\nx,,NA\nx,1e3,null\n")
    assert table.data.to_pydict() == {
        "topic": ["007", "7", "NA", "null"],
        "rate": [1, 2.5, None, 1000],
    }


def test_a_header_alone_is_an_empty_table(tmp_path):
    table = read(tmp_path, "topic,rate,size")
    assert table.data.to_pydict() == {"topic": [], "rate": [], "size": []}
    assert len(table.ids("topic")) == len(table.amounts("rate")) == 0


@pytest.mark.parametrize(
    ("text", "line"),
    [("topic,rate\na,1\n\n\nb,2\n", 5), ('Title\n\ntopic,rate\n"a\n\nz",1\n,\nb,2\n', 8)],
)
def test_rows_are_placed_on_their_physical_lines(tmp_path, text, line):
    assert read(tmp_path, text).where(1).endswith(f"topics.csv, line {line}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("topic,rate\na,1\nb\n", "line 3: expected 2 fields and found 1"),
        ("topic,rate\na,1,5\n", "line 2: expected 2 fields and found 3"),
        ("topic,rate,\na,1,5\n", "line 2: expected 2 fields and found 3"),
        ("topic,rtae\na,1\n", r"line 1: has no column 'rate' \(is 'rtae' meant\?\)"),
        ("a,1\nb,2\n", "has no column 'topic'"),
        ("topic,rate,Rate\na,1,2\n", "each could be 'rate'"),
        ("topic,rate\na,1\nb,fast\n", "line 3: rate 'fast' is not a number"),
        ('rate,topic\n1,"a\n2,b\n', "line 2: a quote is never closed"),
        ('topic,rate\n"a"b,1\n', "line 2: a quote .* text follows it"),
        ("a,1\ntopic,rate\nb,2\n", "line 2: looks like the header"),
        ("topic,rate\na,1\n# b,2\n", "line 3: could be a comment or a row"),
        ("topic,rate\na,1\nb\0,2\n", "line 3: holds bytes that are not text"),
    ],
)
def test_faults_name_their_place_and_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=f"topics.csv.*{message}"):
        read(tmp_path, text)


IDS = st.text(' \t\xa0\ufeff,;|"\r\n#%\\aé0.-=[{', min_size=1) | st.sampled_from(
    ["topic", "subscriber", "Total", "SUM", "1.234", "12.500", "--", "# a", "sep=;", "rate"]
)
RATES = st.sampled_from([0, 1, 2, 3, 950, 1.234, 12.5, 1e-7, 1e9]) | st.floats(1e-9, 1e9)


@settings(deadline=None, max_examples=80, derandomize=True)
@given(st.dictionaries(IDS, RATES, min_size=1, max_size=4), st.lists(IDS, min_size=1, max_size=3))
@example({"a": 1, "b": 2, "Total": 3}, ["ann"])
@example({"--": 1.234, "b": 950}, ["--"])
def test_what_save_writes_load_reads_back(tmp_path_factory, rates, subscribers):
    topics = {"topic": list(rates), "rate": list(map(float, rates.values()))}
    pairs = {"subscriber": subscribers, "topic": [next(iter(rates))] * len(subscribers)}
    instance = pubsubopt.from_tables("mcss", topics=topics, subscriptions=pairs, capacity=1e10)
    folder = tmp_path_factory.getbasetemp() / "saved"
    pubsubopt.save(instance, folder)
    assert pubsubopt.load(folder).tables() == instance.tables()


@settings(deadline=None, max_examples=300, derandomize=True)
@given(st.lists(st.tuples(IDS, IDS), max_size=5), st.sampled_from([PAIRS, PAIRS[1:]]))
@example([("0", "\r"), ("0", "\r0\r"), ("topic", "topic")], PAIRS)
def test_any_ids_come_back_from_csv(tmp_path_factory, rows, columns):
    data = {column.name: [row[at] for row in rows] for at, column in enumerate(columns)}
    table = pa.table(data, pa.schema([(name, pa.string()) for name in data]))
    path = write_table(tmp_path_factory.getbasetemp(), "pairs", table, "csv")
    assert read_table(path, columns).data.to_pydict() == data


def test_plain_ids_are_written_without_quotes(tmp_path):
    table = pa.table({"topic": pa.array(["a b", "c,d"]).dictionary_encode(), "rate": [0.1, 2.0]})
    text = write_table(tmp_path, "topics", table, "csv").read_text()
    assert text == 'topic,rate\na b,0.1\n"c,d",2\n'


@pytest.mark.parametrize(("format", "place"), [("csv", "line 2"), ("parquet", "row 1")])
def test_a_folder_of_parts_is_one_table(tmp_path, format, place):
    folder = tmp_path / f"topics.{format}"
    folder.mkdir()
    write_table(folder, "part-1", pa.table({"topic": ["c"], "rate": [3]}), format)
    write_table(folder, "part-0", pa.table({"topic": ["a", "b"], "rate": [1, 2]}), format)
    (folder / "_SUCCESS").touch()
    (folder / ".part-0.crc").write_bytes(b"\0")
    table = read_table(find_table(tmp_path, "topics"), TOPICS)
    assert table.data.to_pydict() == {"topic": ["a", "b", "c"], "rate": [1.0, 2.0, 3.0]}
    assert table.where(2).endswith(f"part-1.{format}, {place}")


def test_a_table_is_in_one_format(tmp_path):
    assert find_table(tmp_path, "topics") is None
    (tmp_path / "topics.csv").touch()
    (tmp_path / "topics.parquet").touch()
    with pytest.raises(InputError, match="holds both"):
        find_table(tmp_path, "topics")


def test_corrupt_parquet_is_an_input_error(tmp_path):
    (tmp_path / "topics.parquet").write_text("topic,rate\n")
    with pytest.raises(InputError, match="cannot be read as Parquet"):
        read_table(tmp_path / "topics.parquet", TOPICS)


def test_tables_import_nothing_heavy(tmp_path):
    (tmp_path / "a.csv").write_text('topic;rate\n"a\nb";1,5\nc;\n')
    (tmp_path / "b.csv").write_text("topic,rate\na, 1\n")
    script = """
import sys
from pathlib import Path
from pubsubopt.core.table import Column
from pubsubopt.instances.tables import read_table, write_table
columns = [Column("topic"), Column("rate", "number")]
for name in ("a.csv", "b.csv"):
    data = read_table(Path(name), columns).data
    write_table(Path(), "out", data, "csv")
assert "pyarrow.parquet" not in sys.modules
read_table(write_table(Path(), "out", data, "parquet"), columns)
print(sorted({"pandas", "pyspark", "pyarrow.dataset"} & set(sys.modules)))
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout == "[]\n", done.stderr
