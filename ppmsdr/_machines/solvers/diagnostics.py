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
# A predictor that enters only below this λ is related to y by rounding alone.
SPURIOUS_ENTRY_LAMBDA = 1e-12


def divergence_remedies(data: Data, settings: Settings) -> str:
    """Write the likely causes of a divergence of R's iteration, and their cures.

    R's step has a fixed length, which is too long wherever the curvature is large.
    """
    causes = []
    cures = []
    spreads = data.x.values.std(axis=0, ddof=1)
    widest = int(spreads.argmax())
    if spreads[widest] > MAX_STANDARD_SPREAD:
        name = data.x.columns.names[widest]
        causes.append(f"the column {name!r} has standard deviation {spreads[widest]:.3g}")
        cures.append("standardise x with ppmsdr.r.scale")

    y_spread = float(data.y.std(ddof=1))
    if settings.loss.name == "qr" and y_spread < 1 / MAX_STANDARD_SPREAD:
        causes.append(
            f"y has standard deviation {y_spread:.3g}, and qr weighs rows by 1/|residual|"
        )
        cures.append("standardise y")

    if not causes:
        causes.append(f"C = {settings.C:g} is too large for these data")
        cures.append("lower C")
    elif settings.C > 1:
        causes.append(f"C is {settings.C:g}")
        cures.append("lower C")

    if settings.algorithm != "GCD" and not settings.line_search:
        cures.append("set line_search=True")
    advice = ", ".join([*cures, 'or use solver="exact"'])
    return f"Its step size is fixed, and {'; '.join(causes)}. {advice[0].upper()}{advice[1:]}."


def require_estimate(solution: Solution, lambda_: float, data: Data, settings: Settings) -> None:
    """Raise a `DivergenceError` if the solver diverged."""
    if solution.status == "diverged":
        raise DivergenceError(
            f"R's iteration diverged at lambda = {lambda_:g}. {divergence_remedies(data, settings)}"
        )


def _warn_if_empty(solution: Solution, lambda_: float, name: str) -> None:
    """Warn of a fit that selects nothing, and say why. `name` is the caller's word for λ."""
    if not solution.empty:
        return
    if solution.status == "line.search.halted" and solution.entry > lambda_:
        cause = (
            "the line search found no step away from 0 that lowers the objective. "
            f'Standardise x, lower C or {name}, or use solver="exact".'
        )
    elif solution.status == "max.iter" and solution.entry > lambda_:
        cause = "the solver reached max_iter before one entered. Raise max_iter."
    elif solution.entry > SPURIOUS_ENTRY_LAMBDA:
        cause = (
            f"{name} = {lambda_:g} is too large. A predictor enters at about {solution.entry:.3g}."
        )
    else:
        cause = "no column of x varies with y."
    warn(f"The fit selects no predictor: {cause}", EmptyModelWarning)


def outcomes_of(solution: Solution) -> Counter[str]:
    """Count one fit under "fits" and under its status, and under "departed" if it replaced R's.

    Such counts add up, so that a call with many fits can give one warning of each kind.
    """
    outcomes = Counter({"fits": 1, solution.status: 1})
    if solution.in_r is not None:
        outcomes["departed"] = 1
    return outcomes


def warn_of_outcomes(outcomes: Counter[str], settings: Settings) -> None:
    """Warn once of the fits that did not converge, and once of those that departed from R's."""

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


def warn_of_fit(
    solution: Solution,
    settings: Settings,
    lambda_: float,
    earlier: Counter[str] | None = None,
    name: str = "lambda_",
) -> None:
    """Give the warnings for a final fit.

    They also cover the outcomes of `earlier` fits in the same call. `name` is the caller's word
    for λ.
    """
    if earlier or solution.status == "max.iter" or solution.in_r:
        warn_of_outcomes(outcomes_of(solution) + (earlier or Counter()), settings)
    _warn_if_empty(solution, lambda_, name)
