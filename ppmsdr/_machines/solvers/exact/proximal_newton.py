"""Minimises Q over a working set of predictors, with any kink in the loss rounded."""

import math
from dataclasses import dataclass
from typing import cast

import numpy as np

from ...._kernels.descent.groups import GroupPenalty
from ...._kernels.model.design import Design
from ...._kernels.model.objective import SmoothPart
from ...._kernels.model.square import products
from ...._types import Floats, Indices
from ...model.problem import Problem
from .model import Model, Patience

MAX_STEPS = 50
# A model is solved until this share of the violation is left; more is wasted on an inexact model.
FORCING = 0.02
# Hessians from an earlier point serve for as long as a step leaves at most this share.
STALE = 0.15
# With up to so many columns, neither old Hessians nor a working set save any time.
FEW_COLUMNS = 8
# Values of Q that differ by less than this share cannot be told apart.
ROUNDING = 1e-14


@dataclass
class Point:
    """Θ with the first two derivatives of the loss there."""

    theta: Floats
    scores: Floats  # Xθ_k without the intercept
    value: float  # of the smooth part
    pull: Floats
    curvature: Floats


def residuals_at(problem: Problem, scores: Floats, pull: Floats) -> Floats:
    """The gradient of Q's smooth part is Xᵀ times these."""
    share = problem.settings.C / problem.total_weight
    residuals = scores * (2 / (problem.total_weight - 1) / share)
    residuals -= pull
    residuals *= share if problem.units.weights_or_none is None else share * problem.design.array[0]
    return residuals


class ProximalNewton:
    """For some columns of X. It keeps its last model, which is still good after a small move."""

    def __init__(self, problem: Problem, rows: Indices, patience: Patience) -> None:
        self.problem, self.rows, self.patience = problem, rows, patience
        self.design = (
            problem.design if len(rows) == problem.m else Design(problem.design.array[rows])
        )
        self.model: Model | None = None

    def evaluate(self, smooth: SmoothPart, theta: Floats) -> Point:
        scores = theta[:, 1:] @ self.design.array[1:]
        if self.problem.units.weights_or_none is not None:
            scores /= self.design.array[0]
        return Point(theta, scores, *smooth.derivatives(scores, theta[:, 0]))

    def minimise(
        self,
        smooth: SmoothPart,
        point: Point,
        slope: Floats | None,
        penalty: GroupPenalty,
        tolerance: Floats,
    ) -> tuple[Point, Floats, Floats]:
        """Step until each group is within its tolerance. Return the residuals and gradient too."""
        loss, before = self.problem.settings.loss, math.inf
        for step in range(MAX_STEPS + 1):
            residuals = residuals_at(self.problem, point.scores, point.pull)
            slope = products(residuals, self.design.array) if step or slope is None else slope
            worst = (penalty.violations(point.theta, slope) / tolerance).max()
            if not worst > 1 or step == MAX_STEPS:
                break
            dear = self.model and self.model.hessians is not None and len(self.rows) > FEW_COLUMNS
            keeps = dear and worst < STALE * before and not loss.kinked
            if self.model is None or not (keeps or loss.constant_curvature):
                self.model = Model(self.problem, self.design, point.curvature, self.patience)
            aim = tolerance * (0.5 if loss.constant_curvature else max(0.5, FORCING * worst))
            # The model's own minimiser is tried first. Under a concave penalty it may lie uphill,
            # which that of the penalty's convex bound never does.
            for bound in (False, True):
                terms = penalty.tangent(point.theta) if bound else penalty
                target = self.model.minimiser(point.theta, residuals, slope, terms, aim)
                if (moved := self._line_search(smooth, point, target, penalty)) is not None:
                    point, before = moved, worst
                    break
            else:
                break
        return point, residuals, cast(Floats, slope)

    def _line_search(
        self, smooth: SmoothPart, start: Point, target: Floats, penalty: GroupPenalty
    ) -> Point | None:
        """The target if Q is lower there, else a point on the way that lowers it, else None."""
        step = target - start.theta
        if not step.any():
            return None
        end = self.evaluate(smooth, target)
        before = start.value + penalty.value(start.theta)
        if end.value + penalty.value(target) <= before + ROUNDING * abs(before):
            return end

        # The penalty lies below the chord of its convex bound, which leaves a convex function of
        # the step length. Near the optimum rounding blurs its values, but not its derivative.
        score_step = np.subtract(end.scores, start.scores, out=end.scores)
        del end
        chord = penalty.chord(start.theta, step)
        line = (start.scores, start.theta[:, 0], score_step, step[:, 0])
        initial = smooth.slope(*line, 0)[0] + chord
        if not initial < 0:
            return None
        low, high, length = 0.0, 1.0, 0.5
        for _ in range(60):
            first, second = smooth.slope(*line, length)
            first += chord
            low, high = (length, high) if first <= 0 else (low, length)
            if 0.1 * initial <= first <= 0:
                break
            length -= (first - 0.03 * initial) / second if second > 0 else np.inf
            if not low < length < high:
                length = (low + high) / 2
        del line, score_step
        return self.evaluate(smooth, start.theta + low * step) if low > 0 else None
