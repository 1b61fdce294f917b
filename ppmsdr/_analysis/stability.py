"""ppm_stability: how much of a fit survives on half of the rows."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._auto.checks import check_auto
from .._auto.fit import ppm_auto
from .._auto.pipeline import find_directions
from .._auto.plan import Plan
from .._display.report import Printed, Report, Table
from .._display.text import LOADING, LOADINGS
from .._help import documented
from .._input.arguments import choice, flag, integer, number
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
from .._machines.solvers.diagnostics import reported
from .._machines.solvers.scoring import MIN_FOLD_ROWS, R_RATIOS
from .._search.folds import Folds
from .._search.grid import Grid
from .._search.jobs import Jobs, one_blas_thread
from .._search.search import Search
from .._subspace.basis import basis_frame, per_unit, selection
from .._types import Axes, Floats, Indices, RandomState
from ..storage import Stored
from .resampling import MAX_RESAMPLES, refits, resampled

FOLDS = 5
PRINTED_ROWS = 30
# The exact solver stops here on half-samples, whose own spread is far larger.
HALF_SAMPLE_TOL = 1e-4


@documented
@dataclass(frozen=True, eq=False, repr=False)
class PPMStability(Stored, Printed, home="ppmsdr"):
    """What holds on half-samples, as `ppm_stability` returns it.

    Attributes
    ----------
    frequency : Series
        The share of the halves that select each predictor.
    loadings : DataFrame, columns × d
        The directions of the fit to all rows, in the units of x.
    lower : DataFrame, columns × d
        The lower ends of their intervals.
    upper : DataFrame, columns × d
        The upper ends.
    level : float
        The share of the halves that an interval covers.
    {fit.d}
    loss : str
        The loss, or "auto" if `ppm_auto` was repeated.
    penalty : str
        The penalty, or "auto".
    solver : str or None
        The solver, "r" or "exact". `ppm_auto` has none.
    lambda_ : float
        The strength of the penalty, or NaN under "auto".
    n_diverged : int
        On how many halves R's iteration diverged. They are left out.
    owners : array of int
        For each row of the loadings, the position of its predictor.
    scale : array or None
        What the printout and the plot multiply the loadings by, to standardise them.
    {fit.n_resamples} {fit.call} {fit.unit}

    Examples
    --------
    >>> from ppmsdr import load_boston, ppm_stability
    >>> x = load_boston()
    >>> y = x.pop("medv")
    >>> result = ppm_stability(x, y, lambda_=1, solver="exact", random_state=1)
    >>> result.frequency.nlargest(2).index.tolist()
    ['lstat', 'rm']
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
    solver: str | None
    n_resamples: int
    n_diverged: int
    call: str
    owners: Indices  # for each row of the loadings, its row of `frequency`
    unit: Floats | None
    scale: Floats | None  # what standardises the loadings; 0 for the first level of two

    def _shown(self) -> list[pd.DataFrame]:
        """The loadings and their bounds, standardised unless they are R's."""
        tables = [self.loadings, self.lower, self.upper]
        return tables if self.scale is None else [table * self.scale for table in tables]

    def _report(self) -> Report:
        frequency = self.frequency.iloc[self.owners].set_axis(self.loadings.index)
        tables = self._shown()
        rows = np.argsort(-frequency.to_numpy(), kind="stable")
        if self.scale is not None and self.scale.size:
            rows = rows[self.scale[rows, 0] > 0]
        rows, rest = rows[:PRINTED_ROWS], len(rows) - PRINTED_ROWS
        table = frequency.iloc[rows].map("{:.2f}".format).to_frame()
        for name in self.loadings:
            table[name] = list(map(_interval, *(each[name].iloc[rows] for each in tables)))
        left_out = f"R's iteration diverged on {self.n_diverged} of them, which are left out."
        what = "Loadings" if self.scale is None else f"{LOADINGS}\n "
        model = "sparse multi-index model" if self.loss == "auto" else "penalized principal machine"
        return [
            f"Stability of the {model} on {self.n_resamples} half-samples",
            *([left_out] if self.n_diverged else []),
            "The whole of ppm_auto is repeated on each."
            if self.loss == "auto"
            else f"Loss: {self.loss}   Penalty: {self.penalty}   lambda = {self.lambda_:g}   "
            f"Solver: {self.solver}",
            f"{what} of the fit to all rows, with {100 * self.level:g}% intervals:"
            if len(self.loadings.columns)
            else "The fit to all rows has no direction.",
            "",
            Table(table),
            *([f"and {rest} more, none selected more often"] if rest > 0 else []),
        ]

    def plot(self, kind: str = "frequency", *, ax: Axes | None = None) -> Axes:
        """Draw how often each predictor is selected, or the loadings with their intervals.

        Parameters
        ----------
        kind : {"frequency", "loadings"}, default="frequency"
            What to draw.
        {ax}

        Returns
        -------
        matplotlib Axes
            Those that were drawn on.
        """
        from .._display.figures.predictors import bars, loadings

        if choice("kind", kind, ("frequency", "loadings")) == "frequency":
            ax = bars(self.frequency, "Share of half-samples that select it", ax)
            ax.set_xlim(0, 1)
            return ax
        table, lower, upper = self._shown()
        ax = loadings(table, ax, (lower.fillna(table), upper.fillna(table)))
        label = "Loading, " if self.scale is None else f"{LOADING}\n"
        ax.set_xlabel(f"{label}with its {100 * self.level:g}% interval")
        return ax


