"""ppm: one fit."""

from typing import Any

import numpy as np

from .._help import documented
from .._input.arguments import number
from .._input.call import Call
from .._input.data import Data
from .._input.names import names_checked
from .._input.preparation import Preparation
from .._input.table import Columns
from .._search.jobs import one_blas_thread
from .._types import Floats
from .arguments import check_call
from .model.formula import Loss
from .model.settings import Settings
from .result import PPMResult
from .solvers.base import Solution, solver_for
from .solvers.diagnostics import reported, require_estimate
from .solvers.r import departures


@names_checked
@documented
def ppm(
    x: Any,
    y: Any,
    loss: str | Loss = "lssvm",
    H: int = 10,
    C: float = 1,
    lambda_: float = 0.01,
    gamma: float = 3.7,
    penalty: str = "grSCAD",
    max_iter: int = 100,
    line_search: bool | None = None,
    max_halving: int = 10,
    *,
    ridge: float | None = None,
    eps: float | None = None,
    solver: str = "r",
    tol: float | None = None,
    standardize: bool | None = None,
    group: Any = None,
    penalty_factor: Any = None,
    weights: Any = None,
    l1_ratio: float = 1,
    response: str = "auto",
) -> PPMResult:
    """Fit a penalized principal machine, by default with R's numbers.

    It finds a few sparse directions of x that carry y. To have the predictors and the number of
    directions chosen for you, use `ppm_auto`.

    H − 1 machines f = θ₀ + βᵀ(x − mean) are fitted together, for the objective::

        Q = Σ_k [β_kᵀ cov(x) β_k + (C/n) Σ_i loss_ik] + Σ_j penalty(‖slopes of predictor j‖)

    Returns
    -------
    PPMResult
        The machines and their directions. `summary` shows the selected predictors.

    Raises
    ------
    DivergenceError
        If R's iteration grows without bound or cycles.

    See Also
    --------
    ppm_tune : Choose λ by cross-validation.
    ppm_path : Fit a whole grid of λ.

    References
    ----------
    psvm penalised weighted

    Examples
    --------
    >>> from ppmsdr import ppm
    >>> from ppmsdr.r import matrix, rnorm, set_seed
    >>> set_seed(1)
    >>> x = matrix(rnorm(1000 * 10), 1000, 10)
    >>> y = x[:, 0] / (0.5 + (x[:, 1] + 1) ** 2) + 0.2 * rnorm(1000)
    >>> ppm(x, y, loss="logit").summary().selected_names
    ['x1', 'x2']
    """
    call = Call(ppm, locals())
    lambda_, (data, settings) = number("lambda_", lambda_), check_call(call)
    solution = solve(data, settings, lambda_)
    return fit_result(data, settings, lambda_, reported(solution, settings, lambda_), call.text())


def solve(data: Data, settings: Settings, lambda_: float) -> Solution:
    with one_blas_thread():
        solution = solver_for(data, settings).solve(lambda_)
    require_estimate(solution, lambda_, data, settings)
    return solution


def fit_result(
    data: Data,
    settings: Settings,
    lambda_: float,
    solution: Solution,
    call: str,
    x: Floats | None = None,
) -> PPMResult:
    """`x` is a copy of the predictors that another result of the same call already holds."""
    target = data.target
    return PPMResult(
        **result_fields(solution, settings, lambda_, data.x.columns),
        x=np.array(data.x.values) if x is None else x,
        y=data.y,
        y_name=target.name,
        ytype="classes" if target.one_against_rest else "binary" if target.binary else "continuous",
        n=data.n,
        classes=target.classes,
        call=call,
        departures=departures.of_fit(data, settings, solution),
    )


def result_fields(
    solution: Solution, settings: Settings, lambda_: float, columns: Columns
) -> dict[str, Any]:
    """Those of a PPMResult that need no rows."""
    vectors, values, rank = solution.directions()
    evalues = np.zeros(vectors.shape[1])
    evalues[: len(values)] = values
    return settings.recorded_in(PPMResult) | {
        "leading": vectors.T,
        "evalues": evalues,
        "rank": rank,
        "theta": solution.theta.T,
        "lambda_": lambda_,
        "iter": solution.iter,
        "status": solution.status,
        "objective": None if solution.objective is None else np.array(solution.objective),
        "n_halving": None if solution.n_halving is None else np.array(solution.n_halving),
        "optimality": solution.optimality,
        "p": len(columns.names),
        "preparation": solution.preparation or Preparation(columns),
    }
