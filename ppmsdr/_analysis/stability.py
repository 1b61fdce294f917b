"""ppm_stability: how much of a fit survives on half of the rows."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._auto.fit import check_auto
from .._auto.procedure import Plan, find
from .._input.arguments import choice, flag, integer, number
from .._input.arrays import listing
from .._input.call import Call
from .._input.data import Data
from .._input.table import Columns
from .._machines.arguments import check_call
from .._machines.fit import solve
from .._machines.model.formula import Loss
from .._machines.model.problem import most_directions
from .._machines.solvers.base import Solution
from .._machines.solvers.diagnostics import reported
from .._machines.solvers.scoring import MIN_FOLD_ROWS, R_RATIOS
from .._machines.subspace import basis_frame, per_unit, selection, standard_lengths
from .._search.folds import Folds
from .._search.grid import Grid
from .._search.jobs import Jobs, one_blas_thread
from .._search.search import Search
from .._types import Axes, Floats, Indices, RandomState
from ..storage import Stored
from .resampling import MAX_RESAMPLES, refits, resampled

FOLDS = 5
PRINTED_ROWS = 30


@dataclass(frozen=True, eq=False, repr=False)
class PPMStability(Stored, home="ppmsdr"):
    """Each predictor's selection ``frequency``, and intervals for its ``loadings``.

    ``loadings`` are those of the fit to all rows. ``lower`` and ``upper`` have the same shape.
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
    solver: str
    n_resamples: int
    n_diverged: int
    call: str
    owners: Indices  # for each row of the loadings, its row of `frequency`
    unit: Floats | None

    def __repr__(self) -> str:
        frequency = self.frequency.iloc[self.owners].set_axis(self.loadings.index)
        rows = np.argsort(-frequency.to_numpy(), kind="stable")[:PRINTED_ROWS]
        table = frequency.iloc[rows].map("{:.2f}".format).to_frame()
        for name in self.loadings:
            parts = [
                frame[name].iloc[rows].to_numpy()
                for frame in (self.loadings, self.lower, self.upper)
            ]
            table[name] = list(map(self._interval, *parts))
        rest = len(frequency) - len(rows)
        left_out = f"R's iteration diverged on {self.n_diverged} of them, which are left out."
        return "\n".join(
            [
                f"Stability of the penalized principal machine on {self.n_resamples} half-samples",
                *([left_out] if self.n_diverged else []),
                "The whole of ppm_auto is repeated on each."
                if self.loss == "auto"
                else f"Loss: {self.loss}   Penalty: {self.penalty}   lambda = {self.lambda_:g}   "
                f"Solver: {self.solver}",
                f"Loadings of the fit to all rows, with {100 * self.level:g}% intervals:",
                "",
                table.to_string(),
                *([f"and {rest} more, none selected more often"] if rest else []),
            ]
        )

    def _interval(self, *values: float) -> str:
        if self.unit is not None and 0 < max(map(abs, values)) < 0.005:  # a column in large units
            return "{:.2g} [{:.2g}, {:.2g}]".format(*np.add(values, 0.0))
        return "{:6.3f} [{:6.3f}, {:6.3f}]".format(*(np.round(values, 3) + 0.0))  # no −0

    def plot(self, kind: str = "frequency", *, ax: Axes | None = None) -> Axes:
        """Draw the selection ``"frequency"``, or the ``"loadings"`` with their intervals."""
        from .._display.figures.predictors import bars, loadings

        if choice("kind", kind, ("frequency", "loadings")) == "frequency":
            ax = bars(self.frequency, "Share of half-samples that select it", ax)
            ax.set_xlim(0, 1)
            return ax
        unit = (
            1
            if self.unit is None
            else self.unit[:, None] / standard_lengths(self.loadings.to_numpy(), self.unit)
        )
        ax = loadings(self.loadings * unit, ax, (self.lower * unit, self.upper * unit))
        label = "Loading" if self.unit is None else "Standardised loading"
        ax.set_xlabel(f"{label}, with its {100 * self.level:g}% interval")
        return ax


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
    solver: str = "r",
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
    auto: bool | Mapping[str, Any] = False,
) -> PPMStability:
    """Refit on random halves of the rows, to see which predictors and loadings hold.

    Each half's directions take the signs of the fit to all rows. The intervals are percentiles:
    they show the spread at this λ, and ignore its bias. Arguments not listed here are those of
    `ppm` and `ppm_tune`.

    Parameters
    ----------
    d : int, optional
        The number of directions that select predictors: 2 by default, or what `auto` finds.
    lambda_ : float, optional
        By default, what ``ppm_tune(lambda_max="auto")`` chooses.
    n_resamples : int
        The number of half-samples.
    level : float
        The share of half-samples that an interval covers.
    auto : bool or mapping
        Repeat the whole of `ppm_auto` on each half, in place of one machine. A mapping gives its
        `level`, `keep` or `margins`. `d`, `group`, `weights` and `response` apply too.

    Returns
    -------
    PPMStability

    Examples
    --------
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
    data, settings = check_call(call)
    _require_halves(data)
    d = min(integer("d", 2 if d is None else d, 1), most_directions(data, settings))
    tuning = Counter[str]()
    if lambda_ is None:
        search = Search(Grid(default_ratios=R_RATIOS), Folds(FOLDS, random_state), jobs)
        scores = settings.solver.cross_validate(data, settings, d, search)
        lambda_, tuning = settings.solver.best_lambda(scores, settings), scores.outcomes
    full = solve(data, settings, lambda_)
    samples, outcomes = refits(data, settings, lambda_, partial(_basis, d), *sampling)
    reported(full, settings, lambda_, tuning + outcomes)
    basis = _basis(d, full)
    unit = None if full.preparation is None else full.preparation.unit
    if unit is not None:  # a length in raw units would pin the column with the smallest ones
        lengths = standard_lengths(basis, unit)
        samples = [per_unit(sample, unit) / unit[:, None] * lengths for sample in samples]
    return PPMStability(
        **_spread(basis, samples, data.x.columns, unit, level),
        lambda_=lambda_,
        d=d,
        n_resamples=count,
        n_diverged=outcomes["diverged"],
        call=call.text(),
        **settings.recorded_in(PPMStability),
    )


def _require_halves(data: Data) -> None:
    if data.n < FOLDS * MIN_FOLD_ROWS:
        raise ValueError(
            f"Half-samples need at least {FOLDS * MIN_FOLD_ROWS} rows of x; it has {data.n}."
        )


def _of_auto(
    call: Call, options: Mapping[str, Any], level: float, sampling: tuple[Any, ...]
) -> PPMStability:
    shared = {"d", "group", "weights", "response", "random_state"}
    unused = call.changed().keys() - shared - {"auto", "level", "n_resamples", "n_jobs", "verbose"}
    if unused := unused | options.keys() - {"level", "keep", "margins"}:
        raise ValueError(f"With auto, these do not apply: {listing(sorted(unused))}.")
    data, plan = check_auto(call.but(**{"level": Plan.level, **options}))
    _require_halves(data)
    with one_blas_thread():
        full = find(data, plan)
    bases = [
        full.reduction.components.T,
        *resampled(data, partial(_auto_basis, plan), *sampling),
    ]
    basis, *samples = (
        np.pad(b, [(0, 0), (0, max(b.shape[1] for b in bases) - b.shape[1])]) for b in bases
    )
    return PPMStability(
        **_spread(basis, samples, data.x.columns, full.reduction.preparation.unit, level),
        lambda_=math.nan,
        d=len(full.reduction.components),
        loss="auto",
        penalty="auto",
        solver="exact",
        n_resamples=len(samples),
        n_diverged=0,
        call=call.text(),
    )


def _auto_basis(plan: Plan, data: Data, rows: Indices) -> Floats:
    return find(data.take(rows), plan).reduction.components.T


def _basis(d: int, solution: Solution) -> Floats:
    """The first `d` directions as columns. Those beyond the rank are 0."""
    vectors, _, rank = solution.directions()
    return np.pad(vectors[: min(d, rank)], [(0, max(d - rank, 0)), (0, 0)]).T


def _spread(
    basis: Floats, samples: list[Floats], columns: Columns, unit: Floats | None, level: float
) -> dict[str, Any]:
    frequency = np.mean([selection(sample, unit, columns) for sample in samples], axis=0)
    found, reference = basis.any(axis=0), per_unit(basis, unit)
    signed = [
        np.where((per_unit(sample, unit) * reference).sum(axis=0) < 0, -sample, sample)
        for sample in samples
    ]
    lower, upper = np.quantile(signed, [(1 - level) / 2, (1 + level) / 2], axis=0)
    frames = {"loadings": basis, "lower": lower, "upper": upper}
    return {
        name: basis_frame(values[:, found], columns.coded_names) for name, values in frames.items()
    } | {
        "frequency": pd.Series(frequency, columns.names, name="frequency"),
        "owners": columns.owners,
        "unit": unit,
        "level": level,
    }
