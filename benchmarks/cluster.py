"""The cluster problem: a real NATS cluster, Twitch against Mt-KaHyPar, and a million clients.

The part `twitch` needs ``pip install mtkahypar``.
"""

import csv
import json
import math
import statistics
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.csv
from harness import DATA, print_table, run_command, run_parts, work_seconds

import pubsubopt

NATS = DATA.parent / "brokers" / "nats-cluster"
MACHINES = 16


def compile_kernels() -> None:
    for parameters in ({}, {"minimise": "forwarded"}):
        pubsubopt.solve(pubsubopt.generate("services", **parameters), timeout=1)


def nats() -> None:
    compile_kernels()
    with tempfile.TemporaryDirectory() as folder:
        run_command(
            *("ingest", "--problem", "cluster", "--from", "nats", "--period", "30s"),
            *("--subscriptions", NATS, "--publications", NATS / "published.csv"),
            *("--rate-column", "count", "--bytes-column", "bytes"),
            *("--out", f"{folder}/nats", "--plan-out", f"{folder}/today"),
        )
        print_table("NATS", ["Question", "Answer", "Seconds"], _nats_rows(Path(folder)))


def _nats_rows(folder: Path) -> Iterator[Sequence[object]]:
    three = pubsubopt.load(folder / "nats", machines=3, max_messages="5000/s")
    today = pubsubopt.gap(three, [], plans={"today": folder / "today"}, timeout=0).results
    loads = next(it for it in today if it.method == "today").tables()["loads"]["load"].to_pylist()
    with (NATS / "measured.csv").open() as rows:
        measured = [float(row["in_msgs"]) + float(row["out_msgs"]) for row in csv.DictReader(rows)]
    off = max(abs(ours / real - 1) for ours, real in zip(loads, measured, strict=True))
    yield "Today's loads against the servers' counters", f"within {off:.2%}", ""
    yield "`round-robin` on three servers", _busiest([pubsubopt.solve(three, "round-robin")]), ""
    runs = [pubsubopt.solve(three, timeout=5, seed=seed) for seed in range(10)]
    yield "`auto --timeout 5`, ten seeds", _busiest(runs), _span(runs)
    for backend in ("highs", "ortools", "pulp"):
        runs = [pubsubopt.solve(three, "ilp", backend=backend, seed=seed) for seed in range(3)]
        proofs = sum(run.status == "optimal" for run in runs)
        yield (
            f"`ilp` on `{backend}`, three seeds",
            f"{_busiest(runs)}; {proofs} proven",
            _span(runs),
        )
    for survive in ("none", "machine"):
        run = pubsubopt.solve(
            pubsubopt.load(folder / "nats", max_messages="2400/s", survive=survive)
        )
        answer = f"{run.metrics['machines']} machines, {run.status}"
        yield f"Renting at 2,400 a second, `--survive {survive}`", answer, _span([run])


def _busiest(runs: list[pubsubopt.Result]) -> str:
    peaks = [round(run.metrics["busiest_messages_per_second"]) for run in runs]
    counts = [
        f"{peak:,}" + f" in {peaks.count(peak)} of {len(runs)}" * (len(runs) > 1)
        for peak in sorted({*peaks})
    ]
    return ", ".join(counts)


def _span(runs: list[pubsubopt.Result]) -> str:
    seconds = sorted(work_seconds(run.seconds) for run in runs)
    return " to ".join(dict.fromkeys(f"{it:.1f}" for it in (seconds[0], seconds[-1])))


