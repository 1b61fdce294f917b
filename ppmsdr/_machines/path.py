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
from .._input.data import Data
from .._input.names import names_checked
from .._input.preparation import Fitted, Preparation
from .._search.grid import Grid, check_grid
from .._search.jobs import Jobs, one_blas_thread
from .._subspace.basis import basis_frame, wanted_directions
from .._types import Axes, Floats, Indices
from .arguments import SOLVERS, check_call
from .model.formula import Loss
from .model.settings import Settings
from .solvers.base import Solution, solver_for
from .solvers.diagnostics import outcomes_of, require_estimate, warn_of_outcomes
from .solvers.exact.coordinates import ExactSolution
from .subspace import by_scores, eigensystem_of_slopes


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
        """List the first λ at which the fit has each size, and the last λ."""
        first_of_size = np.flatnonzero(np.diff(self.n_selected, prepend=-1))
        shown = np.union1d(first_of_size, [len(self.lambda_) - 1])
        table = pd.DataFrame({"lambda": self.lambda_, "selected": self.n_selected})
        table = table.iloc[shown].rename_axis(columns="index")
        rows = [f"{i:5d} {lambda_:10.4g} {count:9d}" for i, lambda_, count in table.itertuples()]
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
            vectors, _, rank = eigensystem_of_slopes(theta, SOLVERS[self.solver].null_direction)
        else:
            vectors = by_scores(theta, self.axes[nearest], self.trend)
            rank = len(vectors)
        d = wanted_directions(d, rank, cure="choose a smaller lambda_")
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

        slopes = self.theta[:, 1:]
        squares = np.einsum("ijk,ijk->ij", slopes, slopes)  # grid × columns
        label = "Norm of the slopes"
        if self.unit is not None:
            squares *= self.unit**2
            label += ", per standard deviation"
        columns = self.preparation.columns
        norms = np.sqrt([columns.total(row) for row in squares])
        return path(self.lambda_, norms, columns.names, label, ax)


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
    with one_blas_thread():
        grid, theta, solutions = _solve_path(data, settings, candidates, call)
    warn_of_outcomes(sum(map(outcomes_of, solutions), Counter()), settings)

    columns = data.x.columns
    is_used = np.any(theta[:, :, 1:], axis=1)  # grid × columns, with a column for each level
    exact = [solution for solution in solutions if isinstance(solution, ExactSolution)]
    return PPMPath(
        lambda_=grid,
        theta=theta.transpose(0, 2, 1),
        n_selected=np.array([np.count_nonzero(columns.total(row)) for row in is_used]),
        iter=np.array([solution.iter for solution in solutions]),
        status=[solution.status for solution in solutions],
        preparation=solutions[-1].preparation or Preparation(columns),
        optimality=np.array([solution.optimality for solution in exact]) if exact else None,
        axes=[solution.axes for solution in exact] if exact else None,
        trend=exact[-1].trend if exact else None,
        call=call.text(),
        **settings.recorded_in(PPMPath),
    )


def _solve_path(
    data: Data, settings: Settings, candidates: Grid, call: Call
) -> tuple[Floats, Floats, list[Solution]]:
    """Fit each candidate in turn. A default grid ends early if its fits come to interpolate.

    Return the λ that were fitted, their Θ as λ × machines × (1 + columns), and their solutions.
    """
    solver = solver_for(data, settings)
    grid = candidates.values(solver.lambda_max, data.x.values.shape)
    is_default_grid = candidates.given is None
    saturation = settings.solver.saturation(data, settings) if is_default_grid else np.inf
    solutions = []
    for i, lambda_ in enumerate(call.options(Jobs).progress(grid.tolist(), "Path")):
        solution = solver.solve(lambda_)
        require_estimate(solution, lambda_, data, settings)
        if i == 0:
            theta = np.empty((len(grid), *solution.theta.shape))
        theta[i] = solution.theta
        solution.theta = theta[i]  # With this view, a wide path is held only once.
        solutions.append(solution)
        if solution.size >= saturation:
            break
    n_fitted = len(solutions)
    return grid[:n_fitted], theta[:n_fitted], solutions
