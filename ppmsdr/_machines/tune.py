"""ppm_tune: choose λ by cross-validation."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._display.report import Report
from .._display.text import grid_line
from .._input.arguments import choice, integer, number
from .._input.call import Call
from .._input.data import Data
from .._input.names import names_checked
from .._search.folds import check_folds, fold_labels
from .._search.grid import Grid, check_grid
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
from .model.settings import Settings
from .result import PPMResult, on_or_off
from .solvers.base import Solution
from .solvers.diagnostics import warn_of_fit
from .solvers.r import departures
from .solvers.scoring import MIN_FOLD_ROWS, R_GRID_RATIOS, sparser_lambda


@dataclass(frozen=True, eq=False, repr=False)
class PPMTuneResult(Stored, Comparable, home="ppmsdr"):
    """The cross-validated scores of a grid of λ, as `ppm_tune` returns them.

    Attributes
    ----------
    opt_lambda : float
        The chosen λ.
    fit : PPMResult
        The fit to all rows at that λ.
    lambda_1se : float
        The largest λ whose score is within a standard error of the best.
    fit_1se : PPMResult or None
        The fit at that λ, unless it diverged.
    lambda_ : array
        The candidates, largest first.
    dcor : array
        The mean held-out distance correlation of each.
    dcor_se : array
        Its standard error over the folds.
    fold_dcor : array, candidates × folds
        The scores in each fold.
    d : int
        The number of directions that were scored.
    departures : dict
        The rules, from "D1" to "D6", by which this result may depart from R's, each with its
        reason. They are printed after R's text.
    may_differ_from_r : bool
        Whether one of the rules by which we depart from R may have changed this result. It is
        False under the exact solver, which R does not have.
    loss : str
        The loss.
    penalty : str
        The penalty.
    n_fold : int
        The number of folds that were held out.
    line_search : bool
        Whether R's solver halved its steps.
    max_halving : int
        The most halvings of one step.
    call : str
        The call, as it might be typed.
    folds : array of length n
        Each row's fold.
    solver : str
        The solver, "r" or "exact".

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
        if self.solver == "r":
            method = f"Line search: {on_or_off(self.line_search)}"
        else:
            method = f"Solver: {self.solver}"
        return [
            "Cross-validation for the penalized principal machine",
            f"Loss: {self.loss}   Penalty: {self.penalty}   d = {self.d}   folds = {self.n_fold}",
            method,
            grid_line(self.lambda_),
            f"Selected lambda = {self.opt_lambda:.5g}  (mean dCor = {best:.4f})",
            *self._departure_line(),
        ]

    def _as_r_list(self) -> dict[str, Any]:
        """Return the fields of R's result, under its names and in its order."""
        settings = ("d", "loss", "penalty", "n_fold", "line_search", "max_halving", "folds")
        return self._in_r("opt_lambda", "lambda_", "dcor", "fit", *settings)

    def summary(self, d: int | None = None, tol: float = SELECTED) -> PPMSummary:
        """Give the directions of the chosen fit, and the predictors that they use.

        Parameters
        ----------
        d : int, optional
            The number of directions. If it is left out, it is the one that was tuned for.
        tol : float, default=1e-06
            A predictor is selected if its row of the basis is longer than this.

        Returns
        -------
        PPMSummary
            The basis, and the predictors that it selects.
        """
        return self.fit.summary(self.d if d is None else d, tol)

    def transform(self, x_new: Any, d: int | None = None) -> Any:
        """Project rows on the directions of the chosen fit.

        Parameters
        ----------
        x_new : array or DataFrame
            New rows. A table is matched by column name, and an array by position.
        d : int, optional
            The number of directions. If it is left out, it is the one that was tuned for.

        Returns
        -------
        array or DataFrame
            A row for each new row and a column for each direction. A table gives a table.
        """
        return self.fit.transform(x_new, min(self.d, self.fit.rank) if d is None else d)

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """Draw the mean score and its standard error against λ, and mark the chosen λ.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw. Without it a new figure is made.

        Returns
        -------
        matplotlib Axes
            Those that were drawn on.
        """
        from .._display.figures.curves import tuning

        return tuning(self, self.dcor, self.dcor_se, "Mean distance correlation", ax)


