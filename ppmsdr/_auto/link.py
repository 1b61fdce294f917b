"""From the scores to the distribution of y."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, ndtri

from .._input.arrays import chunks
from .._input.clusters import totals
from .._input.preparation import Reduction
from .._input.scaling import MIN_ROWS_TO_CAP, centred
from .._input.survival import kaplan_meier
from .._input.target import Target
from .._kernels.forward.radial import radial_sums
from .._search.rows import search_rows
from .._smoothing.ridge import gaussian
from .._types import Floats, Indices, Mask
from ..storage import Stored
from .curves import time_grid
from .model.design import ModelMatrix
from .model.forward import Forward
from .model.likelihoods import (
    LEAST_LOG_SCALE,
    MAX_CLASSES,
    MOST_LOG_SCALE,
    Interval,
    Likelihood,
    Multinomial,
    interval_of,
)
from .model.spline import Warp
from .search.directions import Directions

# The width of y's bins in normal scores, so that its tails get many.
BIN_WIDTH = 0.1
# A link is fitted to at most so many rows; for many classes, to those whose information matrices
# hold so many numbers.
MAX_ROWS, MAX_INFORMATION = 50_000, 2 * 10**6
# Up to so many values of y are gross errors if a gap of so many ranges parts them from the rest.
GROSS_COUNT, GROSS_GAP = 3, 10


@dataclass(frozen=True)
class Link(Stored, home="ppmsdr"):
    """A linear function of scores that are clipped to their training range.

    In a fit from release 0.2.0 it also has Gaussian bumps at some landmarks.
    """

    ends: Floats
    stretch: Floats
    landmarks: Floats
    slopes: Floats  # the scores and then the bumps × outputs
    intercept: Floats

    def __call__(self, scores: Floats) -> Floats:
        scores, d = scores.clip(*self.ends), scores.shape[1]
        bumps = gaussian(scores * self.stretch, self.landmarks)
        return self.intercept + scores @ self.slopes[:d] + bumps @ self.slopes[d:]


@dataclass(frozen=True)
class Spline(Stored, home="ppmsdr"):
    """The forward model's outputs, for scores that are clipped to their training range."""

    ends: Floats
    warp: Warp
    knots: Floats
    heights: Floats  # knots × outputs
    slopes: Floats
    intercept: Floats

    def __call__(self, scores: Floats) -> Floats:
        scores = scores.clip(*self.ends)
        points, heights = np.ascontiguousarray(self.warp(scores.T)), self.heights.T.copy()
        bends = np.empty((len(heights), len(scores)))
        radial_sums(points, self.knots.T, heights, True, bends)
        return self.intercept + scores @ self.slopes + bends.T


@dataclass(frozen=True)
class Exceedance(Stored, home="ppmsdr"):
    """The chances that y exceeds some values, given the scores, from a logistic variable."""

    latent: Spline  # that variable's centre and log scale
    cuts: Floats  # where those values lie on it

    def __call__(self, scores: Floats) -> Floats:
        centre, log_scale = self.latent(scores).T[:, :, None]
        return expit(
            (centre - self.cuts) * np.exp(-log_scale.clip(LEAST_LOG_SCALE, MOST_LOG_SCALE))
        )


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


AnyLink = Link | Spline | Exceedance | Distribution


def outputs_of(link: AnyLink, reduction: Reduction, values: Floats) -> Floats:
    """The link's outputs for coded rows. A filled gap adds its error to the spread of y."""
    outputs, preparation = link(reduction(values, capped=True)), reduction.preparation
    if isinstance(link, Distribution) and preparation.filler is not None:
        rows = np.flatnonzero(np.isnan(values[:, preparation.used]).any(axis=1))
        if rows.size:
            each = link.explained @ np.square(reduction.components * preparation.unit)
            outputs[rows, 1] = np.sqrt(
                outputs[rows, 1] ** 2 + preparation.filler(values[rows])[1] @ each
            )
    return outputs


