"""ppm_dimension: how many directions carry y."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._auto.pipeline import find_directions
from .._auto.plan import Plan
from .._display.report import Printed, Report
from .._display.text import r_table
from .._help import documented
from .._input.arguments import integer
from .._input.call import Call
from .._input.data import Data
from .._input.names import names_checked
from .._input.preparation import prepare
from .._input.scaling import whitener
from .._input.table import require_square_fits, unnamed
from .._kernels.model.directions import principal_directions
from .._machines.arguments import check_call
from .._machines.fit import solve
from .._machines.model.data import with_robust_y
from .._machines.model.formula import Loss
from .._machines.model.settings import Settings
from .._machines.solvers.base import Solution
from .._machines.solvers.diagnostics import outcomes_of, warn_of_outcomes
from .._machines.subspace import eigensystem_of_slopes
from .._search.jobs import Jobs, one_blas_thread
from .._types import Axes, Floats, RandomState
from ..storage import Stored
from .resampling import MAX_RESAMPLES, Resampling, refits

# This λ is as good as 0 for whitened predictors.
NO_PENALTY = 1e-12
# The last of p directions counts if its eigenvalue is this many times that of noise.
LAST_DIRECTION = 4


@documented
@dataclass(frozen=True, eq=False, repr=False)
class PPMDimension(Stored, Printed, home="ppmsdr"):
    """The number of directions, as `ppm_dimension` estimates it.

    Attributes
    ----------
    d : int
        The estimate, which is that of ``ppm_auto(x, y, n_fold=0)``.
    ladle : int
        The ladle's own estimate, at which the criterion is least.
    criterion : Series
        For each candidate, the sum of the next two.
    eigenvalue : Series
        The scaled eigenvalue that follows the candidate. It is large while a direction is missing.
    variability : Series
        How far the candidate's directions wander. It is large once one of them is noise.
    {fit.loss} {fit.solver} {fit.n_resamples} {fit.call}

    Examples
    --------
    >>> from ppmsdr import load_wdbc, ppm_dimension
    >>> x = load_wdbc()
    >>> y = x.pop("diagnosis")
    >>> result = ppm_dimension(x, y, n_resamples=20, random_state=1)
    >>> result.d, int(result.criterion.idxmin())
    (1, 1)
    """

    d: int
    ladle: int
    criterion: pd.Series
    eigenvalue: pd.Series
    variability: pd.Series
    loss: str
    solver: str
    n_resamples: int
    call: str

    def _report(self) -> Report:
        table = pd.concat([self.eigenvalue, self.variability, self.criterion], axis=1)
        report: Report = [
            "Structural dimension by the ladle estimator",
            f"Loss: {self.loss}   Solver: {self.solver}   Bootstrap samples: {self.n_resamples}",
            "",
            r_table(table.rename("d = {}".format).rename_axis(None)),
            "",
        ]
        if self.d != self.ladle:
            report.append(
                f"The ladle proposes d = {self.ladle}, but a smooth function of x shows "
                f"{'fewer' if self.d < self.ladle else 'more'} directions."
            )
        return [*report, f"Estimated dimension d = {self.d}"]

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """Draw the criterion and its two parts against the candidates.

        Parameters
        ----------
        {ax}

        Returns
        -------
        matplotlib Axes
            Those that were drawn on.
        """
        from .._display.figures.curves import sequences

        table = pd.concat([self.criterion, self.eigenvalue, self.variability], axis=1)
        return sequences(table, "Ladle criterion and its parts", ax, mark=self.d)


@names_checked
@documented
def ppm_dimension(
    x: Any,
    y: Any,
    loss: str | Loss = "lssvm",
    *,
    n_resamples: int = 200,
    H: int = 10,
    C: float = 1,
    max_iter: int = 100,
    solver: str = "exact",
    random_state: RandomState = None,
    n_jobs: int | None = None,
    verbose: bool = False,
    weights: Any = None,
    response: str = "auto",
) -> PPMDimension:
    """Estimate the number of directions by the ladle, and by the model of `ppm_auto`.

    Past the true dimension the eigenvalues of M are small, and its eigenvectors wander from one
    bootstrap sample to the next. The ladle adds the two, and is least in between. That count is too
    high on skewed predictors and too low for a symmetric link, so the estimate is the d of
    `ppm_auto`'s search. Neither sees the other's answer.

    Parameters
    ----------
    x : array or DataFrame, n × p
        The predictors, in any units. Outliers are capped. An unpenalised fit needs p ≤ n/2; beyond
        that, use `ppm_auto`.
    y : vector of length n
        The response: numbers or classes. A weighted loss needs two classes.
        R's solver takes labels only under a weighted loss.
    {loss}
    n_resamples : int, default=200
        The number of bootstrap samples.
    {H} {C} {max_iter} {solver}
    random_state : int or NumPy generator, optional
        An integer acts as R's ``set.seed``, for this call alone. None continues the stream of
        `ppmsdr.r`, or in an estimator that of NumPy.
    {n_jobs} {verbose} {weights} {response}

    Returns
    -------
    PPMDimension
        The estimate, and the ladle's criterion.

    References
    ----------
    Luo and Li (2016). The ladle estimator. Biometrika 103, 875–887.

    Examples
    --------
    >>> from ppmsdr import ppm_dimension
    >>> from ppmsdr.r import matrix, rnorm, set_seed
    >>> set_seed(1)
    >>> x = matrix(rnorm(1000 * 10), 1000, 10)
    >>> y = x[:, 0] / (0.5 + (x[:, 1] + 1) ** 2) + 0.2 * rnorm(1000)
    >>> ppm_dimension(x, y).d
    2
    """
    call = Call(ppm_dimension, locals())
    count = integer("n_resamples", n_resamples, 2, MAX_RESAMPLES)
    jobs = call.options(Jobs)
    data, settings = check_call(call)
    _require_enough_rows(data)

    bootstrap = Resampling(count, is_bootstrap=True, random_state=random_state, jobs=jobs)
    ladle = _ladle(data, settings, bootstrap)
    criterion = ladle.eigenvalue + ladle.variability
    with one_blas_thread(), jobs.stage("Search", steps=1) as advance:
        _, projection = find_directions(
            data.with_relative_weights().with_copies_clustered(), Plan()
        )
        advance()

    index = pd.RangeIndex(len(criterion), name="d")
    return PPMDimension(
        d=projection.directions.d,
        ladle=int(np.argmin(criterion)),
        criterion=pd.Series(criterion, index, name="criterion"),
        eigenvalue=pd.Series(ladle.eigenvalue, index, name="eigenvalue"),
        variability=pd.Series(ladle.variability, index, name="variability"),
        n_resamples=ladle.n_resamples,
        call=call.text(),
        **settings.recorded_in(PPMDimension),
    )


def _require_enough_rows(data: Data) -> None:
    cure = "ppm_auto chooses the predictors and d together."
    p = data.x.values.shape[1] - len(
        data.x.columns.levels
    )  # One level of each factor is redundant.
    n = data.units.weights.sum()
    require_square_fits(p, "an unpenalised fit needs", cure)
    if 2 * p > n:
        raise ValueError(
            f"x has {p} columns and {n:g} rows, but the unpenalised fits of ppm_dimension "
            f"need at least twice as many rows as columns. {cure}"
        )


class _Ladle(NamedTuple):
    """The two terms of the ladle, for k = 0, 1, … directions."""

    eigenvalue: Floats
    variability: Floats
    n_resamples: int  # that did not diverge


def _ladle(data: Data, settings: Settings, bootstrap: Resampling) -> _Ladle:
    """Compute the ladle of Luo and Li (2016), from unpenalised fits to whitened columns.

    One term for k is eigenvalue k + 1, which is large while a real direction is left out. The other
    is how far the first k directions turn in the bootstrap, which is far once one of them is noise.
    """
    n = data.units.weights.sum()
    null_direction = settings.solver.null_direction
    with one_blas_thread():
        _, data = prepare(data)
        data = with_robust_y(_whitened(data), settings.loss)
        data, settings = settings.solver.for_bootstrap(data, settings)
        full = solve(data, settings, NO_PENALTY)
        vectors, eigenvalues, rank = eigensystem_of_slopes(full.theta, null_direction)
    p = data.p
    most = min(rank, p - 1 if p <= 10 else int(p / math.log(p)))  # This is the paper's range.

    summarise = partial(_change, full.theta, vectors[:most], null_direction)
    changes, outcomes = refits(data, settings, NO_PENALTY, summarise, bootstrap)
    warn_of_outcomes(outcomes + outcomes_of(full), settings)
    noise, *turns = np.mean(changes, axis=0)
    variability = np.r_[0, turns] / (1 + sum(turns))

    # Luo and Li add 1 to the eigenvalues' sum, for an M on the scale of a share of variance. Ours
    # depends on C and the loss, so its own unit stands in: the variance of √n times a row of
    # slopes.
    total = eigenvalues.sum() + noise * n / p
    if rank == p:  # All p directions cannot turn, so the last is set against the noise.
        variability = np.r_[variability, variability[-1] + LAST_DIRECTION * noise / p / total]
    eigenvalue = np.r_[eigenvalues, 0][: len(variability)] / (total or 1)
    return _Ladle(eigenvalue, variability, len(changes))


def _whitened(data: Data) -> Data:
    """Make standardised columns uncorrelated. Constant and collinear ones drop out."""
    x = data.x.values
    weights = data.units.weights
    whitening = whitener(x.T * weights @ x / (weights.sum() - 1), tolerance=1e-12)
    if whitening.shape[1] < 2:
        raise ValueError(
            "x needs at least two columns that vary and are not collinear, or there is no "
            "dimension to choose."
        )
    return replace(data, x=unnamed(x @ whitening))


def _change(theta: Floats, vectors: Floats, null_direction: float, refit: Solution) -> Floats:
    """Measure how a refit differs from the fit that has these coefficients and directions.

    Return the squared change in the slopes, and then for each k how far the first k directions have
    turned: 1 − |det| of their cosines with the refit's.
    """
    refit_vectors, _, refit_rank = principal_directions(refit.theta, null_direction)
    cosines = vectors @ refit_vectors.T
    turns = np.ones(len(vectors))
    for k in range(1, min(len(vectors), refit_rank) + 1):
        turns[k - 1] = 1 - abs(np.linalg.det(cosines[:k, :k]))
    return np.r_[np.square(refit.theta - theta)[:, 1:].sum(), turns]
