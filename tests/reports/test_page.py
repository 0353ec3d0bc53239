"""The HTML report: what it says, that ids stay text, and that it stays small."""

import os
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread

import pubsubopt
from pubsubopt.problems.mcss.limits import Limits
from pubsubopt.problems.placement import chunks_of
from pubsubopt.reports.charts.canvas import BLUE
from pubsubopt.reports.charts.loads import load_chart, loads_of
from pubsubopt.reports.page.facts import metric_blocks
from pubsubopt.reports.page.overview import proofs
from pubsubopt.reports.page.solved import solved_section
from pubsubopt.reports.problems.b3m import budget_curve
from pubsubopt.reports.problems.wtco import overlay_chart
from pubsubopt.reports.wording import bound_figure, figure, gap_percent, percent
from pubsubopt.solvers.incumbent import MOST_MOMENTS, condensed
from support import check_plan
from support.overlays import overlay_instance
from support.pages import MARKUP, ODD_IDS, Page, odd_fleet, page_of

BROWSER_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --enable-logging=stderr --window-size=1000,900 "
    "--user-data-dir=profile --screenshot=page.png --dump-dom"
)


@pytest.mark.parametrize(
    ("problem", "method", "title"),
    [
        ("mcss", "gsp-cbp", "Machine loads"),
        ("maxdatarcvd", "gs", "Machine loads"),
        ("b3m", "greedy", "What the budget buys"),
        ("fb3m", "greedy", "What the budget buys"),
        ("wtco", "grmaw", "The overlay"),
        ("sa", "gr", "Filters over the interests"),
    ],
)
def test_each_problem_has_every_part_and_needs_no_other_file(problem, method, title, tmp_path):
    result = pubsubopt.solve(pubsubopt.example(problem), method)
    page = page_of(result, tmp_path)
    assert f" {figure(result.objective)}" in page.texts["verdict"][0]
    assert {title, "How good is the plan?", "Plan and bound over time"} <= set(page.texts["h2"])
    assert method in page.texts["td"]
    targets = [value for name, value in page.attributes if name.endswith(("href", "src"))]
    assert all(target.startswith(("#", "data:")) for target in targets)
    assert result.history[-1][1:] == [result.objective, result.bound]


@pytest.mark.parametrize(
    ("example", "method", "changes", "sentence"),
    [
        (
            "wtco-tiny",
            "grmaw",
            {},
            "with 3 links at a total weight of 14, and no plan can do better",
        ),
        ("wtco-tiny", "trmaw", {}, "of 17, and no plan can save more than 17.7% of that."),
        (
            "b3m-tiny",
            "greedy",
            {"status": "feasible", "objective": 2, "bound": 3},
            "2 of the subscribers within the budget, which is at most 33.4% short of the best",
        ),
        ("sa-tiny", "closest-no-balance", {}, "The plan fails its check: broker 'west' has 4"),
        (
            "sa-tiny",
            "gr",
            {"metrics": {"concessions": ["it is lopsided"]}},
            ", but it is lopsided.",
        ),
        (
            "mcss-tiny",
            "gsp-cbp",
            {
                "status": "optimal",
                "objective": 70,
                "metrics": {"machines": 2, "pairs_dropped": 1, "monthly_cost": {}, "moves": 0},
            },
            "on 2 machines, with 1 subscription dropped, at a cost of 70 a month, "
            "and no plan can do better with the moves allowed.",
        ),
        (
            "mcss-tiny",
            "gsp-cbp",
            {
                "status": "optimal",
                "objective": 70,
                "metrics": {
                    "machines": 2,
                    "pairs_dropped": 0,
                    "vm": "c7g.large",
                    "vms": [],
                    "moves": 3,
                },
            },
            "on 2 c7g.large machines at a cost of 70, with 3 subscriptions moved, "
            "and no plan can do better on machines of one type",
        ),
        ("sa-tiny", "gr", {"status": "unknown", "objective": None}, "No plan was found"),
    ],
)
def test_the_verdict_claims_what_is_proven(example, method, changes, sentence):
    result = replace(pubsubopt.solve(pubsubopt.example(example), method), **changes)
    assert sentence in solved_section(result, "", charts=False).verdict


def test_a_gap_table_is_about_its_best_plan():
    results = [pubsubopt.solve(pubsubopt.example("wtco-tiny"), name) for name in ("grmaw", "trmaw")]
    section = solved_section(pubsubopt.GapTable(results, False), "", charts=False)
    table = section.blocks[0]
    assert section.status == "optimal" and "of 14," in section.verdict
    assert [row[:4] for row in table.rows] == [
        ["grmaw", "optimal", "14", "0%"],
        ["trmaw", "feasible", "17", "17.7%"],
    ]
    assert list(table.marked) == [0]


def test_an_infeasible_instance_has_its_reason(tmp_path):
    page = page_of(pubsubopt.solve(pubsubopt.example("mcss-tiny", capacity=3)), tmp_path)
    assert page.texts["badge"] == ["Proven impossible"] and "svg" not in page.tags
    assert "It would do to have capacity 12" in page.texts["li"][0]


def test_rounding_never_improves_a_claim():
    assert [gap_percent(gap) for gap in (0, 0.01, 0.012301, 1e-12, 1)] == (
        ["0%", "1%", "1.24%", "0.0001%", "100%"]
    )
    assert percent(0.99999) == "99.9%"
    lower, upper = ({"problem": name, "status": "feasible"} for name in ("mcss", "fb3m"))
    assert [bound_figure(lower, bound) for bound in (2.9999999, 0.3, 12345678.9)] == (
        ["2.99999", "0.3", "12,345,678"]
    )
    assert bound_figure(upper, 3.0000001) == "3.00001"


