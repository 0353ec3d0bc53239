"""The public names as plain data. Run this file to record them in tests/released/surface.json."""

import inspect
import json
from pathlib import Path

import typer.main

import pubsubopt
from pubsubopt.cli.app import app
from pubsubopt.problems.registry import PROBLEMS
from pubsubopt.solvers.problem import find_problem

RECORD = Path(__file__).resolve().parents[1] / "released" / "surface.json"


def surface():
    """Each entry is a line of facts that a later release may add to."""
    found = {"names": pubsubopt.__all__}
    for name in pubsubopt.__all__:
        if inspect.isfunction(function := getattr(pubsubopt, name)):
            found[f"{name}()"] = _arguments(function)
    for name, command in typer.main.get_command(app).commands.items():
        found[name] = [flag for option in command.params for flag in option.opts if "--" in flag]
    for problem in PROBLEMS:
        methods = {method.name: method for method in find_problem(problem).methods}
        options = [f"{name} {key}" for name, method in methods.items() for key in method.options]
        found[f"{problem} methods"] = [*methods, *options, *methods["ilp"].formulations]
    return {key: " | ".join(facts) for key, facts in found.items()}


def _arguments(function):
    def fact(position, argument):
        place = f"{position}: " * (argument.kind == argument.POSITIONAL_OR_KEYWORD)
        return place + str(argument.replace(annotation=argument.empty))

    return [fact(*each) for each in enumerate(inspect.signature(function).parameters.values())]


if __name__ == "__main__":
    RECORD.write_text(json.dumps(surface(), indent=1) + "\n")
