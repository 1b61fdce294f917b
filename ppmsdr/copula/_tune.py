"""coda_tune: choose λ by cross-validation."""

from typing import Any

import numpy as np
from scipy.special import expit

from .._arguments import choice, flag, given_grid, integer, job_count, relative_grid
from .._cross_validation import Scores
from .._diagnostics import require_entry
from .._folds import Split, given_folds, splits_of, stratified_folds
from .._parallel import one_blas_thread, run_jobs
from .._report import call_text
from .._types import Floats, RandomState
from ._direction import Direction
from ._fit import coda, fit_result
from ._model import MIN_CLASS_ROWS, Model, Problem, check_problem
from ._results import CODAResult, CODATuneResult

MEASURES = ("misclassification", "brier")
MIN_TUNING_ROWS = MIN_CLASS_ROWS + 1


def coda_tune(
    x: Any,
    y: Any,
    lambda_: Any = None,
    margins: str = "rank",
    correlation: str = "spearman",
    projection: str = "clip",
    nu: float | None = None,
    priors: Any = None,
    *,
    n_fold: int = 10,
    nlambda: int = 40,
    lambda_min_ratio: float | None = None,
    measure: str = "misclassification",
    folds: Any = None,
    random_state: RandomState = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> CODATuneResult:
    """Choose CODA's λ by stratified cross-validation. Ties go to the largest λ.

    Each fold estimates its own maps and covariance. `priors` enter the final fit only. Arguments
    not listed here are those of `coda` and `ppm_tune`.

    Parameters
    ----------
    lambda_ : vector, optional
        The candidates. Without it there are `nlambda`, log-spaced down from the smallest λ that
        selects nothing. With `nu` they are the same fits, under the λ that give them for that ν.
    n_fold : int
        Lowered to the size of the smaller class, which needs 3 rows.
    lambda_min_ratio : float, optional
        The last λ over the first: 0.001 by default, or 0.01 if d ≥ n.
    measure : {"misclassification", "brier"}

    Returns
    -------
    CODATuneResult

    Examples
    --------
    >>> from ppmsdr import load_wdbc
    >>> wdbc = load_wdbc()
    >>> cv = coda_tune(wdbc.drop(columns="diagnosis"), wdbc["diagnosis"], random_state=1)
    >>> round(float(cv.error.min()), 2)
    0.03
    """
    arguments = dict(locals())
    measure = choice("measure", measure, MEASURES)
    n_fold, n_jobs = integer("n_fold", n_fold, 2), job_count(n_jobs)
    verbose = flag("verbose", verbose)
    grid = None if lambda_ is None else given_grid("lambda_", lambda_)
    problem = check_problem(arguments, MIN_TUNING_ROWS)
    relative = relative_grid(nlambda, lambda_min_ratio, problem.x.values.shape)
    codes = problem.positive.astype(np.intp)
    if folds is None:
        count = min(n_fold, int(np.bincount(codes).min()))
        folds = fold_codes = stratified_folds(codes, count, random_state)
    else:
        folds, fold_codes = given_folds(folds, x, len(codes), min_rows=1)
    splits = splits_of(fold_codes)

    search = Search(problem, splits, grid, relative, measure, n_jobs, verbose)
    opt_lambda = search.choose()
    return CODATuneResult(
        opt_lambda=opt_lambda,
        lambda_=search.grid,
        error=0 - search.scores.mean,
        error_se=search.scores.standard_error,
        lambda_1se=search.choose(standard_errors=1),
        fit=search.fit(opt_lambda, call_text(coda, arguments | {"lambda_": opt_lambda})),
        measure=measure,
        n_fold=len(splits),
        folds=np.array(folds),
        fold_error=-search.scores.by_fold,
        call=call_text(coda_tune, arguments),
    )


class Search:
    """The negated errors of a `grid`, or else of `relative` times the largest useful λ."""

    def __init__(
        self,
        problem: Problem,
        splits: list[Split],
        grid: Floats | None,
        relative: Floats,
        measure: str,
        n_jobs: int | None,
        verbose: bool,
    ) -> None:
        _check_splits(problem, splits)
        with one_blas_thread():
            self.problem, self.model = problem, Model(problem)
        # The automatic grid is that of ν₀, which covers the path evenly.
        fold_nu = None if grid is None else problem.nu
        if grid is None:
            grid = relative * require_entry(self.model.direction.lambda_max)
        self.grid = grid
        if fold_nu is None and problem.nu is not None:
            direction = Direction(self.model.moments)
            with one_blas_thread():
                factors = direction.rescaling(direction.path(grid), problem.nu)
            # ROAD has no empty fit, so the first candidate may have no counterpart.
            require_entry(factors.max())
            grid = grid[factors > 0]
            self.grid = grid / factors[factors > 0]

        tasks = [(problem, split, grid, fold_nu, measure) for split in splits]
        errors, unfinished = zip(*run_jobs(_fold_errors, tasks, n_jobs, verbose), strict=True)
        self.scores = Scores(-np.transpose(errors))
        self.unfinished: set[str] = set().union(*unfinished)

    def choose(self, standard_errors: int = 0) -> float:
        return float(self.grid[self.scores.choose(standard_errors)])

    def fit(self, lambda_: float, call: str) -> CODAResult:
        with one_blas_thread():
            beta = self.model.direction.path(np.array([lambda_]), self.problem.nu)[0]
            return fit_result(self.problem, self.model, lambda_, beta, call, self.unfinished)


def _check_splits(problem: Problem, splits: list[Split]) -> None:
    for number, (train, _) in enumerate(splits, 1):
        sizes = np.bincount(problem.positive[train], minlength=2)
        if sizes.min() < MIN_CLASS_ROWS:
            raise ValueError(
                f"Each class needs at least {MIN_CLASS_ROWS} training rows, but without fold "
                f"{number}, {problem.classes.tolist()[sizes.argmin()]!r} has {sizes.min()}. "
                "Choose folds that spread this class."
            )


def _fold_errors(
    problem: Problem, split: Split, grid: Floats, nu: float | None, measure: str
) -> tuple[Floats, set[str]]:
    train, held_out = split
    model = Model(problem, train)
    share = float(model.positive.mean())
    rules = model.rules(model.direction.path(grid, nu), share / (1 - share))
    log_odds = rules(problem.x.values[held_out])
    forecast = expit(log_odds) if measure == "brier" else 1.0 * (log_odds > 0)
    return np.square(forecast - problem.positive[held_out, None]).mean(axis=0), model.unfinished
