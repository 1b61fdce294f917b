"""Q without its penalty, as the exact solver sees it."""

from dataclasses import dataclass

import numpy as np

from ...._kernels.descent.groups import GroupPenalty
from ...._kernels.model.design import Design
from ...._kernels.model.objective import SmoothPart
from ...._types import Floats, Indices
from ...model.losses import Machine
from ...model.problem import Problem
from .proximal_newton import gradient, minimise


@dataclass(frozen=True)
class Iterate:
    theta: Floats
    unpenalised: float  # Q without its penalty
    gradient: Floats  # of that, with the multipliers as the derivative of a kink
    multipliers: Floats | None = None
    mismatch: float = 0  # how far the multipliers are from being derivatives of the loss


class RowLoss:
    """Any loss, summed over the rows. A kink is rounded around the iterate's multipliers."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.kinked = problem, problem.settings.loss.kinked
        theta, scores = np.zeros((problem.h, problem.m)), np.zeros((problem.h, problem.n))
        # The root mean square of the loss's derivative at 0 sets the scale of all gradients.
        sharp = SmoothPart(problem.objective, scores if self.kinked else None, 1e100)
        pull = sharp.derivatives(scores, theta[:, 0])[1]
        force = problem.settings.C * float(np.linalg.norm(pull)) / problem.n**0.5
        self.gradient_scale = force * np.where(problem.spread > 0, problem.spread, 1)
        # Scores cannot spread much further than the targets, or than the loss can push them.
        reach = float(problem.y.std()) if problem.settings.loss.fits_y else 1.0
        self.residual_unit = min(reach, force / problem.h**0.5)
        for k, machine in enumerate(problem.machines if self.kinked else ()):
            theta[k, 0], pull[k] = _kinked_intercept(machine, problem.y)
        self.start = self.at(theta, pull, scores)

    def scores(self, theta: Floats) -> Floats:
        return theta[:, 1:] @ self.problem.design.array[1:]

    def variance(self, theta: Floats) -> float:
        return np.square(self.scores(theta)).sum() / (self.problem.n - 1)

    def improve(
        self,
        iterate: Iterate,
        rows: Indices,
        penalty: GroupPenalty,
        tolerance: Floats,
        stiffness: float,
    ) -> Iterate:
        """Minimise over these rows of Θ, with the others at 0."""
        problem = self.problem
        design = problem.design if len(rows) == problem.m else Design(problem.design.array[rows])
        smooth = SmoothPart(problem.objective, iterate.multipliers, stiffness / self.residual_unit)
        point = minimise(
            problem, design, smooth, iterate.theta.take(rows, axis=1), penalty, tolerance
        )
        theta = np.zeros_like(iterate.theta)
        theta[:, rows] = point.theta
        return self.at(theta, point.pull, point.scores)

    def at(self, theta: Floats, pull: Floats, scores: Floats) -> Iterate:
        slope = gradient(self.problem, self.problem.design, scores, pull)
        value = self.problem.objective.unpenalised(scores, theta[:, 0])
        if not self.kinked:
            return Iterate(theta, value, slope)
        # Multipliers are derivatives of the loss exactly when another update would not move them.
        probe = SmoothPart(self.problem.objective, pull, 1 / self.residual_unit)
        moved = probe.derivatives(scores, theta[:, 0])[1]
        moved -= pull
        return Iterate(theta, value, slope, pull, float(max(moved.max(), -moved.min())))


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
