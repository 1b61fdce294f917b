"""R's wlssvm, which ppmSDR hands to grpreg as one stacked regression."""

import math

import numpy as np

from ...._kernels.model.directions import principal_directions
from ...._kernels.r_solver.stacked import StackedRegression
from ...model.problem import Problem
from ..base import Solution
from .lambda_max import search_lambda_max
from .surrogate import surrogate_for

# Below this |cos| between the two leading directions, grpreg's intercept has decided R's.
AGREEING_COSINE = 0.95


class RStackedRegression:
    """A solver that repeats grpreg's group descent, and guards against its artefact (rule D4).

    grpreg fits an intercept that the stacked problem does not have. With few zero rows that leaves
    R's solution undetermined. So the problem is also solved without the intercept, and that
    solution replaces R's where the two disagree.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        C = problem.settings.C
        # The stacked regression has the Gram matrices C²A, so its targets are Xᵀ(v∘u)/C².
        surrogate = surrogate_for(problem, gain=1 / C / C, needs_roots=True)
        self.regression = StackedRegression(surrogate, problem.spread, C)

    def solve(self, lambda_: float) -> Solution:
        """Return R's solution, or the one without the intercept if R's is an artefact."""
        as_in_r = self._run(lambda_, with_intercept=True)
        has_converged = as_in_r.status == "converged"
        if has_converged and as_in_r.empty:
            return as_in_r
        plain = self._run(lambda_, with_intercept=False)
        if has_converged and (plain.empty or _leading_cosine(as_in_r, plain) >= AGREEING_COSINE):
            return as_in_r
        plain.in_r = as_in_r
        return plain

    def lambda_max(self) -> float:
        return search_lambda_max(self.solve)

    def _run(self, lambda_: float, with_intercept: bool) -> Solution:
        """Run the group descent from Θ = 0, with or without grpreg's intercept."""
        settings = self.problem.settings
        group_weight = math.sqrt(self.problem.h)  # This is grpreg's default for a group of h.
        penalty = settings.penalty_at(lambda_ * group_weight)
        theta, n_iter, converged = self.regression.run(penalty, settings.max_iter, with_intercept)
        if not np.isfinite(theta).all():
            status = "diverged"
        elif converged:
            status = "converged"
        else:
            status = "max.iter"
        return Solution(theta, n_iter, status, self.regression.entry / group_weight)


def _leading_cosine(first: Solution, second: Solution) -> float:
    """Return |cos| of the angle between the leading directions of two fits that are not empty."""
    first_vectors, _, _ = principal_directions(first.theta, 0)
    second_vectors, _, _ = principal_directions(second.theta, 0)
    return abs(float(first_vectors[0] @ second_vectors[0]))
