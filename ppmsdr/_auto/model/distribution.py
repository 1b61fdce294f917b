"""The link for a numeric y: its distribution given the scores, with its mean and spread."""

from dataclasses import dataclass, replace

import numpy as np

from ..._input.arrays import chunks, evenly_spaced
from ..._input.scaling import normal_scores
from ..._input.target import Target
from ..._types import Floats
from ...storage import Stored
from .. import budgets
from .likelihoods import IntervalLikelihood
from .links import Exceedance, fit_latent, with_each_score_swapped

# y is cut into bins of this width in its normal scores, so that its tails get many.
BIN_WIDTH = 0.1


@dataclass(frozen=True)
class Distribution(Stored, home="ppmsdr"):
    """A numeric y given the scores, as the chance of each of its bins.

    Beyond the training range of a score the chances stay as they are at its end, and the mean goes
    on in a straight line.
    """

    above: Exceedance  # the chances that y lies above each bin but the last
    values: Floats  # what y is worth in each bin
    slopes: Floats  # of that line below the range and above it, as 2 × scores
    limits: tuple[float, float]  # of the mean
    explained: Floats  # the variance of y that each score accounts for

    def __call__(self, scores: Floats) -> Floats:
        """Return the mean and the standard deviation of y, as two columns.

        A function g of y has the mean g(first value) + Σₖ P(y above bin k)·(the step of g there).
        Both moments are taken about the first value.
        """
        rises = self.values - self.values[0]
        steps = np.diff([rises, rises**2]).T
        moments = np.empty((len(scores), 2))
        for rows in chunks(len(scores), len(steps)):
            moments[rows] = self.above(scores[rows]) @ steps
        mean_rise, mean_square = moments.T

        mean = self.values[0] + mean_rise + self.continuation(scores)
        variance = (mean_square - mean_rise**2).clip(min=0)
        return np.c_[mean.clip(*self.limits), np.sqrt(variance)]

    def mean(self, scores: Floats) -> Floats:
        return self(scores)[:, 0]

    def continuation(self, scores: Floats) -> Floats:
        """Return what the mean gains along the scores that are beyond their training range."""
        beyond = scores - scores.clip(*self.above.latent.ends)
        slopes_below, slopes_above = self.slopes
        return (beyond * np.where(beyond < 0, slopes_below, slopes_above)).sum(axis=1)


def sign_limits(y: Floats) -> tuple[float, float]:
    """Return limits that keep a y of one sign, such as a count, on its side of 0.

    They lie at a hundredth of the value nearest to 0, so a y that is never 0 is not predicted to
    be.
    """
    low = y.min() / 100 if y.min() >= 0 else -np.inf
    high = y.max() / 100 if y.max() <= 0 else np.inf
    return low, high


def fit_distribution(
    scores: Floats, target: Target, likelihood: IntervalLikelihood, row_weights: Floats
) -> Distribution:
    """Fit the latent variable with these weights, and map it to y through the bins of y."""
    y = target.values
    weights = target.units.effective_weights
    latent = fit_latent(scores, likelihood, target, row_weights)
    values, cuts = _bins(y, weights, likelihood)
    unadjusted = Distribution(
        above=Exceedance(latent, cuts),
        values=values,
        slopes=np.zeros((2, 1)),
        limits=sign_limits(y),
        explained=np.zeros(0),
    )

    # The logistic shape is only nearly right, so the mean of the predictions is set to that of y.
    # Scaling from the lowest value keeps them above it. The factor is near 1, and is left out of
    # the slopes and the variances, which are rough.
    fitted = unadjusted.mean(scores)
    lowest = values[0]
    factor = weights @ (y - lowest) / (weights @ (fitted - lowest) or 1)
    return replace(
        unadjusted,
        values=lowest + factor * (values - lowest),
        slopes=_outer_slopes(unadjusted, scores),
        explained=_explained_variances(unadjusted, scores, fitted),
    )


def _bins(y: Floats, weights: Floats, likelihood: IntervalLikelihood) -> tuple[Floats, Floats]:
    """Return the mean of y in each bin, and the cuts between the bins on the latent variable."""
    _, codes = np.unique(y, return_inverse=True)
    scores = normal_scores(np.bincount(codes, weights))
    _, bin_of_value = np.unique((scores / BIN_WIDTH).round(), return_inverse=True)
    bins = bin_of_value[codes]

    means = np.bincount(bins, weights * y) / np.bincount(bins, weights)
    upper_ends = np.full(len(means), -np.inf)
    np.maximum.at(upper_ends, bins, likelihood.high)
    return means, upper_ends[:-1]


def _outer_slopes(link: Distribution, scores: Floats) -> Floats:
    """Return the slope of the mean from each quartile of a score to its end, as 2 × scores.

    It is averaged over the other scores of some rows.
    """
    ends = link.above.latent.ends
    quartiles = np.quantile(scores, [0.25, 0.75], axis=0)
    rows = evenly_spaced(scores, budgets.SUMMARY_ROWS)
    slopes = np.zeros_like(ends)
    for side, k in np.ndindex(slopes.shape):
        run = ends[side, k] - quartiles[side, k]
        if run != 0:  # Ties can put a quartile at the end.
            is_moved = np.arange(scores.shape[1]) == k
            at_end = link.mean(np.where(is_moved, ends[side, k], rows))
            at_quartile = link.mean(np.where(is_moved, quartiles[side, k], rows))
            slopes[side, k] = np.mean(at_end - at_quartile) / run
    return slopes


def _explained_variances(link: Distribution, scores: Floats, fitted: Floats) -> Floats:
    """Return half the mean squared change in the fit when a score is swapped for another row's."""
    rows = evenly_spaced(scores, budgets.SUMMARY_ROWS)
    fitted = evenly_spaced(fitted, budgets.SUMMARY_ROWS)
    changes = [link.mean(swapped) - fitted for swapped in with_each_score_swapped(rows)]
    return np.array([np.mean(np.square(change)) / 2 for change in changes])
