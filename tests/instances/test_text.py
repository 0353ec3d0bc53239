"""Text files as people save them."""

import gzip
import zipfile
from dataclasses import replace

import pytest

from pubsubopt.core.errors import InputError
from pubsubopt.core.table import Column
from pubsubopt.instances.tables import read_table
from pubsubopt.instances.text.dialect import Dialect
from pubsubopt.instances.text.files import MAX_LINE
from pubsubopt.instances.text.layout import MOST_COLUMNS, find_layout
from pubsubopt.instances.text.source import batches

TOPICS = [Column("topic"), Column("rate", "number")]
PLAIN = "topic,rate\ncafé,1234.5\n007,2\n"

FORMS = {
    "plain": PLAIN.encode(),
    "gzip": gzip.compress(PLAIN.encode()),
    **{name: PLAIN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-32", "cp1252")},
    **{
        name: text.encode()
        for name, text in {
            "crlf": PLAIN.replace("\n", "\r\n"),
            "cr": PLAIN.replace("\n", "\r"),
            "tabs": PLAIN.replace(",", "\t"),
            "blanks": "% made by hand\ntopic  rate\ncafé 1234.5\n# a quiet one\n 007\t2 \n",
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
            "padded quotes": 'topic, rate\n "café" , "1234.5"\n007 ,2\n',
            "ruled": "| topic | rate |\n|---|---|\n| café | 1234.5 |\n| 007 | 2 |\n",
            "json": '[{"topic": "café", "rate": 1234.500}, {"rate": 2, "topic": "007"}]',
            "two files in one": "topic,rate\ncafé,1234.5\ntopic,rate\n007,2\n",
        }.items()
    },
}


def first_row(path, **flags):
    layout = find_layout(path, ["subscriber", "topic"], Dialect(**flags))
    cells = next(batches(replace(layout, roles=(("a", 0), ("b", 1))))).cells
    return layout.names, [column[0].as_py() for column in cells]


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
        ("topic;rate\na;1\nb;1.234\n", "line 3: rate '1.234' could be 1234, or"),
        ('topic,rate\na,"1,234"\n', "line 2: rate '1,234' could be 1234, or"),
        ("topic;rate\na;0,5\nb;0.5\n", "line 3: rate '0.5' is not a number with ','"),
        (b"topic,rate\na,1\n\x81,2\n", "line 3: holds bytes that are not text"),
        ("topic\trate\na\t1.234\n", "line 2: rate '1.234' could be 1234, or"),
        ("topic,rate\na,950\nb,12.500\n", "line 3: rate '12.500' could be 12500, or"),
        ("topic,rate\na,1.25 K\n", "line 2: rate '1.25 K' is not a number on its own"),
        ('"topic","rate"\n"a",1\n"b",2\n"Total",3\n', "line 4: 'Total' holds the sum"),
        ("topic,rate\na,1\nb,2.5\nTotal,3.5\n", "line 4: 'Total' holds the sum"),
        ("topic,rate\nSUM,1e6\na,999999.6\nb,0.3\n", "line 2: 'SUM' holds the sum"),
        pytest.param("topic,rate" + ",c" * MOST_COLUMNS, "has more than 16,384 columns", id="wide"),
        (b"PK\x03\x04\x14\0", "not text. Save the table as CSV"),
        (gzip.compress(PLAIN.encode(), mtime=0)[:-9], "cannot read"),
        pytest.param(
            "topic,rate\n" + "a" * 3 * MAX_LINE, "has a line of more than", id="long line"
        ),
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
        ("node1 node2\nnode2 node1\n", None, ["node1", "node2"]),
        ("% sym weighted\n1 2\t5\n", None, ["1", "2"]),
        ("#a ann\nb ann\n", None, ["#a", "ann"]),
        ("a;1,5\nb;2,5\n", None, ["a", "1,5"]),
        ("2024-05-01 10:00,a\n2024-05-01 10:01,b\n", None, ["2024-05-01 10:00", "a"]),
        ("who what\n--- ----\nann news\n", ("who", "what"), ["ann", "news"]),
        ("# subscriber,topic\nsubscriber,topic\na,b\n", ("subscriber", "topic"), ["a", "b"]),
        ("c 1\np 2\n", None, ["c", "1"]),
        ("%%MatrixMarket matrix coordinate pattern general\n3 3 1\n1 2\n", None, ["1", "2"]),
    ],
)
def test_a_header_is_told_from_a_row(tmp_path, text, names, first):
    assert first_row(saved(tmp_path, text)) == (names, first)


