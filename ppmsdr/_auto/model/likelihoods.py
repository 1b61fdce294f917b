"""How y depends on smooth outputs η. Arrays are outputs × rows, and not yet weighted."""

from copy import copy
from typing import Protocol

import numpy as np
from scipy.linalg import helmert
from scipy.ndimage import uniform_filter1d
from scipy.special import expit, log_softmax, ndtri, softmax

from ..._input.survival import kaplan_meier
from ..._input.target import Target
from ..._types import Floats, Indices

# Stands in for an infinite normal score.
FAR = 1e3
# So large a share of a numeric y may be unrelated to x. That bounds what one row can cost.
CONTAMINATION = 0.01
# The gaps between values of y are compared with their mean over so many values.
NEIGHBOURS = 25
# The latent scale stays above this, or a y without noise would magnify a spline's error.
LEAST_LOG_SCALE = np.log(0.01)
# A fit and its stored link must bound that scale alike.
MOST_LOG_SCALE = 3
# A row that the fit finds very unlikely has almost no curvature. This much keeps its step short.
DAMPING = 0.1
# The information of one logistic observation about its centre and about its log scale.
CENTRE_INFORMATION, SCALE_INFORMATION = 1 / 3, (np.pi**2 + 3) / 9


class Likelihood(Protocol):
    start: Floats
    # What each row's log-likelihood owes to the chance gaps beside its y, and not to any fit.
    spacing: Floats
    parts: list[slice]  # the outputs that are smoothed together, and so share a roughness

    def __call__(self, eta: Floats) -> Floats:
        """Each row's log-likelihood."""

    def null_residuals(self) -> Floats:
        """Functions of y, of weighted mean 0, whose products with a column test it by itself."""

    def derivatives(self, eta: Floats, part: int, leverage: Floats) -> tuple[Floats, Floats]:
        """The scores of one part's outputs, and their information matrix for each row."""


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
        self.low, self.high, self.spacing, self.weights = low, high, spacing, weights
        self.has_scale = bool(((low > -FAR) & (high < FAR)).any())
        self.contamination = contamination * self.has_scale + 1e-300
        self.parts = [slice(0, 1), slice(1, 2)][: 1 + self.has_scale]
        self.start = np.zeros((len(self.parts), len(low)))
        self.start[1:] = np.log(np.sqrt(3) / np.pi)

    def take(self, rows: Indices) -> "Interval":
        part = copy(self)
        part.low = self.low[rows]
        part.high = self.high[rows]
        part.contamination = self.contamination[rows]
        part.start = self.start[:, rows]
        return part

    def _ends(self, eta: Floats) -> tuple[Floats, Floats, Floats]:
        log_scale = eta[1].clip(LEAST_LOG_SCALE, MOST_LOG_SCALE) if self.has_scale else np.zeros(1)
        scale = np.exp(log_scale)
        return (self.low - eta[0]) / scale, (self.high - eta[0]) / scale, scale

    def __call__(self, eta: Floats) -> Floats:
        a, b, _ = self._ends(eta)
        return np.log(-np.expm1(a - b) * expit(-a) * expit(b) + self.contamination)

    def null_residuals(self) -> Floats:
        scores = np.vstack(
            [self.derivatives(self.start, k, np.zeros(1))[0] for k in range(len(self.parts))]
        )
        return scores - np.average(scores, 1, self.weights)[:, None]

    def derivatives(self, eta: Floats, part: int, leverage: Floats) -> tuple[Floats, Floats]:
        a, b, scale = self._ends(eta)
        below, above = expit(a), expit(-b)
        width = np.minimum(b - a, 50)
        narrowness = width / np.expm1(width)
        at_a, at_b = below * (1 - below), above * (1 - above)
        own = -np.expm1(-width) * (1 - below) * (1 - above)
        trust = (
            own / (own + self.contamination) if self.has_scale else 1
        )  # the chance that it is related to x
        if part == 0:
            score = below - above
            information = narrowness * CENTRE_INFORMATION + (1 - narrowness) * (at_a + at_b)
            information = np.maximum(information, DAMPING * score**2 + 1e-8)
            return (trust * score / scale)[None], ((trust * information + 1e-8) / scale**2)[
                None, None
            ]
        # A row pulls the centre towards itself. Its leverage undoes that, as in REML.
        score = a * below - b * above - narrowness + leverage
        score[(eta[1] < LEAST_LOG_SCALE) & (score < 0)] = 0
        wide = (1 - narrowness) * (a * a * at_a + b * b * at_b)
        information = np.maximum(narrowness * SCALE_INFORMATION + wide, np.abs(score) / 2 + 1e-8)
        return (trust * score)[None], (trust * information + 1e-8)[None, None]


class Multinomial:
    """The outputs are orthonormal contrasts of the log-probabilities of the classes."""

    def __init__(self, codes: Indices, weights: Floats | None) -> None:
        sizes = np.bincount(codes, weights)
        self.codes, self.contrasts, self.parts = codes, helmert(len(sizes)), [slice(None)]
        self.shares = (sizes / sizes.sum()).clip(min=1e-12)
        self.spacing = np.zeros(len(codes))
        self.start = np.tile(self.contrasts @ np.log(self.shares)[:, None], len(codes))

    def __call__(self, eta: Floats) -> Floats:
        return log_softmax(self.contrasts.T @ eta, axis=0)[self.codes, np.arange(len(self.codes))]

    def null_residuals(self) -> Floats:
        return np.equal.outer(np.arange(len(self.shares)), self.codes) - self.shares[:, None]

    def derivatives(self, eta: Floats, part: int, leverage: Floats) -> tuple[Floats, Floats]:
        probabilities, q = softmax(self.contrasts.T @ eta, axis=0), len(eta)
        mean = self.contrasts @ probabilities
        squares = (self.contrasts[:, None] * self.contrasts).reshape(q * q, -1) @ probabilities
        score = self.contrasts[:, self.codes] - mean
        information = squares.reshape(q, q, -1) - mean[:, None] * mean
        surprise = (
            DAMPING * self.shares[self.codes]
            - probabilities[self.codes, np.arange(len(self.codes))]
        )
        information += score[:, None] * (score * surprise.clip(min=0))
        return score, information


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
