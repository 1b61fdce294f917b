"""coda_tune: choose λ by cross-validation."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit

from .._display.text import call_text
from .._input.arguments import choice
from .._search.folds import Folds, Split, check_folds, fold_labels
from .._search.grid import check_grid, require_entry
from .._search.jobs import check_jobs, one_blas_thread
from .._search.search import Scores, Search, Trial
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
    measure, jobs = choice("measure", measure, MEASURES), check_jobs(n_jobs, verbose)
    problem = check_problem(arguments, MIN_TUNING_ROWS)
    grid = check_grid(lambda_, nlambda, lambda_min_ratio)
    search = Search(grid, check_folds(arguments, len(problem.positive), min_rows=1), jobs)
    scores, fit = tuned(problem, measure, search)
    return CODATuneResult(
        opt_lambda=fit.lambda_,
        lambda_=scores.grid,
        error=0 - scores.mean,
        error_se=scores.standard_error,
        lambda_1se=scores.choose(standard_errors=1),
        fit=replace(fit, call=call_text(coda, arguments | {"lambda_": fit.lambda_})),
        measure=measure,
        n_fold=len(scores.splits),
        folds=fold_labels(folds, scores.splits),
        fold_error=-scores.by_fold,
        call=call_text(coda_tune, arguments),
    )


def tuned(
    problem: Problem, measure: str, search: Search, standard_errors: int = 0
) -> tuple[Scores, CODAResult]:
    """The negated errors, and the fit to all rows at the chosen λ."""
    with one_blas_thread():
        model = Model(problem)
        # The automatic grid is that of ν₀, which covers the path evenly.
        nu = None if search.grid.given is None else problem.nu
        scores = search.run(HeldOutError(problem, model.direction.lambda_max, nu, measure))
        if problem.nu is not None and nu is None:
            direction = Direction(model.moments)
            factors = direction.rescaling(direction.path(scores.grid), problem.nu)
            # ROAD has no empty fit, so the first candidate may have no counterpart.
            require_entry(factors.max())
            kept = factors > 0
            scores = replace(
                scores, grid=scores.grid[kept] / factors[kept], trials=scores.trials[kept]
            )
        lambda_ = scores.choose(standard_errors)
        beta = model.direction.path(np.array([lambda_]), problem.nu)[0]
        return scores, fit_result(problem, model, lambda_, beta, "", scores.outcomes)


class HeldOutError:
    warm_starts = True

    def __init__(self, problem: Problem, top: float, nu: float | None, measure: str) -> None:
        self.problem, self.top, self.nu, self.measure = problem, top, nu, measure
        self.shape = problem.x.values.shape

    def splits(self, folds: Folds) -> list[Split]:
        classes = self.problem.positive.astype(np.intp)
        splits = folds.splits(len(classes), np.bincount(classes).min(), classes)
        for fold, split in enumerate(splits, 1):
            sizes = np.bincount(classes[split.train], minlength=2)
            if sizes.min() < MIN_CLASS_ROWS:
                raise ValueError(
                    f"Each class needs at least {MIN_CLASS_ROWS} training rows, but without fold "
                    f"{fold}, {self.problem.classes.tolist()[sizes.argmin()]!r} has {sizes.min()}. "
                    "Choose folds that spread this class."
                )
        return splits

    def lambda_max(self) -> float:
        return self.top

    def path(self, split: Split, grid: Floats, outcomes: Counter[str]) -> Iterable[Trial]:
        model, held_out = Model(self.problem, split.train), split.held_out
        share = float(model.positive.mean())
        rules = model.rules(model.direction.path(grid, self.nu), share / (1 - share))
        log_odds = rules(self.problem.x.values[held_out])
        forecast = expit(log_odds) if self.measure == "brier" else 1.0 * (log_odds > 0)
        outcomes.update(model.unfinished)
        return map(Trial, -np.square(forecast - self.problem.positive[held_out, None]).mean(axis=0))
