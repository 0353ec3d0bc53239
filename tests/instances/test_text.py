"""Text files as people save them."""

import gzip

import pytest

from pubsubopt.core.errors import InputError
from pubsubopt.core.table import Column
from pubsubopt.instances.tables import read_table
from pubsubopt.instances.text.files import MAX_LINE
from pubsubopt.instances.text.layout import MOST_COLUMNS, find_layout
from pubsubopt.instances.text.records import records

TOPICS = [Column("topic"), Column("rate", "number")]
PLAIN = "topic,rate\ncafé,1234.5\n007,2\n"

FORMS = {
    "plain": PLAIN.encode(),
    "gzip": gzip.compress(PLAIN.encode()),
    **{name: PLAIN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")},
    **{
        name: text.encode()
        for name, text in {
            "crlf": PLAIN.replace("\n", "\r\n"),
            "cr": PLAIN.replace("\n", "\r"),
            "tabs": PLAIN.replace(",", "\t"),
            "blanks": "% made by hand\ntopic  rate\ncafé 1234.5\n# quiet\n 007\t2 \n",
            "decimal comma": "topic;rate\ncafé;1.234,5\n007;2\n",
            "declared separator": "sep=;\ntopic;rate\ncafé;1234,5\n007;2\n",
            "declared and padded": "sep=,,\n" + PLAIN,
            "thousands": 'topic,rate\ncafé,"1,234.5"\n007,2\n',
            "synonyms": " Publisher ID , Event Rate\ncafé , 1234.5\n007, 2\n",
            "title": "Rate by topic\nExported,2024-05-01\n\n" + PLAIN,
            "commented header": "# " + PLAIN,
            "empty rows": "topic,rate\n\ncafé,1234.5\n,\n007,2\n \n",
            "trailing separators": PLAIN.replace("\n", ",,\n"),
            "quoted": '"topic","rate"\n"café","1234.5"\n"007","2"',
            "two files in one": "topic,rate\ncafé,1234.5\ntopic,rate\n007,2\n",
        }.items()
    },
}


def saved(tmp_path, content):
    path = tmp_path / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_table(tmp_path, form):
    table = read_table(saved(tmp_path, FORMS[form]), TOPICS)
    assert table.data.to_pydict() == {"topic": ["café", "007"], "rate": [1234.5, 2]}


@pytest.mark.parametrize(
    ("text", "rates"),
    [
        ("topic,rate\na,1.234\n", [1.234]),
        ("topic;rate\na;1,234\n", [1.234]),
        ("topic;rate\na;1.234\nb;0.5\n", [1.234, 0.5]),
        ("topic;rate\na;1.234\nb;0,5\n", [1234, 0.5]),
        ('topic,rate\na,"1,234"\nb,"1,000,000"\n', [1234, 1e6]),
        ("topic;rate\na;1 234\nb;1'000\n", [1234, 1000]),
    ],
)
def test_a_column_settles_its_number_format(tmp_path, text, rates):
    assert read_table(saved(tmp_path, text), TOPICS).amounts("rate").tolist() == rates


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("topic;rate\na;1\nb;1.234\n", "line 3: rate '1.234' could be 1234 or"),
        ('topic,rate\na,"1,234"\n', "line 2: rate '1,234' could be 1234 or"),
        ("topic;rate\na;0,5\nb;0.5\n", "line 3: rate '0.5' is not a number with ','"),
        ("topic,rate\né,1\n".encode() + b"\xe9,2\n", "line 3: holds bytes that are not text"),
        ("topic,rate\na,1\nb,2.5\nTotal,3.5\n", "line 4: is the total of the other rows"),
        ("topic,rate\nSUM,1e6\na,999999.6\nb,0.3\n", "line 2: is the total of the other rows"),
        pytest.param("topic,rate" + ",c" * MOST_COLUMNS, "has 16,386 columns", id="wide"),
        (b"PK\x03\x04", "is a zip archive or a spreadsheet"),
        (gzip.compress(PLAIN.encode(), mtime=0)[:-9], "cannot read"),
        pytest.param("topic,rate\n" + "a" * MAX_LINE, "line 2: longer than", id="long line"),
    ],
)
def test_doubt_and_damage_are_errors(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(tmp_path, content), TOPICS)


@pytest.mark.parametrize(
    ("text", "names", "first"),
    [
        ("1 2\n3 4\n", None, ["1", "2"]),
        ("# FromNodeId\tToNodeId\n1\t2\n", None, ["1", "2"]),
        ("ann news\nbob news\n", None, ["ann", "news"]),
        ("userID\tartistID\n2\t51\n", ("userID", "artistID"), ["2", "51"]),
        ("source,target\nann,bob\n", ("source", "target"), ["ann", "bob"]),
        ("subscriber,topic\n#ann,#news\n", ("subscriber", "topic"), ["#ann", "#news"]),
        ("#general,5\nnews,3\n", None, ["#general", "5"]),
        ("#general,5\n#random,3\n", None, ["#general", "5"]),
        ("#from,to\n1,2\n", None, ["1", "2"]),
        ("c a graph\nc\np edge 3 1\nc its edges\ne 1 2\n", None, ["1", "2"]),
        ("c 1\np 2\n", None, ["c", "1"]),
        ("%%MatrixMarket matrix coordinate pattern general\n3 3 1\n1 2\n", None, ["1", "2"]),
    ],
)
def test_a_header_is_told_from_a_row(tmp_path, text, names, first):
    layout = find_layout(saved(tmp_path, text), [])
    assert (layout.names, next(records(layout)).fields) == (names, first)


def test_a_doubtful_first_row_needs_to_be_settled(tmp_path):
    path = saved(tmp_path, "ann,news\nbob,sport\n")
    with pytest.raises(InputError, match=r"line 1: cannot tell .* --header or --no-header"):
        find_layout(path, [])
    assert find_layout(path, [], header=False).names is None
    assert find_layout(path, [], header=True).names == ("ann", "news")


@pytest.mark.parametrize(
    ("text", "rate", "size"),
    [
        ("topic\trate\tsize\na\t1.234\t0,5\n", 1234, 0.5),
        ("topic;rate;size\na;1.234;0.5\n", 1.234, 0.5),
        ('topic,rate,Size (bytes)\na,"1,234",0.5\n', 1234, 0.5),
        ("topic;rate;message size\na;\N{MINUS SIGN}1,5;2\n", -1.5, 2),
    ],
)
def test_the_columns_of_a_table_share_their_number_format(tmp_path, text, rate, size):
    table = read_table(saved(tmp_path, text), [*TOPICS, Column("size", "number", optional=True)])
    assert table.data.to_pylist() == [{"topic": "a", "rate": rate, "size": size}]


@pytest.mark.parametrize("rows", ["a,1\nb,2\nTotal,4", "a,1\nb,2\ntotal,3", "a,0\nb,0\nTotal,0"])
def test_a_topic_may_be_called_total(tmp_path, rows):
    assert len(read_table(saved(tmp_path, f"topic,rate\n{rows}"), TOPICS)) == 3


def test_a_title_above_a_single_column(tmp_path):
    table = read_table(saved(tmp_path, 'My choice\n""\ntopic\nnews\n'), TOPICS[:1])
    assert table.data.to_pydict() == {"topic": ["news"]}
