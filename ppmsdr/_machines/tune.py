"""ppm_tune: choose λ by cross-validation."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._display.report import Report
from .._display.text import grid_line
from .._help import documented
from .._input.arguments import choice, integer, number
from .._input.call import Call
from .._input.names import names_checked
from .._search.folds import check_folds, fold_labels
from .._search.grid import check_grid
from .._search.jobs import Jobs
from .._search.search import Search
from .._subspace.basis import SELECTED
from .._subspace.summary import Comparable, PPMSummary
from .._types import Axes, Floats, RandomState
from ..exceptions import DivergenceError, warn
from ..storage import Stored
from .arguments import check_call
from .fit import fit_result, ppm, solve
from .model.formula import Loss
from .model.problem import most_directions
from .result import PPMResult, on_or_off
from .solvers.diagnostics import reported
from .solvers.r import departures
from .solvers.scoring import MIN_FOLD_ROWS, R_RATIOS, sparser_lambda


@documented
@dataclass(frozen=True, eq=False, repr=False)
class PPMTuneResult(Stored, Comparable, home="ppmsdr"):
    """The cross-validated scores of a grid of λ, as `ppm_tune` returns them.

    Attributes
    ----------
    opt_lambda
    fit : PPMResult
        The fit to all rows at that λ.
    lambda_1se
    fit_1se : PPMResult or None
        The fit at that λ, unless it diverged.
    lambda_.candidates
    dcor : array
        The mean held-out distance correlation of each.
    dcor_se : array
        Its standard error over the folds.
    fold_dcor : array, candidates × folds
        The scores in each fold.
    d : int
        The number of directions that were scored.

    Examples
    --------
    >>> from ppmsdr import load_boston, ppm_tune
    >>> x = load_boston()
    >>> y = x.pop("medv")
    >>> cv = ppm_tune(x, y, solver="exact", random_state=1)
    >>> cv.lambda_1se >= cv.opt_lambda, cv.transform(x).shape
    (True, (506, 2))
    """

    opt_lambda: float
    lambda_: Floats
    dcor: Floats
    fit: PPMResult
    d: int
    loss: str
    penalty: str
    n_fold: int
    line_search: bool
    max_halving: int
    call: str
    folds: np.ndarray
    fold_dcor: Floats
    dcor_se: Floats
    lambda_1se: float
    solver: str
    fit_1se: PPMResult | None

    def _report(self) -> Report:
        best = self.dcor[self.lambda_ == self.opt_lambda][0]
        search = f"Line search: {on_or_off(self.line_search)}"
        return [
            "Cross-validation for the penalized principal machine",
            f"Loss: {self.loss}   Penalty: {self.penalty}   d = {self.d}   folds = {self.n_fold}",
            search if self.fit.optimality is None else f"Solver: {self.solver}",
            grid_line(self.lambda_),
            f"Selected lambda = {self.opt_lambda:.5g}  (mean dCor = {best:.4f})",
            *self._departure_line(),
        ]

    def _as_r_list(self) -> dict[str, Any]:
        settings = ("d", "loss", "penalty", "n_fold", "line_search", "max_halving", "folds")
        return self._in_r("opt_lambda", "lambda_", "dcor", "fit", *settings)

    def summary(self, d: int | None = None, tol: float = SELECTED) -> PPMSummary:
        """Give the directions of the chosen fit, and the predictors that they use.

        Parameters
        ----------
        d.tuned
        tol.selection

        Returns
        -------
        summary
        """
        return self.fit.summary(self.d if d is None else d, tol)

    def transform(self, x_new: Any, d: int | None = None) -> Any:
        """Project rows on the directions of the chosen fit.

        Parameters
        ----------
        d.tuned

        Returns
        -------
        scores
        """
        return self.fit.transform(x_new, min(self.d, self.fit.rank) if d is None else d)

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """Draw the mean score and its standard error against λ, and mark the chosen λ.

        Returns
        -------
        ax
        """
        from .._display.figures.curves import tuning

        return tuning(self, self.dcor, self.dcor_se, "Mean distance correlation", ax)


class _Default(float):
    """A default that can be told from the same number typed by the caller."""


R_LAMBDA_MAX = _Default(0.1)


@names_checked
@documented
def ppm_tune(
    x: Any,
    y: Any,
    loss: str | Loss = "lssvm",
    d: int = 2,
    H: int = 10,
    C: float = 1,
    gamma: float = 3.7,
    penalty: str = "grSCAD",
    max_iter: int = 100,
    line_search: bool | None = None,
    max_halving: int = 10,
    n_fold: int = 5,
    lambda_: Any = None,
    nlambda: int = 20,
    lambda_max: float | str = R_LAMBDA_MAX,
    lambda_min_ratio: float | None = None,
    verbose: bool = False,
    *,
    ridge: float | None = None,
    eps: float | None = None,
    folds: Any = None,
    random_state: RandomState = None,
    n_jobs: int | None = None,
    solver: str = "r",
    tol: float | None = None,
    standardize: bool | None = None,
    group: Any = None,
    penalty_factor: Any = None,
    weights: Any = None,
    l1_ratio: float = 1,
    response: str = "auto",
) -> PPMTuneResult:
    """Choose the λ of `ppm` by cross-validation, by default with R's numbers.

    A candidate's score is the distance correlation between held-out y and the held-out rows'
    scores. One that is empty or diverges in any fold scores NaN.

    R's solver takes the best score. The exact one takes the largest λ that is not clearly worse, or
    for an elastic net the smallest.

    Parameters
    ----------
    d : int
        The number of directions that are scored.
    lambda_ : vector
        The candidates. Without them a grid runs down from `lambda_max`. The exact solver ends that
        grid once the model has outgrown its best one, and extends it while the score rises.
    lambda_max : float or "auto"
        The first candidate. "auto" is the smallest λ that selects nothing, and is the default for
        the exact solver.
    lambda_min_ratio : float
        The last candidate over the first, or 0.001 if it is left out.
    verbose : bool
        Whether to show a progress bar, and to print each candidate's score.

    Returns
    -------
    PPMTuneResult
        The scores, the chosen λ and the fit there.

    References
    ----------
    penalised dcor

    Examples
    --------
    >>> from ppmsdr import ppm_tune
    >>> from ppmsdr.r import matrix, rnorm, set_seed
    >>> set_seed(1)
    >>> x = matrix(rnorm(1000 * 10), 1000, 10)
    >>> y = x[:, 0] / (0.5 + (x[:, 1] + 1) ** 2) + 0.2 * rnorm(1000)
    >>> cv = ppm_tune(x, y, nlambda=10, lambda_max=0.02)
    >>> round(cv.opt_lambda, 6), cv.fit.summary().selected_names
    (0.009283, ['x1', 'x2'])
    """
    call = Call(ppm_tune, locals())
    data, settings = check_call(call)
    requested, jobs = integer("d", d, 1), call.options(Jobs)
    if isinstance(lambda_max, str):
        choice("lambda_max", lambda_max, ["auto"])
        top = None
    else:
        top = (
            settings.solver.lambda_max
            if lambda_max is R_LAMBDA_MAX
            else number("lambda_max", lambda_max)
        )
    candidates = replace(
        check_grid(lambda_, nlambda, lambda_min_ratio, top), default_ratios=R_RATIOS
    )
    d = min(requested, most_directions(data, settings))
    division = check_folds(
        n_fold,
        folds,
        random_state,
        x,
        len(data.y if data.kept is None else data.kept),
        MIN_FOLD_ROWS,
    )
    if folds is None and n_fold * MIN_FOLD_ROWS > data.n:
        raise ValueError(
            f"A fold needs at least {MIN_FOLD_ROWS} rows, but n_fold = {n_fold} leaves some "
            f"with {data.n // n_fold} of the {data.n}. Lower n_fold."
        )

    scores = settings.solver.cross_validate(data, settings, d, Search(candidates, division, jobs))
    grid, opt_lambda = scores.grid, settings.solver.best_lambda(scores, settings)
    if verbose:
        print("\n".join(map(candidate_line, grid, scores.mean)))
    solution = reported(solve(data, settings, opt_lambda), settings, opt_lambda, scores.outcomes)
    fit = fit_result(data, settings, opt_lambda, solution, call.text_of_fit(ppm, opt_lambda))
    lambda_1se, fit_1se = sparser_lambda(scores, settings), None
    with suppress(DivergenceError):
        text = call.text_of_fit(ppm, lambda_1se)
        sparser = solution if lambda_1se == opt_lambda else solve(data, settings, lambda_1se)
        fit_1se = fit_result(data, settings, lambda_1se, sparser, text, fit.x)
    # A grid that starts where the first predictor enters has nothing useful above it.
    capped = top is not None or lambda_ is not None
    if len(grid) > 1 and (opt_lambda == grid[-1] or (opt_lambda == grid[0] and capped)):
        end, cure = (
            ("largest", 'larger ones, or lambda_max="auto"')
            if opt_lambda == grid[0]
            else ("smallest", "smaller ones")
        )
        warn(f"The best lambda, {opt_lambda:.3g}, is the {end} of the grid. Try {cure}.")
    of_folds = departures.of_tuning(data, settings, scores, d < min(requested, data.p))
    return PPMTuneResult(
        opt_lambda=opt_lambda,
        lambda_=grid,
        dcor=scores.mean,
        fit=fit,
        d=d,
        n_fold=len(scores.splits),
        call=call.text(),
        folds=fold_labels(folds, scores.splits, data.kept),
        fold_dcor=scores.by_fold,
        dcor_se=scores.standard_error,
        lambda_1se=lambda_1se,
        fit_1se=fit_1se,
        departures=departures.joined(of_folds, fit.departures),
        **settings.recorded_in(PPMTuneResult),
    )


def candidate_line(lambda_: float, dcor: float) -> str:
    return f"lambda = {lambda_:<10.5g}  mean dCor = {dcor:.4f}".replace("nan", "NaN")
