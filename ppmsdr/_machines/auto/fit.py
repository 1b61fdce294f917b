"""ppm_auto: the call, and its checks."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..._display.text import call_text
from ..._input.arguments import choice, integer, number
from ..._input.grouping import positions
from ..._search.jobs import check_jobs, one_blas_thread
from ..._types import RandomState
from ..model.data import Data, check_relative_data
from ..model.losses import LOSSES
from ..subspace import basis_frame, direction_names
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
    return auto_result(dict(locals()))


def auto_result(arguments: dict[str, Any]) -> PPMAuto:
    data, plan = check_auto(arguments)
    jobs = check_jobs(arguments["n_jobs"], arguments["verbose"])
    with one_blas_thread():
        found = find(data, plan, jobs)
        reduction, d = found.reduction, len(found.strength)
        if data.labels is None:
            link = mean_link(
                found.scores, found.strength, data.tame_y if d else data.y, data.weights
            )
        else:
            link = class_link(found.scores, np.unique(data.y, return_inverse=True)[1], data.weights)
    columns, names = reduction.columns, direction_names(d)
    capped = pd.Series(found.capped.astype(int), columns.names, name="capped")
    return PPMAuto(
        d=d,
        basis=basis_frame(reduction.components.T, columns.coded_names),
        selected=np.flatnonzero(reduction.support),
        strength=pd.Series(found.strength, names, name="strength"),
        criterion=pd.Series(found.criterion, name="criterion").rename_axis("d"),
        capped=capped[capped > 0],
        method=found.method,
        scores=reduction(data.x.values, found.bounds),
        y=data.y,
        classes=data.labels,
        y_name=data.y_name,
        n=data.n,
        p=data.p,
        level=plan.level,
        margins="rank" if plan.by_ranks else "none",
        call=call_text(ppm_auto, arguments),
        feature_names=columns.names,
        named=columns.named,
        levels=columns.levels,
        mean=reduction.mean,
        unit=found.unit,
        bounds=found.bounds,
        knots=reduction.knots and tuple(reduction.knots),
        link=link,
    )


def check_auto(arguments: Mapping[str, Any]) -> tuple[Data, Plan]:
    d, level = arguments.get("d"), number("level", arguments.get("level", 0.05), 0, 1)
    by_ranks = choice("margins", arguments.get("margins", "none"), ("none", "rank")) == "rank"
    data = check_relative_data(arguments, LOSSES["lssvm"])
    if data.labels is not None and len(data.labels) > MAX_AUTO_CLASSES:
        raise ValueError(
            f"y has {len(data.labels)} classes; ppm_auto takes up to {MAX_AUTO_CLASSES}."
        )
    keep = arguments.get("keep")
    if keep is not None and np.ndim(keep) == 0 and not isinstance(keep, set):
        keep = [keep]
    kept = positions("keep", [] if keep is None else list(keep), data.x.columns.names)
    d = None if d is None else integer("d", d, 1 if kept else 0)
    return data, Plan(d, level, kept, by_ranks, arguments["random_state"])
