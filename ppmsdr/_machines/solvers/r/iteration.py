"""R's iteration, for every loss but wlssvm. `rules` states it, and the kernels run it."""

import numpy as np

from ...._kernels.r_solver.iteration import Iteration
from ...._types import Floats
from ...model.penalties import Penalty
from ...model.problem import Problem
from ..base import Solution
from .lambda_max import search_lambda_max
from .rules import R_RULES
from .surrogate import surrogate_for

# A run of at least this many iterations is in a cycle if its latest steps are large and steady.
CYCLE_ITERATIONS = 40
# They are large if they exceed this share of the largest entry of Θ.
CYCLE_STEP = 0.05
# They are steady if they exceed this share of the steps before.
CYCLE_SHRINKAGE = 0.9


class RIteration:
    """A solver that repeats R's sweeps.

    Every fit starts from Θ = 0, as in R. A warm start would change the answer.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        settings = problem.settings
        rule = R_RULES[settings.loss.name]
        surrogate = surrogate_for(
            problem,
            gain=settings.C if rule.scales_targets else 1,
            needs_roots=rule.phi != "identity",
        )
        # In the update that `rules` states, the rate is C/n, the inertia is c and kappa is κ.
        rate = settings.C / problem.n
        self.iteration = Iteration(
            surrogate,
            problem.spread,
            rate,
            rule.inertia,
            rule.kappa(settings.penalty),
            settings.line_search,
            settings.max_halving,
        )

    def solve(self, lambda_: float) -> Solution:
        """Run the iteration at one λ. A run that diverges is marked so, and raises no error."""
        settings = self.problem.settings
        penalty = settings.penalty_at(lambda_)
        theta, n_iter, status, line_searches = self.iteration.run(penalty, settings.max_iter)
        if status == "max.iter" and self._has_diverged(theta, n_iter, penalty):
            status = "diverged"
        solution = Solution(theta, n_iter, status, self.iteration.entry)
        if settings.line_search:
            solution.objective, solution.n_halving = zip(*line_searches, strict=True)
        return solution

    def lambda_max(self) -> float:
        return search_lambda_max(self.solve)

    def _has_diverged(self, theta: Floats, n_iter: int, penalty: Penalty) -> bool:
        """Say whether an unconverged run has a higher Q than at 0, or is in a cycle (rule D3)."""
        objective = self.problem.objective
        final_value = objective.value(theta, penalty)
        first_value = objective.value(np.zeros_like(theta), penalty)
        if not final_value <= first_value:  # This also catches NaN.
            return True
        if n_iter < CYCLE_ITERATIONS:
            return False
        latest, earlier = self.iteration.recent_steps(n_iter)
        return latest > max(CYCLE_STEP * np.abs(theta).max(), CYCLE_SHRINKAGE * earlier)
