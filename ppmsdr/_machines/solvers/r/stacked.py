"""R's wlssvm, which ppmSDR hands to grpreg as one stacked regression."""

import math

import numpy as np

from ...._kernels.model.directions import principal_directions
from ...._kernels.r_solver.stacked import StackedRegression
from ...model.problem import Problem
from ..base import Solution
from .surrogate import search_lambda_max, surrogate_for

# Below this |cos| between the two leading directions, grpreg's intercept has decided R's.
AGREEMENT = 0.95


class RStackedRegression:
    """grpreg fits an intercept that the stacked problem does not have.

    With few zero rows that leaves R's solution undetermined. So the problem is also solved
    without the intercept, and that solution replaces R's where the two disagree.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        C = problem.settings.C
        surrogate = surrogate_for(problem, gain=1 / C / C, needs_roots=True)
        self.regression = StackedRegression(surrogate, problem.spread, C)

    def solve(self, lambda_: float) -> Solution:
        as_r = self._run(lambda_, centred=True)
        if as_r.status == "converged" and as_r.empty:
            return as_r
        plain = self._run(lambda_, centred=False)
        if as_r.status == "converged" and (plain.empty or _cosine(as_r, plain) >= AGREEMENT):
            return as_r
        plain.in_r = as_r
        return plain

    def lambda_max(self) -> float:
        return search_lambda_max(self.solve)

    def _run(self, lambda_: float, centred: bool) -> Solution:
        settings = self.problem.settings
        group_weight = math.sqrt(self.problem.h)  # grpreg's default for a group of h
        penalty = settings.penalty_at(lambda_ * group_weight)
        theta, count, converged = self.regression.run(penalty, settings.max_iter, centred)
        status = "converged" if converged else "max.iter"
        if not np.isfinite(theta).all():
            status = "diverged"
        return Solution(theta, count, status, self.regression.entry / group_weight)


def _cosine(first: Solution, second: Solution) -> float:
    a, b = (principal_directions(solution.theta, 0)[0][0] for solution in (first, second))
    return abs(float(a @ b))
