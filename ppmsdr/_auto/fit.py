"""ppm_auto: the call, and its checks."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._input.arguments import integer
from .._input.call import Call
from .._input.data import Data, Inputs
from .._input.grouping import positions
from .._machines.model.data import check_data
from .._machines.model.losses import LOSSES
from .._machines.subspace import basis_frame, direction_names
from .._search.jobs import Jobs, one_blas_thread
from .._types import RandomState
from .link import class_link, mean_link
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
    jobs = call.options(Jobs)
    with one_blas_thread():
        found = find(data, plan, jobs)
        reduction, d = found.reduction, len(found.strength)
        if data.target.labels is None:
            link = mean_link(
                found.scores, found.strength, data.target.winsorised if d else data.y, data.weights
            )
        else:
            link = class_link(found.scores, np.unique(data.y, return_inverse=True)[1], data.weights)
    columns, names = data.x.columns, direction_names(d)
    capped = pd.Series(found.capped.astype(int), columns.names, name="capped")
    return PPMAuto(
        d=d,
        basis=basis_frame(reduction.components.T, columns.coded_names),
        strength=pd.Series(found.strength, names, name="strength"),
        criterion=pd.Series(found.criterion, name="criterion").rename_axis("d"),
        capped=capped[capped > 0],
        method=found.method,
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


def check_auto(call: Call) -> tuple[Data, Plan]:
    plan = call.options(Plan)
    data = check_data(call.options(Inputs), LOSSES["lssvm"], any_table=True, relative=True)
    if data.target.labels is not None and len(data.target.labels) > MAX_AUTO_CLASSES:
        raise ValueError(
            f"y has {len(data.target.labels)} classes; ppm_auto takes up to {MAX_AUTO_CLASSES}."
        )
    keep = plan.keep
    if keep is not None and np.ndim(keep) == 0 and not isinstance(keep, set):
        keep = [keep]
    kept = positions("keep", [] if keep is None else list(keep), data.x.columns.names)
    d = None if plan.d is None else integer("d", plan.d, 1 if kept else 0)
    return data, replace(plan, d=d, keep=kept)
