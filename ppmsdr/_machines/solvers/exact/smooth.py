"""Q without its penalty, as the exact solver sees it: from moments, or from the rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ...._kernels.descent.groups import GroupPenalty
from ...._kernels.descent.newton import NewtonModel
from ...._kernels.model.objective import SmoothPart
from ...._kernels.model.square import products
from ...._types import Floats, Indices
from ...model.losses import OVER, TARGET, UNDER, row_terms
from ...model.problem import Problem
from .formula import FormulaPart, FormulaRows
from .model import Patience
from .proximal_newton import Point, ProximalNewton, residuals_at


@dataclass(frozen=True)
class Iterate:
    theta: Floats
    unpenalised: float  # Q without its penalty
    gradient: Floats  # of that, with the multipliers as the derivative of a kink
    scores: Any = None  # Xθ_k without the intercept, if the rows are at hand
    multipliers: Floats | None = None
    derivatives: tuple[Floats, Floats] | None = None  # of a smooth loss: pull and curvature
    mismatch: float = 0  # how far the multipliers are from being derivatives of the loss


class Quadratic:
    """A least-squares loss Σ v (ỹ − f)², which needs only sums over the rows.

    They are `plain`, XᵀX; `grams`, XᵀvX for all machines or each; `moments`, Xᵀvỹ; and `squares`,
    Σ vỹ² over the machines too.
    """

    kinked = False
    newcomers = 1000  # groups that may join the working set at once; its Hessian is at hand

    def __init__(
        self, plain: Floats, grams: Floats, moments: Floats, squares: float, C: float
    ) -> None:
        n = plain[0, 0]
        self.plain, self.hessians = plain, np.multiply(grams, C * (n - 1) / n, order="C")
        self.hessians[:, 1:, 1:] += plain[1:, 1:]
        self.hessians *= 2 / (n - 1)
        self.start = Iterate(np.zeros_like(moments), C / n * squares, -2 * C / n * moments)
        spread = np.sqrt(np.r_[0, np.diag(plain)[1:]] / (n - 1))
        self.gradient_scale = 2 * C * math.sqrt(squares / n) * np.where(spread > 0, spread, 1)

    def covariance(self, iterate: Iterate, span: Floats) -> Floats:
        rows = 1 + np.flatnonzero(iterate.theta[:, 1:].any(axis=0))
        slopes = span.T @ iterate.theta[:, 1:]
        return slopes[:, rows - 1] @ self.plain[rows, 1:] @ slopes.T / (self.plain[0, 0] - 1)

    def improve(
        self,
        iterate: Iterate,
        rows: Indices,
        penalty: GroupPenalty,
        tolerance: Floats,
        stiffness: float,
    ) -> Iterate:
        """Minimise over these rows of Θ, with the others at 0."""
        hessians = (
            self.hessians
            if len(rows) == len(self.plain)
            else self.hessians.take(rows, 1).take(rows, 2)
        )
        theta, part = np.zeros_like(iterate.theta), iterate.theta.take(rows, axis=1)
        NewtonModel(
            hessians, iterate.gradient.take(rows, axis=1), part, penalty, tolerance
        ).minimise()
        theta[:, rows] = part
        return self.at(theta)

    def at(self, theta: Floats) -> Iterate:
        rows: Any = slice(None) if len(self.plain) < 100 else np.flatnonzero(theta.any(axis=0))
        change = (
            theta[:, rows].reshape(len(self.hessians), len(theta) // len(self.hessians), -1)
            @ self.hessians[:, rows]
        )
        slope = self.start.gradient + change.reshape(theta.shape)
        return Iterate(
            theta, self.start.unpenalised + np.vdot(theta, self.start.gradient + slope) / 2, slope
        )


class RowLoss:
    """Any loss, summed over the rows. A kink is rounded around the iterate's multipliers."""

    newcomers = 20

    def __init__(self, problem: Problem, reach: float) -> None:
        """`reach` is the spread of the targets."""
        loss, C = problem.settings.loss, problem.settings.C
        self.problem, self.kinked = problem, loss.kinked
        self.objective: Any = (
            problem.objective if loss.formula is None else FormulaRows(problem, loss.formula)
        )
        kind: Callable[..., Any] = SmoothPart if loss.formula is None else FormulaPart
        self.part = partial(kind, self.objective)
        theta, scores = np.zeros((problem.h, problem.m)), np.zeros((problem.h, problem.n))
        # The root mean square of the loss's derivative at 0 sets the scale of all gradients.
        pull = self.part(scores if self.kinked else None, 1e100).derivatives(scores, theta[:, 0])[1]
        force = C * math.sqrt(
            np.average(np.einsum("ki,ki->i", pull, pull), weights=problem.units.weights_or_none)
        )
        self.gradient_scale = force * np.where(problem.spread > 0, problem.spread, 1)
        # Scores cannot spread much further than the targets, or than the loss can push them.
        self.residual_unit = min(reach, force / problem.h**0.5)
        for k, machine in enumerate(problem.machines if loss.shape == "linear" else ()):
            theta[k, 0], pull[k] = _kinked_intercept(machine, problem)
        self.start = self.at(theta, scores, pull)
        self.newton = ProximalNewton(problem, np.arange(1), Patience(self.kinked))

    def covariance(self, iterate: Iterate, span: Floats) -> Floats:
        scores, weights = span.T @ iterate.scores, self.problem.units.weights_or_none
        return (
            (scores if weights is None else scores * weights)
            @ scores.T
            / (self.problem.total_weight - 1)
        )

    def improve(
        self,
        iterate: Iterate,
        rows: Indices,
        penalty: GroupPenalty,
        tolerance: Floats,
        stiffness: float,
    ) -> Iterate:
        """Minimise over these rows of Θ, with the others at 0."""
        if not np.array_equal(rows, self.newton.rows):
            self.newton = ProximalNewton(self.problem, rows, self.newton.patience)
        smooth = self.part(iterate.multipliers, stiffness / self.residual_unit)
        start = iterate.theta.take(rows, axis=1)
        if iterate.derivatives is None:
            point = Point(start, iterate.scores, *smooth.derivatives(iterate.scores, start[:, 0]))
            slope = None
        else:
            point = Point(start, iterate.scores, iterate.unpenalised, *iterate.derivatives)
            slope = iterate.gradient.take(rows, axis=1)
        point, residuals, slope = self.newton.minimise(smooth, point, slope, penalty, tolerance)
        theta = np.zeros_like(iterate.theta)
        theta[:, rows] = point.theta
        slope = (
            slope if len(rows) == self.problem.m else products(residuals, self.problem.design.array)
        )
        if self.kinked:
            return self.at(theta, point.scores, point.pull, slope)
        return Iterate(
            theta, point.value, slope, point.scores, derivatives=(point.pull, point.curvature)
        )

    def beyond(self, first: Iterate, second: Iterate, length: float) -> Iterate:
        """On the line through two iterates. For least squares the gradient is linear there too."""
        ends = ((end.theta, end.gradient, end.scores) for end in (first, second))
        theta, slope, scores = (b + length * (b - a) for a, b in zip(*ends, strict=True))
        value, pull, curvature = self.part(None, 0).derivatives(scores, theta[:, 0])
        return Iterate(theta, value, slope, scores, derivatives=(pull, curvature))

    def at(
        self, theta: Floats, scores: Floats, pull: Floats, slope: Floats | None = None
    ) -> Iterate:
        if slope is None:
            slope = products(residuals_at(self.problem, scores, pull), self.problem.design.array)
        value = self.objective.unpenalised(scores, theta[:, 0])
        if not self.kinked:
            return Iterate(theta, value, slope, scores)
        # Multipliers are derivatives of the loss exactly when another update would not move them.
        moved = self.part(pull, 1 / self.residual_unit).derivatives(scores, theta[:, 0])[1]
        moved -= pull
        return Iterate(
            theta, value, slope, scores, pull, mismatch=float(max(moved.max(), -moved.min()))
        )


def _kinked_intercept(machine: Floats, problem: Problem) -> tuple[float, Floats]:
    """The best constant f, which is a weighted quantile of the targets, and its multipliers."""
    target, under, over = (
        row_terms(machine[None], problem.y, side)[0] for side in (TARGET, UNDER, OVER)
    )
    weights = (
        np.ones(problem.n)
        if problem.units.weights_or_none is None
        else problem.units.weights_or_none
    )
    order = np.argsort(target)
    # Where a range of constants is equally good, rounding must not choose among them.
    position = np.searchsorted(
        np.cumsum((weights * (under + over))[order]), (1 - 1e-12) * (weights @ under)
    )
    intercept = target[order[min(position, problem.n - 1)]]
    pull = np.where(target > intercept, under, -over)
    # Rows on the kink share what is needed for the multipliers to sum to 0.
    width = (under + over) * (target == intercept)
    return intercept, pull - width * (weights @ pull / (weights @ width))
