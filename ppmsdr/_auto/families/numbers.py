"""A numeric y. The outputs are its mean and then, if they are known, its standard deviation."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._input.matrix import CodedMatrix
from ..._input.outliers import MIN_ROWS_TO_CAP
from ..._input.preparation import Reduction
from ..._input.scaling import centred
from ..._input.target import Target
from ..._input.training_range import TrainingRange
from ..._types import Floats, Indices, Mask
from ..model.distribution import Distribution, fit_distribution, sign_limits
from ..model.likelihoods import interval_likelihood
from ..model.links import Linear, LinkFunction, constant_link
from .base import Family

# Up to so many values at each end of y can be gross errors, if the gap to the others is so many
# times their range.
GROSS_COUNT = 3
GROSS_GAP = 10
# A trend that is continued beyond the training rows may be off by about this share of itself.
TREND_ERROR = 0.3
# At this share of a column's range beyond its end, half as much is borrowed.
FADING_DISTANCE = 0.1


class NumericForecasts(NamedTuple):
    """Each field has an entry for each row."""

    mean: Floats
    sd: Floats  # of y given the scores
    extra_sd: Floats  # what gaps, unseen levels and extrapolation add to that
    disagreement: Floats  # between the means of the link and of the ridge, if they are blended
    distance: Floats  # how many ranges the row lies beyond the training rows


class Numbers(Family[NumericForecasts]):
    response = "continuous"
    measure = "R-squared"
    null_prediction = "mean of y"
    has_intervals = True

    def without_gross_errors(self, target: Target, fit_outputs: Callable[[], Floats]) -> Target:
        """Cap a few values that lie far beyond all others, unless the model expects them there.

        One typing error would otherwise raise every prediction. A long tail or a small group stays.
        """
        y = target.values
        if len(y) < MIN_ROWS_TO_CAP:
            return target
        for sign in (1, -1):
            cap = _value_before_gross_gap(sign * y)
            if cap is None:
                continue
            is_beyond = sign * y > cap
            means = sign * self.forecasts(fit_outputs()).mean
            # The model expects them if hardly any other row is predicted to be as extreme.
            n_as_extreme = np.count_nonzero(means >= np.median(means[is_beyond]))
            if n_as_extreme > 2 * np.count_nonzero(is_beyond):
                y = np.where(is_beyond, sign * cap, y)
        return replace(target, values=y)

    def link(self, scores: Floats, target: Target, weights: Floats, by_ranks: bool) -> LinkFunction:
        if scores.size:
            return fit_distribution(scores, target, interval_likelihood(target, by_ranks), weights)
        mean = np.average(target.values, weights=weights)
        sd = np.average(np.square(target.values - mean), weights=weights) ** 0.5
        return constant_link(np.array([mean, sd]))

    def ridge_targets(self, target: Target) -> Floats:
        return target.values[:, None]

    def calibration(self, left_out: Floats, target: Target) -> LinkFunction:
        """Clip the ridge's fits to y's sign, and scale them so that their mean stays the same."""
        limits = np.array(sign_limits(target.values))[:, None]
        weights = target.units.weights
        total = weights @ left_out[:, 0]
        clipped_total = weights @ left_out.clip(*limits)[:, 0]
        factor = total / clipped_total if np.isfinite(limits).any() and clipped_total else 1
        # Fits that are mostly of the wrong sign must not shrink the others to nothing.
        factor = np.clip(factor, 0.5, 1)
        return Linear(ends=limits, slopes=np.full((1, 1), factor), intercept=np.zeros(1))

    def forecasts(self, outputs: Floats) -> NumericForecasts:
        zeros = np.zeros(len(outputs))
        sd = outputs[:, 1] if outputs.shape[1] > 1 else zeros
        return NumericForecasts(outputs[:, 0], sd, zeros, zeros, zeros)

    def link_forecasts(
        self,
        link: LinkFunction,
        reduction: Reduction,
        training_range: TrainingRange | None,
        x: CodedMatrix,
    ) -> NumericForecasts:
        """Forecast some coded rows, with all that makes them less sure than the training rows.

        A fit from before release 0.4.0 has no training range, and caps new rows as it did its own.
        """
        distance = np.zeros(x.n_rows)
        if training_range is not None:
            distance = training_range.distances(x)
            x = training_range.without_mistyped_cells(x)
        scores = reduction(x, capped=training_range is None)
        forecasts = self.forecasts(link(scores))._replace(distance=distance)
        if not isinstance(link, Distribution):
            return forecasts

        extra_sd = np.zeros(x.n_rows)
        if training_range is not None:
            of_trend = TREND_ERROR * link.continuation(scores)
            of_extrapolation = np.hypot(of_trend, forecasts.sd * distance)
            extra_sd = np.sqrt(of_extrapolation**2 + _variance_of_unseen_levels(link, reduction, x))
        extra_sd = np.sqrt(extra_sd**2 + _variance_of_gaps(link, reduction, x))
        return forecasts._replace(extra_sd=extra_sd)

    def blend(
        self, of_link: NumericForecasts, of_ridge: NumericForecasts, share: float
    ) -> NumericForecasts:
        """Mix the means.

        A ridge levels off beyond the training rows, so there the link takes over.
        """
        difference = of_ridge.mean - of_link.mean
        faded_share = share / (1 + (of_link.distance / FADING_DISTANCE) ** 2)
        disagreement = np.abs(difference) if share > 0 else np.zeros(len(difference))
        return of_link._replace(
            mean=of_link.mean + faded_share * difference, disagreement=disagreement
        )

    def concatenate(self, parts: Sequence[NumericForecasts]) -> NumericForecasts:
        return NumericForecasts(*np.concatenate(parts, axis=1))

    def predictions(self, forecasts: NumericForecasts) -> np.ndarray:
        return forecasts.mean

    def means(self, forecasts: NumericForecasts) -> Floats:
        return forecasts.mean[:, None]

    def outcomes(self, target: Target) -> Callable[[NumericForecasts, Indices], Floats]:
        return lambda _, rows: target.values[rows, None]

    def outcome_text(self, name: str) -> str:
        return f"the mean of {name}"

    def description(self, events: Mask | None, event_code: str | None) -> str:
        return "numeric"

    def losses(self, forecasts: NumericForecasts, target: Target) -> Floats:
        """Return each squared error, over the variance of y."""
        deviations, _ = centred(target.values, target.units.weights_or_none)
        variance = target.units.mean(deviations**2)
        return np.square(target.values - forecasts.mean) / (variance or 1)

    def residuals(self, forecasts: NumericForecasts, target: Target) -> Floats:
        return (target.values - forecasts.mean)[:, None]

    def accuracy(self, forecasts: NumericForecasts, target: Target, folds: Indices) -> float:
        return 1 - target.units.mean(self.losses(forecasts, target))


def _value_before_gross_gap(y: Floats) -> float | None:
    """Return the value after which the few highest lie beyond a gross gap, if there is one."""
    ascending = np.sort(y)
    highest = ascending[-GROSS_COUNT - 1 :]
    # The range leaves out the few lowest values, since those may be gross errors too.
    ranges = highest[:-1] - ascending[GROSS_COUNT]
    is_gross = (np.diff(highest) > GROSS_GAP * ranges) & (ranges > 0)
    return highest[is_gross.argmax()] if is_gross.any() else None


def _variance_of_unseen_levels(link: Distribution, reduction: Reduction, x: CodedMatrix) -> Floats:
    """Return the variance in y between a factor's levels, for the rows that have none of them."""
    columns = reduction.preparation.columns
    is_level = reduction.preparation.used & columns.is_level
    if not is_level.any():
        return np.zeros(x.n_rows)
    squared_effects = np.where(is_level, link.explained @ np.square(reduction.components), 0)
    n_levels = columns.total(columns.is_level).clip(min=1)
    variances = columns.total(squared_effects) / n_levels
    # A row's squared indicators of one factor sum to 1 if its level is known, and otherwise to
    # about 0. A gap counts as known here, since its fill has a variance of its own.
    levels = np.flatnonzero(is_level)
    factors = columns.owners[levels]
    squares = x.select(levels).mapped(
        lambda cells, count: np.where(np.isnan(cells), 1 / count, cells**2), n_levels[factors]
    )
    of_known = squares.times(variances[factors])
    return (variances.sum() - of_known).clip(min=0)


def _variance_of_gaps(link: Distribution, reduction: Reduction, x: CodedMatrix) -> Floats:
    """Return the variance that the errors of each row's filled cells cause in y."""
    preparation = reduction.preparation
    variances = np.zeros(x.n_rows)
    rows = np.flatnonzero(np.isnan(x.dense[:, x.of_dense(preparation.used)]).any(axis=1))
    if len(rows) and preparation.filler is not None:
        per_unit_variance = link.explained @ np.square(reduction.components * preparation.unit)
        filled = preparation.filler(x.take(rows), preparation.columns)
        variances[rows] = filled.variances.times(per_unit_variance)
    return variances
