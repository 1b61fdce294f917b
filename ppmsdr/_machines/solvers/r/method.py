"""What R's solver needs and can do."""

from typing import Any

from ...model.losses import Loss
from ...model.problem import Problem
from ...model.settings import Method
from ..base import Solver
from .iteration import RIteration
from .rules import R_RULES
from .stacked import RStackedRegression


def _start(problem: Problem) -> Solver:
    return (RStackedRegression if problem.settings.loss.name == "wlssvm" else RIteration)(problem)


def _algorithm(loss: Loss) -> str:
    return R_RULES[loss.name].algorithm


def _options(loss: Loss) -> dict[str, Any]:
    if loss.name not in R_RULES:
        raise ValueError(f'R\'s solver does not have the loss {loss.name!r}. Use solver="exact".')
    rule = R_RULES[loss.name]
    defaults = {"line_search": rule.line_search, "ridge": rule.ridge}
    taken: dict[str, Any] = {name: value for name, value in defaults.items() if value is not None}
    return taken | ({"eps": None} if loss.kinked else {})


# R's rank counts the eigenvalues of M above 1e-14 of the largest.
R_SOLVER = Method("r", _start, _algorithm, _options, False, null_direction=1e-7, lambda_max=0.1)
