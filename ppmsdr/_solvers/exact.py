"""The solver that minimises Q.

An iteration picks a working set of predictors and takes proximal Newton steps on it. A loss with
a kink is rounded, and each iteration also updates the multipliers that undo the rounding (the
augmented Lagrangian method). SCAD and MCP descend from the lasso's solution at the same λ, so a
fit does not depend on which other λ were solved before it.
"""

from dataclasses import dataclass

import numpy as np

from .._kernels.design import Design
from .._kernels.objective import SmoothPart
from .._kernels.quadratic import penalty_of, violations
from .._model.losses import Machine
from .._model.penalties import Penalty
from .._model.problem import Problem
from .._types import Floats, Indices
from . import proximal_newton
from .proximal_newton import ROUNDING
from .solution import Solution

# Violations are relative to λ, but to no less than this share of a column's gradient scale.
SMALLEST_UNIT = 1e-3
# Predictors that may join the working set at once, or half its size if that is more.
NEWCOMERS = 20
# The curvature of a rounded kink, per residual unit: at the start, its growth, and its limit.
FIRST_STIFFNESS, STIFFENING, MAX_STIFFNESS = 10.0, 4.0, 1e6
# The relative rise in Q that a converged iterate may show over an unconverged one.
SLACK = 1e-10


@dataclass(frozen=True)
class Iterate:
    theta: Floats
    unpenalised: float  # Q without its penalty
    gradient: Floats  # of Q's smooth part, with the multipliers as the kink's derivative
    multipliers: Floats | None
    mismatch: float  # how far the multipliers are from being derivatives of the loss

    def value(self, penalty: Penalty) -> float:
        return self.unpenalised + penalty_of(self.theta, penalty)