class _Default(float):
    """A default that can be told from the same number typed by the caller."""


R_LAMBDA_MAX = _Default(0.1)


@names_checked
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
    x : array or DataFrame, n × p
        The predictors, in any units. Categorical and text columns of a table are factors.
        R's solver takes only standardised numbers.
    y : vector of length n
        The response: numbers or classes. A weighted loss needs two classes.
        R's solver takes labels only under a weighted loss.
    loss : str or Loss, default="lssvm"
        "lssvm", "logit", "l2svm" and "svm" cut y at its quantiles. "asls" and "qr" fit its
        expectiles and quantiles. "wlssvm", "wlogit", "wl2svm" and "wsvm" weigh two classes. The
        exact solver also takes a `Loss` of your own.
    d : int, default=2
        The number of directions that are scored.
    H : int, default=10
        The number of slices of y, from 2 to 1000. There are H − 1 machines.
    C : float, default=1
        The weight of the loss, against the variance of a machine's scores.
    gamma : float, default=3.7
        The multiple of λ at which SCAD and MCP level off.
    penalty : {"grSCAD", "grMCP", "grLasso"}, default="grSCAD"
        The penalty on the length of each predictor's slopes.
    max_iter : int, default=100
        The most iterations of one fit.
    line_search : bool, optional
        Whether R's solver halves a step until the objective falls. As in R, that is the default for
        the logistic and squared hinge losses.
    max_halving : int, default=10
        The most halvings of one step.
    n_fold : int, default=5
        The number of folds.
    lambda_ : vector, optional
        The candidates. Without them a grid runs down from `lambda_max`. The exact solver ends that
        grid once the model has outgrown its best one, and extends it while the score rises.
    nlambda : int, default=20
        How many values of λ are tried if none is given. They are evenly spaced in log λ.
    lambda_max : float or "auto", default=0.1
        The first candidate. "auto" is the smallest λ that selects nothing, and is the default for
        the exact solver.
    lambda_min_ratio : float, optional
        The last candidate over the first, or 0.001 if it is left out.
    verbose : bool, default=False
        Whether to show a progress bar, and to print each candidate's score.
    ridge : float, optional
        The ridge on the quadratic model of R's solver. The default is R's, and depends on the loss.
    eps : float, optional
        The floor that R's solver puts on residuals under "svm", "wsvm" and "qr". The default is
        R's.
    folds : vector of length n, optional
        Each row's fold, in place of `n_fold` random ones.
    random_state : int or NumPy generator, optional
        An integer acts as R's ``set.seed``, for this call alone. None continues the stream of
        `ppmsdr.r`, or in an estimator that of NumPy.
    n_jobs : int, optional
        How many folds or resamples run at once, as in joblib. The result does not depend on it.
    solver : {"r", "exact"}, default="r"
        "r" gives R's numbers, which do not minimise the objective. "exact" minimises it.
    tol : float, optional
        The distance from stationarity at which the exact solver stops, or 1e-6 if it is left out.
    standardize : bool, optional
        Whether the objective is that of standardised data. Results are in your own units either
        way.
        R's solver never standardises, and the exact one does unless this is False.
    group : a label for each column, or a mapping from some names, optional
        Columns with the same label enter or leave together.
        R's solver does not take it.
    penalty_factor : a number for each column, or a mapping from some names, optional
        Multiplies λ, after rescaling to a mean of 1 as in glmnet. 0 keeps a predictor in, and an
        omitted name gets 1.
        R's solver does not take it.
    weights : vector of length n, optional
        How many rows each one stands for.
        R's solver does not take them.
    l1_ratio : float, default=1
        Below 1 an elastic net, in which the penalty gets this share of λ and a ridge the rest. Use
        it for collinear data.
        R's solver takes only 1.
    response : {"auto", "classes", "continuous"}, default="auto"
        What y holds. "auto" reads labels, two numbers and three whole numbers as classes. More
        whole numbers are classes only if x clearly follows them so. Past two numbers it warns.

    Returns
    -------
    PPMTuneResult
        The scores, the chosen λ and the fit there.

    References
    ----------
    Shin and Artemiou (2017). Penalised principal machines. doi:10.1016/j.csda.2016.12.003.

    Székely, Rizzo and Bakirov (2007). Distance correlation. doi:10.1214/009053607000000505.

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
    requested_d = integer("d", d, 1)
    jobs = call.options(Jobs)
    largest_lambda = _first_lambda(lambda_max, settings)
    candidates = check_grid(lambda_, nlambda, lambda_min_ratio, largest_lambda)
    candidates = replace(candidates, default_ratios=R_GRID_RATIOS)
    d = min(requested_d, most_directions(data, settings))
    division = check_folds(n_fold, folds, random_state, x, data.units.n_given_rows, MIN_FOLD_ROWS)
    if folds is None and n_fold * MIN_FOLD_ROWS > data.n:
        raise ValueError(
            f"A fold needs at least {MIN_FOLD_ROWS} rows, but n_fold = {n_fold} leaves some "
            f"with {data.n // n_fold} of the {data.n}. Lower n_fold."
        )

    scores = settings.solver.cross_validate(data, settings, d, Search(candidates, division, jobs))
    opt_lambda = settings.solver.best_lambda(scores, settings)
    if verbose:
        print("\n".join(map(_candidate_line, scores.grid, scores.mean)))

    solution = solve(data, settings, opt_lambda)
    warn_of_fit(solution, settings, opt_lambda, scores.outcomes)
    fit = fit_result(data, settings, opt_lambda, solution, call.text_of_fit(ppm, opt_lambda))
    lambda_1se = sparser_lambda(scores, settings)
    solution_1se = solution if lambda_1se == opt_lambda else _try_solve(data, settings, lambda_1se)
    fit_1se = None
    if solution_1se is not None:
        text = call.text_of_fit(ppm, lambda_1se)
        fit_1se = fit_result(data, settings, lambda_1se, solution_1se, text, fit.x)

    _warn_if_at_end(opt_lambda, scores.grid, candidates)
    is_capped = d < min(requested_d, data.p)
    tuning_departures = departures.of_tuning(data, settings, scores, is_capped)
    return PPMTuneResult(
        opt_lambda=opt_lambda,
        lambda_=scores.grid,
        dcor=scores.mean,
        fit=fit,
        d=d,
        n_fold=len(scores.splits),
        call=call.text(),
        folds=fold_labels(folds, scores.splits, data.units.is_kept),
        fold_dcor=scores.by_fold,
        dcor_se=scores.standard_error,
        lambda_1se=lambda_1se,
        fit_1se=fit_1se,
        departures=departures.joined(tuning_departures, fit.departures),
        **settings.recorded_in(PPMTuneResult),
    )


