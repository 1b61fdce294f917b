"""What R's solver needs and can do."""

from typing import Any

from ...._kernels.model.design import centre
from ...._types import Indices
from ...model.data import Data
from ...model.losses import LossEntry
from ...model.problem import Problem, build_machines
from ...model.settings import Method, Settings
from ...subspace import R_NULL
from ..base import Solver
from .iteration import RIteration
from .rules import R_RULES
from .stacked import RStackedRegression


def _start(data: Data, settings: Settings, rows: Indices) -> Solver:
    machines = build_machines(data, settings, rows)
    problem = Problem(*centre(data.x.values, rows), data.y[rows], machines, settings)
    return (RStackedRegression if settings.loss.name == "wlssvm" else RIteration)(problem)


def _algorithm(loss: LossEntry) -> str:
    return R_RULES[loss.name].algorithm


def _options(loss: LossEntry) -> dict[str, Any]:
    if loss.name not in R_RULES:
        raise ValueError(f'R\'s solver does not have the loss {loss.name!r}. Use solver="exact".')
    rule = R_RULES[loss.name]
    defaults = {"line_search": rule.line_search, "ridge": rule.ridge}
    taken: dict[str, Any] = {name: value for name, value in defaults.items() if value is not None}
    return taken | ({"eps": None} if loss.kinked else {})


R_SOLVER = Method("r", _start, _algorithm, _options, False, null_direction=R_NULL, lambda_max=0.1)