@pytest.mark.parametrize("text", ["ann,news", "_c0,_c1", "app.name,queue.name", "0,1", "u1,t1"])
def test_a_doubtful_first_row_needs_to_be_settled(tmp_path, text):
    path = saved(tmp_path, f"{text}\nbob,sport\n")
    with pytest.raises(InputError, match=r"line 1: cannot tell .* --header or --no-header"):
        first_row(path)
    assert first_row(path, header=False) == (None, text.split(","))
    assert first_row(path, header=True) == (tuple(text.split(",")), ["bob", "sport"])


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


@pytest.mark.parametrize(
    ("text", "separator", "first"),
    [
        ("a,x;1\na,y;2\n", "comma", ["a", "x;1"]),
        ("a,x;1\na,y;2\n", ";", ["a,x", "1"]),
        ("ann 1,5\nbob 2,5\n", "blanks", ["ann", "1,5"]),
    ],
)
def test_two_separators_that_fit_need_to_be_settled(tmp_path, text, separator, first):
    with pytest.raises(InputError, match=r"line 1: .* more than one way.*--separator"):
        first_row(saved(tmp_path, text))
    assert first_row(saved(tmp_path, text), separator=separator) == (None, first)


def test_flags_win_over_the_file_unless_they_may_be_meant_for_another(tmp_path):
    path = saved(tmp_path, "subscriber,topic\na,b\n")
    assert first_row(path, header=False) == (None, ["subscriber", "topic"])
    assert first_row(path, header=False, separator=";", shared=True)[1] == ["a", "b"]
    path = saved(tmp_path, "client,channel\na,b\n")
    assert first_row(path, header=False, shared=True) == (None, ["client", "channel"])
    path = saved(tmp_path, "sep=,\nsubscriber:topic\na,b:c\n")
    assert first_row(path, separator=":")[1] == ["a,b", "c"]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_rows_and_lines_carry_across_blocks(tmp_path, monkeypatch, end):
    monkeypatch.setattr("pubsubopt.instances.text.files.MAX_LINE", 64)
    ids = [f'é{end}""{at}""{end}x' if at % 3 else f"t{at}" for at in range(100)]
    text = end.join(["topic,rate", *(f'"{id}",1' for id in ids), "last,2"])
    table = read_table(saved(tmp_path, text.encode("cp1252")), TOPICS)
    assert table.ids("topic").to_pylist() == [*(id.replace('""', '"') for id in ids), "last"]
    assert table.where(100).endswith(f"line {text.count(end) + 1}")