def _first_lambda(lambda_max: Any, settings: Settings) -> float | None:
    """Check the argument `lambda_max`. None stands for the smallest λ that selects nothing."""
    if lambda_max is R_LAMBDA_MAX:  # The caller has left it out, so each solver has its own.
        return settings.solver.lambda_max
    if isinstance(lambda_max, str):
        choice("lambda_max", lambda_max, ["auto"])
        return None
    return number("lambda_max", lambda_max)


def _try_solve(data: Data, settings: Settings, lambda_: float) -> Solution | None:
    """Fit all rows at one λ, or return None if that diverges."""
    try:
        return solve(data, settings, lambda_)
    except DivergenceError:
        return None


def _warn_if_at_end(opt_lambda: float, grid: Floats, candidates: Grid) -> None:
    """Warn if the chosen λ is an end of the grid beyond which a better one may lie."""
    if len(grid) == 1:
        return
    # A grid that starts where the first predictor enters has nothing useful above it.
    has_room_above = candidates.top is not None or candidates.given is not None
    is_at_end = opt_lambda == grid[-1] or (opt_lambda == grid[0] and has_room_above)
    if not is_at_end:
        return
    if opt_lambda == grid[0]:
        end = "largest"
        cure = 'larger ones, or lambda_max="auto"'
    else:
        end = "smallest"
        cure = "smaller ones"
    warn(f"The best lambda, {opt_lambda:.3g}, is the {end} of the grid. Try {cure}.")


def _candidate_line(lambda_: float, dcor: float) -> str:
    """Write one candidate's score as R's verbose search does."""
    return f"lambda = {lambda_:<10.5g}  mean dCor = {dcor:.4f}".replace("nan", "NaN")
