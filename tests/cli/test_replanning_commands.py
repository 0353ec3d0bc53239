"""Re-planning from the command line."""

import json
from pathlib import Path


def test_a_drain_from_plan_to_checked_plan(run):
    run("solve tiny --method gsp-cbp --out old")
    code, said, _ = run("solve tiny --start old --drain m1 --max-moves 0 --out new")
    moves = json.loads(Path("new/result.json").read_text())["metrics"]["moves"]
    header, *rows = Path("new/moves.csv").read_text().replace('"', "").splitlines()
    assert (code, header) == (0, "subscriber,topic,from,to")
    assert [row.split(",")[2] for row in rows] == ["m1"] * moves != []
    assert "before" in said and "peak load" in said
    assert run("check tiny new --start old --drain m1 --max-moves 0")[0] == 0
    assert run("check tiny new --start old --max-moves 0")[0] == 1
    assert run("solve tiny --start old --max-moves 0 --capacity 15")[0] == 3
    assert run("solve tiny --start old --max-moves 1 --out old")[0] == 2
    assert "not gsp-cbp" in run("gap tiny --start old --max-moves 1")[2]


def test_a_sweep_along_the_moves(run):
    run("solve tiny --method gsp-cbp --out old")
    code, said, _ = run("sweep tiny --start old --capacity 100 --vary max-moves=0,9 --timeout 0.5")
    header, _, *rows = said[said.index("  max_moves  ") :].splitlines()[:4]
    assert code == 0 and "pairs dropped  moves" in header
    assert [row.split()[0] for row in rows] == ["0", "9"]
    assert float(rows[0].split()[1]) > float(rows[1].split()[1])


def test_a_plan_is_checked_on_the_type_that_is_named_and_not_on_its_own(run):
    Path("tiny/instance.toml").write_text('problem = "mcss"\nvm = "c6i.large"')
    assert run("solve tiny --period 1 --message-size 5MB --vm c6in.large --out fast")[0] == 0
    code, said, _ = run("check tiny fast")
    assert code == 1 and "over its max_out of 781 Mbit/s" in said
    run("solve tiny --period 1 --message-size 1 --vm c3.large --max-messages 99 --out slow")
    code, said, _ = run("check tiny slow --message-size 1MB --vm c6in.large")
    assert code == 0 and "max_messages 99" in said


def test_a_plan_for_a_listed_fleet_records_its_limits(run):
    Path("tiny/machines.csv").write_text("machine,capacity\neast,40")
    run("solve tiny --problem maxdatarcvd --method gs --headroom 50% --out plan")
    assert json.loads(Path("plan/result.json").read_text())["parameters"] == {"headroom": "50%"}
    assert run("check tiny plan --problem maxdatarcvd")[0] == 0
    Path("tiny/machines.csv").write_text("machine,capacity\neast,20")
    assert "over its capacity of 10" in run("check tiny plan --problem maxdatarcvd")[1]
