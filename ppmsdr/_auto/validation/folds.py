"""Runs the pipeline in each fold, and beside those the search on all rows."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..._input.data import Data
from ..._search.jobs import Jobs
from ..._search.rows import GOLDEN, Subsample, sampling_rates
from ..._types import Floats, Indices, Mask
from .. import budgets
from ..families.base import Family
from ..pipeline import TrainingSet, fit_link, prepare_and_search, settle_directions
from ..plan import Plan
from ..prediction.predictor import Predictor, build_predictor, null_forecasts
from ..prediction.smoother import SmootherFit, fit_smoother
from ..search.procedure import SearchResult
from ..search.vote import Ballot, ballot_of
from .assignment import assign_folds

# With more rows than this there are only two folds.
TWO_FOLD_ROWS = 10_000
# A large table is thinned in runs of so many rows, so that neighbouring rows can still be compared.
RUN_LENGTH = 25


class HeldOut(NamedTuple):
    """The forecasts for a sample of rows, from fits that have not seen them."""

    sample: Subsample
    of_directions: Any
    of_ridge: Any
    of_null: Any


class Fold(NamedTuple):
    """What the fit without one fold's rows has found."""

    rows: Indices  # all that it has not seen
    held_out: HeldOut  # for a sample of those
    ballot: Ballot
    predictor: Predictor  # with its ridge
    relevance: Floats  # of each predictor to that ridge


class FullSearch(NamedTuple):
    """The search on all rows, before it has heard the folds."""

    training: TrainingSet
    result: SearchResult
    early_smoother: SmootherFit | None  # fitted to y before any gross error is capped


def search_with_folds(
    data: Data, family: Family, plan: Plan, jobs: Jobs
) -> tuple[FullSearch, list[Fold]]:
    """Fit each fold and search all rows, as independent jobs."""
    fold_jobs: list[Callable[..., Any]] = []
    if plan.n_fold and _can_hold_out(data):
        n_folds = 2 if data.n > TWO_FOLD_ROWS else plan.n_fold
        folds = assign_folds(data.x.matrix, data.target, n_folds, plan.random_state)
        sampling_weights = _sampling_weights(data)
        for k in range(folds.max() + 1):
            fold_jobs.append(partial(_fit_fold, folds == k, sampling_weights))

    def run(tasks: list[Callable[..., Any]]) -> list[Any]:
        job = partial(_run_job, data, family, plan)
        return jobs.run(job, [(task,) for task in tasks], "Fits", holds_gil=True)

    if jobs.count > 1:
        # The longest job starts first. It also fits the ridge, which would otherwise run alone
        # later.
        with_smoother = plan.borrow and bool(fold_jobs)
        full, *fitted_folds = run([partial(_search_all_rows, with_smoother), *fold_jobs])
    else:
        # Its result is large, so it waits until the folds have freed their memory.
        *fitted_folds, full = run([*fold_jobs, partial(_search_all_rows, False)])
    return full, fitted_folds


def _run_job(data: Data, family: Family, plan: Plan, task: Callable[..., Any]) -> Any:
    """Run one task. The data are bound here, so that a Dask cluster is sent them only once."""
    return task(data, family, plan)


def _can_hold_out(data: Data) -> bool:
    """Check that there are enough rows or events, in at least three clusters."""
    events = data.target.events
    units = data.units if events is None else data.units.take(np.flatnonzero(events))
    # The 1e-9 lets five rows of equal weight pass despite rounding.
    has_rows = units.effective_rows > 2 * budgets.FEWEST_ROWS_TO_FIT - 1e-9
    return has_rows and units.count >= 3


def _sampling_weights(data: Data) -> Floats:
    """Choose the rows that validation uses.

    Return how many each stands for, or 0 if it is unused.
    """
    rates = sampling_rates(data.target, budgets.DEEPENING_ROWS)
    runs = np.arange(data.n) // RUN_LENGTH
    is_used = runs * GOLDEN % 1 < rates
    return np.where(is_used, 1 / rates, 0)


def _search_all_rows(with_smoother: bool, data: Data, family: Family, plan: Plan) -> FullSearch:
    training, result = prepare_and_search(data, family, plan)
    smoother = fit_smoother(training, training.prepared.target, family) if with_smoother else None
    return FullSearch(training, result, smoother)


def _fit_fold(
    is_held_out: Mask, sampling_weights: Floats, data: Data, family: Family, plan: Plan
) -> Fold:
    """Follow the whole pipeline without some rows, fit the ridge too, and forecast those rows."""
    train = np.flatnonzero((sampling_weights > 0) & ~is_held_out)
    test = np.flatnonzero((sampling_weights > 0) & is_held_out)

    rows = Subsample(train, sampling_weights[train]).of(data)
    training, result = prepare_and_search(rows, family, plan)
    model = fit_link(training, settle_directions(training, result), family, plan)
    smoother, relevance = fit_smoother(training, model.target, family)

    columns = training.preparation.columns
    has_gaps = data.x.columns.total(data.x.matrix.has_gaps()) > 0
    may_have_gaps = has_gaps[columns.owners] & ~columns.is_flag
    predictor = build_predictor(model, smoother, may_have_gaps=may_have_gaps)

    x = columns.with_flags(data.x.matrix.take(test))
    held_out = HeldOut(
        sample=Subsample(test, sampling_weights[test]),
        of_directions=predictor.of_link(x),
        of_ridge=predictor.of_ridge(x),
        of_null=null_forecasts(model, len(test)),
    )
    return Fold(np.flatnonzero(is_held_out), held_out, ballot_of(result), predictor, relevance)


def fold_of_each_row(folds: list[Fold], n: int) -> Indices:
    numbers = np.empty(n, np.intp)
    for k, fold in enumerate(folds):
        numbers[fold.rows] = k
    return numbers
