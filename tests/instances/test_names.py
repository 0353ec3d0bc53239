"""A slip in the name of a table or a column never changes the answer unnoticed."""

import gzip
import shutil

import pytest

import pubsubopt
from pubsubopt import InputError
from pubsubopt.instances.catalogue import read_catalogue
from pubsubopt.solvers.loading import EXAMPLES

PAIRS = {"subscriber": ["ann"], "topic": ["news"]}


@pytest.fixture
def overlay(tmp_path):
    return shutil.copytree(EXAMPLES / "wtco-tiny", tmp_path / "overlay")


def with_topics(**columns):
    topics = {"topic": ["news"], **columns}
    return pubsubopt.from_tables("mcss", topics=topics, subscriptions=PAIRS, capacity=9)


@pytest.mark.parametrize("name", ["Links.CSV", "links.tsv", "links.csv.gz"])
def test_a_table_under_a_name_that_leaves_no_doubt(overlay, name):
    (overlay / name).write_bytes(gzip.compress((overlay / "links.csv").read_bytes()))
    (overlay / "links.csv").unlink()
    (overlay / "instance.toml").rename(overlay / "Instance.TOML")
    (overlay / "notes.txt").touch()
    assert pubsubopt.load(overlay).tables() == pubsubopt.example("wtco-tiny").tables()


@pytest.mark.parametrize("name", ["link.csv", "lniks.parquet", "links.ods", "links.csv.txt"])
def test_misnamed_links_do_not_become_unit_weights(overlay, name):
    (overlay / "links.csv").rename(overlay / name)
    with pytest.raises(InputError, match=f"{name}: is not read as a table. Did you mean links.csv"):
        pubsubopt.load(overlay)


@pytest.mark.parametrize(
    ("header", "meant"),
    [("requird", "required"), ("szie", "size"), ("Size (kB)", "size"), ("size_kb", "size")],
)
def test_a_misspelt_optional_column_is_not_ignored(header, meant):
    with pytest.raises(InputError, match=f"topics: unknown column .* Did you mean '{meant}'"):
        with_topics(rate=[1], **{header: [1]})


def test_tables_in_memory_are_named_as_files_are():
    workload = with_topics(Rate=[2], Required=["yes"], site=["eu"], owner=["bo"]).workload
    assert (workload.rate.tolist(), workload.required.tolist()) == ([2], [True])
    with pytest.raises(InputError, match=r"no column 'rate' \(is 'rtae' meant"):
        with_topics(rtae=[1])


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("node,x,y,site", r"has no column 'x0' \(is 'x' meant"),
        ("nod,x0", r"has no column 'node' \(is 'nod' meant"),
        ("node," + ",".join(f"x{axis}" for axis in range(65)), "the limit is 64 dimensions"),
    ],
    ids=["x and y", "nod", "65 dimensions"],
)
def test_the_columns_of_nodes(overlay, header, message):
    (overlay / "nodes.csv").write_text(header)
    with pytest.raises(InputError, match=message):
        pubsubopt.load(overlay)


def test_a_catalogue_with_decimal_commas(tmp_path):
    path = tmp_path / "types.csv"
    text = "VM;VM price;max out;max messages\na;$0,085;1,562 Gbit/s;20.000\nb;1;;1 500/s\n"
    path.write_text(text)
    assert read_catalogue(path) == {
        "a": {"vm_price": 0.085, "max_out": "1.562 Gbit/s", "max_messages": "20000"},
        "b": {"vm_price": 1, "max_messages": "1500/s"},
    }
    path.write_text(text + "Total;1,085;;21.500\n")
    with pytest.raises(InputError, match="line 4: 'Total' holds the sum"):
        read_catalogue(path)
