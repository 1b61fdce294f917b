"""A public function's arguments, to checked settings."""

from collections.abc import Mapping
from typing import Any

from .._input.arguments import choice, flag, integer, number
from ..exceptions import warn
from .model.losses import LOSSES
from .model.penalties import ONSETS
from .model.settings import Settings
from .solvers.exact.method import EXACT_SOLVER
from .solvers.r.method import R_SOLVER

MAX_H = 1000


# With the limit on the data's magnitude, this keeps the squares of gradients finite.
MAX_C = 1e20


SOLVERS = {method.name: method for method in (R_SOLVER, EXACT_SOLVER)}
# The defaults of settings that not every function has.
DEFAULTS = {"penalty": "grLasso", "gamma": 3.7, "max_iter": 100, "max_halving": 10}
TAKEN_BY = {
    "ridge": "R's solver, with any loss but l2svm and asls",
    "eps": "R's solver, with the losses svm, wsvm and qr",
    "tol": 'solver="exact"',
}


def check_settings(arguments: Mapping[str, Any]) -> Settings:
    given = DEFAULTS | dict(arguments)
    loss = LOSSES[choice("loss", given["loss"], LOSSES)]
    solver = SOLVERS[choice("solver", given["solver"], SOLVERS)]
    options, here = solver.options(loss), f'loss="{loss.name}" and solver="{solver.name}"'
    if (search := given.get("line_search")) is not None:
        if flag("line_search", search) and "line_search" not in options:
            warn(f"line_search=True is ignored: R's step halving does not apply to {here}.")
        options["line_search"] = bool(search) and "line_search" in options
    for name, takers in TAKEN_BY.items():
        if given.get(name) is not None:
            if name not in options:
                raise ValueError(f"{name} applies only to {takers}; here {here}. Leave it out.")
            options[name] = number(name, given[name], or_equal=name == "ridge")
    return Settings(
        loss=loss,
        solver=solver,
        penalty=choice("penalty", given["penalty"], ONSETS),
        H=integer("H", given["H"], 2, MAX_H),
        C=number("C", number("C", given["C"]), 1 / MAX_C, MAX_C),
        gamma=number("gamma", given["gamma"], 2),
        max_iter=integer("max_iter", given["max_iter"], 1),
        line_search=options.get("line_search", False),
        max_halving=integer("max_halving", given["max_halving"], 0),
        ridge=options.get("ridge"),
        eps=options.get("eps"),
        tol=options.get("tol", 0),
    )
