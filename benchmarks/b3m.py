"""B3M and F-B3M. Arguments name the parts to run; the default is all."""

import csv
import json
import math
import statistics
import tempfile
from collections.abc import Callable, Iterator
from functools import cache, wraps
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import reductions
from harness import (
    DATA,
    compile_kernels,
    numpy_pass,
    print_table,
    run_command,
    run_parts,
    work_seconds,
)
from public import WORKLOADS, ingested
from scipy.sparse import csr_matrix

import pubsubopt
from pubsubopt.core.deadline import clock
from pubsubopt.core.pieces import whole
from pubsubopt.solvers.problem import find_problem

Rows = Iterator[list[object]]

PROBLEMS, TAUS = ("b3m", "fb3m"), (27, 276, 2763)
TARGET_GAP = {"10%": 0.005, "1%": 0.02}


@cache
def spotify_workload(scale: float) -> Any:
    return pubsubopt.generate("spotify", "b3m", scale=scale).workload


def posed(workload: Any, problem: str, tau: float, budget: str) -> Any:
    return find_problem(problem).instance.from_workload(workload, {"tau": tau, "budget": budget})


def spent(result: Any) -> float:
    return work_seconds(result.seconds)


def found_after(result: Any) -> str:
    return f"{next(at for at, reached, _ in result.history if reached == result.objective):.1f} s"


def solve_as_command(folder: Path, *arguments: object) -> tuple[dict[str, Any], float, float]:
    """The result, its seconds from the loaded instance on, and the process's peak memory."""
    output, _, memory = run_command("solve", folder, "--json", *arguments)
    result = json.loads(output)
    return result, work_seconds(result["seconds"]), memory


def saved(scale: float, scratch: str) -> Path:
    folder = Path(scratch) / str(scale)
    pubsubopt.save(posed(spotify_workload(scale), "b3m", 276, "1%"), folder, "parquet")
    return folder


def greedy() -> Rows:
    yield ["Problem", "tau", "Budget", "NumPy pass", "Solve", "Passes", "Of the paper's bound"]
    workload = spotify_workload(1)
    for problem, tau, budget in product(PROBLEMS, TAUS, TARGET_GAP):
        one_pass = numpy_pass(workload)
        result = pubsubopt.solve(posed(workload, problem, tau, budget), "greedy")
        seconds, share = result.seconds["solve"], result.objective / result.metrics["paper_bound"]
        times = [f"{one_pass:.3f} s", f"{seconds:.2f} s", f"{seconds / one_pass:.1f}"]
        yield [f"`{problem}`", tau, budget, *times, f"{share:.3f}"]


