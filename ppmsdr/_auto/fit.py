"""ppm_auto: the call, and its checks."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._help import documented
from .._input.arguments import integer
from .._input.call import Call, option
from .._input.data import Data, Inputs, read_any
from .._input.filling import Filler, fitted_filler
from .._input.frames import label_text
from .._input.grouping import positions
from .._input.names import names_checked
from .._input.preparation import Preparation
from .._search.jobs import Jobs, one_blas_thread
from .._subspace.basis import basis_frame, direction_names
from .._types import Indices, Mask, RandomState
from ..r._random import spawn_seeds
from .borrowing import fitted_ridge
from .curves import time_grid
from .link import fitted_link, without_gross_errors
from .result import PPMAuto
from .search.procedure import Plan, find
from .validation import Ordered, can_hold_out, unvalidated, validated

MAX_AUTO_CLASSES = 100
# Up to so many columns, a gap in any of them is filled from the others in new rows. Beyond it, that
# is kept for the selected ones and those with gaps in training, and the rest take their means.
MAX_FILLED_COLUMNS = 300
# A complete table needs only so many of its rows to learn how new rows are filled.
FILLER_ROWS = 3000


@names_checked
@documented
def ppm_auto(
    x: Any,
    y: Any,
    d: int | None = None,
    *,
    level: float = 0.05,
    keep: Any = None,
    group: Any = None,
    weights: Any = None,
    clusters: Any = None,
    response: str = "auto",
    margins: str = "none",
    n_fold: int = 5,
    random_state: RandomState = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> PPMAuto:
    """Choose the predictors and the number of directions, and predict from them.

    y is modelled as a smooth function of a few sparse linear scores of x. A predictor or a
    direction enters only on clear evidence, and the whole procedure is then cross-validated.

    Parameters
    ----------
    x : array or DataFrame, n × p
        The predictors, in any units, with factors, and with p far above n if need be. A missing
        number is filled from the other columns, and in a factor it is a level.
    y : vector of length n
        Numbers, ordered categories, classes, or ``Surv(time, event)``. Rows with none are left out.
    d : int
        The number of directions, if you know it. The fit has fewer if x or y allow no more.
    level : float
        How readily predictors enter. It is about the chance of finding something in pure noise.
    keep : names or positions of columns
        Predictors that must stay, such as confounders.
    group : a label for each column, or a mapping from some names
        Columns with the same label enter or leave together.
    weights.ratios
    response : {"auto", "classes", "continuous"}
        What y holds. "auto" reads labels and up to three repeated numbers as classes. It reads more
        numbers as numbers, unless x clearly follows them as classes.
    n_fold : int
        The number of folds for validation, of which only the first is held out if there are over
        10,000 rows. That gives the accuracy, and decides how much the predictions borrow from a
        ridge on all columns. 0 skips both, and is several times faster.

    Returns
    -------
    PPMAuto
        The predictors, the directions and the link. Print it first.

    See Also
    --------
    ppm_stability : Repeat it on half-samples, with ``auto=True``.
    ppmsdr.estimators.PrincipalMachineRegressor : The same in scikit-learn.

    References
    ----------
    stagewise

    Examples
    --------
    >>> from ppmsdr import ppm_auto
    >>> from ppmsdr.r import matrix, rnorm, set_seed
    >>> set_seed(1)
    >>> x = matrix(rnorm(200 * 1000), 200, 1000)
    >>> y = x[:, 0] / (0.5 + (x[:, 1] + 1) ** 2) + 0.2 * rnorm(200)
    >>> fit = ppm_auto(x, y)
    >>> fit.d, fit.selected_names
    (2, ['x1', 'x2'])
    """
    return auto_result(Call(ppm_auto, locals()))


def _fold_count(name: str, value: Any) -> int:
    if (count := integer(name, value, 0)) == 1:
        raise ValueError("n_fold must be at least 2, or 0 to skip validation; got 1.")
    return count


@dataclass
class _Validation:
    n_fold: int = option(5, _fold_count)


def auto_result(call: Call) -> PPMAuto:
    n_fold, jobs = call.options(_Validation).n_fold, call.options(Jobs)
    data, plan = check_auto(call.options(Inputs), call.options(Plan))
    with one_blas_thread():
        with jobs.stage("Search"):
            reduction, directions, whole, prepared, order = find(data, replace(plan, with_se=True))
        scores, ordered, columns = directions.scores(prepared), prepared.target, data.x.columns
        del prepared  # which is as large as x
        bounded = replace(ordered, values=without_gross_errors(scores, ordered, directions))
        link = fitted_link(scores, bounded, directions)
        if n_fold and can_hold_out(bounded):
            checked = validated(Ordered(data, order, bounded), plan, n_fold, scores.size == 0, jobs)
        else:
            checked = unvalidated(link, scores, bounded, directions.B.size, data.p)
        gaps, ridge = np.isnan(data.x.values).sum(axis=0), None
        filler = _filler(data, order, reduction.preparation, gaps > 0, checked.borrowed > 0)
        if checked.borrowed:
            values = whole(data.x.values)
            values[:, whole.spread == 0] = 0  # a column may vary by rounding
            prepared = replace(data.with_values(values).reordered(order), target=bounded)
            ridge = fitted_ridge(replace(whole, filler=filler), prepared)
    preparation = replace(reduction.preparation, filler=filler)
    d, target = scores.shape[1], data.target
    filled = pd.Series(columns.total(gaps).astype(np.intp), columns.names, name="filled")
    capped = pd.Series(_capped(data, preparation), columns.names, name="capped")
    return PPMAuto(
        preparation=preparation,
        d=d,
        basis=basis_frame(reduction.components.T, columns.coded_names),
        se=basis_frame(directions.scattered(directions.se, preparation.unit), columns.coded_names),
        strength=pd.Series(directions.strength, direction_names(d), name="strength"),
        criterion=pd.Series(directions.criterion, name="criterion").rename_axis("d"),
        accuracy=pd.Series(checked.accuracy, ["fit", "ridge", "null"], name="accuracy"),
        frequency=pd.Series(checked.kept, columns.names, name="frequency"),
        n_fold=checked.n_fold,
        borrowed=checked.borrowed,
        capped=capped[capped > 0],
        capped_y=int(np.count_nonzero(bounded.values != ordered.values)),
        filled=filled[filled > 0],
        n_left_out=0 if data.kept is None else int(np.count_nonzero(~data.kept)),
        n_clusters=None if target.clusters is None else int(target.clusters.max()) + 1,
        events=target.events,
        times=None if target.events is None else time_grid(target),
        method=directions.method,
        response={"numbers": "continuous", "two numbers": "classes"}.get(target.kind, target.kind),
        scores=reduction(data.x.values, capped=True),
        y=data.y,
        classes=target.labels,
        y_name=target.name,
        n=data.n,
        p=data.p,
        level=plan.level,
        margins=plan.margins,
        call=call.text(),
        link=link,
        ridge=ridge,
        errors=checked.errors,
    )


def _filler(
    data: Data, order: Indices, preparation: Preparation, has_gaps: Mask, needs_all: bool
) -> Filler:
    """One that can also fill new rows where the training rows were complete."""
    wanted = preparation.used | (needs_all and len(has_gaps) <= MAX_FILLED_COLUMNS)
    wanted, filler = has_gaps | (wanted & ~data.x.columns.is_level), preparation.filler
    if filler is not None and wanted.sum() <= len(filler.targets):
        return filler
    if filler is None and data.n > 2 * FILLER_ROWS:
        data = data.take(order[:: data.n // FILLER_ROWS])
    return fitted_filler(data.x.values, data.weights, np.flatnonzero(wanted))


def _capped(data: Data, preparation: Preparation) -> Indices:
    """How many cells of each predictor are outliers. Normal scores have none to speak of."""
    (low, high), x = np.asarray(preparation.bounds), data.x.values
    counts = np.count_nonzero((x < low) | (x > high), axis=0) * (preparation.knots is None)
    return data.x.columns.total(counts).astype(np.intp)


def check_auto(inputs: Inputs, plan: Plan) -> tuple[Data, Plan]:
    data = read_any(inputs).as_evidence()
    if data.target.labels is not None and len(data.target.labels) > MAX_AUTO_CLASSES:
        raise ValueError(
            f"y has {len(data.target.labels)} classes; ppm_auto takes up to {MAX_AUTO_CLASSES}."
        )
    keep, names = [] if plan.keep is None else plan.keep, data.x.columns.names
    is_one = isinstance(keep, str) or not np.iterable(keep) or label_text(keep) in names
    kept = sorted(
        {j for found in positions("keep", [keep] if is_one else list(keep), names) for j in found}
    )
    d = None if plan.d is None else integer("d", plan.d, 1 if kept else 0)
    return data, replace(plan, d=d, keep=kept, random_state=spawn_seeds(1, plan.random_state)[0])
