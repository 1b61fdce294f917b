"""The links that a result stores. Each maps scores (rows × directions) to rows × outputs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from ..._input.target import Target
from ..._kernels.forward.logistic import LOG_SCALES
from ..._kernels.forward.radial import radial_sums
from ..._search.rows import subsample
from ..._types import Floats
from ...storage import Stored
from .. import budgets
from .likelihoods import IntervalLikelihood, Likelihood
from .link_fit import COLD, LinkModel
from .spline import Warp

LinkFunction = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Linear(Stored, home="ppmsdr"):
    """A linear function of scores that are clipped to their training range."""

    ends: Floats  # the lowest and the highest value of each score
    slopes: Floats  # scores × outputs
    intercept: Floats

    def __call__(self, scores: Floats) -> Floats:
        return self.intercept + scores.clip(*self.ends) @ self.slopes


def constant_link(outputs: Floats) -> Linear:
    """Return the link of no scores, which gives these outputs for every row."""
    return Linear(np.zeros((2, 0)), np.zeros((0, len(outputs))), outputs)


@dataclass(frozen=True)
class Spline(Stored, home="ppmsdr"):
    """The outputs intercept + z·slopes + Σₖ coefficientsₖ·|warp(z) − knotₖ|³.

    The scores z are clipped to their training range, beyond which a cubic would run away.
    """

    ends: Floats  # the lowest and the highest value of each score
    warp: Warp
    knots: Floats  # knots × scores
    coefficients: Floats  # knots × outputs
    slopes: Floats  # scores × outputs
    intercept: Floats

    def __call__(self, scores: Floats) -> Floats:
        scores = scores.clip(*self.ends)
        warped = np.ascontiguousarray(self.warp(scores.T))
        coefficients = np.ascontiguousarray(self.coefficients.T)
        bends = np.empty((len(coefficients), len(scores)))
        radial_sums(warped, self.knots.T, coefficients, cubed=True, out=bends)
        return self.intercept + scores @ self.slopes + bends.T


@dataclass(frozen=True)
class Exceedance(Stored, home="ppmsdr"):
    """The chances that y exceeds some values, given the scores, from a latent logistic variable."""

    latent: Spline  # that variable's centre and log scale
    cuts: Floats  # where those values of y lie on it

    def __call__(self, scores: Floats) -> Floats:
        centre, log_scale = self.latent(scores).T
        inverse_scale = np.exp(-log_scale.clip(*LOG_SCALES))
        return expit((centre[:, None] - self.cuts) * inverse_scale[:, None])


@dataclass(frozen=True)
class Standardised(Stored, home="ppmsdr"):
    """A link that first standardises its scores. It reads as many of them as it has means."""

    mean: Floats
    spread: Floats
    link: LinkFunction

    def __call__(self, scores: Floats) -> Floats:
        return self.link((scores[:, : len(self.mean)] - self.mean) / self.spread)


@dataclass(frozen=True)
class Tempered(Stored, home="ppmsdr"):
    """A link to the logits of classes, made less sure of itself."""

    link: LinkFunction
    factor: float  # below 1
    shifts: Floats

    def __call__(self, scores: Floats) -> Floats:
        return self.factor * self.link(scores) + self.shifts


def fit_spline(scores: Floats, likelihood: Likelihood, weights: Floats, outputs: Floats) -> Spline:
    """Fit a link to be stored. Its outputs are the likelihood's η times the matrix `outputs`."""
    z = np.ascontiguousarray(scores.T)
    link = LinkModel(likelihood, weights).fit(z, None, COLD)
    basis = link.basis
    coefficients = np.hstack([smooth.coefficients for smooth in link.smooths]) @ outputs
    intercept, slopes, of_spline = basis.split(coefficients)
    return Spline(
        ends=np.array([z.min(axis=1), z.max(axis=1)]),
        warp=basis.warp,
        knots=basis.knots.T,
        coefficients=basis.mixing.T @ of_spline,
        slopes=slopes,
        intercept=intercept,
    )


def fit_latent(
    scores: Floats, likelihood: IntervalLikelihood, target: Target, weights: Floats
) -> Spline:
    """Fit the centre and the log scale of the latent variable. Without a scale, its log is 0."""
    sample = subsample(target, budgets.FINISHING_ROWS)
    outputs = np.eye(len(likelihood.parts), 2)
    return fit_spline(
        scores[sample.rows], likelihood.take(sample.rows), sample.weigh(weights), outputs
    )


def with_each_score_swapped(scores: Floats) -> list[Floats]:
    """List for each direction a copy of the scores in which that one comes from other rows."""
    n, d = scores.shape
    shuffled = scores[np.random.default_rng(0).permutation(n)]
    return [np.where(np.arange(d) == k, shuffled, scores) for k in range(d)]
