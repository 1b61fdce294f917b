"""What the exact solver needs and can do."""

import math
from typing import Any

import numpy as np

from ...._input.scaling import standardised
from ...._kernels.model.design import centre
from ...._types import Indices
from ....r._arrays import quantile
from ...model.data import Data
from ...model.losses import TARGET, UNDER, LossEntry, row_terms
from ...model.problem import Problem, build_machines
from ...model.settings import Method, Settings
from ..base import Solver
from .coordinates import EXACT_NULL, Coordinates
from .smooth import Quadratic, RowLoss
from .solver import ExactSolver

# Up to so many columns, least squares works from XᵀX and never goes back to the rows.
MAX_GRAM_COLUMNS = 600


def _start(data: Data, settings: Settings, rows: Indices) -> Solver:
    weights, y, tame = data.weights_of(rows), data.y[rows], data.tame_y[rows]
    total = len(y) if weights is None else weights.sum()
    columns, spread = centre(data.x.values, rows)
    if weights is not None:
        columns[1:] -= (columns[1:] @ (weights / total))[:, None]
        columns *= np.sqrt(weights)
        spread = np.sqrt(np.einsum("ji,ji->j", columns, columns) / len(y))
    spread = spread[1:] * math.sqrt(len(y) / (total - 1))
    coordinates = Coordinates(
        spread, data.x.values[rows[0]], data.x.columns, data.grouping, settings.standardize
    )
    scores, _, (y_spread,) = standardised(tame[:, None], weights)
    coordinates.trend = columns[1:] @ (
        scores[:, 0] if weights is None else scores[:, 0] * np.sqrt(weights)
    )
    columns[1:] *= coordinates.factor[:, None]
    if settings.loss.fits_y:  # its median is taken out to keep digits
        coordinates.y_centre = quantile(y, [0.5], weights)[0]
        coordinates.y_unit = y_spread if settings.standardize else 1
        y = (y - coordinates.y_centre) / coordinates.y_unit
    columns = columns[coordinates.order] if coordinates.is_reordered else columns
    problem = Problem(
        columns, coordinates.spread, y, build_machines(data, settings, rows), settings, weights
    )
    hessians = problem.h if settings.loss.needs_two_classes else 1
    if (
        settings.loss.constant_curvature
        and hessians * problem.m**2 <= 9 * MAX_GRAM_COLUMNS**2
        and problem.m <= MAX_GRAM_COLUMNS
    ):
        return ExactSolver(_summed(problem), coordinates, settings)
    reach = y_spread / coordinates.y_unit if settings.loss.fits_y else 1
    return ExactSolver(RowLoss(problem, reach), coordinates, settings)


def _summed(problem: Problem) -> Quadratic:
    X, weights = problem.design.array, problem.weights
    plain = X @ X.T
    pulls = row_terms(problem.machines, problem.y, TARGET)
    grams = plain[None]
    squares = problem.h * problem.total
    if problem.settings.loss.needs_two_classes:
        sides = row_terms(problem.machines, problem.y, UNDER)
        pulls *= sides
        grams = problem.design.grams(sides, 0)
        squares = grams[:, 0, 0].sum()
    if weights is not None:
        pulls *= X[0]
    return Quadratic(plain, grams, pulls @ X.T, squares, problem.settings.C)


def _algorithm(loss: LossEntry) -> str:
    return "augmented Lagrangian" if loss.kinked else "proximal Newton"


def _options(loss: LossEntry) -> dict[str, Any]:
    return {"tol": 1e-6} | dict.fromkeys(
        ["standardize", "l1_ratio", "group", "penalty_factor", "weights"]
    )


EXACT_SOLVER = Method(
    "exact", _start, _algorithm, _options, True, null_direction=EXACT_NULL, lambda_max=None
)
