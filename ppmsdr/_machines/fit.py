"""ppm: one fit."""

from typing import Any

import numpy as np

from .._input.arguments import number
from .._input.call import Call
from .._input.data import Data
from .._input.names import names_checked
from .._input.preparation import Preparation
from .._input.table import Columns
from .._input.target import Target
from .._search.jobs import one_blas_thread
from .._types import Floats
from .arguments import check_call
from .model.formula import Loss
from .model.settings import Settings
from .result import PPMResult
from .solvers.base import Solution, solver_for
from .solvers.diagnostics import require_estimate, warn_of_fit
from .solvers.r import departures


@names_checked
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

    Parameters
    ----------
    x : array or DataFrame, n × p
        The predictors, in any units. Categorical and text columns of a table are factors.
        R's solver takes only standardised numbers.
    y : vector of length n
        The response: numbers or classes. A weighted loss needs two classes.
        R's solver takes labels only under a weighted loss.
    loss : str or Loss, default="lssvm"
        "lssvm", "logit", "l2svm" and "svm" cut y at its quantiles. "asls" and "qr" fit its
        expectiles and quantiles. "wlssvm", "wlogit", "wl2svm" and "wsvm" weigh two classes. The
        exact solver also takes a `Loss` of your own.
    H : int, default=10
        The number of slices of y, from 2 to 1000. There are H − 1 machines.
    C : float, default=1
        The weight of the loss, against the variance of a machine's scores.
    lambda_ : float, default=0.01
        The strength λ of the penalty. A larger one selects fewer predictors. It does not carry over
        from one solver to the other.
    gamma : float, default=3.7
        The multiple of λ at which SCAD and MCP level off.
    penalty : {"grSCAD", "grMCP", "grLasso"}, default="grSCAD"
        The penalty on the length of each predictor's slopes.
    max_iter : int, default=100
        The most iterations of one fit.
    line_search : bool, optional
        Whether R's solver halves a step until the objective falls. As in R, that is the default for
        the logistic and squared hinge losses.
    max_halving : int, default=10
        The most halvings of one step.
    ridge : float, optional
        The ridge on the quadratic model of R's solver. The default is R's, and depends on the loss.
    eps : float, optional
        The floor that R's solver puts on residuals under "svm", "wsvm" and "qr". The default is
        R's.
    solver : {"r", "exact"}, default="r"
        "r" gives R's numbers, which do not minimise the objective. "exact" minimises it.
    tol : float, optional
        The distance from stationarity at which the exact solver stops, or 1e-6 if it is left out.
    standardize : bool, optional
        Whether the objective is that of standardised data. Results are in your own units either
        way.
        R's solver never standardises, and the exact one does unless this is False.
    group : a label for each column, or a mapping from some names, optional
        Columns with the same label enter or leave together.
        R's solver does not take it.
    penalty_factor : a number for each column, or a mapping from some names, optional
        Multiplies λ, after rescaling to a mean of 1 as in glmnet. 0 keeps a predictor in, and an
        omitted name gets 1.
        R's solver does not take it.
    weights : vector of length n, optional
        How many rows each one stands for.
        R's solver does not take them.
    l1_ratio : float, default=1
        Below 1 an elastic net, in which the penalty gets this share of λ and a ridge the rest. Use
        it for collinear data.
        R's solver takes only 1.
    response : {"auto", "classes", "continuous"}, default="auto"
        What y holds. "auto" reads labels, two numbers and three whole numbers as classes. More
        whole numbers are classes only if x clearly follows them so. Past two numbers it warns.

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
    Li, Artemiou and Li (2011). Principal support vector machines. doi:10.1214/11-AOS932.

    Shin and Artemiou (2017). Penalised principal machines. doi:10.1016/j.csda.2016.12.003.

    Shin, Wu, Zhang and Liu (2017). Weighted principal machines. doi:10.1093/biomet/asw057.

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
    lambda_ = number("lambda_", lambda_)
    data, settings = check_call(call)
    solution = solve(data, settings, lambda_)
    warn_of_fit(solution, settings, lambda_)
    return fit_result(data, settings, lambda_, solution, call.text())


def solve(data: Data, settings: Settings, lambda_: float) -> Solution:
    """Fit all rows at one λ. Raise an error if that diverges, but give no warnings."""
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
    """Build the public result of a fit.

    It gets a copy of the predictors, unless `x` is one that another result of the same call holds.
    """
    return PPMResult(
        **result_fields(solution, settings, lambda_, data.x.columns),
        x=np.array(data.x.values) if x is None else x,
        y=data.y,
        y_name=data.target.name,
        ytype=_ytype(data.target),
        n=data.n,
        classes=data.target.classes,
        call=call,
        departures=departures.of_fit(data, settings, solution),
    )


def _ytype(target: Target) -> str:
    if target.one_against_rest:
        return "classes"
    return "binary" if target.binary else "continuous"


def result_fields(
    solution: Solution, settings: Settings, lambda_: float, columns: Columns
) -> dict[str, Any]:
    """Return, by name, the fields of a `PPMResult` that need no rows of the data."""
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