def certified() -> Rows:
    """Each run is a command of its own, with the target as its --gap."""
    yield ["Problem", "tau", "Budget", "`--gap`", "Objective", "Gap", "Time", "Memory"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = saved(1, scratch)
        for problem, tau, (budget, gap) in product(PROBLEMS, TAUS, TARGET_GAP.items()):
            flags = ("--problem", problem, "--tau", tau, "--budget", budget, "--gap", gap)
            result, seconds, memory = solve_as_command(folder, *flags)
            found = [f"{gap:.1%}", f"{result['objective']:,.0f}", f"{result['gap']:.3%}"]
            yield [f"`{problem}`", tau, budget, *found, f"{seconds:.1f} s", f"{memory:.2f} GB"]


def minute() -> Rows:
    """With no --gap, at the tau and budget where GreedyB3M is furthest off."""
    yield ["Problem", "`greedy`", "`auto`", "Bound", "Paper's bound", "Gap", "Time"]
    for problem in PROBLEMS:
        instance = posed(spotify_workload(1), problem, 276, "1%")
        plain, best = pubsubopt.solve(instance, "greedy"), pubsubopt.solve(instance)
        figures = (plain.objective, best.objective, best.bound, best.metrics["paper_bound"])
        proof = [f"{best.gap:.4%}", f"{spent(best):.1f} s"]
        yield [f"`{problem}`", *(f"{figure:,.0f}" for figure in figures), *proof]


def growth() -> Rows:
    """tau 276 and a budget of 1%. The smallest size shows what the process takes by itself."""
    runs = list(product(PROBLEMS, ("greedy", "auto")))
    yield ["Scale", *(f"`{problem}` `{method}`" for problem, method in runs)]
    with tempfile.TemporaryDirectory() as scratch:
        for scale in (0.001, 0.1, 0.3, 1):
            folder, cells = saved(scale, scratch), []
            for problem, method in runs:
                flags = ("--problem", problem, "--method", method, "--gap", TARGET_GAP["1%"])
                _, seconds, memory = solve_as_command(folder, *flags)
                cells.append(f"{seconds:.2f} s, {memory:.2f} GB")
            yield [scale, *cells]


def lazy() -> Rows:
    yield ["Scale", "tau", "Lazy", "Eager", "Ratio", "Same plan"]
    for scale, tau in product((0.02, 0.1), TAUS):
        instance = posed(spotify_workload(scale), "fb3m", tau, "10%")
        both = [
            pubsubopt.solve(instance, "greedy", options={"updates": updates})
            for updates in ("lazy", "eager")
        ]
        quick, slow = (result.seconds["solve"] for result in both)
        same = "yes" if both[0].tables() == both[1].tables() else "no"
        yield [scale, tau, f"{quick:.2f} s", f"{slow:.2f} s", f"{slow / quick:.1f}", same]


def apricot() -> Rows:
    """tau 27 and a budget of 10%. Needs `pip install apricot-select scikit-learn`.

    At each step apricot copies a dense matrix of the selected rows, which its optimiser never
    reads. That makes it cubic, so it is also timed with the copy turned off.
    """
    yield ["apricot", "Pairs", "Its time", "`greedy`", "Ratio", "Its objective", "Ours"]
    for copying, scale in ((True, 0.002), (True, 0.003), (False, 0.01), (False, 0.04)):
        instance = posed(spotify_workload(scale), "fb3m", 27, "10%")
        selected, seconds = _apricot_selection(instance, copying)
        theirs, ours = (
            pubsubopt.check(instance, whole(instance.plan_tables(selected))),
            pubsubopt.solve(instance, "greedy"),
        )
        assert theirs.valid, theirs.violations
        times = [f"{seconds:.1f} s", f"{spent(ours):.3f} s", f"{seconds / spent(ours):,.0f}"]
        objectives = [f"{theirs.objective:,.2f}", f"{ours.objective:,.2f}"]
        name = "As released" if copying else "Without the copy"
        yield [name, f"{instance.workload.pairs:,}", *times, *objectives]


def _apricot_selection(instance: Any, copying: bool) -> tuple[np.ndarray, float]:
    """F-B3M is its maximum coverage of rate / need. Only the fit is timed, less its compilation.

    Its budget is a whole number up to the number of rows, so costs are scaled to match.
    """
    from apricot import MaxCoverageSelection

    class Selection(MaxCoverageSelection):
        def _select_next(self, *arguments: Any) -> None:
            self.metric = self.metric if copying else "precomputed"
            super()._select_next(*arguments)

    workload = instance.workload
    owner, rate = workload.subscriber_of_pairs(), workload.rate[workload.topic]
    need = np.minimum(np.bincount(owner, rate), instance.tau)
    followed = np.flatnonzero(workload.audience)
    shape = (workload.topics, workload.subscribers)
    matrix = csr_matrix((np.minimum(rate / need[owner], 1), (workload.topic, owner)), shape)
    rows, budget = matrix[followed], len(followed)
    cost = instance.cost[followed] * (budget / (instance.budget + 0.5))
    began = clock()
    fitted = Selection(budget, optimizer="lazy").fit(rows, sample_cost=cost)
    seconds = clock() - began
    selected = np.zeros(workload.topics, np.bool_)
    selected[followed[fitted.ranking]] = True
    return selected, seconds


def public() -> Rows:
    """tau is 1%, 10% and 100% of the mean rate, as in the paper, rounded up.

    A cell has the gain over `greedy`, the certified gap, and the time of `auto --gap 0.25%`.
    """
    cases = list(product(PROBLEMS, TARGET_GAP))
    yield ["Workload", "tau", *(f"`{problem}` {budget}" for problem, budget in cases)]
    for name in WORKLOADS:
        workload = pubsubopt.load(ingested(name), "b3m", budget=0).workload
        for tau in sorted({math.ceil(workload.rate.mean() * share) for share in (0.01, 0.1, 1)}):
            cells = []
            for problem, budget in cases:
                instance = posed(workload, problem, tau, budget)
                plain, best = (
                    pubsubopt.solve(instance, "greedy"),
                    pubsubopt.solve(instance, gap=0.0025, timeout=30),
                )
                gain = best.objective / plain.objective - 1
                cells.append(f"{gain:+.2%}, {best.gap:.2%}, {spent(best):.1f} s")
            yield [name, f"{tau:,}", *cells]


def classics() -> Rows:
    yield ["Instance", "Method", "Known optimum", "Objective", "Bound", "Found after"]
    cliques = {name: k * (k - 1) // 2 for name, k in reductions.CLIQUES.items()}
    for read, optima, method in (
        (reductions.read_clique, cliques, "auto"),
        (reductions.read_knapsack, reductions.KNAPSACKS, "ilp"),
        (reductions.read_set_cover, dict.fromkeys(reductions.SET_COVERS), "ilp"),
    ):
        for name, known in optima.items():
            instance = read(DATA, name)
            result = pubsubopt.solve(instance, method, timeout=30)
            figures = (known or instance.workload.subscribers, result.objective, result.bound)
            yield [name, f"`{method}`", *(f"{n:,}" for n in figures), found_after(result)]


def set_union() -> Rows:
    """`auto` for 60 s, against the best known values."""
    yield ["Instance", "Record", "`greedy`", "`auto`", "Below the record", "Found after", "Bound"]
    for row in csv.DictReader((DATA / "set-union" / "records.csv").read_text().splitlines()):
        instance, record = reductions.read_set_union(DATA, row["file"]), int(row["best_known"])
        plain, best = pubsubopt.solve(instance, "greedy"), pubsubopt.solve(instance, timeout=60)
        figures = (f"{n:,}" for n in (record, plain.objective, best.objective))
        rest = [f"{1 - best.objective / record:.2%}", found_after(best), f"{best.bound:,}"]
        yield [row["file"].removesuffix(".txt"), *figures, *rest]


def written_out() -> Rows:
    """The same knapsack with weights, and with each weight as so many subscribers. 10 s."""
    yield ["Form", "Pairs", "`auto`", "Bound"]
    for form in ("weights", "written out"):
        instance = reductions.read_set_union(DATA, "sukp_300_300_0.10_0.75.txt", form != "weights")
        best = pubsubopt.solve(instance, timeout=10)
        yield [form, *(f"{n:,}" for n in (instance.workload.pairs, best.objective, best.bound))]


def quorums() -> Rows:
    """2,000 subscribers, 300 topics and a budget of 10%. 20 s."""
    yield ["Each needs", "`greedy`", "`auto`", "Paper's bound", "Our bound", "Gap"]
    for tau, follows in ((3, 3), (4, 8)):
        instance = pubsubopt.generate("quorum", per_subscriber=follows, tau=tau)
        plain, best = pubsubopt.solve(instance, "greedy"), pubsubopt.solve(instance, timeout=20)
        figures = (plain.objective, best.objective, best.metrics["paper_bound"], best.bound)
        yield [f"{tau} of {follows}", *figures, f"{best.gap:.0%}"]


def hourly() -> Rows:
    """CollegeMsg's ten busiest consecutive hours, each with its own rates, at tau 20. Means."""
    yield [
        *("Problem", "Budget", "`greedy`", "Of the paper's bound", "Of ours"),
        *("`auto --gap 0.5%`", "Its gap"),
    ]
    hours = list(_busiest_hours(10))
    for problem, budget in product(PROBLEMS, ("1%", "10%", "25%", "50%")):
        rows = []
        for tables in hours:
            instance = pubsubopt.from_tables(problem, **tables, tau=20, budget=budget)
            plain, best = pubsubopt.solve(instance, "greedy"), pubsubopt.solve(instance, gap=0.005)
            bounds = (plain.metrics["paper_bound"], best.bound)
            shares = [plain.objective / bound if bound else 1.0 for bound in bounds]
            rows.append([1000 * spent(plain), *shares, spent(best), best.gap])
        forms = ("{:.1f} ms", "{:.3f}", "{:.3f}", "{:.2f} s", "{:.2%}")
        means = map(statistics.mean, zip(*rows, strict=True))
        yield [f"`{problem}`", budget, *map(str.format, forms, means)]


def _busiest_hours(count: int) -> Iterator[dict[str, Any]]:
    """A user follows all who ever write to them. An hour has only the topics active in it."""
    sender, receiver, when = np.loadtxt(DATA / "collegemsg" / "CollegeMsg.txt", np.int64).T
    hour = when // 3600 - when.min() // 3600
    first = np.argmax(np.convolve(np.bincount(hour), np.ones(count), "valid"))
    for now in range(first, first + count):
        topic, rate = np.unique(sender[hour == now], return_counts=True)
        active = np.isin(sender, topic)
        pairs = {"subscriber": receiver[active], "topic": sender[active]}
        yield {"topics": {"topic": topic, "rate": rate}, "subscriptions": pairs}


def tabled(part: Callable[[], Rows]) -> Callable[[], None]:
    """A part yields its header, then its rows."""

    @wraps(part)
    def run() -> None:
        rows = part()
        print_table(part.__name__, list(map(str, next(rows))), rows)

    return run


if __name__ == "__main__":
    for problem in PROBLEMS:
        compile_kernels(problem)
        pubsubopt.solve(pubsubopt.generate("spotify", problem, scale=0.02, tau=276), gap=1e-4)
    parts = (greedy, certified, minute, growth, lazy, apricot, public, classics, hourly)
    run_parts(*map(tabled, (*parts, set_union, written_out, quorums)))
