"""ppm_auto: the call, and its checks."""

from typing import Any

import numpy as np
import pandas as pd

from .._input.call import Call
from .._input.data import Data, Inputs
from .._input.names import names_checked
from .._input.preparation import Preparation
from .._search.jobs import Jobs, one_blas_thread
from .._subspace.basis import basis_frame, direction_names
from .._types import Indices, RandomState
from .checks import check_auto
from .families import family_of
from .plan import Plan
from .result import PPMAuto
from .shapes import shapes_of
from .validation import model_and_folds, validated


@names_checked
def ppm_auto(
    x: Any,
    y: Any,
    d: int | None = None,
    *,
    level: float = 0.05,
    keep: Any = None,
    group: Any = None,
    weights: Any = None,
    counts: Any = None,
    clusters: Any = None,
    response: str = "auto",
    margins: str = "none",
    n_fold: int = 5,
    borrow: bool = True,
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
    d : int, optional
        The number of directions, if you know it. The fit has fewer if x or y allow no more.
    level : float, default=0.05
        How readily predictors enter. It is about the chance of finding something in pure noise.
    keep : names or positions of columns, optional
        Predictors that must stay, such as confounders.
    group : a label for each column, or a mapping from some names, optional
        Columns with the same label enter or leave together.
    weights : vector of length n, optional
        The weight of each row. Only their ratios count.
    counts : vector of length n, optional
        How often each row was observed. The fit is that to the rows repeated so often.
    clusters : vector of length n, optional
        A label for each row, such as its patient. Without it, rows are taken to be independent.
    response : {"auto", "classes", "continuous"}, default="auto"
        What y holds. "auto" reads labels, two numbers and three whole numbers as classes. More
        whole numbers are classes only if x clearly follows them so. Past two numbers it warns.
    margins : {"none", "rank"}, default="none"
        "rank" fits on normal scores, so that no increasing transform of a column matters.
    n_fold : int, default=5
        The number of folds for validation, or two if there are over 10,000 rows. They vote on d,
        give the accuracy and the effects, and check the directions against a kernel ridge on all
        columns. 0 skips all that, and is several times faster.
    borrow : bool, default=True
        Whether predictions borrow from that ridge, as far as the folds support it. A fit that
        borrows needs every column, and stores up to 2500 rows of x. One that does not stores none.
    random_state : int or NumPy generator, default=0
        An integer acts as R's ``set.seed``, for this call alone. None continues the stream of
        `ppmsdr.r`, or in an estimator that of NumPy.
    n_jobs : int, optional
        How many fits run at once, as in joblib. The result does not depend on it. They run in
        processes, which take a second or two to start and then serve later calls.
    verbose : bool, default=False
        Whether progress bars are shown.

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
    Benjamini and Gavrilov (2009). Forward selection that controls the false discovery rate.
    Annals of Applied Statistics 3, 179–198.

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


def auto_result(call: Call) -> PPMAuto:
    jobs = call.options(Jobs)
    data, plan, ignored = check_auto(inputs := call.options(Inputs), call.options(Plan))
    family = family_of(target := data.target)
    with one_blas_thread():
        model, folds = model_and_folds(data, family, plan, jobs)
        with jobs.stage("Finishing", 3) as advance:
            given, data, directions = data, model.data, model.directions
            advance()
            checked = validated(model, given, folds)
            advance()
            _, reduction, link, edges, ridge, _ = predictor = model.predictor(checked.borrowed)
            shapes = shapes_of(model, predictor) if folds else {}
            advance()
    preparation, columns = reduction.preparation, data.x.columns
    d, gaps = len(reduction.components), np.isnan(data.x.values).sum(axis=0)
    filled = pd.Series(columns.total(gaps).astype(np.intp), columns.names, name="filled")
    capped = pd.Series(_capped(data, preparation), columns.names, name="capped")
    return PPMAuto(
        preparation=preparation,
        d=d,
        basis=basis_frame(reduction.components.T, columns.coded_names),
        se=basis_frame(directions.in_units(directions.se, preparation.unit), columns.coded_names),
        strength=pd.Series(directions.strength, direction_names(d), name="strength"),
        criterion=pd.Series(directions.criterion, name="criterion").rename_axis("d"),
        accuracy=pd.Series(
            checked.accuracy, ["fit", "directions", "ridge", "null"], name="accuracy"
        ),
        frequency=pd.Series(checked.frequency, columns.names, name="frequency"),
        n_fold=len(folds),
        borrowed=checked.borrowed,
        capped=capped[capped > 0],
        capped_y=int(np.count_nonzero(model.target.values != model.prepared.y)),
        filled=filled[filled > 0],
        n_left_out=0 if data.kept is None else int(np.count_nonzero(~data.kept)),
        n_clusters=None if target.clusters is None else int(target.clusters.max()) + 1,
        ignored=ignored,
        kept=[columns.names[j] for j in plan.keep],
        fold_d=[fold.answer.d for fold in folds],
        events=target.events,
        times=family.times,
        method=directions.method,
        response=family.response,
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
        edges=edges,
        estimates=checked.effects,
        shapes=shapes,
        held_out=checked.held_out,
        rows=np.arange(data.n) if data.sources is None else data.sources,
        weights=target.weights,
        horizon=family.horizon,
        event_code=getattr(inputs.y, "event_code", None),
        has_copies=target.clusters is not None and not plan.has_clusters,
        sufficiency=checked.sufficiency,
        ridge=ridge,
        errors=checked.errors,
    )


def _capped(data: Data, preparation: Preparation) -> Indices:
    """How many cells of each predictor are outliers. Normal scores have none to speak of."""
    (low, high), x = np.asarray(preparation.bounds), data.x.values
    counts = ((x < low) | (x > high)).sum(axis=0) * (preparation.knots is None)
    return data.x.columns.total(counts).astype(np.intp)
