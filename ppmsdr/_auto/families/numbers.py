"""A numeric y. A forecast has five columns.

They are y's mean; its standard deviation; what gaps, new levels and distance from the training rows
add to that; how far the link and the smoother disagree; and how far the row lies beyond the
training range.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._input.arrays import chunks
from ..._input.preparation import Reduction
from ..._input.scaling import MIN_ROWS_TO_CAP, centred, normal_scores
from ..._input.target import Target
from ..._search.rows import thinned
from ..._types import Floats, Indices
from ...storage import Stored
from .. import budgets
from ..edges import GROSS_GAP
from ..intervals import Intervals
from ..model.likelihoods import IntervalLikelihood, interval_likelihood
from ..model.links import Exceedance, Linear, constant_link, fit_latent, with_each_score_swapped
from .base import Family, Map

# The width of y's bins in normal scores, so that its tails get many.
BIN_WIDTH = 0.1
# Up to so many values of y are gross errors if a gap of GROSS_GAP ranges parts them from the rest.
GROSS_COUNT = 3
# A trend that is continued beyond the training rows may be off by about this share of itself.
TREND_ERROR = 0.3
# At this share of a column's range beyond its end, half as much is borrowed.
FADING = 0.1


class Numbers(Family):
    response, measure, constant = "continuous", "R-squared", "mean of y"

    def without_gross_errors(self, target: Target, fitted: Callable[[], Floats]) -> Target:
        """A few values are capped if they lie far beyond all others and no score sets them apart.

        One typing error would otherwise raise every prediction. A long tail or a small group stays.
        """
        y = target.values
        for sign in (1, -1) if len(y) >= MIN_ROWS_TO_CAP else ():
            ordered = np.sort(sign * y)
            tops, lowest = ordered[-GROSS_COUNT - 1 :], ordered[GROSS_COUNT]
            beyond = (np.diff(tops) > GROSS_GAP * (tops[:-1] - lowest)) & (tops[:-1] > lowest)
            if beyond.any():
                gross, means = sign * y > (cap := tops[beyond.argmax()]), sign * fitted()[:, 0]
                if np.count_nonzero(means >= np.median(means[gross])) > 2 * gross.sum():
                    y = np.where(gross, sign * cap, y)
        return replace(target, values=y)

    def link(self, scores: Floats, target: Target, weights: Floats, by_ranks: bool) -> Map:
        if scores.size:
            return _distribution(scores, target, interval_likelihood(target, by_ranks), weights)
        mean = np.average(target.values, weights=weights)
        spread = np.average(np.square(target.values - mean), weights=weights) ** 0.5
        return constant_link(np.array([mean, spread]))

    def responses(self, target: Target) -> Floats:
        return target.values[:, None]

    def calibration(self, left_out: Floats, target: Target) -> Map:
        """It keeps y's sign. That moves the mean of the predictions, which a factor restores."""
        limits, weights = np.array(sign_limits(target.values))[:, None], target.weights_or_ones
        clipped = weights @ left_out.clip(*limits)[:, 0]
        factor = weights @ left_out[:, 0] / clipped if np.isfinite(limits).any() and clipped else 1
        return Linear(limits, np.full((1, 1), np.clip(factor, 0.5, 1)), np.zeros(1))

    def link_forecasts(self, link: Map, reduction: Reduction, edges: Any, values: Floats) -> Floats:
        """A fit from an earlier release has no `edges`, and caps new rows as it did its own."""
        found, preparation = np.zeros((len(values), 5)), reduction.preparation
        if edges is not None:
            values, found[:, 4] = edges.believed(values)
        found[:, :2] = link(scores := reduction(values, capped=edges is None))
        if not isinstance(link, Distribution):
            return found
        if edges is not None:
            found[:, 2] = np.hypot(
                TREND_ERROR * link.continuation(scores), found[:, 1] * found[:, 4]
            )
            found[:, 2] = np.sqrt(found[:, 2] ** 2 + _of_new_levels(link, reduction, values))
        rows = np.flatnonzero(np.isnan(values[:, preparation.used]).any(axis=1))
        if rows.size and preparation.filler is not None:
            each = link.explained @ np.square(reduction.components * preparation.unit)
            found[rows, 2] = np.sqrt(
                found[rows, 2] ** 2 + preparation.filler(values[rows])[1] @ each
            )
        return found

    def blend(self, own: Floats, borrowed: Floats, share: float) -> Floats:
        """A smoother levels off beyond the training rows, so there the link takes over."""
        found, difference = own.copy(), borrowed[:, 0] - own[:, 0]
        found[:, 0] += share / (1 + (own[:, 4] / FADING) ** 2) * difference
        found[:, 3] = np.abs(difference) * (share > 0)
        return found

    def predictions(self, forecasts: Floats) -> np.ndarray:
        return forecasts[:, 0]

    def means(self, forecasts: Floats) -> Floats:
        return forecasts[:, :1]

    def spreads(self, forecasts: Floats) -> Floats:
        return forecasts[:, 1]

    def outcomes(self, target: Target) -> Callable[[Floats, Indices], Floats]:
        return lambda forecasts, rows: target.values[rows, None]

    def outcome_text(self, name: str) -> str:
        return f"the mean of {name}"

    def losses(self, forecasts: Floats, target: Target) -> Floats:
        variance = np.average(
            centred(target.values, target.weights)[0] ** 2, weights=target.weights
        )
        return np.square(target.values - forecasts[:, 0]) / (variance or 1)

    def residuals(self, forecasts: Floats, target: Target) -> Floats:
        return target.values[:, None] - forecasts[:, :1]

    def accuracy(self, forecasts: Floats, target: Target, folds: Indices) -> float:
        return float(1 - np.average(self.losses(forecasts, target), weights=target.weights))

    def errors(self, forecasts: Floats, target: Target, inflation: float = 1) -> Intervals:
        return Intervals.of(forecasts, target, inflation, sign_limits(target.values))

    def description(self, fit: Any) -> str:
        return "numeric"


