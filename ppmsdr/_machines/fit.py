"""ppm: one fit."""

from collections import Counter
from typing import Any

import numpy as np

from .._display.text import call_text
from .._input.arguments import number
from .._input.table import require_square_fits
from .._search.jobs import one_blas_thread
from .._types import Indices
from .arguments import check_settings
from .diagnostics import outcomes_of, require_estimate, warn_if_empty, warn_of
from .model.problem import Data, check_data
from .model.settings import Settings
from .result import PPMResult
from .solvers.base import Solution, solver_for
from .subspace import eigensystem


def ppm(
    x: Any,
    y: Any,
    loss: str = "lssvm",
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
) -> PPMResult:
    """Fit a penalized principal machine: a few sparse directions of x that carry y.

    H − 1 machines f = θ₀ + βᵀ(x − mean) are fitted together, for the objective

        Q = Σ_k [β_kᵀ cov(x) β_k + (C/n) Σ_i loss_ik] + Σ_j penalty(‖slopes of predictor j‖).

    Parameters
    ----------
    x : array or DataFrame, n × p
        Numeric predictors. R's solver needs them standardised.
    y : vector of length n
        Numbers, or any two labels for a weighted loss.
    loss : str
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
    arguments = dict(locals())
    settings = check_settings(arguments)
    lambda_ = number("lambda_", lambda_)
    data = check_result_data(x, y, settings)
    return fit_result(data, settings, lambda_, call_text(ppm, arguments), Counter())


def check_result_data(x: Any, y: Any, settings: Settings) -> Data:
    data = check_data(x, y, settings.loss)
    require_square_fits(data.p, "the result holds", "ppm_path has no such limit.")
    return data


def solve(data: Data, settings: Settings, lambda_: float, rows: Indices | None = None) -> Solution:
    with one_blas_thread():
        solution = solver_for(data, settings, rows).solve(lambda_)
    require_estimate(solution, lambda_, data, settings)
    return solution


def fit_result(
    data: Data, settings: Settings, lambda_: float, call: str, earlier: Counter[str]
) -> PPMResult:
    """Fit all rows. The warnings cover the `earlier` fits of the same call too."""
    with one_blas_thread():
        solution = solve(data, settings, lambda_)
        M, evalues, evectors, rank = eigensystem(solution.theta, settings.solver)
    warn_of(earlier + outcomes_of(solution), settings)
    warn_if_empty(solution, lambda_)
    return PPMResult(
        M=M,
        evalues=evalues,
        evectors=evectors,
        theta=solution.theta.T,
        x=np.array(data.x.values),
        y=data.y,
        lambda_=lambda_,
        iter=solution.iter,
        status=solution.status,
        objective=None if solution.objective is None else np.array(solution.objective),
        n_halving=None if solution.n_halving is None else np.array(solution.n_halving),
        ytype="binary" if data.binary else "continuous",
        n=data.n,
        p=data.p,
        call=call,
        feature_names=data.x.names,
        named=data.x.labels is not None,
        classes=data.classes,
        rank=rank,
        optimality=solution.optimality,
        **settings.recorded_in(PPMResult),
    )
