"""The quadratic model of Q at a point, and the cheapest way to minimise it."""

import math
from functools import cached_property

import numpy as np

from ...._kernels.descent.anderson import Anderson
from ...._kernels.descent.groups import GroupPenalty
from ...._kernels.descent.newton import NewtonModel
from ...._kernels.descent.residual import ResidualModel
from ...._kernels.model.design import Design
from ...._kernels.model.square import products
from ...._types import Floats
from ...model.problem import Problem

# Sweeps are judged by their rate after so many.
TRIAL_SWEEPS = 9
# Sweeps on residuals are tried first if at least so many of them cost no more than the Hessians.
LEAST_SWEEPS = 15
# Hessians with more entries than this are never formed.
MAX_HESSIAN_ENTRIES, MAX_SWEEPS = 2**24, 2000


class Patience:
    """After sweeps have crawled, they are skipped for some models: twice as many each time."""

    def __init__(self, kinked: bool) -> None:
        self.wait, self.pause = math.inf if kinked else 0, 2  # a rounded kink is too stiff for them

    def allows(self) -> bool:
        self.wait -= 1
        return self.wait < 0

    def lose(self) -> None:
        self.wait = self.pause = 2 * self.pause


class Model:
    """H_k = Xᵀ diag(v_k) X + 2S, where v is the loss's curvature times C/n."""

    def __init__(
        self, problem: Problem, design: Design, curvature: Floats, patience: Patience
    ) -> None:
        self.patience = patience
        loss, self.problem, self.design = problem.settings.loss, problem, design
        shared = loss.constant_curvature and not loss.needs_two_classes
        self.v = (
            problem.settings.C / problem.total_weight * (curvature[:1] if shared else curvature)
        )
        self.variance = 2 / (problem.total_weight - 1)
        self.hessians: Floats | None = None
        # S does not bend the intercept, and nor does a loss that is straight at every row.
        steepest = self.v.max(axis=1)
        steepest[steepest == 0] = steepest.max() or problem.settings.C / problem.total_weight
        self.least_bend = 1e-2 * problem.total_weight / problem.n * steepest

    def minimiser(
        self, theta: Floats, residuals: Floats, slope: Floats, penalty: GroupPenalty, aim: Floats
    ) -> Floats:
        """From `theta`, where the gradient is `slope`, or Xᵀ `residuals`."""
        (m, n), target, count = self.design.array.shape, theta.copy(), len(self.v)
        if self.hessians is None:
            is_huge = count * m * m > max(MAX_HESSIAN_ENTRIES, m * n)
            # A sweep moves a group by less the wider it is.
            sweeps = int(count * m / (4 * len(theta)) * (1 + 3 * m / n) / penalty.widths().mean())
            if is_huge or (sweeps >= LEAST_SWEEPS and self.patience.allows()):
                residuals = residuals.copy()
                if (
                    self._sweep(target, residuals, penalty, aim, math.inf if is_huge else sweeps)
                    or is_huge
                ):
                    return target
                self.patience.lose()
                slope = products(residuals, self.design.array)
            self.hessians = self.design.grams(self.v, self.variance * (n - 1))
            self.hessians[:, 0, 0] = np.maximum(self.hessians[:, 0, 0], self.least_bend)
            self.v = self.v[:, :0].copy()  # no longer needed, and as large as the scores
        NewtonModel(self.hessians, slope.copy(), target, penalty, aim).minimise()
        return target

    @cached_property
    def bounds(self) -> Floats:
        squares = np.square(self.design.array)
        bounds = (self.v + self.variance) @ squares.T
        bounds[:, 0] = np.maximum(self.v @ squares[0], self.least_bend)
        return bounds

    def _sweep(
        self, theta: Floats, residuals: Floats, penalty: GroupPenalty, aim: Floats, most: float
    ) -> bool:
        """Coordinate descent with Anderson's extrapolation, in place. Return if it converged."""
        X, bounds = self.design.array, self.bounds * penalty.widths()
        model = ResidualModel(
            X, self.v + self.variance, self.variance, bounds, residuals, theta, penalty, aim
        )
        anderson, first = Anderson(theta.size, residuals.size), model.sweep()
        for done in range(1, MAX_SWEEPS if first > 1 else 0):
            if proposal := anderson.proposal(theta, residuals):
                step, change = proposal
                smooth = np.vdot(step @ X, residuals + change / 2)
                if smooth + penalty.value(theta + step) < penalty.value(theta):
                    theta += step
                    residuals += change
            if (worst := model.sweep()) <= 1:
                return True
            rate = max(math.log(first / worst), 1e-9) / done
            if done > most or (done >= TRIAL_SWEEPS and math.log(first) > most * rate):
                break  # at this rate they would cost more than the Hessians
        return first <= 1
