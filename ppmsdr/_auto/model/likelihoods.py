"""How y depends on smooth outputs η. Arrays are outputs × rows, and not yet weighted."""

from copy import copy
from typing import Protocol

import numpy as np
from scipy.linalg import helmert
from scipy.ndimage import uniform_filter1d
from scipy.special import ndtri

from ..._input.censoring import kaplan_meier
from ..._input.target import Target
from ..._kernels.forward import logistic
from ..._kernels.forward.multinomial import odds, pair_products
from ..._types import Floats, Indices

# Stands in for an infinite normal score.
FAR = 1e3
# So large a share of a numeric y may be unrelated to x. That bounds what one row can cost.
CONTAMINATION = 0.01
# The gaps between values of y are compared with their mean over so many values.
NEIGHBOURS = 25


class Likelihood(Protocol):
    start: Floats
    # What each row's log-likelihood owes to the chance gaps beside its y, and not to any fit.
    spacing: Floats
    parts: list[slice]  # the outputs that are smoothed together, and so share a roughness
    axes: Floats  # a row's information about a part is a sum of multiples of their outer products

    def __call__(self, eta: Floats) -> Floats:
        """Each row's log-likelihood."""

    def null_residuals(self) -> Floats:
        """Functions of y, of weighted mean 0, whose products with a column test it by itself."""

    def derivatives(
        self, eta: Floats, part: int, leverage: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """The scores of one part's outputs, and each row's information along each of the axes."""


class Interval:
    """Each row's y marks an interval, in which a logistic variable has fallen.

    The outputs are that variable's centre and log scale. A number gives a narrow interval, a tie a
    wide one, and a censored time a half-line. Two classes give two half-lines and have no scale, so
    they get logistic regression.
    """

    def __init__(
        self,
        low: Floats,
        high: Floats,
        contamination: Floats,
        spacing: Floats,
        weights: Floats | None,
    ) -> None:
        self.spacing, self.weights, self.axes = spacing, weights, np.ones((1, 1))
        has_scale = bool(((low > -FAR) & (high < FAR)).any())
        self.intervals = np.array([low, high, contamination * has_scale + 1e-300])
        self.parts = [slice(0, 1), slice(1, 2)][: 1 + has_scale]
        self.start = np.zeros((len(self.parts), len(low)))
        self.start[1:] = np.log(np.sqrt(3) / np.pi)

    @property
    def high(self) -> Floats:
        return self.intervals[1]

    def take(self, rows: Indices) -> "Interval":
        part = copy(self)
        part.intervals, part.start = self.intervals.take(rows, 1), self.start.take(rows, 1)
        return part

    def __call__(self, eta: Floats) -> Floats:
        return np.log(logistic.chances(self.intervals, eta) + self.intervals[2])

    def null_residuals(self) -> Floats:
        scores = np.vstack([self.derivatives(self.start, k)[0] for k in range(len(self.parts))])
        return scores - np.average(scores, 1, self.weights)[:, None]

    def derivatives(
        self, eta: Floats, part: int, leverage: Floats | None = None
    ) -> tuple[Floats, Floats]:
        return logistic.derivatives(self.intervals, eta, part == 1, leverage)


class Multinomial:
    """The outputs are orthonormal contrasts of the log-probabilities of the classes.

    The information is a sum over pairs of classes, each with the product of their probabilities.
    Most rows are far from most pairs, and are left out of their sums.
    """

    def __init__(self, codes: Indices, weights: Floats | None) -> None:
        sizes = np.bincount(codes, weights)
        self.codes, self.contrasts, self.parts = codes, helmert(len(sizes)), [slice(None)]
        self.shares = (sizes / sizes.sum()).clip(min=1e-12)
        self.spacing = np.zeros(len(codes))
        self.start = np.tile(self.contrasts @ np.log(self.shares)[:, None], len(codes))
        first, second = np.triu_indices(len(sizes), 1)
        self.axes = self.contrasts.T[first] - self.contrasts.T[second]
        self._own = codes * len(codes) + np.arange(len(codes))  # in an array of classes × rows

    def _log_odds(self, eta: Floats) -> Floats:
        """Against each row's likeliest class."""
        logits = self.contrasts.T @ eta
        return np.subtract(logits, logits.max(axis=0), out=logits)

    def __call__(self, eta: Floats) -> Floats:
        log_odds = self._log_odds(eta)
        return log_odds.take(self._own) - np.log(odds(log_odds).sum(axis=0))

    def null_residuals(self) -> Floats:
        return np.equal.outer(np.arange(len(self.shares)), self.codes) - self.shares[:, None]

    def derivatives(
        self, eta: Floats, part: int, leverage: Floats | None = None
    ) -> tuple[Floats, Floats]:
        chances = odds(self._log_odds(eta))
        chances /= chances.sum(axis=0)
        own = chances.take(self._own)
        chances.put(self._own, own - 1)
        score = -self.contrasts @ chances
        chances.put(self._own, np.maximum(own, logistic.DAMPING * self.shares[self.codes]))
        return score, pair_products(chances)


def interval_of(target: Target, by_ranks: bool) -> Interval:
    """y is cut on the scale of its normal scores, or else on its own."""
    if target.events is None:
        values, codes = np.unique(target.values, return_inverse=True)
        below = np.r_[0, np.bincount(codes, target.weights).cumsum()]
        below, first, last = below / below[-1], codes, codes + 1
    else:  # a time's own scale is its logarithm, and its ranks are Kaplan and Meier's
        times, survival = kaplan_meier(target.values, target.events, target.effective_weights())
        values, below = np.log(times + 1e-6 * times[-1] + 1e-300), 1 - survival
        after = times.searchsorted(target.values, "right")
        first, last = after - target.events, np.where(target.events, after, len(below))
    ends = ranked = ndtri(below).clip(-FAR, FAR)
    spacing = np.zeros(len(ends))
    if not by_ranks and len(values) > 2:
        middles = np.r_[values[1:] + values[:-1], 3 * values[-1] - values[-2]] / 2
        low, centre, high = np.interp([-1, 0, 1], ranked[1:-1], middles[:-1])
        middles = ((middles - centre) / ((high - low) / 2 or np.ptp(values))).clip(
            -FAR / 2, FAR / 2
        )
        ends = np.where(np.abs(ranked) < FAR, np.r_[0, middles], ranked)
        own, even = np.diff(ends)[1:-1] + 1e-9, np.diff(ranked)[1:-1] + 1e-9
        local = uniform_filter1d(own, NEIGHBOURS) / uniform_filter1d(even, NEIGHBOURS)
        is_single = np.bincount(first[last == first + 1], minlength=len(ends))[1:-2] == 1
        spacing[1:-2] = np.log(own / even / local.clip(1e-12)) * is_single
    spacing = spacing[first] * (last == first + 1)
    low, high = ends[first], np.r_[ends, FAR][last]
    contamination = CONTAMINATION * (np.r_[below, 1][last] - below[first]) * np.exp(spacing)
    return Interval(low, np.maximum(high, low + 1e-9), contamination, spacing, target.weights)
