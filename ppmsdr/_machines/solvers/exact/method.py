"""What the exact solver needs and can do."""

from typing import Any

import numpy as np

from ...model.losses import Loss
from ...model.penalties import Groups
from ...model.problem import Problem
from ...model.settings import Method
from ..base import Solver
from .smooth import RowLoss
from .solver import ExactSolver


def _start(problem: Problem) -> Solver:
    groups = Groups(np.arange(problem.m + 1), np.r_[0, np.ones(problem.m - 1)])
    return ExactSolver(RowLoss(problem), groups, problem.settings)


def _algorithm(loss: Loss) -> str:
    return "augmented Lagrangian" if loss.kinked else "proximal Newton"


def _options(loss: Loss) -> dict[str, Any]:
    return {"tol": 1e-6}


EXACT_SOLVER = Method(
    "exact", _start, _algorithm, _options, True, null_direction=1e-5, lambda_max=None
)
