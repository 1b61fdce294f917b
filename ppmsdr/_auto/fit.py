"""ppm_auto: the call, and its steps in order."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._input.call import Call
from .._input.data import Data, Inputs
from .._input.names import names_checked
from .._input.preparation import Preparation
from .._search.jobs import Jobs, one_blas_thread
from .._search.rows import subsample
from .._subspace.basis import basis_frame, direction_names
from .._types import Floats, Indices, RandomState
from . import budgets
from .checks import check_auto
from .effects.estimate import estimate_effects
from .effects.result import Effects
from .families import family_of
from .inference.jackknife import jackknife_errors
from .inference.serial_correlation import warn_of_serial_correlation
from .inference.sufficiency import Sufficiency, check_sufficiency
from .inference.visits import warn_of_visits
from .pipeline import MultiIndexModel, fit_link, settle_directions
from .plan import Plan
from .prediction.intervals import Intervals
from .prediction.predictor import Predictor, build_predictor
from .prediction.smoother import Smoother, fit_smoother
from .result import PPMAuto
from .validation.folds import Fold, FullSearch, fold_of_each_row, search_with_folds
from .validation.held_out import held_out_predictions
from .validation.judgement import validate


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
    direction enters only on clear evidence, and weak predictors may enter together. Each
    cross-validation fold repeats that search, which shows how accurate and how firm its answer is.

    Parameters
    ----------
    x : array or DataFrame, n × p
        The predictors, in any units, with factors, and with p far above n if need be. A missing
        number or level is filled from the other columns.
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


class _Finished(NamedTuple):
    """What is made from the final model. Without folds, only the first three have content."""

    predictor: Predictor
    intervals: Intervals | None
    se: Floats  # of the directions, as coded columns × d
    accuracy: dict[str, float]
    frequency: Floats  # the share of the folds that selected each predictor
    shapes: dict[str, str]
    sufficiency: Sufficiency | None = None
    effects: Effects | None = None
    held_out: Floats | None = None


def auto_result(call: Call) -> PPMAuto:
    """Check the call, then search, vote, fit the link and validate."""
    jobs = call.options(Jobs)
    inputs = call.options(Inputs)
    data, plan, ignored = check_auto(inputs, call.options(Plan))
    family = family_of(data.target)
    with one_blas_thread():
        full, folds = search_with_folds(data, family, plan, jobs)
        with jobs.stage("Finishing", steps=3) as advance:
            ballots = [fold.ballot for fold in folds]
            projection = settle_directions(full.training, full.result, ballots, with_se=True)
            advance()
            model = fit_link(full.training, projection, family, plan)
            advance()
            finished = _with_folds(model, data, full, folds) if folds else _without_folds(model)
            advance()
    return _result(
        model,
        finished,
        fold_d=[ballot.d for ballot in ballots],
        ignored=ignored,
        event_code=getattr(inputs.y, "event_code", None),
        call=call.text(),
    )


def _with_folds(
    model: MultiIndexModel, data: Data, full: FullSearch, folds: list[Fold]
) -> _Finished:
    """Judge the model by its folds, and make all that rests on their held-out forecasts."""
    family = model.family
    validation = validate(model, folds)
    if not data.units.are_declared and not warn_of_visits(model, data):
        residuals = family.residuals(validation.best_forecasts, validation.target)
        warn_of_serial_correlation(data, validation.rows, residuals)

    fold_predictors = [fold.predictor for fold in folds]
    effects, shapes = estimate_effects(model, fold_of_each_row(folds, data.n), fold_predictors)
    supports = [predictor.reduction.preparation.support for predictor in fold_predictors]
    intervals = None
    if family.has_intervals:
        intervals = Intervals.of(validation.forecasts, validation.target)

    smoother = _final_smoother(model, full) if validation.borrowed else None
    tempered = replace(model, link=validation.tempered(model.link))
    predictor = build_predictor(tempered, smoother, validation.borrowed)
    return _Finished(
        predictor=predictor,
        intervals=intervals,
        se=_standard_errors(model, folds),
        accuracy=validation.accuracy,
        frequency=np.mean(supports, axis=0),
        shapes=shapes,
        sufficiency=check_sufficiency(model, folds, validation.gain),
        effects=effects,
        held_out=held_out_predictions(data, family, folds, validation),
    )


def _standard_errors(model: MultiIndexModel, folds: list[Fold]) -> Floats:
    """Return for each selected slope the larger of its sandwich's error and its jackknife's."""
    directions = model.directions
    se = directions.in_units(directions.se, model.training.preparation.unit)
    if folds and directions.d:
        selected = directions.columns
        se[selected] = np.maximum(se[selected], jackknife_errors(model, folds)[selected])
    return se


def _final_smoother(model: MultiIndexModel, full: FullSearch) -> Smoother:
    """Fit the ridge to all rows, unless that was done beside the folds and y is still the same."""
    is_same_y = np.array_equal(model.target.values, full.training.prepared.y)
    if full.early_smoother is not None and is_same_y:
        return full.early_smoother.smoother
    return fit_smoother(model.training, model.target, model.family).smoother


def _without_folds(model: MultiIndexModel) -> _Finished:
    predictor = build_predictor(model)
    return _Finished(
        predictor=predictor,
        intervals=_training_intervals(model, predictor) if model.family.has_intervals else None,
        se=_standard_errors(model, []),
        accuracy=dict.fromkeys(["fit", "directions", "ridge", "null"], np.nan),
        frequency=np.full(model.training.given.p, np.nan),
        shapes={},
    )


def _training_intervals(model: MultiIndexModel, predictor: Predictor) -> Intervals:
    """Learn intervals from the training errors, widened for what has been fitted to them.

    With k parameters, a new row's error is larger than a training row's by about n/(n − k). Here k
    counts the slopes and two more for the link, and the factor is at most 3.
    """
    data = model.data
    n = data.units.effective_rows
    inflation = n / max(n - model.directions.B.size - 2, n / 3)
    rows = model.training.order[subsample(model.target, budgets.DEEPENING_ROWS).rows]
    return Intervals.of(predictor(data.x.matrix.take(rows)), data.target.take(rows), inflation)


def _result(model: MultiIndexModel, finished: _Finished, fold_d: list[int], **more: Any) -> PPMAuto:
    """Lay out a fit as the user sees it. `more` are the fields that come from the call."""
    data = model.training.given
    units = data.units
    columns = data.x.columns
    directions = model.directions
    predictor = finished.predictor
    reduction = predictor.reduction
    preparation = reduction.preparation

    def nonzero_by_predictor(counts: Indices, name: str) -> pd.Series:
        totals = pd.Series(columns.total(counts).astype(np.intp), columns.names, name=name)
        return totals[totals > 0]

    return PPMAuto(
        preparation=preparation,
        d=directions.d,
        basis=basis_frame(reduction.components.T, columns.coded_names),
        se=basis_frame(finished.se, columns.coded_names),
        strength=pd.Series(directions.strength, direction_names(directions.d), name="strength"),
        criterion=pd.Series(directions.criterion, name="criterion").rename_axis("d"),
        method=directions.method,
        unclear=[columns.names[j] for j in np.unique(columns.owners[directions.unclear])],
        trends=[columns.names[j] for j in directions.trends],
        scores=reduction(data.x.matrix, capped=True),
        # Prediction. These are public names, which are older than those of their classes.
        link=predictor.link,
        edges=predictor.training_range,
        ridge=predictor.smoother,
        borrowed=predictor.borrowed,
        errors=finished.intervals,
        # Validation and inference.
        n_fold=len(fold_d),
        fold_d=fold_d,
        accuracy=pd.Series(finished.accuracy, name="accuracy"),
        frequency=pd.Series(finished.frequency, columns.names, name="frequency"),
        held_out=finished.held_out,
        sufficiency=finished.sufficiency,
        estimates=finished.effects,
        shapes=finished.shapes,
        # The rows and the predictors.
        n=data.n,
        p=data.p,
        rows=units.sources,
        weights=units.weights_or_none,
        n_left_out=units.n_left_out,
        n_clusters=units.count if units.is_clustered else None,
        has_copies=units.are_copies,
        filled=nonzero_by_predictor(data.x.matrix.gap_counts() * columns.is_first, "filled"),
        capped=nonzero_by_predictor(_outlier_counts(data, preparation), "capped"),
        # The response.
        y=data.y,
        y_name=data.target.name,
        classes=data.target.labels,
        events=data.target.events,
        response=model.family.response,
        y_scale=_scale_of_y(model),
        times=model.family.times,
        horizon=model.family.horizon,
        capped_y=int(np.count_nonzero(model.target.values != model.training.prepared.y)),
        # The options.
        level=model.plan.level,
        margins=model.plan.margins,
        kept=[columns.names[j] for j in model.plan.keep],
        **more,
    )


def _scale_of_y(model: MultiIndexModel) -> str | None:
    if model.directions.d == 0 or model.family.response == "classes":
        return None
    if model.directions.by_ranks:
        return "normal scores"
    return "log" if model.family.response == "survival" else "linear"


def _outlier_counts(data: Data, preparation: Preparation) -> Indices:
    """Count the capped cells of each coded column. Normal scores have none to speak of."""
    x = data.x.matrix
    if preparation.bounds is None or preparation.knots is not None:
        return np.zeros(x.n_columns, np.intp)
    low, high = x.of_dense(preparation.bounds)
    return x.for_all(((x.dense < low) | (x.dense > high)).sum(axis=0))
