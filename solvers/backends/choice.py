"""The backends by name. Importing this module imports none of them."""

from ...core.errors import InputError, unknown_name

BACKENDS = ("highs", "ortools", "pulp")

_PULP_NAMES = {
    "cbc": ("COIN_CMD", "PULP_CBC_CMD"),
    "gurobi": ("GUROBI", "GUROBI_CMD"),
    "cplex": ("CPLEX_PY", "CPLEX_CMD"),
}


def pulp_name(solver: str) -> str:
    """PuLP's own name for an installed solver, from that name in any case or from a short one."""
    if solver.lower() == "highs":
        return "HiGHS"
    import pulp

    installed = {name.lower(): name for name in pulp.listSolvers(onlyAvailable=True)}
    for name in _PULP_NAMES.get(solver.lower(), (solver,)):
        if name.lower() in installed:
            return installed[name.lower()]
    known = [*_PULP_NAMES, *map(str.lower, pulp.listSolvers())]
    if solver.lower() not in known:
        raise InputError(unknown_name("solver of PuLP", solver, known))
    raise InputError(
        f"PuLP cannot reach the solver {solver!r} here. It has: {', '.join(installed.values())}"
    )
