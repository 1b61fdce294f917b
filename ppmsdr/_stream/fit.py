"""ppm_stream and its result."""

import copy
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._help import documented
from .._input.arguments import choice, integer, number
from .._input.arrays import numbers
from .._input.call import Call, option
from .._input.factors import require_no_measurements, require_one_spelling
from .._input.grouping import check_grouping
from .._input.leakage import report_leaks
from .._input.names import names_checked
from .._input.preparation import Reduction
from .._machines.arguments import check_settings
from .._machines.fit import result_fields
from .._machines.model.settings import MAX_H
from .._machines.result import PPMResult
from .._machines.solvers.diagnostics import warn_of_fit
from .._machines.subspace import span_of
from .._search.folds import Folds
from .._search.grid import Grid
from .._search.jobs import Jobs, one_blas_thread
from .._search.search import Search
from .._subspace.basis import selection
from .._types import Axes, Floats
from ..storage import Stored
from .leakage import leaking_predictors
from .machines import StreamMachines
from .moments import Moments
from .reading import Reader
from .sources import read_all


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
        moments = read_batches(batches, y, plan, earlier=self.moments)
        return stream_result(moments, plan)

    def _score_spreads(self, basis: Floats) -> Floats:
        """Return the standard deviation of the scores on each direction, from the sums."""
        gram = self.moments.grams.sum(axis=(0, 1))[:-1, :-1]  # of (1, x)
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
    plan = StreamPlan(copy.deepcopy(options))  # The caller may change a list before an update.
    moments = read_batches(batches, y, plan, earlier=None)
    return stream_result(moments, plan)


def _check_cutoffs(name: str, given: Any) -> Floats:
    cutoffs = np.sort(numbers(name, given))
    integer("The number of cutoffs", len(cutoffs), least=1, most=MAX_H - 1)
    return cutoffs


@dataclass
class _StreamOptions:
    lambda_: float | None = option(None, number)
    cutoffs: Floats | None = option(None, _check_cutoffs)


class StreamPlan:
    """The checked form of the arguments that a stream keeps for its updates."""

    def __init__(self, arguments: dict[str, Any]) -> None:
        self.arguments = arguments
        self.call = Call(ppm_stream, arguments)
        self.inputs, self.settings = check_settings(self.call)
        self.options = self.call.options(_StreamOptions)
        self.jobs = self.call.options(Jobs)
        if not self.settings.loss.constant_curvature:
            raise ValueError(
                'A stream keeps only moments, so loss must be "lssvm" or "wlssvm"; '
                f'got "{self.settings.loss.name}".'
            )


def read_batches(batches: Any, y: Any, plan: StreamPlan, earlier: Moments | None) -> Moments:
    """Add the sums of the batches to the `earlier` ones. `y` is as in `ppm_stream`."""
    y_column = None
    if isinstance(y, str | int | np.integer):
        y_column = y
        y = None
    reader = Reader(
        cutoffs=plan.options.cutoffs,
        response=plan.inputs.response,
        by_class=plan.settings.loss.needs_two_classes,
        y_column=y_column,
    )
    with one_blas_thread():
        moments = read_all(reader, batches, y, earlier, plan.jobs)
    if moments is None:
        raise ValueError("batches holds no rows. A generator is spent after one pass.")
    return moments


def stream_result(moments: Moments, plan: StreamPlan) -> PPMStream:
    """Fit the machines to the sums of all rows, after choosing λ if the plan has none."""
    settings = plan.settings
    columns = moments.columns
    moments = moments.in_declared_order()
    if plan.inputs.response == "auto":
        _require_plausible_labels(moments)
    grouping = check_grouping(plan.inputs.group, plan.inputs.penalty_factor, columns.names)
    machines = StreamMachines(moments, settings, grouping, plan.options.cutoffs)
    report_leaks(columns, leaking_predictors(moments), moments.n)

    if plan.options.lambda_ is None:
        lambda_, outcomes = _tuned_lambda(machines, plan.jobs)
    else:
        lambda_ = float(plan.options.lambda_)
        outcomes = Counter()
    with one_blas_thread():
        solution = machines.solver().solve(lambda_)
    warn_of_fit(solution, settings, lambda_, outcomes)

    _, n_columns = machines.shape
    return PPMStream(
        **result_fields(solution, settings, lambda_, columns),
        x=np.empty((0, n_columns)),
        y=np.empty(0),
        y_name="y",
        ytype=_ytype(moments, has_cutoffs=plan.options.cutoffs is not None),
        n=moments.n,
        classes=moments.keys if moments.is_classes else None,
        call=plan.call.text(data="batches"),
        departures={},
        cutoffs=machines.cutoffs,
        moments=moments,
        options=plan.arguments,
    )


def _require_plausible_labels(moments: Moments) -> None:
    """Refuse a y of plain text that is misspelt, or holds measurements. No one batch shows that."""
    is_plain_text = moments.keys.dtype.kind in "OU" and moments.y_levels is None
    if is_plain_text:
        require_one_spelling("y", moments.keys.tolist())
        require_no_measurements(moments.keys, moments.bin_counts)


def _tuned_lambda(machines: StreamMachines, jobs: Jobs) -> tuple[float, Counter[str]]:
    """Choose λ by holding out the stream's folds. Return it, and how the folds' fits ended."""
    splits = machines.splits()
    if not splits:
        raise ValueError(f"{machines.moments.n} rows are too few to hold any out. Give lambda_.")
    scores = Search(Grid(adapts=True), Folds(), jobs).run(machines, splits)
    settings = machines.settings
    return settings.solver.best_lambda(scores, settings), scores.outcomes


def _ytype(moments: Moments, has_cutoffs: bool) -> str:
    # One cutoff also makes two bins, of a y that may have many values.
    if len(moments.keys) == 2 and not has_cutoffs:
        return "binary"
    return "classes" if moments.is_classes else "continuous"


class SolvedStream(NamedTuple):
    """A stream's fit, and the map from new rows to their scores."""

    result: PPMStream
    reduction: Reduction


@dataclass(frozen=True)
class Pending(Stored, home="ppmsdr"):
    """Moments whose machines are solved on first use, since more batches may come first."""

    moments: Moments
    options: dict[str, Any]
    d: int

    @cached_property
    def solved(self) -> SolvedStream:
        """The fit, and its first d directions made orthonormal for standardised predictors."""
        fit = stream_result(self.moments, StreamPlan(self.options))
        directions = fit._basis(self.d)
        unit = fit.preparation.unit[:, None]
        basis = span_of(directions * unit) if fit.rank else directions
        # The QR decomposition may have flipped a direction, whose scores should rise with y.
        basis *= np.sign((basis * directions * unit).sum(axis=0))

        is_selected = selection(basis, unit=None, columns=self.moments.columns)
        preparation = fit.preparation.only(is_selected)
        components = np.where(preparation.used, (basis / unit).T, 0)
        return SolvedStream(fit, Reduction(preparation, components))
