"""A numeric y. A forecast is its mean and its standard deviation."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._input.arrays import chunks
from ..._input.data import Data
from ..._input.preparation import Preparation, Reduction
from ..._input.scaling import MIN_ROWS_TO_CAP, centred, normal_scores
from ..._input.target import Target
from ..._types import Floats, Indices
from ...storage import Stored
from ..borrowing import linear_ridge
from ..link import Exceedance, constant, fitted_latent
from ..model.likelihoods import Interval, interval_of
from .base import Family, Map

# The width of y's bins in normal scores, so that its tails get many.
BIN_WIDTH = 0.1
# Up to so many values of y are gross errors if a gap of so many ranges parts them from the rest.
GROSS_COUNT, GROSS_GAP = 3, 10
# So many quantiles of the errors are kept for intervals.
QUANTILES = 1001


class Numbers(Family):
    response, measure, constant = "continuous", "R²", "mean of y"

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
            return _distribution(scores, target, interval_of(target, by_ranks), weights)
        mean = np.average(target.values, weights=weights)
        spread = np.average(np.square(target.values - mean), weights=weights) ** 0.5
        return constant(np.array([mean, spread]))

    def ridge(self, preparation: Preparation, data: Data) -> Any:
        return linear_ridge(preparation, data, sign_limits(data.y))

    def link_forecasts(self, link: Map, reduction: Reduction, values: Floats) -> Floats:
        """A filled gap adds its error to the spread of y."""
        outputs, preparation = link(reduction(values, capped=True)), reduction.preparation
        rows = np.flatnonzero(np.isnan(values[:, preparation.used]).any(axis=1))
        if rows.size and isinstance(link, Distribution) and preparation.filler is not None:
            each = link.explained @ np.square(reduction.components * preparation.unit)
            added = preparation.filler(values[rows])[1] @ each
            outputs[rows, 1] = np.sqrt(outputs[rows, 1] ** 2 + added)
        return outputs

    def predictions(self, forecasts: Floats) -> np.ndarray:
        return forecasts[:, 0]

    def losses(self, forecasts: Floats, target: Target) -> Floats:
        variance = np.average(
            centred(target.values, target.weights)[0] ** 2, weights=target.weights
        )
        return np.square(target.values - forecasts[:, 0]) / (variance or 1)

    def residuals(self, forecasts: Floats, target: Target) -> Floats:
        return target.values[:, None] - forecasts[:, :1]

    def accuracy(self, forecasts: Floats, target: Target, folds: Indices) -> float:
        return float(1 - np.average(self.losses(forecasts, target), weights=target.weights))

    def errors(self, forecasts: Floats, target: Target, inflation: float = 1) -> "Errors":
        return Errors.of(forecasts, target, inflation)

    def description(self, fit: Any) -> str:
        return "numeric"


def sign_limits(y: Floats) -> tuple[float, float]:
    """A y that has one sign, such as a count, keeps it."""
    return 0 if y.min() >= 0 else -np.inf, 0 if y.max() <= 0 else np.inf


@dataclass(frozen=True)
class Distribution(Stored, home="ppmsdr"):
    """A numeric y given the scores, as the chance of each of its bins."""

    above: Exceedance  # at the ends of the bins
    values: Floats  # what y is worth in each bin
    slopes: Floats  # of the mean of y along the first score, below its training range and above
    limits: tuple[float, float]
    explained: Floats  # the variance of y that each score accounts for

    def __call__(self, scores: Floats) -> Floats:
        """The mean and the standard deviation of y, as two columns."""
        rises, moments = self.values - self.values[0], np.empty((len(scores), 2))
        steps = np.diff([rises, rises**2]).T
        for block in chunks(len(scores), len(steps)):
            moments[block] = self.above(scores[block]) @ steps
        mean, square = moments.T
        beyond = scores[:, 0] - scores[:, 0].clip(*self.above.latent.ends[:, 0])
        continued = self.values[0] + mean + beyond * np.where(beyond < 0, *self.slopes)
        return np.c_[continued.clip(*self.limits), np.sqrt((square - mean**2).clip(min=0))]


def _distribution(
    scores: Floats, target: Target, likelihood: Interval, weights: Floats
) -> Distribution:
    latent = fitted_latent(scores, likelihood, target, weights)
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
        Exceedance(latent, cuts[:-1]), values, np.zeros(2), sign_limits(y), np.zeros(0)
    )
    fitted = plain(scores)[:, 0]
    factor = weights @ (y - values[0]) / (weights @ (fitted - values[0]) or 1)
    # Beyond the training range, the mean goes on as it went in the outer quarters.
    quartiles, slopes = np.quantile(first := scores[:, 0], [0.25, 0.75], method="inverted_cdf"), []
    for outer in (first <= quartiles[0], first >= quartiles[1]):
        offsets = centred(first[outer], weights[outer])[0]
        slopes.append(
            weights[outer]
            * offsets
            @ fitted[outer]
            / (weights[outer] @ offsets**2 + 1e-3 * weights.mean())
        )
    return replace(
        plain,
        values=values[0] + factor * (values - values[0]),
        slopes=np.array(slopes),
        explained=_explained(plain, scores, fitted),
    )


def _explained(link: Distribution, scores: Floats, fitted: Floats) -> Floats:
    """Half the mean squared change in the fit when one score is swapped for another row's."""
    rows = slice(None, None, len(scores) // QUANTILES + 1)
    some, d = scores[rows], scores.shape[1]
    swapped = (
        np.where(np.arange(d) == k, np.roll(some, len(some) // 2, 0), some) for k in range(d)
    )
    return np.array([np.mean(np.square(link(each)[:, 0] - fitted[rows])) / 2 for each in swapped])


@dataclass(frozen=True)
class Errors(Stored, home="ppmsdr"):
    """How far a numeric y falls from its forecast, in units of the forecast's spread."""

    quantiles: Floats  # at evenly spaced levels
    least_spread: float  # which is added to each, so that any error has a finite ratio to it
    limits: tuple[float, float]

    @classmethod
    def of(cls, forecasts: Floats, target: Target, inflation: float = 1) -> "Errors":
        y = target.values
        weights = target.weights_or_ones
        least = 0.05 * np.average(forecasts[:, 1], weights=weights) + 1e-9 * np.ptp(y) + 1e-300
        order = np.argsort(errors := (y - forecasts[:, 0]) / (forecasts[:, 1] + least))
        # A new row falls below the k-th of n with chance k/(n + 1).
        levels = (weights[order].cumsum() - weights[order] / 2 + 0.5) / (weights.sum() + 1)
        quantiles = np.interp(np.linspace(0, 1, QUANTILES), levels, errors[order])
        return cls(inflation * quantiles, float(least), sign_limits(y))

    def interval(self, forecasts: Floats, level: float) -> Floats:
        ends = np.interp([1 - level, 1 + level], np.linspace(0, 2, QUANTILES), self.quantiles)
        return (forecasts[:, :1] + (forecasts[:, 1:] + self.least_spread) * ends).clip(*self.limits)
