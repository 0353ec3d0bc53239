"""The size of the HTML report on large instances."""

from pathlib import Path
from tempfile import TemporaryDirectory

from harness import print_table, run_parts

import pubsubopt

CASES = [
    ("spotify", "mcss", "gsp-cbp", {}),
    ("spotify", "maxdatarcvd", "gs", {}),
    ("spotify", "b3m", "greedy", {}),
    ("overlay", "wtco", "dcmaw", {"nodes": 3000}),
    ("hot-spots", "sa", "gr", {}),
]


def sizes() -> None:
    def row(family: str, problem: str, method: str, knobs: dict[str, int]) -> list[str]:
        instance = pubsubopt.generate(family, problem, **knobs)
        with TemporaryDirectory() as folder:
            page = Path(folder) / "report.html"
            pubsubopt.report(pubsubopt.solve(instance, method), page)
            size = f"{page.stat().st_size / 1000:,.0f} kB"
        return [f"`{problem}`", f"`{method}`", f"`{family}`: {instance.describe()}", size]

    header = ["Problem", "Method", "Instance", "Page"]
    print_table("The report of one solve", header, (row(*case) for case in CASES))


if __name__ == "__main__":
    run_parts(sizes)
