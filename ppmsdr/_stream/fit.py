"""ppm_stream and its result."""

import copy
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from .._help import documented
from .._input.arguments import choice, integer, number
from .._input.arrays import numbers
from .._input.call import Call, option
from .._input.factors import require_no_measurements, require_one_spelling
from .._input.grouping import check_grouping
from .._input.leakage import report_leaks
from .._input.names import names_checked
from .._input.outliers import TAIL
from .._input.preparation import Preparation, Reduction
from .._machines.arguments import check_settings
from .._machines.fit import result_fields
from .._machines.model.losses import TARGET, UNDER, Ranges, levels, row_terms
from .._machines.model.problem import splitting_ranges
from .._machines.model.settings import MAX_H
from .._machines.result import PPMResult
from .._machines.solvers.diagnostics import outcomes_of, reported
from .._machines.solvers.exact.coordinates import Coordinates
from .._machines.solvers.exact.smooth import Quadratic
from .._machines.solvers.exact.solver import ExactSolver
from .._machines.subspace import span_of
from .._search.folds import Folds, Split
from .._search.grid import Grid
from .._search.jobs import Jobs, one_blas_thread
from .._search.search import Search, Trial
from .._subspace.basis import selection
from .._types import Axes, Floats, Indices
from ..r._arrays import quantile
from ..storage import Stored
from .moments import FOLDS, Moments
from .reading import Reader

# So many standard errors above the other folds', a variance is put down to an outlier.
OUTLYING_FOLD = 10


@documented
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PPMStream(PPMResult, home="ppmsdr"):
    """A `PPMResult` that holds sums in place of rows, as `ppm_stream` returns it.

    Attributes
    ----------
    cutoffs : array or None
        Where the machines cut a numeric y.
    moments : object
        The sums over all rows so far.
    options : dict
        The arguments with which `update` goes on.
    x : array
        Empty, since no row is kept.
    y : array
        Empty too.

    Examples
    --------
    >>> from ppmsdr import load_boston, ppm_stream
    >>> x = load_boston()
    >>> y = x.pop("medv")
    >>> first = ppm_stream([(x[:250], y[:250])], lambda_=1)
    >>> first.n, first.update([(x[250:], y[250:])]).n
    (250, 506)
    """

    cutoffs: Floats | None
    moments: Moments
    options: dict[str, Any]

    def update(self, batches: Any, y: Any = None) -> "PPMStream":
        """Fit these batches and all earlier ones. This result does not change.

        Parameters
        ----------
        batches : iterable or lazy table
            More rows, in any form that `ppm_stream` takes.
        y : column name, or Dask series or array, optional
            The response, unless each batch is a pair.

        Returns
        -------
        PPMStream
            The fit to all rows so far.
        """
        plan = StreamPlan(self.options)
        return stream_result(read_batches(batches, y, plan, self.moments), plan)

    def _score_spreads(self, basis: Floats) -> Floats:
        gram = self.moments.grams.sum(axis=(0, 1))[:-1, :-1]
        scatter = gram[1:, 1:] - np.outer(gram[0, 1:], gram[0, 1:]) / self.n
        return np.sqrt(np.einsum("jk,jk->k", basis, scatter @ basis) / (self.n - 1))

    def plot(self, kind: str = "loadings", *, d: int | None = None, ax: Axes | None = None) -> Axes:
        """Draw the loadings or the eigenvalues.

        Parameters
        ----------
        kind : {"loadings", "eigenvalues"}, default="loadings"
            What to draw.
        d : int, optional
            How many directions the loadings show.
        {ax}

        Returns
        -------
        matplotlib Axes
            Those that were drawn on.
        """
        return super().plot(choice("kind", kind, ("loadings", "eigenvalues")), d=d, ax=ax)


