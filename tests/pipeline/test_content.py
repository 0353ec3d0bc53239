"""``ingest --brokers --interests``, which needs no Spark."""

import json
from pathlib import Path

import pytest
from pyarrow import csv, parquet

import pubsubopt
from pubsubopt.cli import app

TINY = Path(pubsubopt.__file__).parent / "instances" / "examples" / "sa-tiny"
FILES = ["--brokers", TINY / "brokers.csv", "--interests", TINY / "interests.csv"]


def ingest(*arguments):
    with pytest.raises(SystemExit) as exit:
        app.run(["ingest", *map(str, arguments)])
    return exit.value.code


@pytest.mark.parametrize("form", ["semicolons", "json", "parquet"])
def test_each_form_gives_the_same_instance(form, tmp_path, capsys):
    rows, raw = csv.read_csv(TINY / "interests.csv"), tmp_path / "raw"
    if form == "parquet":
        parquet.write_table(rows, raw)
    elif form == "json":
        raw.write_text("\n".join(map(json.dumps, rows.to_pylist())))
    else:
        raw.write_text((TINY / "interests.csv").read_text().replace(",", ";"), "utf-16")
    assert ingest(*FILES[:3], raw, "--out", tmp_path / "out", "--json") == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["subscribers"], report["brokers"], report["event_dimensions"]) == (4, 2, 1)
    assert pubsubopt.load(tmp_path / "out").tables() == pubsubopt.load(TINY).tables()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (FILES[:2], "both --brokers and --interests"),
        ([], "pass --subscriptions"),
        ([*FILES, "--skip-malformed"], "--skip-malformed has no effect"),
        ([*FILES, "--problem", "mcss"], "an instance of sa"),
        ([*FILES[:3], TINY / "nonesuch.csv"], "nonesuch.csv"),
        ([*FILES[:3], TINY / "brokers.csv"], "subscriber"),
    ],
)
def test_a_wrong_request_is_named(arguments, message, tmp_path, capsys):
    assert ingest(*arguments, "--out", tmp_path / "out") == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
