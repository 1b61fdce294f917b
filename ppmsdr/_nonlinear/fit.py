"""ppm_kernel: principal machines on the features of a Gaussian kernel."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._auto.pipeline import find_directions
from .._auto.plan import Plan
from .._help import documented
from .._input.arguments import flag, number
from .._input.call import Call, option
from .._input.data import Data
from .._input.names import names_checked
from .._input.preparation import Preparation, prepare
from .._input.scaling import standardised
from .._input.table import unnamed
from .._input.units import SamplingUnits
from .._machines.arguments import check_settings
from .._machines.fit import solve
from .._machines.model.data import check_data, with_robust_y
from .._machines.model.formula import Loss
from .._machines.model.losses import LOSSES, TARGET, row_terms
from .._machines.model.problem import build_machines
from .._machines.model.settings import Settings
from .._machines.solvers.base import Solution
from .._machines.solvers.diagnostics import warn_of_fit
from .._machines.solvers.exact.tuning import cross_validate, with_ranking_tolerance
from .._machines.solvers.scoring import MIN_FOLD_ROWS
from .._search.folds import Folds
from .._search.grid import Grid
from .._search.jobs import Jobs, one_blas_thread
from .._search.rows import canonical_order, subsample
from .._search.search import Search
from .._types import Floats, RandomState
from ..exceptions import EmptyModelWarning, warn
from .metric import STRETCHES, Metric, Trained
from .result import KernelMap, PPMKernel

# The kernel and λ are chosen on at most so many rows. The final fit uses all of them.
KERNEL_CHOICE_ROWS = 1500
# The machines try these multiples of the best least-squares ridge, on so many folds.
RIDGE_STEPS = 4.0 ** np.arange(1, -4, -1)
RIDGE_FOLDS = 5


@names_checked
@documented
def ppm_kernel(
    x: Any,
    y: Any,
    loss: str | Loss = "lssvm",
    *,
    H: int = 10,
    C: float = 1,
    lambda_: float | None = None,
    bandwidth: float | None = None,
    select: bool = True,
    weights: Any = None,
    response: str = "auto",
    max_iter: int = 100,
    random_state: RandomState = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> PPMKernel:
    """Find nonlinear functions of x that carry y, such as x₁² + x₂².

    The exact solver runs with a ridge on at most 200 Gaussian features, so time and memory are
    linear in n.

    Parameters
    ----------
    x : array or DataFrame, n × p
        The predictors, in any units, and with factors if need be.
    y : vector of length n
        The response: numbers or classes.
    {loss} {H} {C}
    lambda_ : float, optional
        The ridge. If it is left out, cross-validation chooses it.
    {bandwidth} {select}
    weights : vector of length n, optional
        The weight of each row. Only their ratios count.
    {response} {max_iter} {random_state} {n_jobs} {verbose}

    Returns
    -------
    PPMKernel
        The predictors, and the map from rows to scores.

    References
    ----------
    Li, Artemiou and Li (2011). Principal support vector machines. doi:10.1214/11-AOS932.

    Examples
    --------
    >>> from ppmsdr import ppm_kernel
    >>> from ppmsdr.r import matrix, rnorm, set_seed
    >>> set_seed(1)
    >>> x = matrix(rnorm(500 * 10), 500, 10)
    >>> ppm_kernel(x, x[:, 0] ** 2 + 0.2 * rnorm(500)).selected_names
    ['x1']
    """
    return kernel_result(Call(ppm_kernel, locals()))


@dataclass
class _KernelOptions:
    lambda_: float | None = option(None, number)
    bandwidth: float | None = option(None, number)
    select: bool = option(True, flag)
    random_state: RandomState = 0


def kernel_result(call: Call) -> PPMKernel:
    """Choose a kernel on a sample of the rows, and fit ridged machines to its features on all."""
    inputs, settings = check_settings(call)
    settings = replace(settings, l1_ratio=0, standardize=False)
    options = call.options(_KernelOptions)
    search = Search(Grid(), Folds(RIDGE_FOLDS, options.random_state), call.options(Jobs))
    given = check_data(inputs, settings.loss, any_table=True)
    given = given.with_relative_weights().with_copies_clustered()

    with one_blas_thread():
        preparation, data = _prepared(given, settings)
        order = canonical_order(data)
        sample = order[subsample(data.target.take(order), KERNEL_CHOICE_ROWS).rows]
        relevance, trained = _choose_kernel(data.take(sample), settings, options)

        lambda_ = options.lambda_
        if relevance.any():
            used = np.flatnonzero(trained.stretch)
            features = KernelMap(used, trained.stretch[used], trained.landmarks, trained.whitener)
            data = replace(data, x=unnamed(features(data.x.values)))
            if lambda_ is None:
                # λ penalises the mean loss, so it is scaled to keep n·λ as it was on the sample.
                on_sample = _tuned_ridge(data.take(sample), settings, trained.fit.ridge, search)
                lambda_ = on_sample * len(sample) / data.n
            solution = solve(data, settings, lambda_)
            warn_of_fit(solution, settings, lambda_)
            scoring = _scoring(features, data, solution)
            evalues = solution.directions().values
        else:
            message = "The fit selects no predictor: none shows more than chance would."
            warn(message, EmptyModelWarning)
            no_columns = np.zeros((len(trained.landmarks), 0))
            scoring = KernelMap(np.arange(0), np.zeros(0), no_columns, no_columns)
            evalues = np.zeros(0)

    columns = given.x.columns
    selected = np.flatnonzero(relevance)
    stretches = columns.total(trained.stretch / preparation.unit) / np.bincount(columns.owners)
    selected_names = [columns.names[j] for j in selected]
    return PPMKernel(
        rank=len(evalues),
        evalues=evalues,
        selected=selected,
        relevance=pd.Series(relevance / (relevance.sum() or 1), columns.names, name="relevance"),
        bandwidth=pd.Series(1 / stretches[selected], selected_names, name="bandwidth"),
        lambda_=math.nan if lambda_ is None else lambda_,
        scores=scoring(preparation(given.x.matrix).dense),
        y=given.y,
        classes=given.target.labels,
        y_name=given.target.name,
        n=given.n,
        p=given.p,
        call=call.text(),
        preparation=preparation,
        map=scoring,
        **settings.recorded_in(PPMKernel),
    )


def _prepared(given: Data, settings: Settings) -> tuple[Preparation, Data]:
    """Standardise the distinct records, and make y robust."""
    preparation, data = prepare(_without_copies(given))
    data = with_robust_y(data, settings.loss)
    x = data.x.values
    if not x.any():
        raise ValueError("Every column of x is constant.")
    # New rows are clipped to the training range, beyond which the bumps would fade to 0.
    ends = preparation.mean + preparation.unit * np.array([x.min(axis=0), x.max(axis=0)])
    return replace(preparation, bounds=ends), data


def _without_copies(data: Data) -> Data:
    """Keep each copied record once, with the weight of all its copies."""
    units = data.units
    if not units.is_clustered:
        return data
    weights = np.bincount(units.clusters, units.weights)
    _, first_rows = np.unique(units.clusters, return_index=True)
    return data.take(first_rows).with_units(SamplingUnits(len(weights), weights / weights.mean()))


def _choose_kernel(
    data: Data, settings: Settings, options: _KernelOptions
) -> tuple[Floats, Trained]:
    """Return each predictor's relevance, which is 0 if it is dropped, and the kernel on the others.

    Whatever the loss, kernels are compared by least squares on the targets of lssvm.
    """
    least_squares = replace(settings, loss=LOSSES["lssvm"], H=2 if data.target.binary else 10)
    machines = build_machines(data, least_squares, np.arange(data.n))
    targets = row_terms(machines, data.y, TARGET).T
    metric = Metric(data.x.values, targets, data.units, data.x.columns)
    stretches = STRETCHES if options.bandwidth is None else [1 / options.bandwidth]
    if not options.select:
        varies = data.x.columns.total(data.x.values.any(axis=0)) > 0
        return varies.astype(float), metric.best(varies.astype(float), stretches)

    # ppm_auto decides whether there is any signal, and what it selects gets a head start.
    _, projection = find_directions(data, Plan())
    support = projection.reduction.preparation.support
    relevance = metric.relevance(support)
    selected = np.zeros(data.p)
    if support.any():
        middle_stretches = stretches[1:3] or stretches  # They are enough to compare sets.
        selected = metric.selected(relevance, middle_stretches)
    trained = metric.best(selected if selected.any() else relevance, stretches)
    return np.where(selected > 0, relevance, 0), trained


def _tuned_ridge(data: Data, settings: Settings, share: float, search: Search) -> float:
    """Choose λ by cross-validation, around the one that matches the best least-squares ridge.

    That ridge is this `share` of the features' mean variance, and lssvm has the curvature 2(1 + C).
    """
    centre = 2 * (1 + settings.C) * share * float(data.x.values.var(axis=0).mean())
    _, sizes = np.unique(data.y, return_counts=True)
    n_uncommon = data.n - sizes.max()
    if data.n < RIDGE_FOLDS * MIN_FOLD_ROWS or n_uncommon < RIDGE_FOLDS:
        return centre  # The rows, or those that differ in y, are too few to hold any out.
    search = replace(search, grid=Grid(centre * RIDGE_STEPS))
    return cross_validate(data, with_ranking_tolerance(settings), 1, search).choose()


def _scoring(features: KernelMap, data: Data, solution: Solution) -> KernelMap:
    """Turn the map to the features into one to standard scores. `data` holds the features."""
    weights = data.units.weights_or_none
    slopes = solution.projection(len(solution.theta)).T
    scores, mean, spread = standardised(data.x.values @ slopes, weights)
    # Three classes or more have no order to rise with, so there the long tail points up.
    rising = np.square(scores) if data.target.one_against_rest else data.y[:, None]
    trends = np.average(rising * scores, axis=0, weights=weights)
    factors = np.where(trends < 0, -1, 1) / np.where(spread > 0, spread, 1)
    coefficients = features.coefficients @ slopes * factors
    return replace(features, coefficients=coefficients, offset=mean * factors)