@names_checked
@documented
def ppm_stream(
    batches: Any,
    y: Any = None,
    loss: str = "lssvm",
    *,
    lambda_: float | None = None,
    cutoffs: Any = None,
    penalty: str = "grSCAD",
    H: int = 10,
    C: float = 1,
    gamma: float = 3.7,
    max_iter: int = 100,
    tol: float | None = None,
    standardize: bool = True,
    group: Any = None,
    penalty_factor: Any = None,
    l1_ratio: float = 1,
    response: str = "auto",
    verbose: bool = False,
) -> PPMStream:
    """Fit the exact least-squares machines in one pass over batches of rows.

    Memory does not grow with the rows. There may be up to 3000 columns.

    Parameters
    ----------
    batches : iterable of (x, y) or of tables, or a lazy table of Dask, polars or DuckDB
        The rows. Dask's partitions are reduced on its workers. A factor needs all its levels in the
        first batch, or in a categorical type.
    y : column name, or Dask series or array, optional
        The response, unless each batch is a pair.
    loss : {"lssvm", "wlssvm"}, default="lssvm"
        The first cuts y at its quantiles, and the second weighs two classes.
    lambda_ : float, optional
        The strength of the penalty. If it is left out, it is chosen by the loss on each fifth of
        the rows, held out in turn.
    {cutoffs} {penalty} {H} {C} {gamma} {max_iter} {tol}
    standardize : bool, default=True
        Whether the objective is that of standardised data. Results are in your own units either
        way.
    {group}
    penalty_factor : a number for each column, or a mapping from some names, optional
        Multiplies λ, after rescaling to a mean of 1 as in glmnet. 0 keeps a predictor in, and an
        omitted name gets 1.
    l1_ratio : float, default=1
        Below 1 an elastic net, in which the penalty gets this share of λ and a ridge the rest. Use
        it for collinear data.
    response : {"auto", "classes", "continuous"}, default="auto"
        What y holds. "auto" reads numbers as numbers, since no one batch shows what they are.
    {verbose}

    Returns
    -------
    PPMStream
        The fit to all rows so far, which `update` continues.

    Examples
    --------
    >>> from ppmsdr import ppm_stream
    >>> from ppmsdr.r import matrix, rnorm, set_seed
    >>> set_seed(1)
    >>> def batch():
    ...     x = matrix(rnorm(1000 * 10), 1000, 10)
    ...     return x, x[:, 0] / (0.5 + (x[:, 1] + 1) ** 2) + 0.2 * rnorm(1000)
    >>> fit = ppm_stream(batch() for _ in range(20)).update([batch()])
    >>> fit.n, fit.summary().selected_names
    (21000, ['x1', 'x2'])
    """
    options = {name: value for name, value in locals().items() if name not in ("batches", "y")}
    plan = StreamPlan(copy.deepcopy(options))
    return stream_result(read_batches(batches, y, plan, None), plan)


def _cutoffs(name: str, given: Any) -> Floats:
    cutoffs = np.sort(numbers(name, given))
    integer("The number of cutoffs", len(cutoffs), 1, MAX_H - 1)
    return cutoffs


@dataclass
class _StreamOptions:
    lambda_: float | None = option(None, number)
    cutoffs: Floats | None = option(None, _cutoffs)


class StreamPlan:
    """The checked form of the arguments that a stream keeps for its updates."""

    def __init__(self, arguments: dict[str, Any]) -> None:
        self.arguments, self.call = arguments, Call(ppm_stream, arguments)
        self.inputs, self.settings = check_settings(self.call)
        self.options, self.jobs = self.call.options(_StreamOptions), self.call.options(Jobs)
        if not self.settings.loss.constant_curvature:
            raise ValueError(
                'A stream keeps only moments, so loss must be "lssvm" or "wlssvm"; '
                f'got "{self.settings.loss.name}".'
            )


def read_batches(batches: Any, y: Any, plan: StreamPlan, earlier: Moments | None) -> Moments:
    by_class, kind = plan.settings.loss.needs_two_classes, plan.inputs.response
    named = isinstance(y, str | int | np.integer)
    with one_blas_thread():
        moments = Reader(plan.options.cutoffs, kind, by_class, y if named else None).all(
            batches, None if named else y, earlier, plan.jobs
        )
    if moments is None:
        raise ValueError("batches holds no rows. A generator is spent after one pass.")
    return moments