def _of_new_levels(link: "Distribution", reduction: Reduction, values: Floats) -> Floats | float:
    """The variance between a factor's levels, for the rows that have none of them."""
    columns = reduction.preparation.columns
    if not (is_level := reduction.preparation.used & columns.is_level).any():
        return 0
    sizes = np.bincount(columns.owners)
    variances = columns.total(link.explained @ np.square(reduction.components) * is_level) / sizes
    known = np.square(values[:, is_level]) @ variances[columns.owners[is_level]]
    return (variances.sum() - known).clip(min=0)


def sign_limits(y: Floats) -> tuple[float, float]:
    """A y that has one sign, such as a count, keeps it, and stays off 0 if it never is 0."""
    return y.min() / 100 if y.min() >= 0 else -np.inf, y.max() / 100 if y.max() <= 0 else np.inf


@dataclass(frozen=True)
class Distribution(Stored, home="ppmsdr"):
    """A numeric y given the scores, as the chance of each of its bins."""

    above: Exceedance  # at the ends of the bins
    values: Floats  # what y is worth in each bin
    slopes: Floats  # of the mean of y below the training range and above it × the scores
    limits: tuple[float, float]
    explained: Floats  # the variance of y that each score accounts for

    def __call__(self, scores: Floats) -> Floats:
        """The mean and the standard deviation of y, as two columns."""
        rises, moments = self.values - self.values[0], np.empty((len(scores), 2))
        steps = np.diff([rises, rises**2]).T
        for block in chunks(len(scores), len(steps)):
            moments[block] = self.above(scores[block]) @ steps
        mean, square = moments.T
        continued = self.values[0] + mean + self.continuation(scores)
        return np.c_[continued.clip(*self.limits), np.sqrt((square - mean**2).clip(min=0))]

    def continuation(self, scores: Floats) -> Floats:
        """What the mean gains along the scores that are beyond their training range."""
        beyond = scores - scores.clip(*self.above.latent.ends)
        return (beyond * np.where(beyond < 0, *self.slopes)).sum(axis=1)


def _distribution(
    scores: Floats, target: Target, likelihood: IntervalLikelihood, weights: Floats
) -> Distribution:
    latent = fit_latent(scores, likelihood, target, weights)
    y = target.values
    weights = target.effective_weights()
    codes = np.unique(target.values, return_inverse=True)[1]
    middles = normal_scores(np.bincount(codes, weights))
    bins = np.unique((middles / BIN_WIDTH).round(), return_inverse=True)[1][codes]
    cuts = np.full(bins.max() + 1, -np.inf)
    np.maximum.at(cuts, bins, likelihood.high)
    values = np.bincount(bins, weights * y) / np.bincount(bins, weights)
    # The logistic shape is only nearly right, so the mean of the predictions is set to that of y.
    # Scaling from the lowest value keeps them above it.
    plain = Distribution(
        Exceedance(latent, cuts[:-1]), values, np.zeros((2, 1)), sign_limits(y), np.zeros(0)
    )
    fitted = plain(scores)[:, 0]
    factor = weights @ (y - values[0]) / (weights @ (fitted - values[0]) or 1)
    # Beyond the training range, the mean goes on as it does from each quartile to that end.
    some, slopes = thinned(scores, budgets.TUNING_ROWS), np.zeros_like(latent.ends)
    quartiles = np.quantile(scores, [0.25, 0.75], axis=0)
    for side, k in np.ndindex(slopes.shape):
        places = latent.ends[side, k], quartiles[side, k]
        end, inner = (plain(np.where(np.arange(len(scores.T)) == k, at, some)) for at in places)
        slopes[side, k] = np.mean(end[:, 0] - inner[:, 0]) / (places[0] - places[1] or np.inf)
    return replace(
        plain,
        values=values[0] + factor * (values - values[0]),
        slopes=slopes,
        explained=_explained(plain, some, thinned(fitted, budgets.TUNING_ROWS)),
    )


def _explained(link: Distribution, scores: Floats, fitted: Floats) -> Floats:
    """Half the mean squared change in the fit when one score is with_each_score_swapped for another row's."""
    return np.array(
        [
            np.mean(np.square(link(each)[:, 0] - fitted)) / 2
            for each in with_each_score_swapped(scores)
        ]
    )