def accounts(name: str, **parameters: object) -> Any:
    """Each account publishes one topic, and takes its friends'."""
    edges = pyarrow.csv.read_csv(DATA / "twitch" / f"{name}_edges.csv")
    users = pyarrow.csv.read_csv(DATA / "twitch" / f"{name}_target.csv").sort_by("new_id")
    a, b, ids = edges[0].to_numpy(), edges[1].to_numpy(), users["new_id"].to_numpy()
    return pubsubopt.from_tables(
        "cluster",
        topics={"topic": ids, "rate": 1 + users["views"].to_numpy() // users["days"].to_numpy()},
        subscriptions={"subscriber": np.r_[a, b], "topic": np.r_[b, a]},
        publications={"publisher": ids, "topic": ids},
        clients={"client": ids},
        **{"machines": MACHINES, "max_connections": int(1.1 * math.ceil(len(ids) / MACHINES))}
        | parameters,
    )


def _mt_kahypar(library: Any, instance: Any) -> tuple[float, float]:
    """Its quality preset's forwarding by our checker, and its seconds."""
    import mtkahypar

    own, began = instance.messaging, time.perf_counter()
    pins = own.plain + own.published
    nets = [net.tolist() for net in np.split(pins.indices, pins.indptr[1:-1])]
    context = library.context_from_preset(mtkahypar.PresetType.QUALITY)
    context.set_partitioning_parameters(MACHINES, 0.1, mtkahypar.Objective.KM1)
    context.logging = False
    weights = [1] * own.clients, own.rate.astype(int).tolist()
    graph = library.create_hypergraph(context, own.clients, len(nets), nets, *weights)
    machine = graph.partition(context).get_partition()
    seconds = time.perf_counter() - began
    verdict = pubsubopt.check(
        instance, {"connections": {"client": own.client_ids, "machine": machine}}
    )
    assert verdict.valid, verdict.violations
    return verdict.objective, seconds


def twitch() -> None:
    import mtkahypar

    compile_kernels()
    library, savings = mtkahypar.initialize(2), []

    def rows() -> Iterator[Sequence[object]]:
        for name in ("PTBR", "ENGB", "DE"):
            instance = accounts(name, minimise="forwarded")
            theirs, seconds = _mt_kahypar(library, instance)
            ours = pubsubopt.solve(instance, timeout=60)
            savings.append(1 - ours.objective / theirs)
            yield (
                name,
                f"{pubsubopt.solve(instance, 'round-robin').objective:,}",
                f"{theirs:,.0f} in {seconds:.0f} s",
                f"{ours.objective:,}",
                f"{savings[-1]:.1%}",
                f"{ours.bound:,}",
            )
        yield "Mean", "", "", "", f"{statistics.fmean(savings):.1%}", ""

    header = ["Graph", "`round-robin`", "Mt-KaHyPar", "`auto`, 60 s", "Saving", "Bound"]
    print_table("Messages forwarded on 16 machines", header, rows())


def million() -> None:
    """Whole commands, with the plan written. The timeout grows with the size."""
    compile_kernels()

    def rows(folder: str) -> Iterator[Sequence[object]]:
        for clients in (100_000, 1_000_000):
            sizes = {"clients": clients, "topics": clients // 2, "per_subscriber": 12}
            instance = pubsubopt.generate("services", **sizes, machines=100)
            pubsubopt.save(instance, f"{folder}/{clients}", "parquet")
            for flags in (
                ["--method", "round-robin"],
                ["--timeout", 0],
                ["--timeout", clients // 50_000],
                ["--timeout", 0, "--survive", "machine"],
            ):
                command = (
                    "solve",
                    f"{folder}/{clients}",
                    *flags,
                    "--out",
                    f"{folder}/plan",
                    "--json",
                )
                output, seconds, memory = run_command(*command)
                result = json.loads(output)
                yield (
                    instance.describe(),
                    f"`{' '.join(map(str, flags))}`",
                    f"{result['objective']:.1%}",
                    f"{result['bound']:.1%}",
                    f"{seconds:.1f}",
                    f"{memory:.2f}",
                )

    with tempfile.TemporaryDirectory() as folder:
        header = ["Instance", "Flags", "Peak", "Bound", "Seconds", "GB"]
        print_table("100 machines", header, rows(folder))


if __name__ == "__main__":
    run_parts(nats, twitch, million)
