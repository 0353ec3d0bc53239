"""Raw files of every form give the same rows on Spark, and their faults have places."""

import gzip
import io
import random

import pyarrow as pa
import pytest
from pyarrow import parquet

from pubsubopt.core.errors import InputError
from pubsubopt.instances.text.dialect import Dialect
from pubsubopt.instances.text.rows import Rows
from pubsubopt.instances.text.source import Role, open_source
from pubsubopt.pipeline.raw.rows import RawRows

SUBSCRIBER = Role("subscriber", "--subscriber-column", position=0)
TOPIC = Role("topic", "--topic-column", position=1)
RATE, TIME = Role("rate", "--rate-column"), Role("time", "--time-column")

CSV = "subscriber,topic\n007,café\n7,NA\n"
JSON = '{"topic": "café", "subscriber": "007"}\n\n{"subscriber": 7, "topic": "NA", "x": [{}, {}]}\n'


def as_parquet(**columns):
    stream = io.BytesIO()
    parquet.write_table(pa.table(columns), stream)
    return stream.getvalue()


PARQUET = as_parquet(Topic=["café", "NA"], follower=["007", "7"])
FORMS = {
    "plain.csv": CSV,
    "_hidden [1]: 100%.csv": CSV,
    "odd {name} [1] %20.csv": CSV,
    "zipped.csv.gz": gzip.compress(CSV.encode()),
    "zipped-without-suffix": gzip.compress(CSV.encode()),
    "bom.csv": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16.csv": CSV.encode("utf-16"),
    "windows.csv": CSV.encode("cp1252"),
    "sheet.csv": 'Follows;;\r;;\rFollower;Publisher;\r"007";"café";\r;;\r7 ; NA;',
    "edges.txt": "% a comment\n007  café \n# another\n 7 NA\n",
    "lines.jsonl": JSON,
    "utf-16.jsonl": JSON.encode("utf-16"),
    "array.json": '[{"topic": "café", "subscriber": "007"}, {"subscriber": 7, "topic": "NA"}]',
    "table.parquet": PARQUET,
    "table.parquet.gz": gzip.compress(PARQUET),
}


@pytest.fixture
def read(spark, tmp_path_factory):
    def rows(path, *roles):
        source = open_source(path, roles or (SUBSCRIBER, TOPIC), Dialect())
        return RawRows.read(spark, source, tmp_path_factory.mktemp("scratch"))

    return rows


def cells(rows):
    return sorted(tuple(row) for row in rows.frame.drop("origin").collect())


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_rows(read, save, name):
    assert cells(read(save(name, FORMS[name]))) == [("007", "café", None), ("7", "NA", None)]


def test_the_parts_of_a_folder_are_joined_by_column_name(read, save):
    save("parts/a.csv", "subscriber,topic\na,x\n")
    save("parts/day=2/b.csv", "topic,subscriber\ny,b\n")
    save("parts/empty.csv", "")
    folder = save("parts/_SUCCESS", "done").parent
    assert cells(read(folder)) == [("a", "x", None), ("b", "y", None)]


@pytest.mark.parametrize("separator", [",", "\t", "|", " "])
def test_spark_splits_regular_text_as_the_driver_does(read, save, separator, monkeypatch):
    monkeypatch.setattr("pubsubopt.pipeline.raw.rows.FEW_CORES", 0)
    draw = random.Random(1)
    pieces = ["a", "é", "c#", "d\\"]
    if separator != " ":
        pieces += [
            "b ",
            " é",
            "",
            "",
            "#c",
            f'"e{separator}f"',
            '""',
            '"g""h"',
            '""""',
            f'"{separator}i"'.replace("\ti", "i"),
        ]
    lines = [separator.join(draw.choices(pieces, k=draw.randint(1, 4))) for _ in range(500)]
    rows = read(save("a.txt", f"subscriber{separator}topic\na{separator}b\n" + "\n".join(lines)))
    assert "from_csv" in rows.frame._jdf.queryExecution().toString()
    held = Rows(rows.source)
    held.require("subscriber", "topic")
    found = rows.frame.collect()
    sound = [{"subscriber": row.subscriber, "topic": row.topic} for row in found if not row.fault]
    assert (sound, len(found)) == (held.kept(True).data.to_pylist(), held.count)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "subscriber,topic\na,x\n\nb\nc,y,z\n", "line 4: expected 2 fields and found 1"),
        ("a.csv", 'subscriber,topic\n"a\nb",x\nc,\n', "line 4: topic is empty"),
        ("a.txt.gz", gzip.compress(b"# edges\n1 2\n1 3\n1 2 3\n"), "line 4: expected 2 fields"),
        ("a.jsonl", JSON + '{"subscriber": "a", "top', "line 4: is not one whole JSON object"),
        ("a.jsonl", JSON + JSON.replace("\n", ""), "line 4: is not one whole JSON object"),
        ("a.jsonl", JSON + '{"subscriber": 1, "topic": ["x"]}', "line 4: topic is a list"),
        ("a.parquet", as_parquet(subscriber=[1, None], topic=[1, 2]), "row 2: subscriber is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_the_first_fault_is_named_with_its_place(read, save, name, content, message):
    with pytest.raises(InputError, match=f"{name}, {message}.*--skip-malformed"):
        read(save(name, content)).require_sound(1, 3, skip=False)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("source,target\n1,2\n", "has no column 'subscriber'.*Pass --subscriber-column"),
        ("subscriber,weight\na,2\n", "has no column 'topic'.*Pass --topic-column"),
        ("client,follower,topic\na,b,c\n", "each could be 'subscriber'.*--subscriber-column"),
        ('[\n{"subscriber": 1}\n', "not JSON, or is cut short .* line 3"),
        (as_parquet(subscriber=[1.5], topic=[1]), "'subscriber' holds double"),
        ("\n", "is empty"),
    ],
    ids=["direction", "no guess", "two candidates", "document", "float ids", "empty"],
)
def test_unusable_files_are_refused_without_spark(save, content, message):
    with pytest.raises(InputError, match=message):
        open_source(save("input", content), [SUBSCRIBER, TOPIC], Dialect())
