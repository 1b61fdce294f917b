"""Sets up R's least-squares models in the kernels, in the form that costs least.

`rules` defines the models' A and t.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, qr

from ...._kernels.model.design import Design
from ...._kernels.r_solver.surrogate import GramSurrogate, ResidualSurrogate, Surrogate
from ...model.problem import Problem
from .rules import CHECK_RESIDUAL_FLOOR, HINGE_RESIDUAL_FLOOR, R_RULES

# To update a Gram matrix by increments, a machine keeps it and its row weights from so many steps.
STEPS_KEPT_FOR_INCREMENTS = 5


class Recipe(NamedTuple):
    """The constants of A and t. The kernels read the fields by name."""

    variance: float  # s
    ridge: float  # ρ
    floor: float  # R's eps
    gain: float  # a factor on t
    function: str  # φ
    fixed: bool  # whether the weights v are the same at every Θ
    stepwise: bool  # whether each weight takes one of two values
    by_increments: bool  # whether A is built from earlier ones, which takes memory


def gram_allowance(n: int, m: int) -> int:
    """Return how many numbers the Gram matrices may hold: as many as the data, or 128 MB."""
    return max(n * m, 2**24)


def surrogate_for(problem: Problem, gain: float, needs_roots: bool) -> Surrogate:
    """Return the models of all machines, with t multiplied by `gain`.

    They are held as Gram matrices if there are more rows than columns and memory allows, and else
    as residuals. `needs_roots` says that functions of A will be asked for, so that A must be formed
    even then, for one machine at a time.
    """
    n = problem.n
    m = problem.m
    recipe = _recipe(problem, gain)
    if n >= m and problem.h * m * m <= gram_allowance(n, m):
        return GramSurrogate(problem.objective, recipe)
    if not needs_roots:
        return ResidualSurrogate(problem.objective, recipe, reduced=None, basis=None)
    if n >= m - 1:
        return ResidualSurrogate(problem.objective, recipe, reduced=problem.design, basis=None)
    # With more predictors than rows, A acts within the n-dimensional span of the rows.
    basis, coordinates = qr(problem.design.array[1:], mode="economic", check_finite=False)
    reduced = Design(np.ascontiguousarray(np.vstack([np.ones(n), coordinates])))
    return ResidualSurrogate(problem.objective, recipe, reduced, block_diag(1.0, basis.T))


def _recipe(problem: Problem, gain: float) -> Recipe:
    """Collect R's constants for this loss and penalty, and the shortcuts that its weights allow."""
    settings = problem.settings
    loss = settings.loss
    rule = R_RULES[loss.name]
    is_piecewise_quadratic = loss.shape == "quadratic"
    increments_size = STEPS_KEPT_FOR_INCREMENTS * problem.h * (problem.n + problem.m**2)
    increments_fit = increments_size <= gram_allowance(problem.n, problem.m)
    return Recipe(
        variance=rule.s(settings.penalty, problem.n, settings.C),
        ridge=settings.ridge or 0,
        floor=_residual_floor(problem),
        gain=gain,
        function=rule.phi,
        fixed=loss.constant_curvature,
        stepwise=is_piecewise_quadratic,
        by_increments=increments_fit and not is_piecewise_quadratic,
    )


def _residual_floor(problem: Problem) -> float:
    """Return the caller's `eps`, or else R's default. Only a loss with a kink uses it."""
    if problem.settings.eps is not None:
        return problem.settings.eps
    if problem.settings.loss.fits_y:
        return CHECK_RESIDUAL_FLOOR * float(problem.y.std(ddof=1))
    return HINGE_RESIDUAL_FLOOR
