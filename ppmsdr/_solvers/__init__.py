"""Problem in, Θ out."""

from .._model.problem import Problem
from .exact import ExactSolver
from .r_iteration import RIteration
from .r_wlssvm import RStackedRegression
from .solution import Solution, Solver

__all__ = ["Solution", "Solver", "solver_for"]


def solver_for(problem: Problem) -> Solver:
    if problem.settings.exact:
        return ExactSolver(problem)
    if problem.settings.loss.name == "wlssvm":
        return RStackedRegression(problem)
    return RIteration(problem)