class Machines:
    """The machines on a stream's bins, which the search can tune on its folds."""

    warm_starts = True
    shape: tuple[int, ...]

    def __init__(self, moments: Moments, plan: StreamPlan) -> None:
        self.moments, self.settings, self.columns = moments, plan.settings, moments.columns
        self.grouping = check_grouping(
            plan.inputs.group, plan.inputs.penalty_factor, self.columns.names
        )
        self.shape, self.cutoffs = (moments.n, len(moments.origin) - 2), plan.options.cutoffs
        count, self.y = len(moments.keys), moments.keys
        if count < 2:
            raise ValueError(
                "y has one class or value so far, or lies on one side of every cutoff."
            )
        if moments.is_classes:
            self.y = np.array([-1.0, 1.0]) if count == 2 else np.arange(float(count))
        self.machines = self.settings.loss.machines(self.settings.H, self._ranges)
        self.solvers: dict[tuple[int, ...], tuple[ExactSolver, Floats]] = {}

    def _ranges(self) -> Ranges:
        if self.moments.is_classes and len(self.y) > 2:
            return [(k, k + 1) for k in range(len(self.y))]
        counts = self.moments.sums[..., 0].sum(axis=0)
        cutoffs = (
            quantile(self.y, levels(self.settings.H), counts)
            if self.cutoffs is None
            else self.cutoffs.tolist()
        )
        ranges = splitting_ranges(cutoffs, self.y[1], self.y[-1])
        self.cutoffs = None if self.moments.is_classes else np.array(ranges)[:, 1]
        return ranges

    def sums(self, folds: Indices) -> Moments:
        """Those of some folds, about their own mean."""
        whole, taken = self.moments, np.isin(np.arange(FOLDS), folds) * 1.0
        grams, sums = (np.tensordot(taken, each, 1) for each in (whole.grams, whole.sums))
        first = grams[:, 0].sum(axis=0)
        return replace(whole, grams=grams, sums=sums).moved(
            whole.origin + np.r_[0, first[1:] / first[0]], in_place=True
        )

    def quadratic(self, part: Moments, factor: Floats) -> Quadratic:
        """Q without its penalty, for the columns times these factors. It overwrites the `part`."""
        grams, sums = part.grams, part.sums * factor
        grams *= factor
        grams *= factor[:, None]
        targets, sides = (row_terms(self.machines, self.y, side) for side in (TARGET, UNDER))
        return Quadratic(
            reduce(np.add, grams),
            np.tensordot(sides, grams, 1) if part.by_class else grams,
            targets * sides @ sums,
            (sides @ sums[:, 0]).sum(),
            self.settings.C,
        )

    def solver(self, *folds: int) -> tuple[ExactSolver, Floats]:
        """That of some folds, and their mean. It is kept, since the search may resume a path."""
        if folds not in self.solvers:
            self.solvers[folds] = self._new_solver(folds)
        return self.solvers[folds]

    def _new_solver(self, folds: tuple[int, ...]) -> tuple[ExactSolver, Floats]:
        gram = reduce(np.add, (part := self.sums(np.array(folds))).grams)
        spread = np.sqrt(np.diag(gram)[1:-1].clip(min=0) / (gram[0, 0] - 1))
        preparation = Preparation.from_moments(self.columns, part.origin[1:-1], spread)
        coordinates = Coordinates(
            preparation, self.grouping, self.settings.standardize, self._trend(part, gram)
        )
        order = coordinates.order
        used = part.of(order if coordinates.is_reordered else slice(-1))
        smooth = self.quadratic(used, np.r_[1, coordinates.scale][order])
        return ExactSolver(smooth, coordinates, self.settings), part.origin

    def _trend(self, part: Moments, gram: Floats) -> Floats:
        """Each column's covariance with y, or with its rank if y has a gross outlier."""
        counts, sums = part.sums[:, 0], part.sums[:, 1:-1]
        if part.is_classes:
            return self.y @ sums
        ranks = (counts.cumsum() - counts / 2) / counts.sum()
        bulk = self.y[(np.abs(ranks - 0.5) < 0.5 - TAIL) & np.isfinite(self.y)]
        is_robust = len(bulk) > 1 and gram[-1, -1] / gram[0, 0] < np.ptp(bulk) ** 2
        return gram[-1, 1:-1] if is_robust else ranks @ sums

    def splits(self) -> list[Split]:
        """The folds to hold out, less up to two in which an outlier inflates a column's variance.

        Its one squared error would decide that fold's score, and with it the choice of λ.
        """
        sums = self.moments.sums.sum(axis=1)
        folds = np.flatnonzero((sizes := sums[:, 0]) >= 2)
        if len(folds) == FOLDS:
            squares = np.einsum("ksjj->kj", self.moments.grams)
            variances = (squares / sizes[:, None] - (sums / sizes[:, None]) ** 2)[:, 1:-1]
            ratios = variances / (np.median(variances, axis=0) + 1e-300) * ~self.columns.is_level
            excess = (ratios.max(axis=1) - 1) / np.sqrt(2 / sizes)
            folds = folds[(excess < OUTLYING_FOLD) | (excess <= np.median(excess))]
        return [Split(np.array([k]), FOLDS) for k in folds]

    def lambda_max(self) -> float:
        return self.solver(*range(FOLDS))[0].lambda_max()

    def path(self, split: Split, grid: Floats, outcomes: Counter[str]) -> Iterator[Trial]:
        """Each score is the share of the null fit's held-out Q that a fit saves."""
        (solver, origin), whole, k = self.solver(*split.train), self.moments, split.held_out[0]
        held_out = replace(whole, grams=whole.grams[k], sums=whole.sums[k])

        def value(theta: Floats) -> float:
            used = np.r_[0, 1 + np.flatnonzero(theta[:, 1:].any(axis=0))]
            part = held_out.of(used).moved(origin[used], in_place=True)
            return self.quadratic(part, np.ones(len(used))).at(theta[:, used]).unpenalised

        null = value(solver.coordinates.restore(solver.null.theta))
        for lambda_ in grid.tolist():
            outcomes.update(outcomes_of(solution := solver.solve(lambda_)))
            yield Trial((null - value(solution.theta)) / (null or 1), size=solution.size)


