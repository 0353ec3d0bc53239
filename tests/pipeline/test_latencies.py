"""``ingest --latencies``. Only the last tests need Spark."""

from dataclasses import asdict
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet

import pubsubopt
from pubsubopt.core.errors import InputError
from pubsubopt.pipeline.ingest import ingest
from pubsubopt.pipeline.latencies import read_latencies
from pubsubopt.pipeline.options import Options


def read(path, **flags):
    options = Options(subscriptions=Path("s"), out=Path("o"), latencies=path, **flags)
    found = read_latencies(path, options)
    links = {
        "".join(sorted([row["a"], row["b"]])): row["weight"] for row in found.links.to_pylist()
    }
    return links, asdict(found.read)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("0 2 5\n4 0 7\n5 7 0\n", "123"),
        (",3,5\n3,,7\n5,7,\n", "123"),
        ("# ms\r\n0\t2\t5\t\r\n4\t0\t7\t\r\n5\t7\t0\t\r\n", "123"),
        (",x,y,z\nx,1,2,5\ny,4,1,7\nz,5,7,1\n", "xyz"),
        ("node;x;y;z\nz;5;7;0\nx;0;2,5;5\ny;3,5;0;7\n", "xyz"),
        ("x y z\nx 0 2 5\ny 4 0 7\nz 5 7 0\n", "xyz"),
        ("x,y,z\n0,2,5\n4,0,7\n5,7,0\n", "xyz"),
        ("x,0,2,5\ny,4,0,7\nz,5,7,0\n", "xyz"),
        (",4,6,9\n4,0,2,5\n6,4,0,7\n9,5,7,0\n", "469"),
        (",0,1,2\n0,,2,5\n1,4,,7\n2,5,7,\n", "012"),
        ("x,y,3\nx,z,5\ny,z,7\n", "xyz"),
        ("1 2 3\n1 3 5\n2 3 7\n", "123"),
        ("sep=;\nfrom;to;latency\nx;y;3\nx;z;5\ny;z;7\n", "xyz"),
        ("Pings,,\nTaken,today,\n,,\nto,from,rtt\nx,y,3\nx,z,5\ny,z,7\n", "xyz"),
        ("Pings;;;\n;;;\n;x;y;z\nx;0;2;5\ny;4;0;7\nz;5;7;0\n", "xyz"),
        ("Round trips\n0,2,5\n4,0,7\n5,7,0\n", "123"),
        ("x,,,\ny,3,,\nz,5,7,0\n", "xyz"),
        ("p,q,ms\nx,y,3\nx,z,5\ny,z,7\n", "xyz"),
        ("when,RTT (ms),To,From\n1,1,y,x\n2,3,y,x\n3,4,x,y\n4,5,z,x\n5,7,z,y\n", "xyz"),
    ],
)
def test_each_form(save, text, names):
    x, y, z = names
    assert read(save("latencies", text))[0] == {x + y: 3, x + z: 5, y + z: 7}


def test_a_matrix_with_an_empty_corner_keeps_its_first_node(save):
    links, _ = read(save("m", ";1,5;1 200,5\n1,5;0;2\n1 200,5;2;0\n"))
    assert links == {"12": 1.5, "13": 1200.5, "23": 2}


def test_a_matrix_that_would_not_fit_is_not_read(save, monkeypatch):
    monkeypatch.setenv("PUBSUBOPT_MEMORY_GB", "0.001")
    with pytest.raises(InputError, match=r"too large. Reading it takes 0.0026 GB"):
        read(save("m", ("1," * 99 + "1\n") * 100))


def test_a_long_table_as_parquet(tmp_path):
    table = pa.table({"latency": [2, 4, None], "src": ["x", "y", "z"], "dst": ["y", "x", "x"]})
    parquet.write_table(table, tmp_path / "l.parquet")
    links, counts = read(tmp_path / "l.parquet")
    assert (links, counts["empty"], counts["nodes"]) == ({"xy": 3}, 1, 3)


