"""Turns how solvers ended into errors and warnings."""

from collections import Counter

from ..exceptions import (
    ConvergenceWarning,
    DivergenceError,
    EmptyModelWarning,
    RDepartureWarning,
    warn,
)
from .model.problem import Data
from .model.settings import Settings
from .solvers.base import Solution


def divergence_remedies(data: Data, settings: Settings) -> str:
    spread = data.x.values.std(axis=0, ddof=1)
    widest = int(spread.argmax())
    search = settings.algorithm != "GCD" and not settings.line_search
    return (
        "Its step size is fixed, so it needs standardised predictors and a modest C. The widest "
        f"column is {data.x.names[widest]!r}, with standard deviation {spread[widest]:.3g}. "
        f"Standardise x with ppmsdr.r.scale, lower C (now {settings.C:g}), "
        f'{"set line_search=True, " if search else ""}or use solver="exact".'
    )


def require_estimate(solution: Solution, lambda_: float, data: Data, settings: Settings) -> None:
    if solution.status == "diverged":
        raise DivergenceError(
            f"R's iteration diverged at lambda = {lambda_:g}. {divergence_remedies(data, settings)}"
        )


def warn_if_empty(solution: Solution, lambda_: float, name: str = "lambda_") -> None:
    if not solution.empty:
        return
    if solution.status == "line.search.halted" and solution.entry > lambda_:
        cause = (
            "the line search found no step away from 0 that lowers the objective. "
            f'Standardise x, lower C or {name}, or use solver="exact".'
        )
    elif solution.status == "max.iter" and solution.entry > lambda_:
        cause = "the solver reached max_iter before one entered. Raise max_iter."
    elif solution.entry > 1e-12:
        cause = (
            f"{name} = {lambda_:g} is too large. A predictor enters at about {solution.entry:.3g}."
        )
    else:
        cause = "no column of x varies with y."
    warn(f"The fit selects no predictor: {cause}", EmptyModelWarning)


def outcomes_of(solution: Solution) -> Counter[str]:
    """How a fit ended. Counts add up, so that one call gives one warning of each kind."""
    return Counter({"fits": 1, solution.status: 1, "departed": solution.departs_from_r})


def warn_of(outcomes: Counter[str], settings: Settings) -> None:
    def share(outcome: str) -> str:
        fits = outcomes["fits"]
        return "The fit" if fits == 1 else f"{outcomes[outcome]} of {fits} fits"

    if outcomes["max.iter"]:
        warn(
            f"{share('max.iter')} did not converge in max_iter = {settings.max_iter} "
            "iterations. Raise max_iter.",
            ConvergenceWarning,
        )
    if outcomes["departed"]:
        warn(
            f"{share('departed')} will differ from R's. For wlssvm, R fits an intercept that the "
            "problem does not have, and here that leaves its answer unconverged or arbitrary. "
            "The solution without that intercept is used.",
            RDepartureWarning,
        )