def test_proofs_are_counted():
    rows = [{"status": status, "gap": 0.02} for status in ("optimal", "feasible", "infeasible")]
    assert proofs(rows) == (
        "1 is proven optimal, 1 has a gap of at most 2% and 1 gave no plan within the limits"
    )
    assert proofs(rows[:1] * 3) == "all are proven optimal"


def test_the_history_is_short_and_has_no_discarded_bound():
    moments = [(0.0, None, 5.0), (1.0, 9.0, 8.5), (1.5, 9.0, 8.5), (2.0, 8.0, 5.0), (3.0, 8.0, 6.0)]
    assert condensed(moments, False) == [[0, None, 5], [1, 9, None], [2, 8, 5], [3, 8, 6]]
    for count in (199, 200, 201, 5000):
        long = condensed([(at, at, count - at / count) for at in range(count)], True)
        assert len(long) <= MOST_MOMENTS and (long[0][1], long[-1][1]) == (0, count - 1)


def test_metrics_of_any_shape_are_shown():
    moves = [{"topic": "a_b", "pairs": count} for count in range(1000, 1025)]
    single, cost, table = metric_blocks(
        {"binding_limit": "max_out", "monthly_cost": {"machines": 620.5}, "moves": moves}
    )
    assert single.facts == [("Binding limit", "max_out")]
    assert (cost.title, cost.facts) == ("Monthly cost", [("Machines", "620.5")])
    assert (table.rows[0], len(table.rows), table.caption) == (["a_b", "1,000"], 20, "And 5 more.")


def test_groups_of_metrics_with_the_same_keys_share_a_table():
    limits, change = metric_blocks(
        {
            "limits": {"max_in": {"fullest": 0.5}},
            "before": {"valid": False},
            "after": {"valid": True},
        }
    )
    assert (limits.title, limits.rows) == ("Limits", [["Max in", "50%"]])
    assert (change.title, change.rows) == ("Before and after", [["Before", "no"], ["After", "yes"]])


def test_loads_are_shares_of_each_limit():
    instance = pubsubopt.example("mcss-tiny")
    result, rate = pubsubopt.solve(instance, "gsp-cbp"), instance.workload.rate[:, None]
    limits = Limits(("max_in", "max_out"), np.array([50.0, 200.0]), rate * [1, 0], rate * [0, 1])
    chunks = chunks_of(instance.workload, result._plan)
    limited = replace(instance, limits=limits)
    loads = loads_of(limited, chunks, result._plan.names())
    assert loads.received.sum(axis=1) == pytest.approx([result.metrics["inbound"] / 50, 0])
    assert loads.sent.sum(axis=1) == pytest.approx([0, result.metrics["outbound"] / 200])
    chart = load_chart(replace(result, _instance=limited))
    assert {"Max in", "Max out"} <= set(Page(chart.svg).texts["text"])


def test_the_loads_say_that_headroom_is_left_out():
    result = pubsubopt.solve(pubsubopt.example("mcss-tiny", headroom=0.1), "gsp-cbp")
    assert "of its capacity after 10% headroom" in load_chart(result).caption


def test_no_point_of_the_budget_curve_is_beyond_the_optimum():
    instance = pubsubopt.example("b3m-tiny")
    curve = budget_curve(instance)
    plans = [np.array(flags, bool) for flags in np.ndindex((2,) * instance.workload.topics)]
    reached = {(instance.cost[plan].sum(), check_plan(instance, plan).objective) for plan in plans}
    assert set(map(tuple, curve)) <= reached and curve[-1, 0] > instance.budget


def test_ids_stay_text_in_the_overlay():
    result = pubsubopt.solve(overlay_instance({name: ["t"] for name in ODD_IDS}), "grmaw")
    chart = Page(overlay_chart(result).svg)
    assert set(ODD_IDS) <= set(chart.texts["text"]) and not chart.tags & {"b", "hr"}


@pytest.mark.parametrize(
    ("family", "method", "size"),
    [
        ("lambert", "gs", {"machines": 20_000, "subscribers": 5000, "capacity": 30}),
        ("overlay", "dcmaw", {"nodes": 3000, "topics": 8, "min_topics": 2, "max_topics": 3}),
        ("hot-spots", "closest", {"subscribers": 10_000, "brokers": 30}),
    ],
)
def test_a_large_plan_has_a_small_page(family, method, size, tmp_path):
    result = pubsubopt.solve(pubsubopt.generate(family, **size), method)
    assert page_of(result, tmp_path).size < 400_000


def test_chromium_draws_the_page_and_takes_ids_for_text(tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if browser is None:
        pytest.skip("needs Chromium on the PATH, such as Debian's package chromium")
    result = pubsubopt.solve(odd_fleet([*ODD_IDS, "bell\a\u202e"]), "gs")
    pubsubopt.report(replace(result, notes=[MARKUP]), tmp_path / "page.html", MARKUP)
    flags = BROWSER_FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0)
    command = [browser, *flags, (tmp_path / "page.html").as_uri()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True, timeout=120)
    page = Page(done.stdout.decode())
    assert b"CONSOLE" not in done.stderr
    assert not page.tags & {"script", "b", "hr"}
    assert page.texts["bdi"] == [MARKUP] and page.texts["li"] == [f"{MARKUP}."]
    assert {*ODD_IDS, "bell\\x07\\u202e"} <= set(page.texts["text"])
    bars = np.abs(imread(tmp_path / "page.png")[..., :3] - to_rgb(BLUE)).max(axis=2) < 0.01
    assert bars[100:].mean() > 0.02
