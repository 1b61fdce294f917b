"""ppm_auto: the call, and its checks."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._input.arguments import integer
from .._input.call import Call
from .._input.data import Data, Inputs
from .._input.grouping import positions
from .._input.preparation import Preparation
from .._machines.model.data import check_data
from .._machines.model.losses import LOSSES
from .._machines.subspace import basis_frame, direction_names
from .._search.jobs import Jobs, one_blas_thread
from .._types import Indices, RandomState
from ..r._random import spawn_seeds
from .link import fitted_link
from .procedure import Plan, find
from .result import PPMAuto

MAX_AUTO_CLASSES = 100


def ppm_auto(
    x: Any,
    y: Any,
    d: int | None = None,
    *,
    level: float = 0.05,
    keep: Any = None,
    group: Any = None,
    weights: Any = None,
    response: str = "auto",
    margins: str = "none",
    random_state: RandomState = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> PPMAuto:
    """Choose the predictors and the number of directions, and learn to predict from them.

    docs/auto.md has the method and its error rates.

    Parameters
    ----------
    x : array or DataFrame, n × p
        In any units, with factors, and with p far above n if need be.
    y : vector of length n
        Numbers, ordered categories or classes.
    d : int, optional
        The number of directions, if you know it. The fit has fewer if x or y allow no more.
    level : float
        How readily predictors enter. It is about the chance of finding something in pure noise.
    keep : names or positions of columns, optional
        Predictors that must stay, such as confounders.
    group, response
        As in `ppm`.
    weights : vector of length n, optional
        Only their ratios count.
    margins : {"none", "rank"}
        ``"rank"`` fits on normal scores, so that no increasing transform of a column matters.
    random_state, n_jobs, verbose
        As in `ppm_tune`, for the shuffles that decide whether a weak signal is chance.

    Returns
    -------
    PPMAuto

    Examples
    --------
    >>> from ppmsdr.r import matrix, rnorm, set_seed
    >>> set_seed(1)
    >>> x = matrix(rnorm(200 * 1000), 200, 1000)
    >>> y = x[:, 0] / (0.5 + (x[:, 1] + 1) ** 2) + 0.2 * rnorm(200)
    >>> fit = ppm_auto(x, y)
    >>> fit.d, fit.selected_names
    (2, ['x1', 'x2'])
    """
    return auto_result(Call(ppm_auto, locals()))


def auto_result(call: Call) -> PPMAuto:
    data, plan = check_auto(call)
    call.options(Jobs)
    with one_blas_thread():
        found = find(data, plan)
        link = fitted_link(found.scores, found.data.target)
    reduction, (_, _, gains, criterion, method) = found.reduction, found.directions
    columns, d = data.x.columns, len(gains)
    strength = gains / gains.sum() if gains.any() else np.ones(d) / d
    capped = pd.Series(_capped(data, reduction.preparation), columns.names, name="capped")
    return PPMAuto(
        d=d,
        basis=basis_frame(reduction.components.T, columns.coded_names),
        strength=pd.Series(strength, direction_names(d), name="strength"),
        criterion=pd.Series(criterion, name="criterion").rename_axis("d"),
        capped=capped[capped > 0],
        method=method,
        response={"two numbers": "classes"}.get(data.target.kind, data.target.kind),
        scores=reduction(data.x.values, capped=True),
        y=data.y,
        classes=data.target.labels,
        y_name=data.target.name,
        n=data.n,
        p=data.p,
        level=plan.level,
        margins=plan.margins,
        call=call.text(),
        preparation=reduction.preparation,
        link=link,
    )


def _capped(data: Data, preparation: Preparation) -> Indices:
    """How many cells of each predictor are outliers. Normal scores have none to speak of."""
    (low, high), x = np.asarray(preparation.bounds), data.x.values
    counts = np.count_nonzero((x < low) | (x > high), axis=0) * (preparation.knots is None)
    return data.x.columns.total(counts).astype(np.intp)


def check_auto(call: Call) -> tuple[Data, Plan]:
    plan = call.options(Plan)
    data = check_data(call.options(Inputs), LOSSES["lssvm"], any_table=True).as_evidence()
    if data.target.labels is not None and len(data.target.labels) > MAX_AUTO_CLASSES:
        raise ValueError(
            f"y has {len(data.target.labels)} classes; ppm_auto takes up to {MAX_AUTO_CLASSES}."
        )
    keep = plan.keep
    if keep is not None and np.ndim(keep) == 0 and not isinstance(keep, set):
        keep = [keep]
    kept = positions("keep", [] if keep is None else list(keep), data.x.columns.names)
    d = None if plan.d is None else integer("d", plan.d, 1 if kept else 0)
    return data, replace(plan, d=d, keep=kept, random_state=spawn_seeds(1, plan.random_state)[0])
