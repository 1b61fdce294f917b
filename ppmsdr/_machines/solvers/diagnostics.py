"""Turns how solvers ended into errors and warnings."""

from collections import Counter

from ..._input.data import Data
from ...exceptions import (
    ConvergenceWarning,
    DivergenceError,
    EmptyModelWarning,
    RDepartureWarning,
    warn,
)
from ..model.settings import Settings
from .base import Solution

# Up to this standard deviation a column is as good as standardised.
MAX_STANDARD_SPREAD = 1.2


def divergence_remedies(data: Data, settings: Settings) -> str:
    """R's step is too long where the curvature is large, so name what makes it so."""
    spread, y_spread = data.x.values.std(axis=0, ddof=1), float(data.y.std(ddof=1))
    widest, causes, cures = int(spread.argmax()), [], []
    if spread[widest] > MAX_STANDARD_SPREAD:
        name = data.x.columns.names[widest]
        causes.append(f"the column {name!r} has standard deviation {spread[widest]:.3g}")
        cures.append("standardise x with ppmsdr.r.scale")
    if settings.loss.fits_y and settings.loss.kinked and y_spread < 1 / MAX_STANDARD_SPREAD:
        causes.append(
            f"y has standard deviation {y_spread:.3g}, and qr weighs rows by 1/|residual|"
        )
        cures.append("standardise y")
    if settings.C > 1 or not causes:
        causes.append(
            f"C is {settings.C:g}" if causes else f"C = {settings.C:g} is too large for these data"
        )
        cures.append("lower C")
    if settings.algorithm != "GCD" and not settings.line_search:
        cures.append("set line_search=True")
    cause, advice = "; ".join(causes), ", ".join([*cures, 'or use solver="exact"'])
    return f"Its step size is fixed, and {cause}. {advice[0].upper()}{advice[1:]}."


def require_estimate(solution: Solution, lambda_: float, data: Data, settings: Settings) -> None:
    if solution.status == "diverged":
        raise DivergenceError(
            f"R's iteration diverged at lambda = {lambda_:g}. {divergence_remedies(data, settings)}"
        )


def _warn_if_empty(solution: Solution, lambda_: float, name: str) -> None:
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
    return Counter({"fits": 1, solution.status: 1, "departed": solution.in_r is not None})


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


def reported(
    solution: Solution,
    settings: Settings,
    lambda_: float,
    earlier: Counter[str] | None = None,
    name: str = "lambda_",
) -> Solution:
    """Give the warnings for a final fit, which cover the `earlier` fits of the same call too."""
    if earlier or solution.status == "max.iter" or solution.in_r:
        warn_of(outcomes_of(solution) + (earlier or Counter()), settings)
    _warn_if_empty(solution, lambda_, name)
    return solution
