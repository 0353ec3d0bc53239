"""The exit codes."""

FAILED_CHECK = 1
BAD_INPUT = 2

BY_STATUS = {"optimal": 0, "feasible": 0, "violated": FAILED_CHECK, "infeasible": 3, "unknown": 4}
