"""ppm_stability: how much of a fit survives on half of the rows."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._display.text import call_text
from .._input.arguments import choice, integer, number
from .._search.folds import Folds
from .._search.grid import Grid
from .._search.jobs import check_jobs
from .._search.search import Search
from .._types import Axes, Floats, RandomState
from ..storage import Stored
from .arguments import check_settings
from .diagnostics import outcomes_of, warn_if_empty, warn_of
from .fit import solve
from .model.problem import check_data, most_directions
from .model.settings import Method
from .resampling import MAX_RESAMPLES, refits
from .scoring import MIN_FOLD_ROWS, cross_validate
from .subspace import SELECTED, basis_frame, directions

FOLDS = 5
PRINTED_ROWS = 30


@dataclass(frozen=True, eq=False, repr=False)
class PPMStability(Stored, home="ppmsdr"):
    """Each predictor's selection ``frequency``, and intervals for its ``loadings``.

    ``loadings`` are those of the fit to all rows. ``lower`` and ``upper`` have the same shape.
    """

    frequency: pd.Series
    loadings: pd.DataFrame
    lower: pd.DataFrame
    upper: pd.DataFrame
    level: float
    lambda_: float
    d: int
    loss: str
    penalty: str
    solver: str
    n_resamples: int
    call: str

    def __repr__(self) -> str:
        rows = np.argsort(-self.frequency.to_numpy(), kind="stable")[:PRINTED_ROWS]
        table = self.frequency.iloc[rows].map("{:.2f}".format).to_frame()
        for name in self.loadings:
            frames = self.loadings, self.lower, self.upper
            parts = (frame[name].iloc[rows].round(3) + 0.0 for frame in frames)  # no −0
            table[name] = list(map("{:6.3f} [{:6.3f}, {:6.3f}]".format, *parts))
        rest = len(self.frequency) - len(rows)
        return "\n".join(
            [
                f"Stability of the penalized principal machine on {self.n_resamples} half-samples",
                f"Loss: {self.loss}   Penalty: {self.penalty}   lambda = {self.lambda_:g}   "
                f"Solver: {self.solver}",
                f"Loadings of the fit to all rows, with {100 * self.level:g}% intervals:",
                "",
                table.to_string(),
                *([f"and {rest} more, none selected more often"] if rest else []),
            ]
        )

    def plot(self, kind: str = "frequency", *, ax: Axes | None = None) -> Axes:
        """Draw the selection ``"frequency"``, or the ``"loadings"`` with their intervals."""
        from .._display.figures.predictors import bars, loadings

        if choice("kind", kind, ("frequency", "loadings")) == "frequency":
            ax = bars(self.frequency, "Share of half-samples that select it", ax)
            ax.set_xlim(0, 1)
        else:
            ax = loadings(self.loadings, ax, (self.lower, self.upper))
            ax.set_xlabel(f"Loading, with its {100 * self.level:g}% interval")
        return ax


def ppm_stability(
    x: Any,
    y: Any,
    loss: str = "lssvm",
    d: int = 2,
    lambda_: float | None = None,
    penalty: str = "grSCAD",
    *,
    n_resamples: int = 100,
    level: float = 0.9,
    H: int = 10,
    C: float = 1,
    gamma: float = 3.7,
    max_iter: int = 100,
    line_search: bool | None = None,
    max_halving: int = 10,
    ridge: float | None = None,
    eps: float | None = None,
    solver: str = "r",
    tol: float | None = None,
    random_state: RandomState = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> PPMStability:
    """Refit on random halves of the rows, to see which predictors and loadings hold.

    Each half's directions take the signs of the fit to all rows. The intervals are percentiles:
    they show the spread at this λ, and ignore its bias. Arguments not listed here are those of
    `ppm` and `ppm_tune`.

    Parameters
    ----------
    d : int
        The number of directions that select predictors.
    lambda_ : float, optional
        By default, what ``ppm_tune(lambda_max="auto")`` chooses.
    n_resamples : int
        The number of half-samples.
    level : float
        The share of half-samples that an interval covers.

    Returns
    -------
    PPMStability

    Examples
    --------
    >>> from ppmsdr.r import matrix, rnorm, set_seed
    >>> set_seed(1)
    >>> x = matrix(rnorm(1000 * 10), 1000, 10)
    >>> y = x[:, 0] / (0.5 + (x[:, 1] + 1) ** 2) + 0.2 * rnorm(1000)
    >>> ppm_stability(x, y).frequency.nlargest(2).to_dict()
    {'x1': 1.0, 'x2': 1.0}
    """
    arguments = dict(locals())
    settings = check_settings(arguments)
    d, level = integer("d", d, 1), number("level", level, 0, 1)
    count = integer("n_resamples", n_resamples, 2, MAX_RESAMPLES)
    jobs = check_jobs(n_jobs, verbose)
    lambda_ = None if lambda_ is None else number("lambda_", lambda_)
    data = check_data(x, y, settings.loss)
    if data.n < FOLDS * MIN_FOLD_ROWS:
        raise ValueError(
            f"Half-samples need at least {FOLDS * MIN_FOLD_ROWS} rows of x; it has {data.n}."
        )
    d, tuning = min(d, most_directions(data, settings)), Counter[str]()
    if lambda_ is None:
        scores = cross_validate(data, settings, d, Search(Grid(), Folds(FOLDS, random_state), jobs))
        lambda_, tuning = scores.choose(), scores.outcomes

    full = solve(data, settings, lambda_)
    warn_if_empty(full, lambda_)
    basis = _basis(d, settings.solver, full.theta)
    bases, tally = refits(
        data,
        settings,
        lambda_,
        partial(_basis, d, settings.solver),
        count=count,
        bootstrap=False,
        random_state=random_state,
        jobs=jobs,
    )
    warn_of(tuning + tally + outcomes_of(full), settings)

    samples, names, found = np.array(bases), data.x.names, basis.any(axis=1)
    frequency = (np.linalg.norm(samples, axis=1) > SELECTED).mean(axis=0)
    samples[np.einsum("skj,kj->sk", samples, basis) < 0] *= -1
    lower, upper = np.quantile(samples, [(1 - level) / 2, (1 + level) / 2], axis=0)
    return PPMStability(
        frequency=pd.Series(frequency, names, name="frequency"),
        loadings=basis_frame(basis[found].T, names),
        lower=basis_frame(lower[found].T, names),
        upper=basis_frame(upper[found].T, names),
        level=level,
        lambda_=lambda_,
        d=d,
        n_resamples=count,
        call=call_text(ppm_stability, arguments),
        **settings.recorded_in(PPMStability),
    )


def _basis(d: int, solver: Method, theta: Floats) -> Floats:
    """The first `d` directions as rows. Those beyond the rank are 0."""
    vectors, _, rank = directions(theta, solver)
    return np.pad(vectors[: min(d, rank)], [(0, max(d - rank, 0)), (0, 0)])
