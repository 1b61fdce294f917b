"""Q without its penalty, as the exact solver sees it: from sums, or from the rows.

Both forms have a `start` with no slopes, can `improve` an iterate on a working set, and give the
`covariance` of its scores. Their `gradient_scale` is a typical size of each column's gradient, and
`newcomers` is how many groups may join the working set at once.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ...._kernels.descent.groups import GroupPenalty
from ...._kernels.descent.newton import NewtonModel
from ...._kernels.model.objective import Objective, SmoothPart
from ...._kernels.model.square import products
from ...._types import Floats, Indices
from ...model.losses import OVER, TARGET, UNDER, row_terms
from ...model.problem import Problem
from .formula import FormulaObjective, FormulaPart
from .model import SweepBackoff
from .proximal_newton import Point, ProximalNewton, Smooth, residuals_at

# With fewer columns than this, multiplying by all of them is quicker than picking those in use.
MIN_COLUMNS_TO_PICK = 100
# At this stiffness a kink is as good as not rounded.
RIGID_STIFFNESS = 1e100


class Iterate(NamedTuple):
    """Θ on all columns, with Q's smooth part and its gradient there."""

    theta: Floats
    unpenalised: float  # Q without its penalty, and with no kink rounded
    gradient: Floats  # in which the multipliers stand for the pull of a loss with a kink
    # Only a `RowLoss` has the others.
    scores: Floats = np.empty((0, 0))
    derivatives: tuple[Floats, Floats] | None = None  # the pull and curvature of a smooth loss
    multipliers: Floats | None = None  # of a loss with a kink
    mismatch: float = 0  # how far the multipliers are from being pulls of the loss


