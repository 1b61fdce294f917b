"""coda: one fit."""

import math
from collections import Counter
from typing import Any

import numpy as np

from .._display.text import call_text
from .._input.arguments import number
from .._search.jobs import one_blas_thread
from .._types import Floats
from ..exceptions import ConvergenceWarning, EmptyModelWarning, warn
from ._model import MIN_CLASS_ROWS, Model, Problem, check_problem
from ._results import CODAResult


def coda(
    x: Any,
    y: Any,
    lambda_: float | None = None,
    margins: str = "rank",
    correlation: str = "spearman",
    projection: str = "clip",
    nu: float | None = None,
    priors: Any = None,
) -> CODAResult:
    """Fit copula discriminant analysis: sparse LDA after an increasing map of each feature.

    With Δ the difference of the mapped class means and S their pooled covariance, β minimises

        ½ βᵀSβ + (ν/2)(βᵀΔ − 1)² + λ Σ_j sd_j |β_j|.

    Parameters
    ----------
    x : array or DataFrame, n × d
    y : vector of length n
        Any two labels.
    lambda_ : float, optional
        By default √(ν₀ ln(2d)/2n), where ν₀ is the product of the class shares. `coda_tune`
        chooses it from the data.
    margins : {"rank", "moment", "none"}
        How the maps are estimated. ``"moment"`` is the published estimator. ``"none"`` with
        ``correlation="pearson"`` is sparse LDA on x itself.
    correlation : {"spearman", "kendall", "pearson"}
        Only Pearson's needs no d × d matrix, and so takes more than 10,000 features.
    projection : {"clip", "maxnorm"}
        How a matrix of rank correlations is made semidefinite.
    nu : float, optional
        ν₀ by default. Infinity gives ROAD, where βᵀΔ = 1.
    priors : pair or mapping, optional
        The class probabilities in prediction. By default, the shares in y.

    Returns
    -------
    CODAResult

    Examples
    --------
    >>> from ppmsdr import load_wdbc
    >>> wdbc = load_wdbc()
    >>> fit = coda(wdbc.drop(columns="diagnosis"), wdbc["diagnosis"], lambda_=0.2)
    >>> fit.selected_names
    ['concave_points_mean', 'perimeter_worst', 'concave_points_worst']
    >>> fit.predict(wdbc.tail(2)).tolist()
    ['M', 'B']
    """
    arguments = dict(locals())
    lambda_ = None if lambda_ is None else number("lambda_", lambda_)
    problem = check_problem(arguments, MIN_CLASS_ROWS)
    with one_blas_thread():
        model = Model(problem)
        direction, nu = model.direction, problem.nu
        if lambda_ is None:
            d, n = model.features.shape
            # Half the level that features of pure noise are unlikely to pass.
            lambda_ = math.sqrt(direction.balance * math.log(2 * d) / (2 * n))
            if nu is not None:
                betas = direction.path(np.array([lambda_]))
                lambda_ /= direction.rescaling(betas, nu).item() or 1
        beta = direction.path(np.array([lambda_]), nu)[0]
        return fit_result(problem, model, lambda_, beta, call_text(coda, arguments), Counter())


def fit_result(
    problem: Problem,
    model: Model,
    lambda_: float,
    beta: Floats,
    call: str,
    unfinished: Counter[str],
) -> CODAResult:
    """`unfinished` names the searches that reached their limit in earlier fits of the same call."""
    balance = model.moments.balance
    nu = float(problem.nu or balance)
    if unfinished := unfinished | model.unfinished:
        searches = " and ".join(sorted(unfinished)).capitalize()
        warn(f"{searches} reached the limit on iterations before converging.", ConvergenceWarning)
    if not beta.any():
        cause = "the classes have the same mean in each."
        if model.direction.lambda_max > 0:
            entry = model.direction.lambda_max * nu / balance
            cause = f"lambda = {lambda_:g}, and the first one enters below {entry:.3g}."
        warn(f"The fit selects no feature: {cause}", EmptyModelWarning)
    rule = model.rules(beta[None], problem.priors[1] / problem.priors[0])
    return CODAResult(
        coef=beta / model.moments.unit,
        selected=rule.features,
        classes=problem.classes,
        priors=problem.priors,
        lambda_=lambda_,
        nu=nu,
        margins=problem.margins,
        correlation=problem.correlation,
        projection=problem.projection,
        n=len(problem.positive),
        p=len(beta),
        call=call,
        feature_names=problem.x.names,
        named=problem.x.labels is not None,
        unit=model.moments.unit,
        y=problem.positive.astype(np.intp),
        log_odds=rule(problem.x.values)[:, 0],
        rule=rule,
    )