def _interval(*values: float) -> str:
    estimate, *ends = np.round(values, 3) + 0.0  # no −0
    return f"{estimate:6.3f} " + (
        "[ too few fits ]" if np.isnan(ends[0]) else "[{:6.3f}, {:6.3f}]".format(*ends)
    )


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
        If it is left out it is "exact", unless `lambda_` is given: that λ then carries over from
        `ppm` and R's solver.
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
    jobs = call.options(Jobs)
    lambda_ = None if lambda_ is None else number("lambda_", lambda_)
    sampling = count, False, random_state, jobs
    if isinstance(auto, Mapping) or flag("auto", auto):
        return _of_auto(call, auto if isinstance(auto, Mapping) else {}, level, sampling)
    # Only a λ or one of R's own settings can have been carried over from R.
    from_r = any(given is not None for given in (lambda_, line_search, ridge, eps))
    data, settings = check_call(
        call, None if solver is not None else SOLVERS["r" if from_r else "exact"]
    )
    _require_halves(data)
    d = min(integer("d", 2 if d is None else d, 1), most_directions(data, settings))
    tuning = Counter[str]()
    if lambda_ is None:
        search = Search(Grid(default_ratios=R_RATIOS), Folds(FOLDS, random_state), jobs)
        scores = settings.solver.cross_validate(data, settings, d, search)
        lambda_, tuning = settings.solver.best_lambda(scores, settings), scores.outcomes
    full = solve(data, settings, lambda_)
    rough = (
        replace(settings, tol=HALF_SAMPLE_TOL)
        if tol is None and full.optimality is not None
        else settings
    )
    samples, outcomes = refits(data, rough, lambda_, partial(_basis, d), *sampling)
    reported(full, settings, lambda_, tuning + outcomes)
    basis = _basis(d, full)
    if full.preparation is not None:  # a length in raw units would pin the column with the smallest
        spreads = _score_spreads(data, basis)
        samples = [sample / _score_spreads(data, sample) * spreads for sample in samples]
    fields = _spread(data, basis, samples, full.preparation, level)
    if full.preparation is not None:
        fields["scale"] /= spreads[basis.any(axis=0)]
    return PPMStability(
        **fields,
        frequency=_frequency(data, samples, full.preparation),
        lambda_=lambda_,
        d=d,
        n_resamples=count,
        n_diverged=outcomes["diverged"],
        call=call.text(),
        **settings.recorded_in(PPMStability),
    )


def _require_halves(data: Data) -> None:
    if (
        data.units.clusters_or_none is not None
        and (count := data.units.clusters_or_none.max() + 1) < FOLDS
    ):
        raise ValueError(f"Half-samples need at least {FOLDS} clusters; there are {count}.")
    if data.n < FOLDS * MIN_FOLD_ROWS:
        raise ValueError(
            f"Half-samples need at least {FOLDS * MIN_FOLD_ROWS} rows of x; it has {data.n}."
        )


