"""Minimises Q over a working set of predictors, with any kink in the loss rounded."""

from dataclasses import dataclass

import numpy as np

from ...._kernels.descent.groups import GroupPenalty
from ...._kernels.descent.newton import NewtonModel
from ...._kernels.model.design import Design
from ...._kernels.model.objective import SmoothPart
from ...._types import Floats
from ...model.problem import Problem

MAX_STEPS = 50
# A model is solved until this share of the violation is left; more is wasted on an inexact model.
FORCING = 0.02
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


def evaluate(problem: Problem, smooth: SmoothPart, design: Design, theta: Floats) -> Point:
    scores = theta[:, 1:] @ design.array[1:]
    if problem.weights is not None:
        scores /= design.array[0]
    return Point(theta, scores, *smooth.derivatives(scores, theta[:, 0]))


def gradient(problem: Problem, design: Design, scores: Floats, pull: Floats) -> Floats:
    """The gradient of Q's smooth part, for the columns of `design`."""
    share = problem.settings.C / problem.total
    weighted = scores * (2 / (problem.total - 1) / share)
    weighted -= pull
    if problem.weights is not None:
        weighted *= design.array[0]
    return share * (weighted @ design.array.T)


def minimise(
    problem: Problem,
    design: Design,
    smooth: SmoothPart,
    theta: Floats,
    penalty: GroupPenalty,
    tolerance: Floats,
) -> Point:
    """Take Newton steps from `theta` until no row's violation exceeds its tolerance."""
    point = evaluate(problem, smooth, design, theta)
    exact_model = problem.settings.loss.constant_curvature
    for _ in range(MAX_STEPS):
        slope = gradient(problem, design, point.scores, point.pull)
        worst = (penalty.violations(point.theta, slope) / tolerance).max()
        if not worst > 1:
            break
        hessians = _hessians(problem, design, point.curvature)
        del point.curvature  # the line search is where memory peaks
        aim = tolerance * (0.5 if exact_model else max(0.5, FORCING * worst))
        # The model's own minimiser is tried first. Under a concave penalty it may lie uphill,
        # which that of the penalty's convex bound never does.
        for tangent in (False, True):
            target = point.theta.copy()
            NewtonModel(hessians, slope.copy(), target, penalty, aim).minimise(tangent)
            if (moved := _line_search(problem, smooth, design, point, target, penalty)) is not None:
                point = moved
                break
        else:
            break
    return point


def _hessians(problem: Problem, design: Design, curvature: Floats) -> Floats:
    loss, share = problem.settings.loss, problem.settings.C / problem.total
    if loss.constant_curvature and not loss.needs_two_classes:
        curvature = curvature[:1]  # the same for every machine
    hessians = design.grams(curvature, variance=2 / share * (problem.n - 1) / (problem.total - 1))
    hessians *= share
    # S does not bend the intercept, and nor does a loss that is straight at every row.
    intercept, steepest = hessians[:, 0, 0], curvature.max(axis=1)
    steepest[steepest == 0] = steepest.max() or 1
    np.maximum(intercept, 1e-2 * share * problem.total / problem.n * steepest, out=intercept)
    return hessians


def _line_search(
    problem: Problem,
    smooth: SmoothPart,
    design: Design,
    start: Point,
    target: Floats,
    penalty: GroupPenalty,
) -> Point | None:
    """The target if Q is lower there, else a point on the way that lowers it, else None."""
    step = target - start.theta
    if not step.any():
        return None
    end = evaluate(problem, smooth, design, target)
    before = start.value + penalty.value(start.theta)
    if end.value + penalty.value(target) <= before + ROUNDING * abs(before):
        return end

    # The penalty lies below the chord of its convex bound, which leaves a convex function of the
    # step length. Its derivative is not blurred by rounding, as values of Q are near the optimum.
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
    return evaluate(problem, smooth, design, start.theta + low * step) if low > 0 else None
