"""Turns how solvers ended into errors and warnings."""

from dataclasses import dataclass

import numpy as np

from ._model.problem import Data
from ._model.settings import Settings
from ._solvers import Solution
from .exceptions import (
    ConvergenceWarning,
    DivergenceError,
    EmptyModelWarning,
    RDepartureWarning,
    warn,
)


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


@dataclass
class Tally:
    """How a number of fits ended, so that one call gives one warning of each kind."""

    fits: int = 0
    unconverged: int = 0
    departed: int = 0

    def count(self, solution: Solution) -> "Tally":
        self.fits += 1
        self.unconverged += solution.status == "max.iter"
        self.departed += solution.departs_from_r
        return self

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.fits + other.fits,
            self.unconverged + other.unconverged,
            self.departed + other.departed,
        )

    def _share(self, count: int) -> str:
        return "The fit" if self.fits == 1 else f"{count} of {self.fits} fits"

    def warn(self, settings: Settings) -> None:
        if self.unconverged:
            warn(
                f"{self._share(self.unconverged)} did not converge in max_iter = "
                f"{settings.max_iter} iterations. Raise max_iter.",
                ConvergenceWarning,
            )
        if self.departed:
            warn(
                f"{self._share(self.departed)} will differ from R's. For wlssvm, R fits an "
                "intercept that the problem does not have, and here that leaves its answer "
                "unconverged or arbitrary. The solution without that intercept is used.",
                RDepartureWarning,
            )


def require_entry(lambda_max: float) -> float:
    """Refuse to build a grid below a λ of 0."""
    if not np.isfinite(lambda_max) or lambda_max <= 0:
        raise ValueError(
            "No predictor enters at any lambda, so no grid can be computed from the data. "
            "Check that the columns of x vary with y."
        )
    return lambda_max