class Quadratic:
    """The smooth part under a least-squares loss Σ v(ỹ − f)², which needs only sums over the rows.

    They are `plain_gram` = XᵀX; `grams` = Xᵀ diag(v) X, once for all machines or for each;
    `moments` = Xᵀ(v∘ỹ) for each machine; and `target_squares` = Σ vỹ² over machines and rows.
    """

    kinked = False
    newcomers = 1000  # A large working set costs little, since its Hessian is at hand.

    def __init__(
        self, plain_gram: Floats, grams: Floats, moments: Floats, target_squares: float, C: float
    ) -> None:
        n = plain_gram[0, 0]
        self.plain_gram = plain_gram
        # The Hessians are 2S + (2C/n)·grams. This order of operations needs no temporary.
        self.hessians = np.multiply(grams, C * (n - 1) / n, order="C")
        self.hessians[:, 1:, 1:] += plain_gram[1:, 1:]
        self.hessians *= 2 / (n - 1)
        self.start = Iterate(
            theta=np.zeros_like(moments),
            unpenalised=C / n * target_squares,
            gradient=-2 * C / n * moments,
        )
        spread = np.sqrt(np.r_[0, np.diag(plain_gram)[1:]] / (n - 1))
        force = 2 * C * math.sqrt(target_squares / n)
        self.gradient_scale = force * np.where(spread > 0, spread, 1)

    def covariance(self, iterate: Iterate, span: Floats) -> Floats:
        """Return the covariance matrix of the combinations spanᵀ·scores."""
        n = self.plain_gram[0, 0]
        used = np.flatnonzero(iterate.theta[:, 1:].any(axis=0))
        slopes = span.T @ iterate.theta[:, 1:]
        return slopes[:, used] @ self.plain_gram[1 + used, 1:] @ slopes.T / (n - 1)

    def improve(
        self,
        iterate: Iterate,
        columns: Indices,
        penalty: GroupPenalty,
        tolerance: Floats,
        stiffness: float,
    ) -> Iterate:
        """Minimise Q over some columns, with the others at 0. There is no kink to stiffen."""
        hessians = self.hessians
        if len(columns) < len(self.plain_gram):
            hessians = hessians.take(columns, axis=1).take(columns, axis=2)
        working_theta = iterate.theta.take(columns, axis=1)
        gradient = iterate.gradient.take(columns, axis=1)
        NewtonModel(hessians, gradient, working_theta, penalty, tolerance).minimise()
        theta = np.zeros_like(iterate.theta)
        theta[:, columns] = working_theta
        return self.at(theta)

    def at(self, theta: Floats) -> Iterate:
        """Return the iterate at Θ."""
        used: slice | Indices = slice(None)
        if len(self.plain_gram) >= MIN_COLUMNS_TO_PICK:
            used = np.flatnonzero(theta.any(axis=0))
        n_hessians = len(self.hessians)
        by_hessian = theta[:, used].reshape(n_hessians, len(theta) // n_hessians, -1)
        gradient_change = (by_hessian @ self.hessians[:, used]).reshape(theta.shape)
        gradient = self.start.gradient + gradient_change
        # A quadratic changes by the step times the mean of the gradients at its ends.
        value = self.start.unpenalised + np.vdot(theta, self.start.gradient + gradient) / 2
        return Iterate(theta, value, gradient)


class RowLoss:
    """The smooth part under any loss, summed over the rows whenever it is needed.

    A kink is rounded around the iterate's multipliers. `target_spread` is the standard deviation
    of the machines' targets.
    """

    newcomers = 20

    def __init__(self, problem: Problem, target_spread: float) -> None:
        loss = problem.settings.loss
        self.problem = problem
        self.kinked = loss.kinked
        self.objective: Objective | FormulaObjective
        # It takes the multipliers, or None for a smooth loss, and the stiffness.
        self.smooth_part: Callable[[Floats | None, float], Smooth]
        if loss.formula is None:
            self.objective = problem.objective
            self.smooth_part = partial(SmoothPart, self.objective)
        else:
            self.objective = FormulaObjective(problem, loss.formula)
            self.smooth_part = partial(FormulaPart, self.objective)

        theta = np.zeros((problem.h, problem.m))
        scores = np.zeros((problem.h, problem.n))
        multipliers = scores if self.kinked else None  # They are 0 too, so one array serves.
        unrounded = self.smooth_part(multipliers, RIGID_STIFFNESS)
        pull = unrounded.derivatives(scores, theta[:, 0])[1]  # The curvature is freed at once.

        # The root mean square of the pull at Θ = 0 sets the scale of all gradients.
        mean_square = problem.units.mean(np.einsum("ki,ki->i", pull, pull))
        force = problem.settings.C * math.sqrt(mean_square)
        self.gradient_scale = force * np.where(problem.spread > 0, problem.spread, 1)
        # Scores cannot spread much further than the targets, or than the loss can push them.
        self.residual_unit = min(target_spread, force / problem.h**0.5)

        if loss.shape == "linear":
            for k, machine in enumerate(problem.machines):
                theta[k, 0], pull[k] = _kinked_intercept(machine, problem)
        self.start = self.at(theta, scores, pull)
        intercept_only = np.arange(1)
        self.newton = ProximalNewton(problem, intercept_only, SweepBackoff(self.kinked))

    def covariance(self, iterate: Iterate, span: Floats) -> Floats:
        """Return the covariance matrix of the combinations spanᵀ·scores."""
        units = self.problem.units
        scores = span.T @ iterate.scores
        weighted = scores * units.weights if units.is_weighted else scores
        return weighted @ scores.T / (self.problem.total_weight - 1)

    def improve(
        self,
        iterate: Iterate,
        columns: Indices,
        penalty: GroupPenalty,
        tolerance: Floats,
        stiffness: float,
    ) -> Iterate:
        """Minimise Q over some columns, with the others at 0.

        A kink is rounded with this `stiffness` per residual unit. The pulls at the minimum become
        the new multipliers, which is one step of the augmented Lagrangian method.
        """
        if not np.array_equal(columns, self.newton.columns):
            self.newton = ProximalNewton(self.problem, columns, self.newton.backoff)
        smooth = self.smooth_part(iterate.multipliers, stiffness / self.residual_unit)

        working_theta = iterate.theta.take(columns, axis=1)
        scores = iterate.scores
        if iterate.derivatives is None:
            point = Point(working_theta, scores, *smooth.derivatives(scores, working_theta[:, 0]))
            known_gradient = None
        else:
            point = Point(working_theta, scores, iterate.unpenalised, *iterate.derivatives)
            known_gradient = iterate.gradient.take(columns, axis=1)
        point, residuals, gradient = self.newton.minimise(
            smooth, point, known_gradient, penalty, tolerance
        )

        theta = np.zeros_like(iterate.theta)
        theta[:, columns] = point.theta
        if len(columns) < self.problem.m:  # The other columns' gradients show which should enter.
            gradient = products(residuals, self.problem.design.array)
        if self.kinked:
            return self.at(theta, point.scores, point.pull, gradient)
        return Iterate(
            theta, point.value, gradient, point.scores, derivatives=(point.pull, point.curvature)
        )

    def extrapolate(self, first: Iterate, second: Iterate, length: float) -> Iterate:
        """Return the iterate at second + length·(second − first).

        The loss must be least squares, so that the gradient is linear along that line.
        """
        theta = second.theta + length * (second.theta - first.theta)
        gradient = second.gradient + length * (second.gradient - first.gradient)
        scores = second.scores + length * (second.scores - first.scores)
        value, pull, curvature = self.smooth_part(None, 0).derivatives(scores, theta[:, 0])
        return Iterate(theta, value, gradient, scores, derivatives=(pull, curvature))

    def at(
        self, theta: Floats, scores: Floats, pull: Floats, gradient: Floats | None = None
    ) -> Iterate:
        """Return the iterate at Θ. Under a loss with a kink, the `pull` becomes its multipliers."""
        if gradient is None:
            gradient = products(residuals_at(self.problem, scores, pull), self.problem.design.array)
        intercepts = theta[:, 0]
        value = self.objective.unpenalised(scores, intercepts)
        if not self.kinked:
            return Iterate(theta, value, gradient, scores)
        # Multipliers are pulls of the loss exactly when another update would not move them.
        _, update, _ = self.smooth_part(pull, 1 / self.residual_unit).derivatives(
            scores, intercepts
        )
        update -= pull
        mismatch = float(max(update.max(), -update.min()))
        return Iterate(theta, value, gradient, scores, multipliers=pull, mismatch=mismatch)


def _kinked_intercept(machine: Floats, problem: Problem) -> tuple[float, Floats]:
    """Return the best constant f for one machine with a linear loss, and its multipliers.

    The derivative in f starts at −Σ w·under, and rises by w·(under + over) at each row's target.
    So the best f is a weighted quantile of the targets.
    """
    targets = row_terms(machine[None], problem.y, TARGET)[0]
    under = row_terms(machine[None], problem.y, UNDER)[0]
    over = row_terms(machine[None], problem.y, OVER)[0]
    weights = problem.units.weights
    order = np.argsort(targets)
    rises = np.cumsum((weights * (under + over))[order])
    # Where a range of constants is equally good, rounding must not choose among them.
    position = np.searchsorted(rises, (1 - 1e-12) * (weights @ under))
    intercept = targets[order[min(position, problem.n - 1)]]

    pull = np.where(targets > intercept, under, -over)
    # Rows on the kink share what is needed for the multipliers to sum to 0.
    leeway = np.where(targets == intercept, under + over, 0)
    return intercept, pull - leeway * (weights @ pull / (weights @ leeway))
