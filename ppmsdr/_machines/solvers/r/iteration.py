"""R's iteration, for every loss but wlssvm."""

import numpy as np

from ...._kernels.r_solver.iteration import Iteration
from ...._types import Floats
from ...model.penalties import Penalty
from ...model.problem import Problem
from ..base import Solution
from .rules import R_RULES
from .surrogate import search_lambda_max, surrogate_for

# After this many iterations, steps that are large next to Θ and do not shrink mark a cycle.
CYCLE_ITERATIONS = 40
CYCLE_STEP = 0.05
CYCLE_SHRINKAGE = 0.9


class RIteration:
    """Every fit starts from 0, as in R: a warm start would change the answer."""

    def __init__(self, problem: Problem) -> None:
        settings = problem.settings
        rule = R_RULES[settings.loss.name]
        self.problem = problem
        surrogate = surrogate_for(
            problem,
            gain=settings.C if rule.scales_targets else 1,
            needs_roots=rule.function != "identity",
        )
        self.iteration = Iteration(
            surrogate,
            problem.spread,
            rate=settings.C / problem.n,
            inertia=rule.inertia,
            curvature=2 if settings.penalty == rule.curvature_2_for else 3,
            line_search=settings.line_search,
            max_halving=settings.max_halving,
        )

    def solve(self, lambda_: float) -> Solution:
        settings = self.problem.settings
        penalty = settings.penalty_at(lambda_)
        theta, count, status, searches = self.iteration.run(penalty, settings.max_iter)
        if status == "max.iter" and self._diverged(theta, count, penalty):
            status = "diverged"
        solution = Solution(theta, count, status, self.iteration.entry)
        if settings.line_search:
            solution.objective, solution.n_halving = zip(*searches, strict=True)
        return solution

    def lambda_max(self) -> float:
        return search_lambda_max(self.solve)

    def _diverged(self, theta: Floats, count: int, penalty: Penalty) -> bool:
        objective = self.problem.objective
        if not objective.value(theta, penalty) <= objective.value(np.zeros_like(theta), penalty):
            return True
        if count < CYCLE_ITERATIONS:
            return False
        latest, earlier = self.iteration.recent_steps(count)
        return latest > max(CYCLE_STEP * np.abs(theta).max(), CYCLE_SHRINKAGE * earlier)
