"""A public function's arguments, to checked settings."""

from collections.abc import Mapping
from typing import Any

from .._input.arguments import choice, flag, integer, number
from ..exceptions import warn
from .model.data import Data, check_data
from .model.losses import entry_for
from .model.penalties import ONSETS
from .model.settings import Settings
from .solvers.exact.method import EXACT_SOLVER
from .solvers.r.method import R_SOLVER

MAX_H = 1000


# With the limit on the data's magnitude, this keeps the squares of gradients finite.
MAX_C = 1e20


SOLVERS = {method.name: method for method in (R_SOLVER, EXACT_SOLVER)}
# The defaults of settings that not every function has.
DEFAULTS = {"penalty": "grLasso", "gamma": 3.7, "max_iter": 100, "max_halving": 10, "l1_ratio": 1}
TAKEN_BY = {
    "ridge": "R's solver, with any loss but l2svm and asls",
    "eps": "R's solver, with the losses svm, wsvm and qr",
    **dict.fromkeys(
        ["tol", "standardize", "l1_ratio", "group", "penalty_factor", "weights"], 'solver="exact"'
    ),
}


def check_settings(arguments: Mapping[str, Any]) -> Settings:
    given = DEFAULTS | dict(arguments)
    loss = entry_for(given["loss"])
    solver = SOLVERS[choice("solver", given["solver"], SOLVERS)]
    options, here = solver.options(loss), f'loss="{loss.name}" and solver="{solver.name}"'
    if (search := given.get("line_search")) is not None:
        if flag("line_search", search) and "line_search" not in options:
            warn(f"line_search=True is ignored: R's step halving does not apply to {here}.")
        options["line_search"] = bool(search) and "line_search" in options
    l1_ratio = number("l1_ratio", given["l1_ratio"], or_equal=True)
    if l1_ratio > 1:
        raise ValueError(f"l1_ratio must be from 0 to 1; got {l1_ratio:g}.")
    standardize = given.get("standardize")
    standardize = (
        "standardize" in options if standardize is None else flag("standardize", standardize)
    )
    asked = given | {"standardize": standardize or None, "l1_ratio": l1_ratio < 1 or None}
    for name, takers in TAKEN_BY.items():
        if asked.get(name) is not None and name not in options:
            raise ValueError(f"{name} applies only to {takers}; here {here}.")
    for name in ("ridge", "eps", "tol"):
        if given.get(name) is not None:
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
        standardize=standardize,
        l1_ratio=l1_ratio,
    )


def check_call(arguments: Mapping[str, Any]) -> tuple[Data, Settings]:
    settings = check_settings(arguments)
    return check_data(arguments, settings.loss, settings.solver.minimises_q), settings
