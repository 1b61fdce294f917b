"""Prediction intervals for a numeric y, from the errors of its forecasts."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from ..._input.matrix import CodedMatrix
from ..._input.target import Target
from ..._types import Floats
from ...storage import Stored
from ..families.numbers import NumericForecasts
from ..model.distribution import sign_limits
from .predictor import Predictor

STORED_QUANTILES = 500


@dataclass(frozen=True)
class Intervals(Stored, home="ppmsdr"):
    """Models each error as a scale times a ratio.

    The scale is the error's expected size, given the forecast.
    """

    centre: float  # the median forecast
    slopes: Floats  # of the scale, on the `_features` of a forecast
    log_odds: Floats  # of some levels, evenly spaced
    ratios: Floats  # the quantiles at those levels
    limits: tuple[float, float]

    @classmethod
    def of(cls, forecasts: NumericForecasts, target: Target, inflation: float = 1) -> "Intervals":
        """Learn the scale from the errors of some forecasts, and then the quantiles of the ratios.

        `inflation` widens errors that were not held out.
        """
        errors = target.values - forecasts.mean
        centre = float(np.median(forecasts.mean))
        features = _features(forecasts, centre)
        slopes = _fit_scale(features, forecasts, np.abs(errors), target)
        ratios = inflation * errors / _scales(features @ slopes, forecasts)
        log_odds, quantiles = _quantiles_by_log_odds(ratios, target.units.weights)
        return cls(centre, slopes, log_odds, quantiles, sign_limits(target.values))

    def interval(self, forecasts: NumericForecasts, level: float) -> Floats:
        """Return the lower and the upper bound for each row.

        Past the levels that the rows support, the tails go on as a logistic distribution's do.
        """
        wanted = logit([(1 - level) / 2, (1 + level) / 2])
        supported = self.log_odds[[0, -1]]
        ratios = np.interp(wanted, self.log_odds, self.ratios)
        ratios += (wanted - wanted.clip(*supported)) * np.ptp(self.ratios) / np.ptp(supported)
        scales = _scales(_features(forecasts, self.centre) @ self.slopes, forecasts)
        return (forecasts.mean[:, None] + scales[:, None] * ratios).clip(*self.limits)


def _features(forecasts: NumericForecasts, centre: float) -> Floats:
    """Return what may foretell a large error, as rows × features. None of them is negative."""
    offsets = forecasts.mean - centre
    above_centre = offsets.clip(min=0)
    below_centre = -offsets.clip(max=0)
    constant = np.ones(len(offsets))
    return np.array([constant, forecasts.sd, forecasts.disagreement, above_centre, below_centre]).T


def _scales(learnt: Floats, forecasts: NumericForecasts) -> Floats:
    """Join the learnt part of each scale with the part that the forecast knows of.

    The expected size of a normal error is √(2/π) of its standard deviation. The 1e-100 keeps every
    scale positive.
    """
    return np.hypot(learnt, (2 / np.pi) ** 0.5 * forecasts.extra_sd) + 1e-100


def _fit_scale(
    features: Floats, forecasts: NumericForecasts, sizes: Floats, target: Target
) -> Floats:
    """Return slopes b ≥ 0 for which ``_scales(features @ b)`` is the expected size of an error.

    Each step multiplies b by the root of observed over expected sizes, which climbs the
    double-exponential likelihood. It starts with equal parts for all features and stops after √n
    steps, so that few rows leave b near that start, as a prior would.
    """
    weights = target.units.weights
    # The floors keep the slopes positive where the fit is exact.
    mean_size = target.units.mean(sizes) + 1e-9 * np.ptp(target.values) + 1e-100
    sizes = sizes + 1e-9 * mean_size

    feature_means = np.average(features, axis=0, weights=weights)
    feature_means[feature_means <= 0] = np.inf  # A feature that is always 0 gets the slope 0.
    slopes = mean_size / len(feature_means) / feature_means

    for _ in range(int(target.units.effective_rows**0.5)):
        learnt = features @ slopes
        scales = _scales(learnt, forecasts)
        gradients = features * (weights * learnt / scales**2)[:, None]  # of the log of each scale
        observed = sizes / scales @ gradients
        expected = gradients.sum(axis=0) + 1e-300  # It is 0 for such a feature.
        slopes *= np.sqrt(observed / expected)
    return slopes


def _quantiles_by_log_odds(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return an even grid of levels as log-odds, and the weighted quantiles at those levels."""
    order = np.argsort(values)
    weights = weights[order] / weights.mean()
    ranks = weights.cumsum() - weights / 2 + 0.5  # 1, …, n under equal weights
    # A new row falls below the k-th of n with the chance k/(n + 1).
    log_odds = logit(ranks / (len(values) + 1))
    grid = np.linspace(log_odds[0], log_odds[-1], STORED_QUANTILES)
    return grid, np.interp(grid, log_odds, values[order])


def prediction_intervals(
    errors: Intervals, predictor: Predictor, x: CodedMatrix, level: float
) -> Floats:
    """Return the intervals of some rows. That of a cell far out covers both readings of it.

    Such a cell may be true, so that the trend goes on, or mistyped, so that the row is ordinary.
    """
    bounds = errors.interval(predictor(x), level)
    training_range = predictor.training_range
    if training_range is None:
        return bounds
    doubts = training_range.doubts(x)
    rows = np.flatnonzero(doubts)
    if not len(rows):
        return bounds

    believing, doubting = training_range.readings()
    far = x.take(rows)
    if_true = errors.interval(predictor._replace(training_range=believing)(far), level)
    if_mistyped = errors.interval(predictor(doubting.without_mistyped_cells(far)), level)
    ends = np.c_[bounds[rows], if_true, if_mistyped]
    widest = np.c_[ends.min(axis=1), ends.max(axis=1)]
    bounds[rows] += doubts[rows, None] * (widest - bounds[rows])
    return bounds
