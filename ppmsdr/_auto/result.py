"""What ppm_auto returns."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._display.report import Printed, Report
from .._input.arguments import choice, integer, number
from .._input.arrays import chunks, numbers
from .._input.knots import Knots
from .._input.matrix import CodedMatrix
from .._input.preparation import Fitted, Preparation, Reduction
from .._input.training_range import TrainingRange
from .._subspace.basis import scores_like, wanted_directions
from .._subspace.summary import PPMSummary, summarise_basis
from .._types import Axes, Floats, Indices, Mask
from ..exceptions import NotValidatedError
from ..storage import derived
from .display import report
from .effects.result import Effects
from .families.base import Family
from .families.classes import Classes
from .families.numbers import Numbers
from .families.survival import Survival
from .inference.sufficiency import Sufficiency
from .model.links import LinkFunction
from .prediction.intervals import Intervals, prediction_intervals
from .prediction.predictor import Predictor
from .prediction.smoother import Smoother

# A forecast has up to about so many cells for each row, as a survival curve or for many classes.
FORECAST_CELLS = 100


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PPMAuto(Fitted, Printed, home="ppmsdr"):
    """The predictors, directions and link that `ppm_auto` has chosen.

    The scores of complete rows of numbers are ``(x - mean) @ basis``. With rank margins, x stands
    for its normal scores, there and in every attribute.

    Attributes
    ----------
    d : int
        The number of directions. 0 means that no predictor has clear evidence.
    selected_names : list of str
        The names of the predictors in use.
    unclear : list of str
        If the signal is spread out, the selected predictors that entered only together with others,
        and are not clear by themselves. Otherwise it is empty.
    loadings : DataFrame
        The change in each score, in its standard deviations, for one standard deviation of each
        selected predictor. The most influential come first.
    effects : DataFrame
        For each term, the change in the mean of y for one unit of a number, or for a level against
        the first, given the other predictors: its ``estimate``, ``se``, the ``lower`` and ``upper``
        ends of a 95% interval, its ``p_value``, and the ``joint_p_value`` of all of a factor's
        levels. For two classes it is the change in the probability of the second, and for more
        there are rows for each class. For censored times it is that in the mean survival up to
        `horizon`. They come from least squares with splines of the other predictors and any clear
        interactions. These are adjusted associations, and are causal only by the study's
        design. A term that the others determine has NaN. With under three rows for each column,
        only the selected and kept predictors are there, and a selected one's interval ignores its
        selection.
    shapes : dict
        The numbers that a slope does not describe, so that it may be 0. One is "bent" if its spline
        fits clearly better than its line. A selected one that leaves the mean of y alone may show
        in y's "spread".
    held_out : array or None
        For each of the caller's rows, the prediction of the fold that did not see it, or for
        classes the probabilities. A row that was left out has NaN.
    basis : DataFrame, columns × d
        The directions in the units of x, with zeros for the predictors that were dropped.
    se : DataFrame, columns × d
        The standard errors of the basis. They allow for the choice of predictors through the folds,
        so with ``n_fold=0`` they can be too small. They take d as given. They are NaN for a
        direction that is too weak for an honest one, or with over 500 loadings.
    strength : Series
        The share of the fit's log-likelihood that each direction adds to those before it.
    accuracy : Series
        The held-out R², log loss or concordance of the "fit" that `predict` uses, of the
        "directions" with their link alone, of a kernel "ridge" on all columns, and of the "null"
        model. It is NaN without validation.
    sufficiency : object or None
        Whether the directions hold all that the ridge could find, as ``holds``. ``missed`` is the
        accuracy that a blend adds to them, ``se`` its standard error, and ``leans_on`` the
        predictors that the ridge uses and the selection lacks. It is None without validation.
    frequency : Series
        The share of the validation fits that selected each predictor.
    borrowed : float
        The share of a prediction that comes from that ridge.
    scores : array, n × d
        Those of the training rows, with outliers capped. They are uncorrelated and have variance 1.
        Each rises with y if it clearly follows y, and otherwise with its largest loading.
    criterion : Series
        The evidence for each number of directions that was tried, on the scale of twice a
        log-likelihood. It is G, or less where a further direction has a lower Bayes factor.
    mean : array
        The mean of each column.
    method : str
        What gave the directions: "forward likelihood", "inverse regression" or "none".
    response : str
        How y was read: "continuous", "ordered", "classes" or "survival".
    y_scale : str or None
        The scale on which the likelihood has y: its "normal scores", its own "linear" scale, or
        for censored times the "log". It is None for classes, for d = 0, and before release 0.5.0.
    trends : list of str
        The ordered factors that have entered only as a linear trend over their levels.
    filled : Series
        How many missing cells of a predictor were filled.
    capped : Series
        How many cells of a predictor were capped as outliers.
    bounds : array, 2 × columns
        The caps.
    capped_y : int
        How many values of y were capped.
    n_left_out : int
        How many rows had no y or no weight.
    n_clusters : int or None
        The number of clusters, if there are any.
    kept : list of str
        The predictors that had to stay.
    fold_d : list of int
        The d of each validation fit. `d` has the most evidence on average over those fits and the
        one on all rows.
    ignored : dict
        The predictors that could not be selected, each with the reason.
    events : array of bool or None
        For censored times, whether each y is the time of an event.
    times : array or None
        For censored times, where the survival curves step.
    level : float
        How readily predictors entered.
    unit : array
        The standard deviation of each column.
    link : object
        The map from scores to predictions.
    ridge : object or None
        The kernel ridge, with up to 2500 rows of x, if predictions borrow from it.
    estimates : object or None
        What `effects` is made from.
    rows : array of int
        The place of each fitted row among the caller's.
    weights : array or None
        The weights of the fitted rows, with mean 1.
    horizon : float or None
        For censored times, the time up to which effects are measured.
    event_code : str or None
        The code that `Surv` read as an event.
    has_copies : bool
        Whether the clusters are only copies of rows, which were found and not given.
    edges : object
        The training range of the selected columns.
    errors : object or None
        The held-out errors behind `predict_interval`.
    knots : object or None
        With rank margins, the map to normal scores.
    preparation : object
        How x was coded, ranked, capped and scaled. New rows go through the same.
    feature_names : list of str
        The names of the predictors.
    named : bool
        Whether x had names. If not, they are x1, x2, and so on.
    levels : dict
        The levels of each factor, by its position. A basis has a row for each level.
    n_fold : int
        The number of folds that were held out.
    y : array of length n
        The response as floats. Classes are numbered.
    classes : array or None
        The labels of y, if it has any.
    y_name : str
        The name of the response.
    n : int
        The number of rows that were used.
    p : int
        The number of predictors. A factor counts once here, but has a column for each of its
        levels.
    margins : str
        How the columns were mapped before the fit.
    call : str
        The call, as it might be typed.
    selected : array of int
        The positions of the predictors in use, counted from 0.

    Examples
    --------
    >>> from ppmsdr import load_wdbc, ppm_auto
    >>> x = load_wdbc()
    >>> y = x.pop("diagnosis")
    >>> fit = ppm_auto(x, y)
    >>> fit.d, fit.predict(x.tail(2)).tolist()
    (1, ['M', 'B'])
    """

    d: int
    basis: pd.DataFrame
    se: pd.DataFrame
    strength: pd.Series
    criterion: pd.Series
    accuracy: pd.Series
    frequency: pd.Series
    n_fold: int
    borrowed: float
    capped: pd.Series
    capped_y: int
    filled: pd.Series
    n_left_out: int
    n_clusters: int | None
    ignored: dict[str, str]
    kept: list[str]
    unclear: list[str]
    fold_d: list[int]
    events: Mask | None
    times: Floats | None
    method: str
    response: str
    y_scale: str | None
    trends: list[str]
    scores: Floats
    y: Floats
    classes: np.ndarray | None
    y_name: str
    n: int
    p: int
    level: float
    margins: str
    call: str
    link: LinkFunction
    edges: TrainingRange | None
    estimates: Effects | None
    shapes: dict[str, str]
    held_out: Floats | None
    rows: Indices | None
    weights: Floats | None
    horizon: float | None
    event_code: str | None
    has_copies: bool
    sufficiency: Sufficiency | None
    ridge: Smoother | None
    errors: Intervals | None
    selected: Indices = derived(lambda fit: np.flatnonzero(fit.preparation.support))
    mean: Floats = derived(lambda fit: fit.preparation.mean)
    bounds: Floats = derived(lambda fit: fit.preparation.bounds)
    knots: Knots | None = derived(lambda fit: fit.preparation.knots)

    @property
    def selected_names(self) -> list[str]:
        return [self.feature_names[j] for j in self.selected]

    @property
    def loadings(self) -> pd.DataFrame:
        """The change in each score for one standard deviation of each selected predictor."""
        return self._standardised(self.basis)

    @property
    def effects(self) -> pd.DataFrame:
        """The change in y for one unit of each predictor, given the others."""
        return self._estimates.table(self._family.outcome_labels())

    @property
    def _estimates(self) -> Effects:
        if self.estimates is None:
            raise NotValidatedError(
                "This fit has no effects, which come from the validation folds. It was made with "
                "n_fold=0, on too few rows or clusters, or by an earlier release. Refit it."
            )
        return self.estimates

    def _standardised(self, table: pd.DataFrame) -> pd.DataFrame:
        """Turn the basis into loadings, or its errors into theirs, by falling influence."""
        rows, scale = self.preparation.loading_scale()
        influence = np.square(self.basis.to_numpy()[rows] * scale) @ self.strength.to_numpy()
        order = np.argsort(-influence, kind="stable")
        return table.iloc[rows[order]] * scale[order]

    @property
    def _reduction(self) -> Reduction:
        return Reduction(self.preparation, self.basis.to_numpy().T)

    @property
    def _prediction_preparation(self) -> Preparation:
        """The preparation of the columns that a prediction needs: all, if it borrows."""
        return self.preparation if self.ridge is None else self.ridge.preparation

    def _read(self, x_new: Any, name: str = "x_new") -> CodedMatrix:
        """Code new rows for a prediction, and warn of cells far beyond the training range."""
        x = self._prediction_preparation.read(x_new, name)
        if self.edges is not None:
            self.edges.warn_of_far_cells(x, self.preparation.columns.coded_names)
        return x

    def transform(self, x_new: Any, d: int | None = None) -> Any:
        """Give the scores of new rows. A table needs only the selected columns.

        Parameters
        ----------
        x_new : array or DataFrame
            New rows. A table is matched by column name, and an array by position.
        d : int, optional
            The number of directions. If it is left out, you get all of them.

        Returns
        -------
        array or DataFrame
            A row for each new row and a column for each direction. A table gives a table.
        """
        count = self.d if d is None else wanted_directions(d, self.d, "raise level")
        scores = self._reduction(self.preparation.read(x_new))
        return scores_like(x_new, scores[:, :count])

    def predict(self, x_new: Any) -> np.ndarray:
        """Predict y for new rows.

        A table needs only the selected columns, unless the fit has `borrowed` from the ridge.

        Parameters
        ----------
        x_new : array or DataFrame
            New rows. A table is matched by column name, and an array by position.

        Returns
        -------
        array
            The mean of y, the most probable class, or the mean survival time up to the last event.
        """
        return self._predict(self._read(x_new))

    def predict_proba(self, x_new: Any) -> Floats:
        """Give the probability of each of `classes`.

        Parameters
        ----------
        x_new : array or DataFrame
            New rows. A table is matched by column name, and an array by position.

        Returns
        -------
        array, rows × classes
            Each row sums to 1.
        """
        if self.times is not None:
            raise ValueError("y is censored times, which have no classes. Use predict_survival.")
        if self.classes is None:
            raise ValueError(
                'y was read as numbers, which have no probabilities. Refit with response="classes".'
            )
        return self._predictor(self._read(x_new))

    def predict_survival(self, x_new: Any, times: Any) -> Floats:
        """Give the survival curves of new rows, if y was censored times.

        Nothing is known beyond the last event, ``fit.times[-1]``, so a curve stays level there.

        Parameters
        ----------
        x_new : array or DataFrame
            New rows. A table is matched by column name, and an array by position.
        times : vector
            The times at which the survival curves are read.

        Returns
        -------
        array, rows × times
            The chance of outliving each time.
        """
        return self._survival(self._read(x_new), times)

    def predict_interval(self, x_new: Any, level: float = 0.9) -> Floats:
        """Give prediction intervals for a numeric y.

        Their share is over all new rows, and no bound is proved for it. Their width comes from the
        held-out errors, or with ``n_fold=0`` from the training errors, widened for what was fitted.

        Parameters
        ----------
        x_new : array or DataFrame
            New rows. A table is matched by column name, and an array by position.
        level : float, default=0.9
            The share of new values of y that the intervals should hold.

        Returns
        -------
        array, rows × 2
            The lower and the upper bound.
        """
        return self._interval(self._read(x_new), level)

    @property
    def _family(self) -> Family:
        if self.times is not None:
            return Survival(self.times, self.horizon)
        if self.classes is None:
            return Numbers()
        return Classes(self.classes, np.unique(self.y), is_ordered=self.response == "ordered")

    @property
    def _predictor(self) -> Predictor:
        return Predictor(
            self._family, self._reduction, self.link, self.edges, self.ridge, self.borrowed
        )

    # The estimators check new rows in their own way, and then call these three with the coded rows.

    def _predict(self, x: CodedMatrix) -> np.ndarray:
        predictor = self._predictor
        predictions = []
        for rows in chunks(x.n_rows, FORECAST_CELLS):
            predictions.append(predictor.family.predictions(predictor(x.take(rows))))
        return np.concatenate(predictions)

    def _survival(self, x: CodedMatrix, times: Any) -> Floats:
        if self.times is None:
            raise ValueError("y was not censored times. Fit with y=Surv(time, event).")
        curves = self._predictor(x)
        return Survival(self.times, self.horizon).at_times(curves, numbers("times", times))

    def _interval(self, x: CodedMatrix, level: float) -> Floats:
        level = number("level", level, 0, 1)
        if self.classes is not None:
            raise ValueError("y was read as classes, which have no intervals. Use predict_proba.")
        if self.times is not None:
            raise ValueError("y is censored, so its upper tail is unknown. Use predict_survival.")
        if self.errors is None:
            raise ValueError("This fit is from release 0.2.0, which had no intervals. Refit it.")
        return prediction_intervals(self.errors, self._predictor, x, level)

    def _report(self) -> Report:
        return report.printout(self)

    def summary(self, d: int | None = None) -> PPMSummary:
        """Give the evidence for each d, all the effects, and all the loadings with their errors.

        Parameters
        ----------
        d : int, optional
            The number of directions. If it is left out, you get all of them.

        Returns
        -------
        PPMSummary
            The basis, and the predictors that it selects.
        """
        count = self.d if d is None else min(integer("d", d, 1), self.d)
        heading = report.heading(self) + report.notes(self)
        summary = summarise_basis(self.basis.to_numpy()[:, :count], self.preparation, heading, 0)
        return replace(summary, tables=report.summary_tables(self, count))

    def plot(
        self, kind: str = "scores", x: Any = None, *, d: int | None = None, ax: Any = None
    ) -> Axes:
        """Draw the scores, the effects, the held-out predictions, the loadings or the criterion.

        Parameters
        ----------
        kind : {"scores", "pairs", "effects", "check", "loadings", "criterion"}, default="scores"
            "scores" draws y against the first score with the link: for classes their probabilities,
            and for censored times Kaplan–Meier curves by thirds. "pairs" draws the scores
            against each other and against y. "effects" draws the curve or the levels of each
            leading predictor, from the regression behind `effects`. "check" draws y against
            `held_out`, or a calibration curve. Effects and loadings come with 95% intervals.
        x : array or DataFrame, optional
            For "effects", rows whose values are marked below each curve.
        d : int, optional
            How many directions the scores, the pairs and the loadings show. Scores take 1 or 2.
        ax : matplotlib Axes, optional
            Where to draw. Without it a new figure is made. "effects" takes one for each predictor,
            and "pairs" an array of d × d.

        Returns
        -------
        matplotlib Axes
            Those that were drawn on, or the first of several.
        """
        # Importing these imports matplotlib, which is an extra.
        from .display.effect_figures import draw_effects
        from .display.figures import AUTO_PLOTS

        kind = choice("kind", kind, ["effects", *AUTO_PLOTS])
        if kind == "effects":
            return draw_effects(self, x, ax)
        return AUTO_PLOTS[kind](self, d, ax)