def workbook(path, *sheets):
    """Each sheet is a dict from the place of a cell to its text, its number, or bytes of XML."""
    types = {str: "str", int: "n", float: "n"}
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as book:
        listed = [f'<sheet name="s{at}" r:id="r{at}"/>' for at in range(len(sheets))]
        links = [
            f'<Relationship Id="r{at}" Type="{kinds}/worksheet" Target="worksheets/{at}.xml"/>'
            for at in range(len(sheets))
        ]
        main = f'<Relationship Id="r" Type="{kinds}/officeDocument" Target="xl/workbook.xml"/>'
        book.writestr("_rels/.rels", f"<Relationships>{main}</Relationships>")
        book.writestr(
            "xl/workbook.xml",
            f'<workbook xmlns:r="{kinds}"><sheets>{"".join(listed)}</sheets></workbook>',
        )
        book.writestr(
            "xl/_rels/workbook.xml.rels", f"<Relationships>{''.join(links)}</Relationships>"
        )
        for at, sheet in enumerate(sheets):
            cells = "".join(
                f'<row><c r="{place}"{it.decode()}</c></row>'
                if type(it) is bytes
                else f'<row><c r="{place}" t="{types[type(it)]}"><v>{it}</v></c></row>'
                for place, it in sheet.items()
            )
            xml = f"<worksheet><sheetData>{cells}</sheetData></worksheet>"
            book.writestr(f"xl/worksheets/{at}.xml", xml)
    return path


def test_a_workbook_is_read_as_its_text_would_be(tmp_path):
    sheet = {"A1": "Rates", "B3": "Topic", "C3": "Rate", "B4": 7, "C4": 1.234, "B5": "a", "C5": 950}
    table = read_table(workbook(tmp_path / "a.xlsx", {}, sheet), TOPICS)
    assert table.data.to_pydict() == {"topic": ["7", "a"], "rate": [1.234, 950]}
    assert table.where(1).endswith("a.xlsx, line 5")
    with pytest.raises(InputError, match=r"has the sheets 's0', 's1'. Rename"):
        read_table(workbook(tmp_path / "a.xlsx", sheet, sheet), TOPICS)
    assert len(read_table(workbook(tmp_path / "a.xlsx", {"A1": "Notes"}, sheet), TOPICS)) == 2
    assert len(read_table(workbook(tmp_path / "s1.xlsx", sheet | {"B6": "b"}, sheet), TOPICS)) == 2
    with pytest.raises(InputError, match=r"too large.* stray cell"):
        read_table(workbook(tmp_path / "a.xlsx", sheet | {"XFD1048576": 1}), TOPICS)


def test_a_text_cell_does_not_change_the_numbers_of_a_workbook(tmp_path):
    sheet = {"A1": "topic", "B1": "rate", "A2": "a", "B2": 6.125, "A3": "b", "B3": "5,5"}
    with pytest.raises(InputError, match=r"line 3: rate '5,5' .* the same mark"):
        read_table(workbook(tmp_path / "a.xlsx", sheet), TOPICS)


@pytest.mark.parametrize("cell", [b' t="e"><v>#N/A</v>', b"><f>3*2</f><v />", b"><f>3*2</f>"])
def test_a_cell_without_a_value_is_not_an_empty_one(tmp_path, cell):
    sheet = {"A1": "topic", "B1": "rate", "C1": "note", "A2": "a", "B2": b"><f>3*2</f><v>6</v>"}
    table = read_table(workbook(tmp_path / "a.xlsx", sheet | {"C2": cell}), TOPICS)
    assert table.data.to_pydict() == {"topic": ["a"], "rate": [6]}
    with pytest.raises(InputError, match="line 2: a cell holds an error"):
        read_table(workbook(tmp_path / "a.xlsx", sheet | {"B2": cell}), TOPICS)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_gzip_is_not_judged_by_its_start(tmp_path, monkeypatch, encoding):
    monkeypatch.setenv("PUBSUBOPT_MEMORY_GB", "0.02")
    head = "topic,rate\n" + "".join(f"{at**7:x},1\n" for at in range(70_000))
    path = saved(tmp_path, gzip.compress((head + "a,1\n" * 2_000_000).encode(encoding), 1))
    with pytest.raises(InputError, match="is too large"):
        read_table(path, TOPICS)


def test_an_id_with_a_hash_above_numbers_is_not_dropped(tmp_path):
    path = saved(tmp_path, "#general,5\n1,3\n")
    with pytest.raises(InputError, match="line 1: cannot tell"):
        first_row(path)
    assert first_row(path, header=False) == (None, ["#general", "5"])
