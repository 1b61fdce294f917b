"""ppm: one fit."""

from typing import Any

import numpy as np

from .._input.arguments import number
from .._input.call import Call, without_clusters
from .._input.data import Data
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


@without_clusters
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
    """Fit a penalized principal machine: a few sparse directions of x that carry y.

    H − 1 machines f = θ₀ + βᵀ(x − mean) are fitted together, for the objective

        Q = Σ_k [β_kᵀ cov(x) β_k + (C/n) Σ_i loss_ik] + Σ_j penalty(‖slopes of predictor j‖).

    Parameters
    ----------
    x : array or DataFrame, n × p
        R's solver needs standardised numbers. The exact one takes any units, and factors: the
        categorical or text columns of a DataFrame.
    y : vector of length n
        Numbers, or two labels for a weighted loss. The exact solver takes any classes.
    loss : str or Loss
        ``"lssvm"``, ``"logit"``, ``"l2svm"`` or ``"svm"`` cut y at its quantiles. ``"asls"`` and
        ``"qr"`` fit its expectiles and quantiles. ``"wlssvm"``, ``"wlogit"``, ``"wl2svm"`` and
        ``"wsvm"`` weigh two classes.
    H : int
        The number of slices, from 2 to 1000.
    C : float
        The weight of the loss.
    lambda_, gamma : float
        The strength of the penalty, and the multiple of it at which SCAD and MCP level off.
    penalty : {"grSCAD", "grMCP", "grLasso"}
    max_iter : int
    line_search : bool, optional
        Whether R's solver halves a step until Q falls. The default depends on the loss, as in R.
    max_halving : int
        The most halvings of one step.
    ridge, eps : float, optional
        R's ridge on the quadratic model, and its floor on residuals for svm, wsvm and qr.
    solver : {"r", "exact"}
        ``"r"`` gives R's numbers, which do not minimise Q. ``"exact"`` minimises Q.
    tol : float, optional
        The ``optimality`` at which the exact solver stops; 1e-6 by default.
    standardize : bool, optional
        Whether Q is that of standardised columns, and for asls and qr of a standardised y. Results
        are in the caller's units. It is True for the exact solver, which alone takes what follows.
    group : a label for each column, optional
        Columns with the same label enter or leave together. A mapping from names may omit some.
    penalty_factor : a number for each column, optional
        Multiplies λ, after rescaling to a mean of 1 as in glmnet. 0 keeps a predictor in. A
        mapping from names gives 1 to those that it omits.
    weights : vector of length n, optional
        How many rows each one stands for.
    l1_ratio : float
        Below 1 an elastic net: `penalty` gets this share of λ, and a ridge the rest.
    response : {"auto", "classes", "continuous"}
        What y holds. Three classes or more get a machine each, against the rest. ``"auto"`` reads
        a few repeated numbers as classes, unless x shows that their order matters.

    Returns
    -------
    PPMResult

    Raises
    ------
    DivergenceError
        If R's iteration grows without bound or cycles.

    Examples
    --------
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
