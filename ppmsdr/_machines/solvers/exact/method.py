"""What the exact solver needs and can do."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ...._input.data import Data
from ...._input.preparation import Preparation
from ...._input.scaling import standardised
from ...._kernels.model.design import centre
from ...._types import Floats, Indices
from ....r._arrays import quantile
from ...model.losses import TARGET, UNDER, LossEntry, Ranges, row_terms
from ...model.problem import Problem, build_machines, splitting_ranges, units_of
from ...model.settings import Method, Settings
from ..base import Solver
from . import tuning
from .coordinates import EXACT_NULL, Coordinates
from .smooth import Quadratic, RowLoss
from .solver import ExactSolver

# Up to so many columns, least squares works from XᵀX and never goes back to the rows.
MAX_GRAM_COLUMNS = 600


class ExactMethod(Method):
    name, takes_any_table, null_direction, lambda_max = "exact", True, EXACT_NULL, None
    cross_validate = staticmethod(tuning.cross_validate)
    best_lambda = staticmethod(tuning.best_lambda)

    def start(self, data: Data, settings: Settings, rows: Indices) -> Solver:
        return _solver(data, settings, rows)

    def algorithm(self, loss: LossEntry) -> str:
        return "augmented Lagrangian" if loss.kinked else "proximal Newton"

    def defaults(self, loss: LossEntry) -> dict[str, Any]:
        return {"tol": 1e-6, "standardize": True}

    def ranges(self, cutoffs: list[float], y: Floats, is_subset: bool) -> Ranges:
        return splitting_ranges(cutoffs, y[y > y.min()].min(), y.max())

    def saturation(self, data: Data, settings: Settings) -> float:
        if settings.l1_ratio < 1:  # an elastic net never interpolates
            return math.inf
        return data.n if data.units.weights_or_none is None else data.units.weights_or_none.sum()

    def for_bootstrap(self, data: Data, settings: Settings) -> tuple[Data, Settings]:
        # One factorisation solves a ridge, and with weights a row drawn twice is fitted once.
        weights = data.units.weights
        return data.with_units(data.units.with_weights(weights)), replace(
            settings, standardize=False, l1_ratio=0
        )


def _solver(data: Data, settings: Settings, rows: Indices) -> Solver:
    weights, y = data.units.weights_of(rows), data.y[rows]
    total = len(y) if weights is None else weights.sum()
    columns, spread = centre(data.x.values, rows)
    mean = data.x.values[rows[0]] - columns[1:, 0]
    if weights is not None:
        shift = columns[1:] @ (weights / total)
        mean += shift
        columns[1:] -= shift[:, None]
        columns *= np.sqrt(weights)
        spread = np.sqrt(np.einsum("ji,ji->j", columns, columns) / len(y))
    spread = spread[1:] * math.sqrt(len(y) / (total - 1))
    preparation = Preparation.from_moments(data.x.columns, mean, spread)
    coordinates = Coordinates(preparation, data.grouping, settings.standardize)
    scores, _, (y_spread,) = standardised(data.target.winsorised[rows, None], weights)
    coordinates.trend = columns[1:] @ (
        scores[:, 0] if weights is None else scores[:, 0] * np.sqrt(weights)
    )
    columns[1:] *= coordinates.factor[:, None]
    if settings.loss.fits_y:  # its median is taken out to keep digits
        coordinates.y_centre = quantile(y, [0.5], weights)[0]
        coordinates.y_unit = (y_spread or 1) if settings.standardize else 1
        y = (y - coordinates.y_centre) / coordinates.y_unit
    columns = columns[coordinates.order] if coordinates.is_reordered else columns
    problem = Problem(
        columns,
        coordinates.spread,
        y,
        units_of(data, rows),
        build_machines(data, settings, rows),
        settings,
    )
    hessians = problem.h if settings.loss.needs_two_classes else 1
    if (
        settings.loss.constant_curvature
        and hessians * problem.m**2 <= 9 * MAX_GRAM_COLUMNS**2
        and problem.m <= MAX_GRAM_COLUMNS
    ):
        return ExactSolver(_summed(problem), coordinates, settings)
    reach = (y_spread or 1) / coordinates.y_unit if settings.loss.fits_y else 1
    return ExactSolver(RowLoss(problem, reach), coordinates, settings)


def _summed(problem: Problem) -> Quadratic:
    X, weights = problem.design.array, problem.units.weights_or_none
    plain = X @ X.T
    pulls = row_terms(problem.machines, problem.y, TARGET)
    grams = plain[None]
    squares = problem.h * problem.total_weight
    if problem.settings.loss.needs_two_classes:
        sides = row_terms(problem.machines, problem.y, UNDER)
        pulls *= sides
        grams = problem.design.grams(sides, 0)
        squares = grams[:, 0, 0].sum()
    if weights is not None:
        pulls *= X[0]
    return Quadratic(plain, grams, pulls @ X.T, squares, problem.settings.C)
