"""The links that a fit stores, from its scores to the outputs of a family."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from .._input.target import Target
from .._kernels.forward.logistic import LOG_SCALES
from .._kernels.forward.radial import radial_sums
from .._search.rows import search_rows
from .._types import Floats
from ..storage import Stored
from . import budgets
from .model.design import ModelMatrix
from .model.forward import COLD, Forward
from .model.likelihoods import Interval, Likelihood
from .model.spline import Warp


@dataclass(frozen=True)
class Linear(Stored, home="ppmsdr"):
    """A linear function of scores that are clipped to their training range."""

    ends: Floats
    slopes: Floats  # scores × outputs
    intercept: Floats

    def __call__(self, scores: Floats) -> Floats:
        return self.intercept + scores.clip(*self.ends) @ self.slopes


def constant(outputs: Floats) -> Linear:
    return Linear(np.zeros((2, 0)), np.zeros((0, len(outputs))), outputs)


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
        return expit((centre - self.cuts) * np.exp(-log_scale.clip(*LOG_SCALES)))


@dataclass(frozen=True)
class Standardised(Stored, home="ppmsdr"):
    """A link on the first few of some scores that are not yet standard."""

    mean: Floats
    spread: Floats
    link: Callable[[Floats], Floats]

    def __call__(self, scores: Floats) -> Floats:
        return self.link((scores[:, : len(self.mean)] - self.mean) / self.spread)


def fitted_spline(
    scores: Floats, likelihood: Likelihood, weights: Floats, outputs: Floats
) -> Spline:
    """`outputs` turns those of the likelihood into the ones that are kept."""
    z = np.ascontiguousarray(scores.T)
    basis, _, smooths, _ = Forward(ModelMatrix(z), likelihood, weights).link(z, None, COLD)
    a, d = np.hstack([part.coefficients for part in smooths]) @ outputs, len(z)
    ends = np.array([z.min(axis=1), z.max(axis=1)])
    return Spline(ends, basis.warp, basis.knots.T, basis.mix.T @ a[d + 1 :], a[1 : d + 1], a[0])


def fitted_latent(scores: Floats, likelihood: Interval, target: Target, weights: Floats) -> Spline:
    rows, raised = search_rows(target, budgets.FINISHING_ROWS)
    outputs = np.eye(len(likelihood.parts), 2)
    return fitted_spline(
        scores[rows], likelihood.take(rows), weights[rows] * raised / raised.mean(), outputs
    )


def swapped(scores: Floats) -> list[Floats]:
    """For each direction, the scores with that one taken from other rows."""
    others, d = scores[np.random.default_rng(0).permutation(len(scores))], scores.shape[1]
    return [np.where(np.arange(d) == k, others, scores) for k in range(d)]
