"""`lp` at a million pairs, and certificates at twelve million."""

import json
import tempfile
from pathlib import Path

from harness import print_table, run_command, run_parts, work_seconds

import pubsubopt


def lp() -> None:
    def row(problem: str) -> list[object]:
        pubsubopt.solve(pubsubopt.generate("spotify", problem, scale=0.01), "lp")
        instance = pubsubopt.generate("spotify", problem, scale=0.085)
        result = pubsubopt.solve(instance, "lp")
        value = result.metrics["lp_value"]
        figures = [f"{n:,.7g}" if n else "-" for n in (value, result.bound, result.objective)]
        seconds = f"{work_seconds(result.seconds):.0f} s"
        return [f"`{problem}`", *figures, f"{result.gap:.3%}", seconds]

    header = ["Problem", "LP's value", "Bound", "Rounded plan", "Gap", "Time"]
    print_table("spotify, 1M pairs", header, map(row, ("mcss", "maxdatarcvd", "b3m", "fb3m")))


def certificates() -> None:
    def row(problem: str, gap: float, scale: float) -> list[object]:
        with tempfile.TemporaryDirectory() as scratch:
            folder, plan = Path(scratch, "instance"), Path(scratch, "plan")
            pubsubopt.save(pubsubopt.generate("spotify", problem, scale=scale), folder)
            flags = ["--certificate", "--gap", gap, "--out", plan, "--json"]
            _, solving, _ = run_command("solve", folder, *flags)
            output, checking, _ = run_command("check", folder, plan, "--json")
        verdict = json.loads(output)
        ends = verdict["objective"], verdict["bound"]
        times = (f"{seconds:.0f} s" for seconds in (solving, checking))
        return [f"`{problem}`", f"{gap:.2%}", f"{1 - min(ends) / max(ends):.3%}", *times]

    cases = {"mcss": 0.0005, "b3m": 0.005, "fb3m": 0.005, "maxdatarcvd": 0.001}
    for problem, gap in cases.items():
        row(problem, gap, 0.01)
    header = ["Problem", "`--gap`", "Rechecked gap", "`solve`", "`check`"]
    print_table("spotify", header, (row(*case, 1) for case in cases.items()))


if __name__ == "__main__":
    run_parts(lp, certificates)