def stream_result(moments: Moments, plan: StreamPlan) -> PPMStream:
    moments = moments.in_order()
    if (
        plan.inputs.response == "auto"
        and moments.keys.dtype.kind in "OU"
        and moments.y_levels is None
    ):
        require_one_spelling("y", moments.keys.tolist())
        require_no_measurements(moments.keys, moments.sums[..., 0].sum(axis=0))
    machines, lambda_, outcomes = Machines(moments, plan), plan.options.lambda_, Counter[str]()
    settings = machines.settings
    report_leaks(moments.columns, moments.leaks(), moments.n)
    if lambda_ is None:
        if not (splits := machines.splits()):
            raise ValueError(f"{moments.n} rows are too few to hold any out. Give lambda_.")
        scores = Search(Grid(adapts=True), Folds(), plan.jobs).run(machines, splits)
        lambda_, outcomes = settings.solver.best_lambda(scores, settings), scores.outcomes
    with one_blas_thread():
        solution = machines.solver(*range(FOLDS))[0].solve(lambda_ := float(lambda_))
    kind = "classes" if moments.is_classes else "continuous"
    binary = len(moments.keys) == 2 and plan.options.cutoffs is None
    return PPMStream(
        **result_fields(
            reported(solution, settings, lambda_, outcomes), settings, lambda_, machines.columns
        ),
        x=np.empty((0, machines.shape[1])),
        y=np.empty(0),
        y_name="y",
        ytype="binary" if binary else kind,
        n=moments.n,
        classes=moments.keys if moments.is_classes else None,
        call=plan.call.text(data="batches"),
        departures={},
        cutoffs=machines.cutoffs,
        moments=moments,
        options=plan.arguments,
    )


@dataclass(frozen=True)
class Pending(Stored, home="ppmsdr"):
    """Moments whose machines are solved on first use, since more batches may come first."""

    moments: Moments
    options: dict[str, Any]
    d: int

    @cached_property
    def solved(self) -> tuple[PPMStream, Reduction]:
        fit = stream_result(self.moments, StreamPlan(self.options))
        unit = fit.preparation.unit[:, None]
        basis = span_of(fit._basis(self.d) * unit) if fit.rank else fit._basis(0)
        basis *= np.sign((basis * fit._basis(self.d) * unit).sum(axis=0))
        preparation = fit.preparation.only(selection(basis, None, self.moments.columns))
        return fit, Reduction(preparation, np.where(preparation.used, (basis / unit).T, 0))
