"""What a release promised: its public names, and the folders that it wrote."""

import json

import pytest

import pubsubopt
from support.surface import RECORD, surface

FORMAT_1 = RECORD.parent / "format-1"


def test_no_public_name_argument_flag_or_method_is_lost():
    now = surface()
    for key, facts in json.loads(RECORD.read_text()).items():
        assert set(facts.split(" | ")) <= set(now[key].split(" | ")), key


@pytest.mark.parametrize("name", sorted(path.name for path in FORMAT_1.iterdir()))
def test_folders_in_format_1_open_whole(name):
    instance, plan = pubsubopt.load(FORMAT_1 / name / "instance"), FORMAT_1 / name / "plan"
    recorded, verdict = (
        json.loads((plan / "result.json").read_text()),
        pubsubopt.check(instance, plan),
    )
    assert verdict.valid and verdict.objective == pytest.approx(recorded["objective"])
    result = pubsubopt.solve(instance).to_dict()
    assert result["objective"] == pytest.approx(recorded["objective"])
    assert recorded.keys() <= result.keys()
    assert recorded["metrics"].keys() <= result["metrics"].keys()
    assert recorded["parameters"].items() <= result["parameters"].items()
