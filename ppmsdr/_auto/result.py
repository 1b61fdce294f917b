"""What ppm_auto returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from .._display.report import Printed, Report
from .._input.arguments import choice, integer, number
from .._input.arrays import numbers
from .._input.preparation import Fitted, Reduction
from .._machines.result import PPMSummary, summarised
from .._machines.subspace import scores_like, wanted_directions
from .._types import Axes, Floats, Indices, Mask
from ..storage import derived
from . import report
from .borrowing import Dense
from .curves import Cox, at_times, restricted_mean
from .link import BLOCK_ROWS, AnyLink, outputs_of
from .validation import Errors, blended


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PPMAuto(Fitted, Printed, home="ppmsdr"):
    """The selected predictors, `d` directions of them, and the link from those to y.

    The scores are ``(x - mean) @ basis``. On the training rows, with outliers capped, they are
    uncorrelated and have variance 1. docs/api.md describes every field.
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
    events: Mask | None
    times: Floats | None
    method: str
    response: str
    scores: Floats
    y: Floats
    classes: np.ndarray | None
    y_name: str
    n: int
    p: int
    level: float
    margins: str
    call: str
    link: AnyLink
    ridge: Dense | Cox | None
    errors: Errors | None
    selected: Indices = derived(lambda fit: np.flatnonzero(fit.preparation.support))
    mean: Floats = derived(lambda fit: fit.preparation.mean)
    bounds: Floats = derived(lambda fit: fit.preparation.bounds)
    knots: Any = derived(lambda fit: fit.preparation.knots)

    @property
    def selected_names(self) -> list[str]:
        return [self.feature_names[j] for j in self.selected]

    @property
    def loadings(self) -> pd.DataFrame:
        """The change in each score for one standard deviation of each selected predictor."""
        return self._standardised()[0]

    def _standardised(self) -> tuple[pd.DataFrame, pd.DataFrame, Indices]:
        """The loadings, most influential first, their standard errors, and their predictors."""
        rows, scale = self.preparation.loading_scale()
        order = np.argsort(
            -np.square(self.basis.to_numpy()[rows] * scale) @ self.strength.to_numpy(),
            kind="stable",
        )
        tables = (table.iloc[rows[order]] * scale[order] for table in (self.basis, self.se))
        return next(tables), next(tables), self.preparation.columns.owners[rows[order]]

    @property
    def _reduction(self) -> Reduction:
        return Reduction(self.preparation, self.basis.to_numpy().T)

    def _read(self, x_new: Any, name: str = "x_new") -> Floats:
        return (self if self.ridge is None else self.ridge.reduction).preparation.read(x_new, name)

    def transform(self, x_new: Any, d: int | None = None) -> Any:
        """The scores of new rows on the first `d` directions, or on all. A DataFrame gives one.

        A table needs only the selected columns.
        """
        count = self.d if d is None else wanted_directions(d, self.d, "raise level")
        return scores_like(x_new, self._reduction(self.preparation.read(x_new))[:, :count])

    def predict(self, x_new: Any) -> np.ndarray:
        """The mean of y, the most probable class, or the mean survival time to the last event.

        A table needs only the selected columns, unless the fit has `borrowed` from the ridge.
        """
        return self._predict(self._read(x_new))

    def predict_proba(self, x_new: Any) -> Floats:
        """The probability of each of ``classes``."""
        if self.times is not None:
            raise ValueError("y is censored times, which have no classes. Use predict_survival.")
        if self.classes is None:
            raise ValueError(
                'y was read as numbers, which have no probabilities. Refit with response="classes".'
            )
        return self._forecasts(self._read(x_new))

    def predict_survival(self, x_new: Any, times: Any) -> Floats:
        """The chance of outliving each of some times, as rows × times.

        Nothing is known beyond the last event, ``fit.times[-1]``, so a curve stays level there.
        """
        return self._survival(self._read(x_new), times)

    def predict_interval(self, x_new: Any, level: float = 0.9) -> Floats:
        """Lower and upper bounds, as two columns, that hold this share of new values of y.

        The share is over all new rows, and is set on the held-out ones. No bound is proved for it.
        """
        return self._interval(self._read(x_new), level)

    def _forecasts(self, values: Floats) -> Floats:
        """The mean of y and its spread, the probabilities of the classes, or survival curves."""
        outputs = [outputs_of(self.link, self._reduction, values)]
        outputs += [] if self.ridge is None else [self.ridge(values)]
        if self.classes is not None:
            outputs = [softmax(each, axis=1) for each in outputs]
        return outputs[0] if self.ridge is None else blended(outputs[0], outputs[1], self.borrowed)

    def _predict(self, values: Floats) -> np.ndarray:
        if self.times is not None:
            blocks = np.array_split(values, len(values) // BLOCK_ROWS + 1)
            return np.concatenate(
                [restricted_mean(self._forecasts(rows), self.times) for rows in blocks]
            )
        forecasts = self._forecasts(values)
        return forecasts[:, 0] if self.classes is None else self.classes[forecasts.argmax(axis=1)]

    def _survival(self, values: Floats, times: Any) -> Floats:
        if self.times is None:
            raise ValueError("y was not censored times. Fit with y=Surv(time, event).")
        return at_times(self._forecasts(values), self.times, numbers("times", times))

    def _interval(self, values: Floats, level: float) -> Floats:
        level = number("level", level, 0, 1)
        if self.classes is not None:
            raise ValueError("y was read as classes, which have no intervals. Use predict_proba.")
        if self.times is not None:
            raise ValueError("y is censored, so its upper tail is unknown. Use predict_survival.")
        if self.errors is None:
            raise ValueError("This fit is from release 0.2.0, which had no intervals. Refit it.")
        return self.errors.interval(self._forecasts(values), level)

    def _report(self) -> Report:
        return report.whole(self)

    def summary(self, d: int | None = None) -> PPMSummary:
        """The basis in the units of x, with every selected predictor."""
        count = self.d if d is None else min(integer("d", d, 1), self.d)
        heading = report.heading(self, names=False) + report.notes(self)
        return summarised(self.basis.to_numpy()[:, :count], self.preparation, heading, 0)

    def plot(self, kind: str = "scores", *, d: int | None = None, ax: Axes | None = None) -> Axes:
        """Draw y against the ``"scores"`` with the link, the ``"loadings"`` or the ``"criterion"``.

        `d` is how many directions the first two kinds show. Scores take 1 or 2. Loadings come with
        95% intervals, by default for every direction that is printed. For censored times the first
        kind draws Kaplan–Meier curves by thirds of the first score.
        """
        from .figures import PLOTS

        return PLOTS[choice("kind", kind, PLOTS)](self, d, ax)
