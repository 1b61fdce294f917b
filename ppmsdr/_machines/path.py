"""ppm_path: fits along a grid of λ."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._display.text import call_text, grid_line
from .._input.arguments import number
from .._search.grid import check_grid
from .._search.jobs import one_blas_thread
from .._types import Axes, Floats, Indices
from ..storage import Stored
from .arguments import SOLVERS, check_settings
from .diagnostics import outcomes_of, require_estimate, warn_of
from .model.problem import check_data
from .solvers.base import solver_for
from .subspace import basis_frame, directions, wanted_directions


@dataclass(frozen=True, eq=False, repr=False)
class PPMPath(Stored, home="ppmsdr"):
    """One fit for each λ, largest first. ``theta`` is candidates × (1 + p) × (H − 1)."""

    lambda_: Floats
    theta: Floats
    n_selected: Indices
    iter: Indices
    status: list[str]
    optimality: Floats | None
    loss: str
    penalty: str
    solver: str
    feature_names: list[str]
    call: str

    def __repr__(self) -> str:
        first_of_size = np.flatnonzero(np.diff(self.n_selected, prepend=-1))
        shown = np.union1d(first_of_size, [len(self.lambda_) - 1])
        return "\n".join(
            [
                "Path of penalized principal machines",
                f"Loss: {self.loss}   Penalty: {self.penalty}   Solver: {self.solver}",
                grid_line(self.lambda_),
                "",
                "index     lambda  selected",
                *(f"{i:5d} {self.lambda_[i]:10.4g} {self.n_selected[i]:9d}" for i in shown),
            ]
        )

    def directions(self, lambda_: float, d: int | None = None) -> pd.DataFrame:
        """The first `d` directions at a λ of the grid, given to four digits or more."""
        distance = np.abs(self.lambda_ / number("lambda_", lambda_) - 1)
        nearest = int(distance.argmin())
        if distance[nearest] > 1e-3:
            raise ValueError(
                f"lambda_ = {lambda_:g} is not on the path. "
                f"The nearest value is {self.lambda_[nearest]:.6g}."
            )
        vectors, _, rank = directions(
            np.ascontiguousarray(self.theta[nearest].T), SOLVERS[self.solver]
        )
        d = wanted_directions(d, rank, "choose a smaller lambda_")
        return basis_frame(vectors[:d].T, self.feature_names)

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """Draw the norm of each predictor's slopes against λ, and label the first to enter."""
        from .._display.figures.curves import path

        return path(self.lambda_, np.linalg.norm(self.theta[:, 1:], axis=2), self.feature_names, ax)


def ppm_path(
    x: Any,
    y: Any,
    loss: str = "lssvm",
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
) -> PPMPath:
    """Fit a whole grid of λ. No p × p matrix is kept, so p has no limit.

    Arguments not listed here are those of `ppm`.

    Parameters
    ----------
    lambda_ : vector, optional
        The grid. Without it there are `nlambda` values, log-spaced down from the smallest λ that
        selects nothing.
    lambda_min_ratio : float, optional
        The last λ over the first: 0.001 by default, or 0.01 if p ≥ n.

    Returns
    -------
    PPMPath

    Examples
    --------
    >>> from ppmsdr import load_boston
    >>> from ppmsdr.r import scale
    >>> boston = scale(load_boston())
    >>> path = ppm_path(boston.drop(columns="medv"), boston["medv"], nlambda=10)
    >>> int(path.n_selected[0]), path.directions(path.lambda_[-1], d=2).shape
    (0, (12, 2))
    """
    arguments = dict(locals())
    settings = check_settings(arguments)
    data = check_data(x, y, settings.loss)
    candidates = check_grid(lambda_, nlambda, lambda_min_ratio)
    with one_blas_thread():
        engine = solver_for(data, settings)
        grid = candidates.values(engine.lambda_max, data.x.values.shape)
        solutions = []
        for value in grid.tolist():
            solutions.append(engine.solve(value))
            require_estimate(solutions[-1], value, data, settings)
    warn_of(sum(map(outcomes_of, solutions), Counter()), settings)
    theta = np.array([solution.theta for solution in solutions])
    return PPMPath(
        lambda_=grid,
        theta=theta.transpose(0, 2, 1),
        n_selected=theta[:, :, 1:].any(axis=1).sum(axis=1),
        iter=np.array([solution.iter for solution in solutions]),
        status=[solution.status for solution in solutions],
        optimality=np.array([fit.optimality for fit in solutions])
        if settings.solver.minimises_q
        else None,
        feature_names=data.x.names,
        call=call_text(ppm_path, arguments),
        **settings.recorded_in(PPMPath),
    )
