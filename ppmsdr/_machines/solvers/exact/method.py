"""What the exact solver needs and can do, and how it is set up for some rows."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ...._input.data import Data
from ...._input.preparation import Preparation
from ...._input.scaling import standardised
from ...._input.units import SamplingUnits
from ...._kernels.model.design import centre
from ...._types import Floats, Indices
from ....r._arrays import quantile
from ...model.losses import TARGET, UNDER, LossEntry, Ranges, row_terms
from ...model.problem import Problem, build_machines, splitting_ranges, units_of
from ...model.settings import Method, Settings
from ..base import Solver
from . import tuning
from .coordinates import EXACT_NULL_DIRECTION, Coordinates
from .smooth import Quadratic, RowLoss
from .solver import ExactSolver

# Up to so many columns, least squares works from XᵀX and never goes back to the rows.
MAX_SUMMED_COLUMNS = 600
# Under wlssvm each machine has its own such matrix. The default nine of them always fit.
MAX_SUMMED_ENTRIES = 9 * MAX_SUMMED_COLUMNS**2


class ExactMethod(Method):
    """The minimiser of Q, with its defaults and its rule for choosing λ."""

    name = "exact"
    takes_any_table = True
    null_direction = EXACT_NULL_DIRECTION
    lambda_max = None

    cross_validate = staticmethod(tuning.cross_validate)
    best_lambda = staticmethod(tuning.best_lambda)

    def start(self, data: Data, settings: Settings, rows: Indices) -> Solver:
        return _solver_for_rows(data, settings, rows)

    def algorithm(self, loss: LossEntry) -> str:
        return "augmented Lagrangian" if loss.kinked else "proximal Newton"

    def defaults(self, loss: LossEntry) -> dict[str, Any]:
        return {"tol": 1e-6, "standardize": True}

    def ranges(self, cutoffs: list[float], y: Floats, is_subset: bool) -> Ranges:
        return splitting_ranges(cutoffs, second_lowest=y[y > y.min()].min(), highest=y.max())

    def saturation(self, data: Data, settings: Settings) -> float:
        if settings.l1_ratio < 1:  # An elastic net never interpolates.
            return math.inf
        return data.units.weights.sum()

    def for_bootstrap(self, data: Data, settings: Settings) -> tuple[Data, Settings]:
        # With explicit weights, a row that is drawn twice is fitted once.
        weighted = data.with_units(data.units.with_weights(data.units.weights))
        # A pure ridge is solved by one factorisation.
        return weighted, replace(settings, standardize=False, l1_ratio=0)


def _solver_for_rows(data: Data, settings: Settings, rows: Indices) -> ExactSolver:
    """Put some rows into the solver's coordinates, and choose how it sees the loss."""
    units = units_of(data, rows)
    columns, preparation = _centred_columns(data, rows, units)
    trend, y_spread = _trend(columns, data.target.winsorised[rows], units)

    y = data.y[rows]
    if settings.loss.fits_y:
        (y_centre,) = quantile(y, [0.5], units.weights_or_none)  # Taking it out keeps digits.
        y_unit = y_spread if settings.standardize else 1.0
        y = (y - y_centre) / y_unit
        target_spread = y_spread / y_unit
    else:  # The targets are ±1.
        y_centre = 0.0
        y_unit = 1.0
        target_spread = 1.0

    coordinates = Coordinates(
        preparation, data.grouping, settings.standardize, trend, y_centre, y_unit
    )
    columns[1:] *= coordinates.scale[:, None]
    if coordinates.is_reordered:
        columns = columns[coordinates.order]

    machines = build_machines(data, settings, rows)
    problem = Problem(columns, coordinates.spread, y, units, machines, settings)
    smooth = _summed(problem) if _can_be_summed(problem) else RowLoss(problem, target_spread)
    return ExactSolver(smooth, coordinates, settings)


def _centred_columns(data: Data, rows: Indices, units: SamplingUnits) -> tuple[Floats, Preparation]:
    """Return Xᵀ for some rows, and a preparation with their means and standard deviations.

    X is a column of ones and the centred predictors, with each row times the root of its weight.
    """
    n = len(rows)
    columns, root_mean_squares = centre(data.x.values, rows)
    mean = data.x.values[rows[0]] - columns[1:, 0]
    total_weight = n
    if units.is_weighted:
        total_weight = units.weights.sum()
        shift = columns[1:] @ (units.weights / total_weight)  # from the plain to the weighted mean
        mean += shift
        columns[1:] -= shift[:, None]
        columns *= np.sqrt(units.weights)
        root_mean_squares = np.sqrt(np.einsum("ji,ji->j", columns, columns) / n)
    spread = root_mean_squares[1:] * math.sqrt(n / (total_weight - 1))
    return columns, Preparation.from_moments(data.x.columns, mean, spread)


def _trend(columns: Floats, y: Floats, units: SamplingUnits) -> tuple[Floats, float]:
    """Return each centred column's sum of products with the standardised y, and y's spread.

    `columns` is Xᵀ. The spread is the standard deviation, or 1 if y is constant.
    """
    scaled, _, (spread,) = standardised(y[:, None], units.weights_or_none)
    scaled = scaled[:, 0]
    if units.is_weighted:
        scaled = scaled * np.sqrt(units.weights)
    return columns[1:] @ scaled, spread or 1.0


def _can_be_summed(problem: Problem) -> bool:
    """Say whether the loss is least squares, with Gram matrices that are small enough."""
    loss = problem.settings.loss
    n_grams = problem.h if loss.needs_two_classes else 1
    return (
        loss.constant_curvature
        and problem.m <= MAX_SUMMED_COLUMNS
        and n_grams * problem.m**2 <= MAX_SUMMED_ENTRIES
    )


def _summed(problem: Problem) -> Quadratic:
    """Reduce a least-squares problem to its sums over the rows. The targets are ±1."""
    columns = problem.design.array
    plain_gram = columns @ columns.T
    weighted_targets = row_terms(problem.machines, problem.y, TARGET)
    if problem.settings.loss.needs_two_classes:
        class_weights = row_terms(problem.machines, problem.y, UNDER)
        weighted_targets *= class_weights
        grams = problem.design.grams(class_weights, 0)
        target_squares = grams[:, 0, 0].sum()
    else:
        grams = plain_gram[None]
        target_squares = problem.h * problem.total_weight
    if problem.units.is_weighted:
        weighted_targets *= columns[0]  # X holds one root of each row's weight, and this the other.
    moments = weighted_targets @ columns.T
    return Quadratic(plain_gram, grams, moments, target_squares, problem.settings.C)
