"""ppm_tune: choose λ by cross-validation."""

from typing import Any

import numpy as np

from ._arguments import choice, flag, given_grid, integer, job_count, number, relative_grid
from ._cross_validation import MIN_FOLD_ROWS, cross_validate, data_lambda_max
from ._fit import check_result_data, fit_result, ppm
from ._folds import drawn_folds, given_folds, splits_of
from ._model.problem import most_directions
from ._model.settings import check_settings
from ._report import call_text, candidate_line
from ._results import PPMTuneResult
from ._types import RandomState
from .exceptions import warn


class _Default(float):
    """A default that can be told from the same number typed by the caller."""


R_LAMBDA_MAX = _Default(0.1)


def ppm_tune(
    x: Any,
    y: Any,
    loss: str = "lssvm",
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
    lambda_min_ratio: float = 1e-3,
    verbose: bool = False,
    *,
    ridge: float | None = None,
    eps: float | None = None,
    folds: Any = None,
    random_state: RandomState = None,
    n_jobs: int | None = None,
    solver: str = "r",
    tol: float | None = None,
) -> PPMTuneResult:
    """Choose λ by the cross-validated distance correlation between y and the projected x.

    Arguments not listed here are those of `ppm`.

    Parameters
    ----------
    d : int
        The number of directions scored. A candidate with fewer in any fold scores NaN.
    n_fold : int
    lambda_ : vector, optional
        The candidates. Without it there are `nlambda`, log-spaced from `lambda_max` down to
        `lambda_min_ratio` times that.
    lambda_max : float or "auto"
        ``"auto"`` is the smallest λ that selects nothing, and the default for the exact solver.
    verbose : bool
        Show a progress bar, and print each candidate's score.
    folds : vector of length n, optional
        Each row's fold, in place of `n_fold` random ones.
    random_state : int or NumPy generator, optional
        An integer gives the folds of R's ``set.seed``. None draws from `ppmsdr.r`'s stream.
    n_jobs : int, optional
        Jobs run at once, as in joblib. The result does not depend on it.

    Returns
    -------
    PPMTuneResult

    Examples
    --------
    >>> from ppmsdr.r import matrix, rnorm, set_seed
    >>> set_seed(1)
    >>> x = matrix(rnorm(1000 * 10), 1000, 10)
    >>> y = x[:, 0] / (0.5 + (x[:, 1] + 1) ** 2) + 0.2 * rnorm(1000)
    >>> cv = ppm_tune(x, y, nlambda=10, lambda_max=0.02)
    >>> round(cv.opt_lambda, 6), cv.fit.summary().selected_names
    (0.009283, ['x1', 'x2'])
    """
    arguments = dict(locals())
    settings = check_settings(arguments)
    d, n_fold = integer("d", d, 1), integer("n_fold", n_fold, 2)
    n_jobs, verbose = job_count(n_jobs), flag("verbose", verbose)
    shape = relative_grid(nlambda, lambda_min_ratio)
    if isinstance(lambda_max, str):
        choice("lambda_max", lambda_max, ["auto"])
        top = None
    else:
        automatic = settings.exact and lambda_max is R_LAMBDA_MAX
        top = None if automatic else number("lambda_max", lambda_max)
    grid = None if lambda_ is None else given_grid("lambda_", lambda_)
    data = check_result_data(x, y, settings)
    d = min(d, most_directions(data, settings))

    if folds is None:
        if n_fold * MIN_FOLD_ROWS > data.n:
            raise ValueError(
                f"A fold needs at least {MIN_FOLD_ROWS} rows, but n_fold = {n_fold} leaves some "
                f"with {data.n // n_fold} of the {data.n}. Lower n_fold."
            )
        folds = codes = drawn_folds(data.n, n_fold, random_state)
    else:
        folds, codes = given_folds(folds, x, data.n, MIN_FOLD_ROWS)
    splits = splits_of(codes)
    if grid is None:
        grid = shape * (top or data_lambda_max(data, settings))

    scores = cross_validate(data, settings, splits, grid, d, n_jobs, verbose)
    if verbose:
        print("\n".join(map(candidate_line, grid, scores.mean)))
    best = scores.choose()
    opt_lambda = float(grid[best])
    call = call_text(ppm, arguments | {"lambda_": opt_lambda})
    fit = fit_result(data, settings, opt_lambda, call, scores.tally)
    if len(grid) > 1 and best in (0, len(grid) - 1):
        end, cure = (
            ("largest", 'larger ones, or lambda_max="auto"')
            if best == 0
            else ("smallest", "smaller ones")
        )
        warn(f"The best lambda, {opt_lambda:.3g}, is the {end} of the grid. Try {cure}.")
    return PPMTuneResult(
        opt_lambda=opt_lambda,
        lambda_=grid,
        dcor=scores.mean,
        fit=fit,
        d=d,
        loss=settings.loss.name,
        penalty=settings.penalty,
        n_fold=len(splits),
        line_search=settings.line_search,
        max_halving=settings.max_halving,
        call=call_text(ppm_tune, arguments),
        folds=np.array(folds),
        fold_dcor=scores.by_fold,
        dcor_se=scores.standard_error,
        lambda_1se=float(grid[scores.choose(standard_errors=1)]),
        solver=settings.solver,
    )
