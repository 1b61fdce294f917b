"""ppm_kernel and its result."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._auto.pipeline import find_directions
from .._auto.plan import Plan
from .._display.report import Printed, Report, Table
from .._display.text import selection_lines
from .._help import documented
from .._input.arguments import choice, flag, integer, number
from .._input.arrays import chunks
from .._input.call import Call, option
from .._input.data import Data
from .._input.matrix import CodedMatrix
from .._input.names import names_checked
from .._input.preparation import Fitted, prepare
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
from .._machines.solvers.diagnostics import reported
from .._machines.solvers.exact.tuning import cross_validate, for_ranking
from .._machines.solvers.scoring import MIN_FOLD_ROWS
from .._search.folds import Folds
from .._search.grid import Grid
from .._search.jobs import Jobs, one_blas_thread
from .._search.rows import canonical_order, subsample
from .._search.search import Search
from .._smoothing.ridge import gaussian
from .._subspace.basis import scores_like, wanted_directions
from .._types import Axes, Floats, Indices, RandomState
from ..exceptions import EmptyModelWarning, warn
from ..storage import Stored
from .metric import STRETCHES, Metric, Trained

# The kernel and λ are chosen on at most so many rows. The final fit uses all of them.
TUNING_ROWS = 1500
# Multiples of the best least-squares ridge that the machines try.
RIDGE_STEPS = 4.0 ** np.arange(1, -4, -1)


@dataclass(frozen=True)
class KernelMap(Stored, home="ppmsdr"):
    """Scores that are sums of Gaussian bumps, of some prepared columns."""

    used: Indices
    stretch: Floats
    landmarks: Floats
    heights: Floats  # landmarks × scores
    offset: Any = 0

    def __call__(self, values: Floats) -> Floats:
        points = values[:, self.used] * self.stretch
        blocks = (points[rows] for rows in chunks(len(points), len(self.landmarks)))
        return (
            np.vstack([gaussian(block, self.landmarks) @ self.heights for block in blocks])
            - self.offset
        )


@documented
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PPMKernel(Fitted, Printed, home="ppmsdr"):
    """Nonlinear directions, as `ppm_kernel` returns them.

    Attributes
    ----------
    {fit.selected_names}
    relevance : Series
        Each predictor's share of the fit's squared gradient.
    bandwidth : Series
        The kernel's width along each selected predictor.
    rank : int
        How many directions the fit has.
    evalues : array
        Their eigenvalues, decreasing.
    scores : array, n × rank
        Those of the training rows. They are uncorrelated and have variance 1.
    lambda_ : float
        The ridge.
    unit : array
        The standard deviation of each column.
    map : object
        The map behind `transform`.
    {fit.preparation} {fit.feature_names} {fit.named} {fit.levels}
    {fit.selected} {fit.loss}
    C : float
        The weight of the loss.
    H : int
        The number of slices of y.
    y : array of length n
        The response as floats. Classes are numbered.
    classes : array or None
        The labels of y, if it has any.
    y_name : str
        The name of the response.
    n : int
        The number of rows that were used.
    {fit.p} {fit.call}

    Examples
    --------
    >>> from ppmsdr import ppm_kernel
    >>> from ppmsdr.r import matrix, rnorm, set_seed
    >>> set_seed(1)
    >>> x = matrix(rnorm(300 * 5), 300, 5)
    >>> fit = ppm_kernel(x, x[:, 0] * x[:, 1] + 0.2 * rnorm(300))
    >>> fit.selected_names, fit.transform(x, d=1).shape
    (['x1', 'x2'], (300, 1))
    """

    rank: int
    evalues: Floats
    selected: Indices
    relevance: pd.Series
    bandwidth: pd.Series
    lambda_: float
    loss: str
    C: float
    H: int
    scores: Floats
    y: Floats
    classes: np.ndarray | None
    y_name: str
    n: int
    p: int
    call: str
    map: KernelMap

    @property
    def selected_names(self) -> list[str]:
        return [self.feature_names[j] for j in self.selected]

    def _report(self) -> Report:
        columns = {"relevance": self.relevance.iloc[self.selected], "bandwidth": self.bandwidth}
        table = pd.DataFrame({k: v.to_numpy() for k, v in columns.items()}, self.selected_names)
        table = table.sort_values("relevance", ascending=False, kind="stable")
        shares = ", ".join(f"{share:.1%}" for share in self.evalues[:5] / self.evalues.sum())
        ridge = "" if np.isnan(self.lambda_) else f"lambda = {self.lambda_:.3g}   "
        details: Report = [
            f"Shares of the leading eigenvalues: {shares}",
            "",
            Table(table.head(15), "{:.3g}"),
        ]
        return [
            "Kernel principal machine",
            f"Loss: {self.loss}   {ridge}C = {self.C:g}   H = {self.H}",
            f"Data: n = {self.n}, p = {self.p}",
            *selection_lines(self.selected_names, self.p, 20),
            *(details if self.rank else []),
        ]

    def transform(self, x_new: Any, d: int | None = None) -> Any:
        """Give the scores of new rows.

        Parameters
        ----------
        x_new : array or DataFrame
            New rows. A table is matched by column name, and an array by position.
        {d}

        Returns
        -------
        array or DataFrame
            A row for each new row and a column for each direction. A table gives a table.
        """
        count = wanted_directions(d, self.rank, "set select=False")
        return scores_like(
            x_new,
            self._scores(
                self.preparation.columns.code(x_new, in_use=self.relevance.to_numpy() > 0)
            )[:, :count],
        )

    def _scores(self, values: Floats) -> Floats:
        return self.map(self.preparation(CodedMatrix(values)).dense)

    def plot(self, kind: str = "scores", *, d: int | None = None, ax: Axes | None = None) -> Axes:
        """Draw the scores, or each predictor's relevance.

        Parameters
        ----------
        kind : {"scores", "relevance"}, default="scores"
            What to draw.
        d : int, optional
            Whether the scores are those on 1 or on 2 directions.
        {ax}

        Returns
        -------
        matplotlib Axes
            Those that were drawn on.
        """
        from .._display.figures import predictors, rows, style

        style.require_selection(self.rank)
        if choice("kind", kind, ("scores", "relevance")) == "relevance":
            return predictors.bars(self.relevance, "Share of the squared gradient", ax)
        by_class = self.classes is not None
        count = wanted_directions(
            min(1 + by_class, self.rank) if d is None else integer("d", d, 1, 2), self.rank
        )
        return rows.scores(self.scores[:, :count], self.y, self.y_name, by_class, self.classes, ax)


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
    inputs, settings = check_settings(call)
    settings = replace(settings, l1_ratio=0, standardize=False)
    options = call.options(_KernelOptions)
    search = Search(Grid(), Folds(5, options.random_state), call.options(Jobs))
    raw, lambda_ = (
        check_data(inputs, settings.loss, any_table=True)
        .with_relative_weights()
        .with_copies_clustered(),
        options.lambda_,
    )
    with one_blas_thread():
        (preparation, data), columns = prepare(_merged(raw)), raw.x.columns
        data, scaled = with_robust_y(data, settings.loss), data.x.values
        if not scaled.any():
            raise ValueError("Every column of x is constant.")
        # New rows are clipped to the training range, beyond which the bumps would fade to 0.
        ends = preparation.mean + preparation.unit * np.array([scaled.min(0), scaled.max(0)])
        preparation = replace(preparation, bounds=ends)
        rows = canonical_order(data)
        rows = rows[subsample(data.target.take(rows), TUNING_ROWS).rows]
        stretches = STRETCHES if options.bandwidth is None else [1 / options.bandwidth]
        relevance, trained = _kernel(data.take(rows), settings, stretches, options)
        used = np.flatnonzero(trained.stretch * relevance.any())
        reach, landmarks = trained.stretch / preparation.unit, trained.landmarks[:, : len(used)]
        features = KernelMap(used, trained.stretch[used], landmarks, trained.whitener)
        if used.size:
            data = replace(data, x=unnamed(features(data.x.values)))
            if lambda_ is None:
                tuned = _tuned_ridge(data.take(rows), settings, trained.fit.ridge, search)
                lambda_ = tuned * len(rows) / data.n
            solution = reported(solve(data, settings, lambda_), settings, lambda_)
            scoring, evalues = _scoring(features, data, solution)
        else:
            warn(
                "The fit selects no predictor: none shows more than chance would.",
                EmptyModelWarning,
            )
            scoring, evalues = replace(features, heights=features.heights[:, :0]), np.zeros(0)
    selected, reach = np.flatnonzero(relevance), columns.total(reach) / np.bincount(columns.owners)
    return PPMKernel(
        rank=len(evalues),
        evalues=evalues,
        selected=selected,
        relevance=pd.Series(relevance / (relevance.sum() or 1), columns.names, name="relevance"),
        bandwidth=pd.Series(
            1 / reach[selected], [columns.names[j] for j in selected], name="bandwidth"
        ),
        lambda_=lambda_ or math.nan,
        scores=scoring(preparation(raw.x.matrix).dense),
        y=raw.y,
        classes=raw.target.labels,
        y_name=raw.target.name,
        n=raw.n,
        p=raw.p,
        call=call.text(),
        preparation=preparation,
        map=scoring,
        **settings.recorded_in(PPMKernel),
    )


def _merged(data: Data) -> Data:
    """Each copied record once, with the weight of all its copies."""
    if (clusters := data.units.clusters_or_none) is None:
        return data
    weights = np.bincount(clusters, data.units.weights_or_none)
    once = data.take(np.unique(clusters, return_index=True)[1])
    return once.with_units(SamplingUnits(once.n, weights / weights.mean()))


def _scoring(features: KernelMap, data: Data, solution: Solution) -> tuple[KernelMap, Floats]:
    """The map to standard scores, and their eigenvalues. `data` holds the features."""
    slopes = solution.projection(len(solution.theta)).T
    scores, offset, spread = standardised(data.x.values @ slopes, data.units.weights_or_none)
    # Three classes or more have no order to rise with, so there the long tail points up.
    rising = np.square(scores) if data.target.one_against_rest else data.y[:, None]
    trend = np.average(rising * scores, 0, data.units.weights_or_none)
    factor = np.where(trend < 0, -1, 1) / np.where(spread > 0, spread, 1)
    scoring = replace(features, heights=features.heights @ slopes * factor, offset=offset * factor)
    return scoring, solution.directions().values


def _kernel(
    data: Data, settings: Settings, stretches: Sequence[float], options: _KernelOptions
) -> tuple[Floats, Trained]:
    """Each predictor's relevance, which is 0 if it is dropped, and the kernel on the others."""
    squares = replace(settings, loss=LOSSES["lssvm"], H=2 if data.target.binary else 10)
    targets = row_terms(build_machines(data, squares, np.arange(data.n)), data.y, TARGET).T
    metric = Metric(data.x.values, targets, data.units.weights_or_none, data.x.columns)
    if options.select:
        # ppm_auto decides whether there is any signal, and what it selects is sure to be tried.
        support = find_directions(data, Plan())[1].reduction.preparation.support
        relevance = metric.relevance(support)
        kept = (
            metric.selected(relevance, stretches[1:3] or stretches)
            if support.any()
            else 0 * relevance
        )
    else:
        kept = relevance = (data.x.columns.total(data.x.values.any(axis=0)) > 0).astype(float)
    return relevance * (kept > 0), metric.best(kept if kept.any() else relevance, stretches)


def _tuned_ridge(data: Data, settings: Settings, share: float, search: Search) -> float:
    """`share` is the best ridge for least squares, whose Q has the curvature 2(1 + C)."""
    centre = 2 * (1 + settings.C) * share * float(data.x.values.var(axis=0).mean())
    if (
        data.n < 5 * MIN_FOLD_ROWS
        or np.sort(np.unique(data.y, return_counts=True)[1])[:-1].sum() < 5
    ):
        return centre  # too few rows, or too few that differ, to hold any out
    search = replace(search, grid=Grid(centre * RIDGE_STEPS))
    return cross_validate(data, for_ranking(settings), 1, search).choose()
