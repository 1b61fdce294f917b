"""Chooses how R's quadratic models are held, and searches λ for R's two solvers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, qr

from ...._kernels.model.design import Design
from ...._kernels.r_solver.surrogate import GramSurrogate, ResidualSurrogate, Surrogate
from ...model.problem import Problem
from ..base import Solution
from .rules import CHECK_FLOOR, HINGE_FLOOR, R_RULES


def gram_allowance(n: int, m: int) -> int:
    """How many numbers the Gram matrices may hold: as many as the data, or 128 MB."""
    return max(n * m, 2**24)


class Recipe(NamedTuple):
    """The constants of A and t, as the kernels read them."""

    variance: float
    ridge: float
    floor: float
    gain: float
    function: str
    fixed: bool  # the weights v do not depend on Θ
    stepwise: bool  # each weight takes one of two values
    by_increments: bool  # other weights are compared with earlier ones, which takes memory


def surrogate_for(problem: Problem, gain: float, needs_roots: bool) -> Surrogate:
    settings, n, m = problem.settings, problem.n, problem.m
    loss, rule = settings.loss, R_RULES[settings.loss.name]
    floor = settings.eps or (
        CHECK_FLOOR * float(problem.y.std(ddof=1)) if loss.fits_y else HINGE_FLOOR
    )
    variance = None if settings.penalty == rule.matches_q_for else rule.variance
    # Increments take each machine's weights and Gram matrix now, and at four earlier steps.
    has_room = 5 * problem.h * (n + m * m) <= gram_allowance(n, m)
    recipe = Recipe(
        variance=variance or problem.n / settings.C,
        ridge=settings.ridge or 0,
        floor=floor,
        gain=gain,
        function=rule.function,
        fixed=loss.constant_curvature,
        stepwise=loss.shape == "quadratic",
        by_increments=loss.shape != "quadratic" and has_room,
    )
    if n >= m and problem.h * m * m <= gram_allowance(n, m):
        return GramSurrogate(problem.objective, recipe)
    if not needs_roots:
        return ResidualSurrogate(problem.objective, recipe, None, None)
    if n >= m - 1:
        return ResidualSurrogate(problem.objective, recipe, problem.design, None)
    # With more predictors than rows, A acts within the n-dimensional span of the rows.
    basis, coordinates = qr(problem.design.array[1:], mode="economic", check_finite=False)
    reduced = Design(np.ascontiguousarray(np.vstack([np.ones(n), coordinates])))
    return ResidualSurrogate(problem.objective, recipe, reduced, block_diag(1.0, basis.T))


def search_lambda_max(solve: Callable[[float], Solution]) -> float:
    """The first sweep gives a guess. It is off where R's penalised intercepts move."""

    def selects(lambda_: float) -> bool:
        return not solve(lambda_).empty

    guess = solve(np.finfo(float).max ** 0.5).entry * (1 + 1e-9)
    if not 0 < guess < np.inf:
        return 0.0
    rising = selects(guess)
    near = guess
    for stride in 1.001 ** (2.0 ** np.arange(14)):
        far = near * stride if rising else near / stride
        if selects(far) != rising:
            break
        near = far
    else:
        return guess
    low, high = sorted([near, far])
    while high > 1.0011 * low:
        middle = (low * high) ** 0.5
        low, high = (middle, high) if selects(middle) else (low, middle)
    return float(high)
