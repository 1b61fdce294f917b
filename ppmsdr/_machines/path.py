"""ppm_path: fits along a grid of λ."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._display.report import Printed, Report, Table
from .._display.text import grid_line
from .._help import documented
from .._input.arguments import number
from .._input.call import Call
from .._input.names import names_checked
from .._input.preparation import Fitted, Preparation
from .._search.grid import check_grid
from .._search.jobs import Jobs, one_blas_thread
from .._subspace.basis import basis_frame, wanted_directions
from .._types import Axes, Floats, Indices
from .arguments import SOLVERS, check_call
from .model.formula import Loss
from .solvers.base import solver_for
from .solvers.diagnostics import outcomes_of, require_estimate, warn_of
from .subspace import by_scores, by_slopes


@documented
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PPMPath(Fitted, Printed, home="ppmsdr"):
    """A fit for each λ, as `ppm_path` returns them.

    Attributes
    ----------
    lambda_ : array
        The grid, largest first.
    n_selected : array of int
        The number of predictors in each fit.
    theta : array, grid × (1 + columns) × machines
        The intercepts and slopes of each.
    status : list of str
        How the solver ended on each.
    iter : array of int
        The iterations of each.
    optimality : array or None
        The exact solver's distance from stationarity in each.
    axes : list of arrays or None
        What orders the exact solver's directions at each λ.
    trend : array or None
        Each column's covariance with y, which signs those directions.
    {fit.preparation} {fit.feature_names} {fit.named} {fit.levels}
    {fit.unit} {fit.loss}
    penalty : str
        The penalty.
    {fit.solver} {fit.call}

    Examples
    --------
    >>> from ppmsdr import load_boston, ppm_path
    >>> x = load_boston()
    >>> y = x.pop("medv")
    >>> path = ppm_path(x, y, lambda_=[2, 1])
    >>> path.directions(1, d=1).query("Dir1 != 0").index.tolist()
    ['rm', 'tax', 'ptratio', 'lstat']
    """

    lambda_: Floats
    theta: Floats
    n_selected: Indices
    iter: Indices
    status: list[str]
    optimality: Floats | None
    loss: str
    penalty: str
    solver: str
    # For the exact solver, what it takes to order, sign and compare the directions at each λ.
    axes: list[Floats] | None
    trend: Floats | None
    call: str

    def _report(self) -> Report:
        first_of_size = np.flatnonzero(np.diff(self.n_selected, prepend=-1))
        shown = np.union1d(first_of_size, [len(self.lambda_) - 1])
        table = pd.DataFrame({"lambda": self.lambda_, "selected": self.n_selected})
        table = table.iloc[shown].rename_axis(columns="index")
        rows = (f"{i:5d} {value:10.4g} {count:9d}" for i, value, count in table.itertuples())
        return [
            "Path of penalized principal machines",
            f"Loss: {self.loss}   Penalty: {self.penalty}   Solver: {self.solver}",
            grid_line(self.lambda_),
            "",
            Table(table, lines=["index     lambda  selected", *rows]),
        ]

    def directions(self, lambda_: float, d: int | None = None) -> pd.DataFrame:
        """Give the leading directions at one λ of the grid.

        Parameters
        ----------
        lambda_ : float
            That value, to four digits or more.
        {d}

        Returns
        -------
        DataFrame, columns × d
            The directions, in the units of x.
        """
        distance = np.abs(self.lambda_ / number("lambda_", lambda_) - 1)
        nearest = int(distance.argmin())
        if distance[nearest] > 1e-3:
            raise ValueError(
                f"lambda_ = {lambda_:g} is not on the path. "
                f"The nearest value is {self.lambda_[nearest]:.6g}."
            )
        theta = np.ascontiguousarray(self.theta[nearest].T)
        if self.axes is None or self.trend is None:
            vectors, _, rank = by_slopes(theta, SOLVERS[self.solver].null_direction)
        else:
            rank = len(vectors := by_scores(theta, self.axes[nearest], self.trend))
        d = wanted_directions(d, rank, "choose a smaller lambda_")
        return basis_frame(vectors[:d].T, self.preparation.columns.coded_names)

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """Draw the norm of each predictor's slopes against λ, and label the first to enter.

        Parameters
        ----------
        {ax}

        Returns
        -------
        matplotlib Axes
            Those that were drawn on.
        """
        from .._display.figures.curves import path

        slopes, columns = self.theta[:, 1:], self.preparation.columns
        squares = np.einsum("ijk,ijk->ij", slopes, slopes) * (
            1 if self.unit is None else self.unit**2
        )
        label = "Norm of the slopes" + ("" if self.unit is None else ", per standard deviation")
        return path(
            self.lambda_, np.sqrt([columns.total(row) for row in squares]), columns.names, label, ax
        )


@names_checked
@documented
def ppm_path(
    x: Any,
    y: Any,
    loss: str | Loss = "lssvm",
    penalty: str = "grSCAD",
    lambda_: Any = None,
    nlambda: int = 50,
    solver: str = "exact",
    *,
    lambda_min_ratio: float | None = None,
    H: int = 10,
    C: float = 1,
    gamma: float = 3.7,
    max_iter: int = 100,
    tol: float | None = None,
    line_search: bool | None = None,
    max_halving: int = 10,
    ridge: float | None = None,
    eps: float | None = None,
    standardize: bool | None = None,
    group: Any = None,
    penalty_factor: Any = None,
    weights: Any = None,
    l1_ratio: float = 1,
    response: str = "auto",
    verbose: bool = False,
) -> PPMPath:
    """Fit `ppm` along a whole grid of λ, by default with the exact solver.

    No p × p matrix is kept, so p has no limit.

    Parameters
    ----------
    {x}
    y : vector of length n
        The response: numbers or classes. A weighted loss needs two classes.
        R's solver takes labels only under a weighted loss.
    {loss} {penalty}
    lambda_ : vector, optional
        The grid. Without it, one runs down from the smallest λ that selects nothing, and the exact
        solver stops once it has as many columns in as x has rows.
    nlambda : int, default=50
        How many values of λ are tried if none is given. They are evenly spaced in log λ.
    {solver} {lambda_min_ratio} {H} {C} {gamma} {max_iter} {tol} {line_search} {max_halving} {ridge}
    {eps} {standardize}
    group : a label for each column, or a mapping from some names, optional
        Columns with the same label enter or leave together.
        R's solver does not take it.
    {penalty_factor} {weights} {l1_ratio} {response} {verbose}

    Returns
    -------
    PPMPath
        A fit for each λ.

    References
    ----------
    Shin and Artemiou (2017). Penalised principal machines. doi:10.1016/j.csda.2016.12.003.

    Examples
    --------
    >>> from ppmsdr import load_boston, ppm_path
    >>> boston = load_boston()
    >>> path = ppm_path(boston.drop(columns="medv"), boston["medv"], nlambda=10)
    >>> int(path.n_selected[0]), path.directions(path.lambda_[-1], d=2).shape
    (0, (12, 2))
    """
    call = Call(ppm_path, locals())
    candidates = check_grid(lambda_, nlambda, lambda_min_ratio)
    data, settings = check_call(call)
    saturated = settings.solver.saturation(data, settings) if lambda_ is None else np.inf
    solutions: list[Any] = []
    with one_blas_thread():
        engine = solver_for(data, settings)
        grid = candidates.values(engine.lambda_max, data.x.values.shape)
        for i, value in enumerate(call.options(Jobs).progress(grid.tolist(), "Path")):
            solutions.append(solution := engine.solve(value))
            require_estimate(solution, value, data, settings)
            if i == 0:
                theta = np.empty((len(grid), *solution.theta.shape))
            theta[i], solution.theta = solution.theta, theta[i]
            if solution.size >= saturated:
                break
    warn_of(sum(map(outcomes_of, solutions), Counter()), settings)
    theta, exact = theta[: len(solutions)], solution.optimality is not None
    used = np.any(theta[:, :, 1:], axis=1)
    return PPMPath(
        lambda_=grid[: len(solutions)],
        theta=theta.transpose(0, 2, 1),
        n_selected=np.array([np.count_nonzero(data.x.columns.total(row)) for row in used]),
        iter=np.array([solution.iter for solution in solutions]),
        status=[solution.status for solution in solutions],
        optimality=np.array([solution.optimality for solution in solutions]) if exact else None,
        preparation=solution.preparation or Preparation(data.x.columns),
        axes=[solution.axes for solution in solutions] if exact else None,
        trend=solution.trend,
        call=call.text(),
        **settings.recorded_in(PPMPath),
    )