def fitted_link(scores: Floats, target: Target, found: Directions) -> AnyLink:
    """It gives y's mean and spread, a survival curve, or log-probabilities but for a shift."""
    by_ranks, codes = found.by_ranks, np.unique(target.values, return_inverse=True)[1]
    weights = (
        target.effective_weights() if found.weights is None or not scores.size else found.weights
    )
    if target.events is not None:
        return _survival(scores, target, target.events, interval_of(target, by_ranks), weights)
    if target.labels is None and scores.size:
        return _distribution(scores, target, interval_of(target, by_ranks), weights, found.strength)
    if target.labels is None:
        mean = np.average(target.values, weights=weights)
        spread = np.average(np.square(target.values - mean), weights=weights) ** 0.5
        return _linear(scores, np.zeros((0, 2)), np.array([mean, spread]))
    if codes.max() >= MAX_CLASSES or not scores.size:
        return _discriminant(scores, codes, weights)
    rows = search_rows(
        replace(target, kind="classes"),
        min(MAX_ROWS, max(MAX_INFORMATION // codes.max() ** 2, 4000)),
    )
    sizes = np.bincount(codes, weights)
    scores = scores[rows]
    codes = codes[rows]
    weights = weights[rows]
    # Each class gets back its share, which the sample has changed.
    weights = weights * (sizes / np.bincount(codes, weights))[codes] * weights.sum() / sizes.sum()
    likelihood = Multinomial(codes, weights)
    return _spline(scores, likelihood, weights, likelihood.contrasts)


def sign_limits(y: Floats) -> tuple[float, float]:
    """A y that has one sign, such as a count, keeps it."""
    return 0 if y.min() >= 0 else -np.inf, 0 if y.max() <= 0 else np.inf


def _linear(scores: Floats, slopes: Floats, intercept: Floats) -> Link:
    ends, d = np.array([scores.min(axis=0), scores.max(axis=0)]), scores.shape[1]
    return Link(ends, np.ones(d), np.zeros((0, d)), slopes, intercept)


def _spline(scores: Floats, likelihood: Likelihood, weights: Floats, outputs: Floats) -> Spline:
    """`outputs` turns those of the likelihood into the ones that are kept."""
    z = np.ascontiguousarray(scores.T)
    basis, _, smooths, _ = Forward(ModelMatrix(z), likelihood, weights).link(z, None, sweeps=12)
    a, d = np.hstack([part.coefficients for part in smooths]) @ outputs, len(z)
    ends = np.array([z.min(axis=1), z.max(axis=1)])
    return Spline(ends, basis.warp, basis.knots.T, basis.mix.T @ a[d + 1 :], a[1 : d + 1], a[0])


def _latent(scores: Floats, likelihood: Interval, weights: Floats) -> Spline:
    rows = slice(None, None, (len(scores) - 1) // MAX_ROWS + 1)
    return _spline(
        scores[rows], likelihood.take(rows), weights[rows], np.eye(len(likelihood.parts), 2)
    )


def _distribution(
    scores: Floats, target: Target, likelihood: Interval, weights: Floats, strength: Floats
) -> Distribution:
    latent = _latent(scores, likelihood, weights)
    y = target.values
    weights = target.effective_weights()
    codes = np.unique(target.values, return_inverse=True)[1]
    shares = np.bincount(codes, weights) / weights.sum()
    middles = ndtri((shares.cumsum() - shares / 2).clip(1e-9, 1 - 1e-9))
    bins = np.unique((middles / BIN_WIDTH).round(), return_inverse=True)[1][codes]
    cuts = np.full(bins.max() + 1, -np.inf)
    np.maximum.at(cuts, bins, likelihood.high)
    values = np.bincount(bins, weights * y) / np.bincount(bins, weights)
    # The logistic shape is only nearly right, so the mean of the predictions is set to that of y.
    # Scaling from the lowest value keeps them above it.
    plain = Distribution(
        Exceedance(latent, cuts[:-1]), values, np.zeros(2), sign_limits(y), strength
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
        explained=fitted.var() * strength,
    )


def _survival(
    scores: Floats, target: Target, events: Mask, likelihood: Interval, weights: Floats
) -> Link | Exceedance:
    times, survival = kaplan_meier(target.values, events, target.effective_weights())
    curve = survival[times.searchsorted(grid := time_grid(target), "right")]
    if not scores.size:
        return _linear(scores, np.zeros((0, len(curve))), curve)
    latent = _latent(scores, likelihood, weights)
    rows = np.flatnonzero(events)[np.argsort(target.values[events])]
    return Exceedance(latent, likelihood.high[rows[target.values[rows].searchsorted(grid)]])


def _discriminant(scores: Floats, codes: Indices, weights: Floats) -> Link:
    """Fisher's linear rule, which needs no iteration."""
    sizes, d = np.bincount(codes, weights), scores.shape[1]
    means = totals(scores.T * weights, codes) / sizes
    within = scores - means.T[codes]
    slopes = np.linalg.solve(within.T * weights @ within / sizes.sum() + 1e-6 * np.eye(d), means)
    return _linear(scores, slopes, np.log(sizes / sizes.sum()) - (means * slopes).sum(axis=0) / 2)


def without_gross_errors(scores: Floats, target: Target, found: Directions) -> Floats:
    """y, with a few values capped if they lie far beyond all others and no score sets them apart.

    One typing error would otherwise raise every prediction. A long tail or a small group is kept.
    """
    y = target.values
    for sign in (1, -1) if target.kind == "numbers" and len(y) >= MIN_ROWS_TO_CAP else ():
        ordered = np.sort(sign * y)
        tops, lowest = ordered[-GROSS_COUNT - 1 :], ordered[GROSS_COUNT]
        beyond = (np.diff(tops) > GROSS_GAP * (tops[:-1] - lowest)) & (tops[:-1] > lowest)
        if beyond.any():
            gross = sign * y > (cap := tops[beyond.argmax()])
            fitted = sign * fitted_link(scores, target, found)(scores)[:, 0]
            if np.count_nonzero(fitted >= np.median(fitted[gross])) > 2 * gross.sum():
                y = np.where(gross, sign * cap, y)
    return y