def test_what_is_unmeasured_is_counted(save):
    links, counts = read(
        save("m.csv", "9,2,0,-1\n4,0,,6\n0,NA,0,8\n-1,0,8,0\n"), zero_latency="unmeasured"
    )
    assert links == {"12": 3, "24": 6, "34": 8}
    expected = {"diagonal": 4, "empty": 2, "zero": 3, "negative": 2}
    assert counts | expected | {"averaged": 2, "unmeasured_pairs": 3, "links": 3} == counts


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("0 1 2 3\n1 0 2 3\n1 2 0 3\n", "4 columns, and is no square matrix"),
        ("0 1 2 3\n1 0 2 3\n1 2 0\n1 2 3 0\n", "line 3: expected 4 fields and found 3"),
        ("0 1 2 3\n1 0 2 3\n1 2 0 fast\n1 2 3 0\n", "line 3: latency 'fast' is not a number"),
        (",x,y,z\nx,0,1,1\ny,1,0,1\nw,1,1,0\n", "line 1: node 'z' needs to label one row"),
        (",x,x,z\nx,0,1,1\ny,1,0,1\nz,1,1,0\n", "line 1: node 'x' needs to label one row"),
        ("a,b,latency\nx,y,-1\n", "has no measured latency"),
        ("a,b,latency\nx,,1\n", "line 2: b is empty"),
        ("a,b,latency\nx,y,1\nx,z\n", "line 3: expected 3 fields.*--skip-malformed"),
    ],
)
def test_faults(save, text, message):
    with pytest.raises(InputError, match=message):
        read(save("latencies", text))


def test_a_latency_of_zero_is_free_or_unmeasured(save):
    path = save("l", "a,b,latency\nx,x,0\nx,y,0\nx,z,4\nz,x,0\n")
    with pytest.raises(InputError, match=r"from 'x' to 'y' is 0 \(2 .*--zero-latency free"):
        read(path)
    assert read(path, zero_latency="free")[0] == {"xy": 0, "xz": 2}
    assert read(path, zero_latency="unmeasured")[0] == {"xz": 4}


def test_flags(save):
    links, counts = read(save("l", "a,b,latency\nx,y,1\nx,z\n"), skip_malformed=True)
    assert (links, counts["rows"], counts["malformed"]) == ({"xy": 1}, 2, 1)
    assert read(save("l", "a\tb\tlatency\nx\ty\t1,234\n"), decimal=",")[0] == {"xy": 1.234}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("netlatency/PlanetLabData_1", {"nodes": 490, "links": 119805, "zero": 0}),
        ("netlatency/SeattleData_1", {"nodes": 99, "diagonal": 99, "zero": 65}),
        ("aws-regions/aws.csv", {"nodes": 21, "links": 210, "form": "labelled matrix"}),
    ],
)
def test_the_public_matrices(shared_data, name, expected):
    counts = read(shared_data / name, zero_latency="unmeasured")[1]
    assert {key: counts[key] for key in expected} == expected


def test_an_overlay_needs_no_rates(spark, save, tmp_path):
    follows = save("follows.csv", "subscriber,topic\nx,news\ny,news\nz,news\n")
    matrix = save("m.csv", ",x,y,z\nx,0,2,5\ny,4,0,7\nz,5,7,0\n")
    report = ingest(Options(subscriptions=follows, latencies=matrix, out=tmp_path / "out"))
    assert (report.subscribers, report.read["latencies"].links) == (3, 3)
    assert not (tmp_path / "out" / "topics.parquet").exists()
    assert pubsubopt.solve(pubsubopt.load(tmp_path / "out"), "grmaw").objective == 8


def test_a_subscriber_without_latencies(spark, save, tmp_path):
    follows = save("follows.csv", "subscriber,topic\n1,news\n0,news\n")
    options = Options(
        subscriptions=follows, latencies=save("m", "0 1\n1 0\n"), out=tmp_path / "out"
    )
    with pytest.raises(InputError, match=r"line 3: subscriber '0' is not in .* from '1' to '2'"):
        ingest(options)
    assert not (tmp_path / "out").exists()