class ExactSolver:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.settings = problem.settings
        self.kinked = self.settings.loss.shape == "linear"
        theta = np.zeros((problem.h, problem.m))
        scores = np.zeros((problem.h, problem.n))

        # The root mean square of the loss's derivative at 0 sets the scale of all gradients.
        sharp = SmoothPart(problem.objective, scores if self.kinked else None, 1e100)
        pull = sharp.derivatives(scores, theta[:, 0])[1]
        force = self.settings.C * float(np.linalg.norm(pull)) / problem.n**0.5
        self.gradient_scale = force * np.where(problem.spread > 0, problem.spread, 1)
        # Scores cannot spread much further than the targets, or than the loss can push them.
        reach = float(problem.y.std()) if self.settings.loss.varies == "level" else 1.0
        self.residual_unit = min(reach, force / problem.h**0.5)

        if self.kinked:
            for k, machine in enumerate(problem.machines):
                theta[k, 0], pull[k] = _kinked_intercept(machine, problem.y)
            self.null = self._iterate(theta, scores, pull)
        else:
            start = Iterate(theta, np.nan, theta, None, 0)
            unit = self.gradient_scale * 1e-12
            self.null = self._improve(start, np.arange(1), self.settings.penalty_at(1), unit, 0)
        self.ceiling = _largest_row(self.null.gradient)
        self.null_value = self.null.unpenalised
        self.lasso = self.null

    def solve(self, lambda_: float) -> Solution:
        penalty = self.settings.penalty_at(lambda_)
        self.lasso, values, optimality = self._descend(self.lasso, penalty.as_lasso())
        iterate = self.lasso
        if not penalty.convex:
            iterate, values, optimality = self._descend(iterate, penalty)
        theta = iterate.theta.copy()
        theta[:, 0] += self.problem.shift
        status = "converged" if optimality < self.settings.tol else "max.iter"
        return Solution(theta, len(values), status, self.ceiling, values, None, optimality)

    def lambda_max(self) -> float:
        """Rows that sit on the kink can choose their multipliers, which lowers the ceiling.

        Any non-empty fit B shows that λ must reach the loss that B saves per unit of Σ‖B_j‖.
        Raising λ to that bound is Newton's method for the λ at which B vanishes.
        """
        if not self.kinked or self.ceiling == 0:
            return self.ceiling
        lambda_, floor, bounded = self.ceiling / 1.001, 1e-5 * self.ceiling, False
        while floor < lambda_ < self.ceiling:
            lasso = self.settings.penalty_at(lambda_).as_lasso()
            iterate = self._descend(self.null, lasso)[0]
            if not iterate.theta[:, 1:].any():
                self.lasso = self.null = iterate
                self.ceiling = lambda_
                if bounded:
                    break
                lambda_ /= 2
                continue
            variance = np.square(self._scores(iterate.theta)).sum() / (self.problem.n - 1)
            saved = self.null_value - iterate.value(lasso) + variance
            lambda_ *= 1.001 * (1 + max(saved, 0) / penalty_of(iterate.theta, lasso))
            bounded = True
        return self.ceiling if lambda_ > floor else 0.0

    def _descend(self, iterate: Iterate, penalty: Penalty) -> tuple[Iterate, list[float], float]:
        """Return the best iterate, the lowest Q after each iteration, and the optimality."""
        goal = tol = self.settings.tol
        unit = np.clip(penalty.lambda_, SMALLEST_UNIT * self.gradient_scale, self.gradient_scale)
        stiffness = FIRST_STIFFNESS
        violation, optimality = self._judge(iterate, penalty, unit)
        best, best_optimality, lowest = iterate, optimality, iterate.value(penalty)
        # For a concave penalty, reaching the lasso's solution counts as the first iteration.
        values = [] if penalty.convex and optimality >= tol else [lowest]
        while best_optimality >= tol and len(values) < self.settings.max_iter:
            rows, complete = self._working_set(iterate, violation, penalty)
            aim = 0.3 * goal if complete else max(0.3 * goal, 0.01 * min(optimality, 1))
            if self.kinked:
                aim = max(aim, 0.1 * min(optimality, 1) / stiffness**0.5)
            iterate = self._improve(iterate, rows, penalty, aim * unit, stiffness)
            violation, optimality = self._judge(iterate, penalty, unit)
            value = iterate.value(penalty)
            if complete and iterate.mismatch >= goal:
                stiffness = min(stiffness * STIFFENING, MAX_STIFFNESS)

            # While a kink is rounded, Q can rise, and slopes that should be 0 are only small.
            # So an iterate must beat the best one, which may need more than the tolerance.
            settled = optimality < 1e-3 * tol
            if value < lowest or (optimality < tol and value <= lowest * (1 + SLACK)):
                best, best_optimality, lowest = iterate, optimality, value
            elif optimality < goal:
                goal = max(goal / 10, 1e-4 * tol)
                if settled:  # in another basin of a concave penalty
                    iterate, goal = best, tol
                    violation, optimality = self._judge(iterate, penalty, unit)
                    stiffness = min(stiffness * STIFFENING, MAX_STIFFNESS)
            if self.kinked and optimality < tol and value >= self.null_value * (1 - ROUNDING):
                null = self._iterate(
                    self.null.theta, self._scores(self.null.theta), iterate.multipliers
                )
                null_optimality = self._judge(null, penalty, unit)[1]
                if null_optimality < tol or not settled:
                    best, best_optimality, lowest = null, null_optimality, self.null_value
                    goal = max(goal / 10, 1e-4 * tol)
            values.append(lowest)
        return best, values, best_optimality

    def _judge(self, iterate: Iterate, penalty: Penalty, unit: Floats) -> tuple[Floats, float]:
        violation = violations(iterate.theta, iterate.gradient, penalty) / unit
        return violation, max(float(violation.max()), iterate.mismatch)

    def _scores(self, theta: Floats) -> Floats:
        return theta[:, 1:] @ self.problem.design.array[1:]

    def _working_set(
        self, iterate: Iterate, violation: Floats, penalty: Penalty
    ) -> tuple[Indices, bool]:
        """The non-zero rows and those nearest to entering, and whether all violators are in."""
        nonzero = np.asarray(iterate.theta.any(axis=0))
        nonzero[0] = True
        room = max(NEWCOMERS, np.count_nonzero(nonzero) // 2)
        # The distance past the threshold, in units that do not depend on a column's scale.
        sizes = np.linalg.norm(iterate.gradient, axis=0)
        near = np.flatnonzero(~nonzero & (sizes > 0.9 * penalty.lambda_))
        excess = (sizes[near] - penalty.lambda_) / self.gradient_scale[near]
        nonzero[near[np.argsort(-excess, kind="stable")[:room]]] = True
        if 2 * np.count_nonzero(nonzero) > self.problem.m:
            return np.arange(self.problem.m), True  # cheaper than copying most of the columns
        return np.flatnonzero(nonzero), not (violation[~nonzero] > self.settings.tol).any()

    def _improve(
        self, iterate: Iterate, rows: Indices, penalty: Penalty, tolerance: Floats, stiffness: float
    ) -> Iterate:
        problem = self.problem
        design = problem.design if len(rows) == problem.m else Design(problem.design.array[rows])
        smooth = SmoothPart(problem.objective, iterate.multipliers, stiffness / self.residual_unit)
        start = iterate.theta.take(rows, axis=1)
        point = proximal_newton.minimise(problem, design, smooth, start, penalty, tolerance[rows])
        theta = np.zeros_like(iterate.theta)
        theta[:, rows] = point.theta
        return self._iterate(theta, point.scores, point.pull)

    def _iterate(self, theta: Floats, scores: Floats, pull: Floats | None) -> Iterate:
        assert pull is not None
        gradient = proximal_newton.gradient(self.problem, self.problem.design, scores, pull)
        value = self.problem.objective.unpenalised(scores, theta[:, 0])
        if not self.kinked:
            return Iterate(theta, value, gradient, None, 0)
        # Multipliers are derivatives of the loss exactly when another update would not move them.
        probe = SmoothPart(self.problem.objective, pull, 1 / self.residual_unit)
        moved = probe.derivatives(scores, theta[:, 0])[1]
        moved -= pull
        return Iterate(theta, value, gradient, pull, float(max(moved.max(), -moved.min())))


def _largest_row(gradient: Floats) -> float:
    return float(np.linalg.norm(gradient[:, 1:], axis=0).max())


def _kinked_intercept(machine: Machine, y: Floats) -> tuple[float, Floats]:
    """The best constant f, which is a weighted quantile of the targets, and its multipliers."""
    inside = (machine.lower <= y) & (y < machine.upper)
    target, under, over = np.where(inside, np.c_[machine.inside].T, np.c_[machine.outside].T)
    target = target + machine.follows * y
    order = np.argsort(target)
    position = np.searchsorted(np.cumsum((under + over)[order]), under.sum())
    intercept = target[order[min(position, len(y) - 1)]]
    pull = np.where(target > intercept, under, -over)
    # Rows on the kink share what is needed for the multipliers to sum to 0.
    width = (under + over) * (target == intercept)
    return intercept, pull - width * (pull.sum() / width.sum())
