"""Minimises Q over a working set of predictors, with any kink in the loss rounded."""

import math
from dataclasses import dataclass

from ...._kernels.descent.groups import GroupPenalty
from ...._kernels.model.design import Design
from ...._kernels.model.objective import SmoothPart
from ...._kernels.model.square import products
from ...._types import Floats, Indices
from ...model.problem import Problem
from .formula import FormulaPart
from .model import SweepBackoff, TaylorModel

# Q without its penalty, as a smooth function of the scores and the intercepts.
Smooth = SmoothPart | FormulaPart

MAX_WORKING_SET_STEPS = 50
MAX_LINE_SEARCH_TRIALS = 60
# A model is solved until this share of the violation is left. More is wasted, as it is inexact.
FORCING = 0.02
# Hessians from an earlier point serve while each step leaves at most this share of the violation.
HESSIAN_REUSE_SHARE = 0.15
# With up to so many columns, neither old Hessians nor a working set save any time.
SMALL_PROBLEM_COLUMNS = 8
# Values of Q that differ by less than this share cannot be told apart.
OBJECTIVE_ROUNDING = 1e-14


@dataclass
class Point:
    """Θ on the working set, with the smooth part and the derivatives of the loss there."""

    theta: Floats
    scores: Floats
    value: float  # of the smooth part
    pull: Floats
    curvature: Floats


def residuals_at(problem: Problem, scores: Floats, pull: Floats) -> Floats:
    """Return the r for which Xᵀr is the gradient of Q's smooth part, as machines × rows.

    It is 2·scores/(n − 1) − (C/n)·pull, times the root of each row's weight.
    """
    loss_factor = problem.settings.C / problem.total_weight
    # The terms are grouped so that only one array is allocated.
    residuals = scores * (2 / (problem.total_weight - 1) / loss_factor)
    residuals -= pull
    if problem.units.is_weighted:
        root_weights = problem.design.array[0]
        residuals *= loss_factor * root_weights
    else:
        residuals *= loss_factor
    return residuals


class ProximalNewton:
    """The proximal Newton method on some `columns` of X.

    A step minimises a quadratic model of the smooth part plus the penalty, and then searches the
    line to that minimiser. The last model is kept, since it is still good after a small move.
    """

    def __init__(self, problem: Problem, columns: Indices, backoff: SweepBackoff) -> None:
        self.problem = problem
        self.columns = columns
        self.backoff = backoff
        if len(columns) == problem.m:
            self.design = problem.design
        else:
            self.design = Design(problem.design.array[columns])
        self.model: TaylorModel | None = None

    def minimise(
        self,
        smooth: Smooth,
        point: Point,
        gradient: Floats | None,
        penalty: GroupPenalty,
        tolerance: Floats,
    ) -> tuple[Point, Floats, Floats]:
        """Step from a `point` until each group's violation is within its `tolerance`.

        `gradient` is that at the start, if it is known. Return the last point, with its residuals
        and its gradient.
        """
        residuals = residuals_at(self.problem, point.scores, point.pull)
        if gradient is None:
            gradient = products(residuals, self.design.array)
        last_violation = math.inf
        for _ in range(MAX_WORKING_SET_STEPS):
            violation = (penalty.violations(point.theta, gradient) / tolerance).max()
            if not violation > 1:  # This also stops at NaN.
                break
            model = self._model_at(point, violation, last_violation)
            if self.problem.settings.loss.constant_curvature:  # The model is exact.
                model_tolerance = 0.5 * tolerance
            else:
                model_tolerance = max(0.5, FORCING * violation) * tolerance

            target = model.minimiser(point.theta, residuals, gradient, penalty, model_tolerance)
            moved = self._line_search(smooth, point, target, penalty)
            if moved is None:
                # Under a concave penalty the step may point uphill. The penalty's tangent is a
                # convex upper bound, so the step under that one always points downhill.
                tangent = penalty.tangent(point.theta)
                target = model.minimiser(point.theta, residuals, gradient, tangent, model_tolerance)
                moved = self._line_search(smooth, point, target, penalty)
            if moved is None:
                break

            point = moved
            last_violation = violation
            residuals = residuals_at(self.problem, point.scores, point.pull)
            gradient = products(residuals, self.design.array)
        return point, residuals, gradient

    def _model_at(self, point: Point, violation: float, last_violation: float) -> TaylorModel:
        """Return the last model if it is exact, or was costly and still works. Else build one."""
        loss = self.problem.settings.loss
        if self.model is not None:
            has_hessians = self.model.hessians is not None
            is_costly = has_hessians and len(self.columns) > SMALL_PROBLEM_COLUMNS
            still_works = violation < HESSIAN_REUSE_SHARE * last_violation and not loss.kinked
            if loss.constant_curvature or (is_costly and still_works):
                return self.model
        self.model = TaylorModel(self.problem, self.design, point.curvature, self.backoff)
        return self.model

    def _evaluate(self, smooth: Smooth, theta: Floats) -> Point:
        """Return the point at Θ, which takes one pass over the rows."""
        scores = theta[:, 1:] @ self.design.array[1:]
        if self.problem.units.is_weighted:
            root_weights = self.design.array[0]
            scores /= root_weights
        value, pull, curvature = smooth.derivatives(scores, theta[:, 0])
        return Point(theta, scores, value, pull, curvature)

    def _line_search(
        self, smooth: Smooth, start: Point, target: Floats, penalty: GroupPenalty
    ) -> Point | None:
        """Return the `target` if Q is no higher there, or a lower point on the way, or None."""
        step = target - start.theta
        if not step.any():
            return None
        end = self._evaluate(smooth, target)
        start_value = start.value + penalty.value(start.theta)
        end_value = end.value + penalty.value(target)
        if end_value <= start_value + OBJECTIVE_ROUNDING * abs(start_value):
            return end

        # Arrays of machines × rows dominate the memory, so each is reused or freed at once.
        score_step = end.scores
        score_step -= start.scores
        del end
        length = _step_length(smooth, start, step, score_step, penalty)
        del score_step
        if length == 0:
            return None
        return self._evaluate(smooth, start.theta + length * step)


def _step_length(
    smooth: Smooth, start: Point, step: Floats, score_step: Floats, penalty: GroupPenalty
) -> float:
    """Return a share of the `step` that lowers Q, or 0 if there is none.

    The penalty lies below the chord of its convex bound, so the smooth part plus that chord is a
    convex bound on Q along the step. Near the optimum, rounding blurs the values of that bound but
    not its derivative. So Newton's method, guarded by bisection, seeks a length at which the
    derivative is still negative, but has shrunk to a tenth or less.
    """
    chord = penalty.chord(start.theta, step)

    def derivatives(length: float) -> tuple[float, float]:
        first, second = smooth.slope(
            start.scores, start.theta[:, 0], score_step, step[:, 0], length
        )
        return first + chord, second

    initial, _ = derivatives(0)
    if not initial < 0:
        return 0.0
    low = 0.0
    high = 1.0
    length = 0.5
    for _ in range(MAX_LINE_SEARCH_TRIALS):
        first, second = derivatives(length)
        if 0.1 * initial <= first <= 0:
            return length
        if first <= 0:
            low = length
        else:
            high = length
        if second > 0:
            length -= (first - 0.03 * initial) / second  # It aims inside the accepted range.
        if not low < length < high:
            length = (low + high) / 2
    return low
