"""How y depends on smooth outputs η. Arrays are outputs × rows, and are not yet weighted."""

from typing import NamedTuple, Protocol

import numpy as np
import scipy
from scipy.linalg import helmert
from scipy.special import ndtri

from ..._input.censoring import kaplan_meier
from ..._input.target import Target
from ..._kernels.forward import logistic
from ..._kernels.forward.multinomial import odds, pair_products
from ..._types import Floats, Indices

# This stands in for an infinite value of the latent variable, or of a logit.
FAR = 1e3
# So large a share of a numeric y may be unrelated to x. That bounds what one row can cost.
CONTAMINATION = 0.01
# The gap around a value of y is compared with the mean gap around so many neighbouring values.
SPACING_WINDOW = 25
# An interval is at least this wide, so that its chance is never 0.
LEAST_WIDTH = 1e-9
# A standard logistic variable times this has the variance 1, as normal scores do.
UNIT_VARIANCE_SCALE = np.sqrt(3) / np.pi


class Likelihood(Protocol):
    """The log-likelihood of each row as a function of η.

    The outputs come in parts, such as a centre and a log scale, which are fitted in turn.
    """

    start: Floats  # η without predictors, or near it
    parts: list[slice]  # the outputs of each part, which share a roughness
    # A row's information matrix for a part is Σₜ informationₜ·axisₜ·axisₜᵀ.
    axes: Floats
    # This is what each row's log-likelihood owes to the chance gaps beside its y, not to any fit.
    log_spacing: Floats

    def __call__(self, eta: Floats) -> Floats:
        """Return each row's log-likelihood."""

    def null_residuals(self) -> Floats:
        """Return functions of y of weighted mean 0, whose products with a column test it alone."""

    def derivatives(
        self, eta: Floats, part: int, leverage: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """Return the scores of one part's outputs, and each row's information along each axis.

        `leverage` is that of each row on the centre. It corrects the score of the scale.
        """


class IntervalLikelihood:
    """Each row's y marks an interval (low, high), in which a latent logistic variable has fallen.

    With the outputs μ and log σ, and the logistic distribution function F, a row's likelihood is

        F((high − μ)/σ) − F((low − μ)/σ) + contamination.

    A number gives a narrow interval, a tie a wide one, and a censored time a half-line. Two classes
    give only half-lines, so they have no σ and no contamination. That is logistic regression.
    """

    def __init__(
        self, intervals: Floats, has_scale: bool, log_spacing: Floats, weights: Floats
    ) -> None:
        self.intervals = intervals  # the three rows low, high and contamination
        self.has_scale = has_scale
        self.log_spacing = log_spacing
        self.weights = weights
        self.axes = np.ones((1, 1))
        self.parts = [slice(0, 1), slice(1, 2)] if has_scale else [slice(0, 1)]
        self.start = np.zeros((len(self.parts), len(weights)))
        self.start[1:] = np.log(UNIT_VARIANCE_SCALE)

    @property
    def high(self) -> Floats:
        _, high, _ = self.intervals
        return high

    def take(self, rows: Indices) -> "IntervalLikelihood":
        """Keep some rows, with the intervals that all the rows gave them."""
        intervals = self.intervals.take(rows, axis=1)
        return IntervalLikelihood(
            intervals, self.has_scale, self.log_spacing[rows], self.weights[rows]
        )

    def __call__(self, eta: Floats) -> Floats:
        _, _, contamination = self.intervals
        return np.log(logistic.chances(self.intervals, eta) + contamination)

    def null_residuals(self) -> Floats:
        scores = np.vstack([self.derivatives(self.start, k)[0] for k in range(len(self.parts))])
        return scores - np.average(scores, axis=1, weights=self.weights)[:, None]

    def derivatives(
        self, eta: Floats, part: int, leverage: Floats | None = None
    ) -> tuple[Floats, Floats]:
        is_scale = part == 1
        return logistic.derivatives(self.intervals, eta, is_scale, leverage)


class Multinomial:
    """Classes whose log-probabilities are ``contrasts.T @ η``, up to a shift.

    The contrasts are orthonormal, so the prior treats all classes alike. A row's information is a
    sum over the pairs of classes, each with the product of their probabilities. Most rows are far
    from most pairs, and are left out of their sums.
    """

    def __init__(self, codes: Indices, weights: Floats) -> None:
        n = len(codes)
        sizes = np.bincount(codes, weights)
        self.codes = codes
        # The floor keeps the logarithm finite for a class whose weight is next to nothing.
        self.shares = (sizes / sizes.sum()).clip(min=1e-12)
        self.contrasts = helmert(len(sizes))
        self.parts = [slice(None)]
        self.log_spacing = np.zeros(n)
        self.start = np.tile(self.contrasts @ np.log(self.shares)[:, None], n)
        first, second = np.triu_indices(len(sizes), 1)
        self.axes = self.contrasts.T[first] - self.contrasts.T[second]
        # These are the flat positions of each row's own class in an array of classes × rows.
        self._observed = codes * n + np.arange(n)

    def _log_odds(self, eta: Floats) -> Floats:
        """Return the log-odds of each class against the row's likeliest, so that none overflows."""
        logits = self.contrasts.T @ eta
        logits -= logits.max(axis=0)
        return logits

    def __call__(self, eta: Floats) -> Floats:
        log_odds = self._log_odds(eta)
        return log_odds.take(self._observed) - np.log(odds(log_odds).sum(axis=0))

    def null_residuals(self) -> Floats:
        indicators = np.equal.outer(np.arange(len(self.shares)), self.codes)
        return indicators - self.shares[:, None]

    def derivatives(
        self, eta: Floats, part: int, leverage: Floats | None = None
    ) -> tuple[Floats, Floats]:
        probabilities = odds(self._log_odds(eta))
        probabilities /= probabilities.sum(axis=0)
        of_observed = probabilities.take(self._observed)

        # The array is large, so it briefly holds the probabilities less the indicators.
        probabilities.put(self._observed, of_observed - 1)
        score = -self.contrasts @ probabilities

        # A row that the fit finds very unlikely has almost no information. The floor shortens its
        # step.
        floors = logistic.DAMPING * self.shares[self.codes]
        probabilities.put(self._observed, np.maximum(of_observed, floors))
        return score, pair_products(probabilities)


class _Cuts(NamedTuple):
    """The cuts before, between and after the k distinct values of y, and each row's two.

    They are numbered from 0 to k + 1, where the last stands for infinity.
    """

    values: Floats  # the distinct values, on y's own scale
    shares_below: Floats  # the distribution function at the cuts 0 to k
    lower: Indices  # the cut below each row
    upper: Indices  # the cut above it


def interval_likelihood(target: Target, by_ranks: bool) -> IntervalLikelihood:
    """Give each row its interval of the latent variable.

    `by_ranks` puts a value y between Φ⁻¹(F(y−)) and Φ⁻¹(F(y)), where F is the empirical
    distribution function. Otherwise the ends lie half way to the neighbouring values, on y's own
    scale. A censored time has no upper end.
    """
    cuts = _cuts_of(target)
    normal_scores = ndtri(cuts.shares_below).clip(-FAR, FAR)
    if by_ranks or len(cuts.values) <= 2:
        ends = normal_scores
        log_spacing = np.zeros(len(target.values))
    else:
        ends = _ends_on_own_scale(cuts.values, normal_scores)
        log_spacing = _log_spacing(cuts, ends, normal_scores)
    low = ends[cuts.lower]
    high = np.maximum(np.r_[ends, FAR][cuts.upper], low + LEAST_WIDTH)
    has_scale = bool(((low > -FAR) & (high < FAR)).any())

    # A row that is unrelated to x falls in its interval as often as all rows do.
    marginal_chances = np.r_[cuts.shares_below, 1][cuts.upper] - cuts.shares_below[cuts.lower]
    contamination = np.zeros(len(low))
    if has_scale:
        contamination = CONTAMINATION * marginal_chances * np.exp(log_spacing)
    # The 1e-300 keeps the log-likelihood finite where classes are separated.
    intervals = np.array([low, high, contamination + 1e-300])
    return IntervalLikelihood(intervals, has_scale, log_spacing, target.units.weights)


def _cuts_of(target: Target) -> _Cuts:
    if target.events is None:
        values, codes = np.unique(target.values, return_inverse=True)
        weight_below = np.r_[0, np.bincount(codes, target.units.weights).cumsum()]
        return _Cuts(values, weight_below / weight_below[-1], lower=codes, upper=codes + 1)

    # Only events count as values, and their distribution is Kaplan and Meier's.
    times, survival = kaplan_meier(target.values, target.events, target.units.effective_weights)
    n_passed = times.searchsorted(target.values, "right")
    # A time's own scale is its logarithm. The shifts admit a time of 0, even as the only one.
    log_times = np.log(times + 1e-6 * times[-1] + 1e-300)
    return _Cuts(
        log_times,
        1 - survival,
        lower=np.where(target.events, n_passed - 1, n_passed),
        upper=np.where(target.events, n_passed, len(survival)),
    )


def _ends_on_own_scale(values: Floats, normal_scores: Floats) -> Floats:
    """Place the cuts half way between the values, and standardise them robustly.

    The centre is the median, and the unit is half the distance between the quantiles that have the
    normal scores −1 and 1. So the same start and priors suit both scales of y.
    """
    beyond_last = (3 * values[-1] - values[-2]) / 2
    midpoints = np.r_[(values[1:] + values[:-1]) / 2, beyond_last]
    low, median, high = np.interp([-1, 0, 1], normal_scores[1:-1], midpoints[:-1])
    unit = (high - low) / 2 or np.ptp(values)  # Ties can make those quantiles equal.
    standardised = ((midpoints - median) / unit).clip(-FAR / 2, FAR / 2)
    # An outer cut stays infinite, unless censored rows lie beyond it.
    is_finite = np.abs(normal_scores) < FAR
    return np.where(is_finite, np.r_[0, standardised], normal_scores)


def _log_spacing(cuts: _Cuts, ends: Floats, normal_scores: Floats) -> Floats:
    """Return the log of how much wider each row's interval is than is usual near its y.

    On y's own scale the gaps between neighbouring values vary by chance, and among normal scores
    they do not. The two likelihoods can be compared once that is taken out. It is 0 for a tied,
    censored or outermost row.
    """
    widths = np.diff(ends)[1:-1] + LEAST_WIDTH
    rank_widths = np.diff(normal_scores)[1:-1] + LEAST_WIDTH
    running_mean = scipy.ndimage.uniform_filter1d
    usual_ratio = running_mean(widths, SPACING_WINDOW) / running_mean(rank_widths, SPACING_WINDOW)
    # A running mean of very unequal widths can round to 0 or below.
    usual_ratio = usual_ratio.clip(min=1e-12)
    by_value = np.zeros(len(ends))
    by_value[1:-2] = np.log(widths / rank_widths / usual_ratio)

    is_observed = cuts.upper == cuts.lower + 1
    is_untied = np.bincount(cuts.lower[is_observed], minlength=len(ends))[cuts.lower] == 1
    return np.where(is_observed & is_untied, by_value[cuts.lower], 0)