def _of_auto(
    call: Call, options: Mapping[str, Any], level: float, sampling: tuple[Any, ...]
) -> PPMStability:
    shared = {"d", "group", "weights", "clusters", "response", "random_state"}
    unused = call.changed().keys() - shared - {"auto", "level", "n_resamples", "n_jobs", "verbose"}
    if unused := unused | options.keys() - {"level", "keep", "margins"}:
        raise ValueError(f"With auto, these do not apply: {listing(sorted(unused))}.")
    given = {name: value for name, value in call.changed().items() if name in shared}
    plan = Call(ppm_auto, {"random_state": None, **given, **options}).options(Plan)
    data, plan, _ = check_auto(call.options(Inputs), plan)
    _require_halves(data)
    with one_blas_thread(), call.options(Jobs).stage("Search", 1) as advance:
        training, full = find_directions(data, plan)
        basis, used, data_of_fit = full.reduction.components.T, training.preparation, training.given
        advance()
    weighted = full.scores.T * training.prepared.units.effective_weights
    covariances = training.prepared.x.matrix.cross(weighted) * used.unit[:, None]
    covariances /= np.einsum("jk,jk->k", covariances, basis)
    fits = resampled(data, partial(_auto_basis, plan, used.columns), *sampling, prefer="processes")
    samples = [_aligned(sample, covariances) for sample in fits]
    return PPMStability(
        **_spread(data_of_fit, basis, samples, used, level),
        frequency=_frequency(data_of_fit, fits, used),
        lambda_=math.nan,
        d=len(full.reduction.components),
        loss="auto",
        penalty="auto",
        solver=None,
        n_resamples=len(samples),
        n_diverged=0,
        call=call.text(),
    )


def _auto_basis(plan: Plan, columns: Columns, data: Data, rows: Indices) -> Floats:
    """In the coded `columns` of the fit to all rows, whose flags of gaps may be others."""
    training, model = find_directions(data.take(rows), plan)
    return columns.recoded(
        CodedMatrix(model.reduction.components), training.preparation.columns
    ).dense.T


def _aligned(sample: Floats, covariances: Floats) -> Floats:
    """The directions in a half-sample's subspace whose scores are nearest to those of the fit.

    `covariances` are those of the columns with the fit's scores. A direction it lacks is 0.
    """
    d = min(sample.shape[1], covariances.shape[1])
    left, _, right = np.linalg.svd(sample.T @ covariances[:, :d], full_matrices=False)
    return np.pad(sample @ left @ right, [(0, 0), (0, covariances.shape[1] - d)])


def _score_spreads(data: Data, basis: Floats) -> Floats:
    spreads = standardised(data.x.matrix.times(basis), data.units.weights_or_none)[2]
    return np.where(spreads > 0, spreads, 1)


def _basis(d: int, solution: Solution) -> Floats:
    """The first `d` directions as columns. Those beyond the rank are 0."""
    vectors, _, rank = solution.directions()
    return np.pad(vectors[: min(d, rank)], [(0, max(d - rank, 0)), (0, 0)]).T


def _frequency(data: Data, samples: list[Floats], preparation: Preparation | None) -> pd.Series:
    chosen = [
        selection(sample, getattr(preparation, "unit", None), data.x.columns) for sample in samples
    ]
    return pd.Series(np.mean(chosen, axis=0), data.x.columns.names, name="frequency")


def _spread(
    data: Data, basis: Floats, samples: list[Floats], preparation: Preparation | None, level: float
) -> dict[str, Any]:
    """The fields that describe how the `samples` of a basis differ from it."""
    columns, unit = data.x.columns, None if preparation is None else preparation.unit
    basis = basis[:, (found := basis.any(axis=0))]
    drawn, reference = np.array(samples)[:, :, found], per_unit(basis, unit)
    drawn *= np.sign(
        [(per_unit(sample, unit) * reference).sum(axis=0) + 1e-300 for sample in drawn]
    )[:, None]
    # A loading that the fit has is compared only with those of the half-samples that have it too.
    counted = (drawn != 0) | (basis == 0)
    lower, upper = np.quantile(drawn, tails := [(1 - level) / 2, (1 + level) / 2], axis=0)
    for j, k in np.argwhere(~counted.all(axis=0)):
        values = drawn[counted[:, j, k], j, k]
        lower[j, k], upper[j, k] = (
            np.quantile(values, tails) if len(values) > 1 else (np.nan, np.nan)
        )
    scale = None
    if preparation is not None:
        rows, factors = replace(preparation, support=True).loading_scale()
        scale = np.zeros(basis.shape)
        scale[rows] = factors
    frames = {"loadings": basis, "lower": lower, "upper": upper}
    return {name: basis_frame(values, columns.coded_names) for name, values in frames.items()} | {
        "owners": columns.owners,
        "unit": unit,
        "scale": scale,
        "level": level,
    }
