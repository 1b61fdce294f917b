"""ppm_stability: how much of a fit survives on half of the rows."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._auto.checks import check_auto
from .._auto.fit import ppm_auto
from .._auto.pipeline import find_directions
from .._auto.plan import Plan
from .._help import documented
from .._input.arguments import flag, integer, number
from .._input.arrays import listing
from .._input.call import Call
from .._input.columns import Columns
from .._input.data import Data, Inputs
from .._input.matrix import CodedMatrix
from .._input.names import names_checked
from .._input.preparation import Preparation
from .._input.scaling import standardised
from .._machines.arguments import SOLVERS, check_call
from .._machines.fit import solve
from .._machines.model.formula import Loss
from .._machines.model.problem import most_directions
from .._machines.solvers.base import Solution
from .._machines.solvers.diagnostics import warn_of_fit
from .._machines.solvers.scoring import MIN_FOLD_ROWS, R_GRID_RATIOS
from .._search.folds import Folds
from .._search.grid import Grid
from .._search.jobs import Jobs, one_blas_thread
from .._search.search import Search
from .._subspace.basis import basis_frame, per_unit, selection
from .._types import Floats, Indices, RandomState
from .resampling import MAX_RESAMPLES, Resampling, refits
from .stability_result import PPMStability

# λ is tuned on so many folds, and half-samples need as many rows or clusters as those do.
STABILITY_FOLDS = 5
# The exact solver stops here on half-samples, whose own spread is far larger.
HALF_SAMPLE_TOL = 1e-4
# With auto, these arguments go on to ppm_auto, these steer the resampling, and these may be in
# auto.
PASSED_TO_AUTO = {"d", "group", "weights", "clusters", "response", "random_state"}
OF_RESAMPLING = {"auto", "level", "n_resamples", "n_jobs", "verbose"}
AUTO_OPTIONS = {"level", "keep", "margins"}


@names_checked
@documented
def ppm_stability(
    x: Any,
    y: Any,
    loss: str | Loss = "lssvm",
    d: int | None = None,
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
    solver: str | None = None,
    tol: float | None = None,
    random_state: RandomState = None,
    n_jobs: int | None = None,
    verbose: bool = False,
    standardize: bool | None = None,
    group: Any = None,
    penalty_factor: Any = None,
    weights: Any = None,
    l1_ratio: float = 1,
    response: str = "auto",
    clusters: Any = None,
    auto: bool | Mapping[str, Any] = False,
) -> PPMStability:
    """Refit on random halves of the rows, to see which predictors and loadings hold.

    Each half's directions take the signs of the fit to all rows. The intervals are percentiles, for
    a selected predictor among the halves that select it too. They show the spread at this λ, and
    ignore its bias.

    Parameters
    ----------
    {x}
    y : vector of length n
        The response: numbers or classes. A weighted loss needs two classes.
        R's solver takes labels only under a weighted loss.
    {loss}
    d : int, optional
        The number of directions that select predictors. If it is left out it is 2, or what `auto`
        finds.
    lambda_ : float, optional
        The strength of the penalty. If it is left out, `ppm_tune` chooses it.
    {penalty}
    n_resamples : int, default=100
        The number of half-samples.
    level : float, default=0.9
        The share of half-samples that an interval covers.
    {H} {C} {gamma} {max_iter} {line_search} {max_halving} {ridge} {eps}
    solver : {"r", "exact"}, optional
        If it is left out it is "exact", unless `lambda_`, `line_search`, `ridge` or `eps` is
        given: those then carry over from `ppm` and R's solver.
    tol : float, optional
        The distance from stationarity at which the exact solver stops. If it is left out it is
        1e-6, and 1e-4 on the halves.
    random_state : int or NumPy generator, optional
        An integer acts as R's ``set.seed``, for this call alone. None continues the stream of
        `ppmsdr.r`, or in an estimator that of NumPy.
    {n_jobs} {verbose} {standardize}
    group : a label for each column, or a mapping from some names, optional
        Columns with the same label enter or leave together.
        R's solver does not take it.
    {penalty_factor} {weights} {l1_ratio} {response}
    clusters : vector of length n, optional
        A label for each row, such as its patient. Without it, rows are taken to be independent.
    auto : bool or mapping, default=False
        Whether to repeat the whole of `ppm_auto` on each half, in place of one machine. A mapping
        gives its ``level``, ``keep`` or ``margins``. `d`, `group`, `weights`, `clusters` and
        `response` apply too, and so do missing values and `Surv`.

    Returns
    -------
    PPMStability
        How often each predictor is selected, and intervals for its loadings.

    Examples
    --------
    >>> from ppmsdr import ppm_stability
    >>> from ppmsdr.r import matrix, rnorm, set_seed
    >>> set_seed(1)
    >>> x = matrix(rnorm(1000 * 10), 1000, 10)
    >>> y = x[:, 0] / (0.5 + (x[:, 1] + 1) ** 2) + 0.2 * rnorm(1000)
    >>> ppm_stability(x, y).frequency.nlargest(2).to_dict()
    {'x1': 1.0, 'x2': 1.0}
    """
    call = Call(ppm_stability, locals())
    level = number("level", level, 0, 1)
    count = integer("n_resamples", n_resamples, 2, MAX_RESAMPLES)
    halves = Resampling(
        count, is_bootstrap=False, random_state=random_state, jobs=call.options(Jobs)
    )
    lambda_ = None if lambda_ is None else number("lambda_", lambda_)
    if isinstance(auto, Mapping):
        return _of_auto(call, auto, level, halves)
    if flag("auto", auto):
        return _of_auto(call, {}, level, halves)

    # Only a λ or one of R's own settings can have been carried over from R.
    is_from_r = any(given is not None for given in (lambda_, line_search, ridge, eps))
    default_solver = SOLVERS["r" if is_from_r else "exact"]
    data, settings = check_call(call, default_solver if solver is None else None)
    _require_halves(data)
    d = min(integer("d", 2 if d is None else d, 1), most_directions(data, settings))

    outcomes = Counter[str]()
    if lambda_ is None:
        search = Search(
            Grid(default_ratios=R_GRID_RATIOS), Folds(STABILITY_FOLDS, random_state), halves.jobs
        )
        scores = settings.solver.cross_validate(data, settings, d, search)
        lambda_ = settings.solver.best_lambda(scores, settings)
        outcomes = scores.outcomes
    full = solve(data, settings, lambda_)

    is_exact = full.optimality is not None
    of_halves = replace(settings, tol=HALF_SAMPLE_TOL) if is_exact and tol is None else settings
    samples, half_outcomes = refits(data, of_halves, lambda_, partial(_basis, d), halves)
    warn_of_fit(full, settings, lambda_, outcomes + half_outcomes)

    basis = _basis(d, full)
    spreads = None
    if full.preparation is not None:
        # Directions of equal length in raw units would pin the column with the smallest unit. So
        # each half-sample's is scaled until its score varies as much as the fit's.
        spreads = _score_spreads(data, basis)
        samples = [sample / _score_spreads(data, sample) * spreads for sample in samples]
    return PPMStability(
        **_intervals(data, basis, samples, full.preparation, level, spreads),
        frequency=_frequency(data, samples, full.preparation),
        lambda_=lambda_,
        d=d,
        n_resamples=count,
        n_diverged=half_outcomes["diverged"],
        call=call.text(),
        **settings.recorded_in(PPMStability),
    )


def _require_halves(data: Data) -> None:
    units = data.units
    if units.is_clustered and units.count < STABILITY_FOLDS:
        raise ValueError(
            f"Half-samples need at least {STABILITY_FOLDS} clusters; there are {units.count}."
        )
    fewest_rows = STABILITY_FOLDS * MIN_FOLD_ROWS
    if data.n < fewest_rows:
        raise ValueError(f"Half-samples need at least {fewest_rows} rows of x; it has {data.n}.")


def _basis(d: int, solution: Solution) -> Floats:
    """Return the first d directions as columns. Those beyond the rank are 0."""
    vectors, _, rank = solution.directions()
    n_found = min(d, rank)
    return np.pad(vectors[:n_found], [(0, d - n_found), (0, 0)]).T


def _score_spreads(data: Data, basis: Floats) -> Floats:
    """Return the standard deviation of each score, or 1 if it has none."""
    _, _, spreads = standardised(data.x.values @ basis, data.units.weights_or_none)
    return np.where(spreads > 0, spreads, 1)


def _of_auto(
    call: Call, options: Mapping[str, Any], level: float, halves: Resampling
) -> PPMStability:
    """Repeat the search of ppm_auto, with these options, on all rows and on each half-sample."""
    plan = _auto_plan(call, options)
    data, plan, _ = check_auto(call.options(Inputs), plan)
    _require_halves(data)
    with one_blas_thread(), halves.jobs.stage("Search", steps=1) as advance:
        training, full = find_directions(data, plan)
        advance()
    preparation = training.preparation
    basis = full.reduction.components.T

    # These are the covariances of the columns with the scores, which have the variance 1.
    prepared = training.prepared
    weighted_scores = full.scores.T * prepared.units.effective_weights
    covariances = prepared.x.matrix.cross(weighted_scores) * preparation.unit[:, None]
    # The weights do not sum to 1, so each is divided by its score's own sum of squares.
    covariances /= np.einsum("jk,jk->k", covariances, basis)

    bases = halves.run(data, partial(_auto_basis, plan, preparation.columns), holds_gil=True)
    samples = [_aligned(sample, covariances) for sample in bases]
    return PPMStability(
        **_intervals(training.given, basis, samples, preparation, level),
        frequency=_frequency(training.given, bases, preparation),
        lambda_=math.nan,
        d=full.directions.d,
        loss="auto",
        penalty="auto",
        solver=None,
        n_resamples=len(samples),
        n_diverged=0,
        call=call.text(),
    )


def _auto_plan(call: Call, options: Mapping[str, Any]) -> Plan:
    """Make the plan for ppm_auto, and refuse the arguments that only a machine takes."""
    changed = call.changed()
    unused = (changed.keys() - PASSED_TO_AUTO - OF_RESAMPLING) | (options.keys() - AUTO_OPTIONS)
    if unused:
        raise ValueError(f"With auto, these do not apply: {listing(sorted(unused))}.")
    passed = {name: value for name, value in changed.items() if name in PASSED_TO_AUTO}
    return Call(ppm_auto, {"random_state": None, **passed, **options}).options(Plan)


def _auto_basis(plan: Plan, columns: Columns, data: Data, rows: Indices) -> Floats:
    """Find the directions of some rows, in the coded `columns` of the fit to all rows."""
    training, projection = find_directions(data.take(rows), plan)
    components = CodedMatrix(projection.reduction.components)
    return columns.recoded(components, training.preparation.columns).dense.T


def _aligned(sample: Floats, covariances: Floats) -> Floats:
    """Rotate a half-sample's directions so that their scores are nearest to those of the fit.

    That is the orthogonal Procrustes problem. `covariances` are those of the columns with the fit's
    scores. A direction that the half-sample lacks is 0.
    """
    d = covariances.shape[1]
    n_shared = min(sample.shape[1], d)
    left, _, right = np.linalg.svd(sample.T @ covariances[:, :n_shared], full_matrices=False)
    return np.pad(sample @ left @ right, [(0, 0), (0, d - n_shared)])


def _frequency(data: Data, samples: list[Floats], preparation: Preparation | None) -> pd.Series:
    """Return the share of the half-samples that select each predictor."""
    unit = None if preparation is None else preparation.unit
    supports = [selection(sample, unit, data.x.columns) for sample in samples]
    return pd.Series(np.mean(supports, axis=0), data.x.columns.names, name="frequency")


def _intervals(
    data: Data,
    basis: Floats,
    samples: list[Floats],
    preparation: Preparation | None,
    level: float,
    score_spreads: Floats | None = None,
) -> dict[str, Any]:
    """Return the fields of the result that describe how the `samples` of a basis differ from it.

    `score_spreads` are the standard deviations of the fit's scores, if they are not 1.
    """
    columns = data.x.columns
    unit = None if preparation is None else preparation.unit
    is_found = basis.any(axis=0)
    basis = basis[:, is_found]
    drawn = np.array(samples)[:, :, is_found]

    # A direction has no sign, so each gets the one that agrees with the fit's.
    reference = per_unit(basis, unit)
    for sample in drawn:
        agreement = (per_unit(sample, unit) * reference).sum(axis=0)
        sample[:, agreement < 0] *= -1
    lower, upper = _quantiles(drawn, basis, level)

    scale = None
    if preparation is not None:
        rows, factors = replace(preparation, support=True).loading_scale()
        scale = np.zeros(basis.shape)
        scale[rows] = factors if score_spreads is None else factors / score_spreads[is_found]
    return {
        "loadings": basis_frame(basis, columns.coded_names),
        "lower": basis_frame(lower, columns.coded_names),
        "upper": basis_frame(upper, columns.coded_names),
        "owners": columns.owners,
        "unit": unit,
        "scale": scale,
        "level": level,
    }


def _quantiles(drawn: Floats, basis: Floats, level: float) -> Floats:
    """Return the lower and the upper bounds of loadings that are half-samples × columns × d.

    A loading that the fit has is compared only with the half-samples that have it too.
    """
    tails = [(1 - level) / 2, (1 + level) / 2]
    bounds = np.quantile(drawn, tails, axis=0)
    is_counted = (drawn != 0) | (basis == 0)
    for j, k in np.argwhere(~is_counted.all(axis=0)):
        values = drawn[is_counted[:, j, k], j, k]
        bounds[:, j, k] = np.quantile(values, tails) if len(values) > 1 else np.nan
    return bounds
