"""From the scores to predictions."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import log_softmax

from .._machines.smoothing import Ridge, gaussian, nystrom, ridge, spread_rows
from .._types import Floats, Indices
from ..storage import Stored

LANDMARKS, TUNING_ROWS = 60, 4000
# Bandwidths that are tried for the first score. A weaker one is smoothed more.
BANDWIDTHS = (3.0, 1.2)
LINK_RIDGES = np.logspace(3, -4, 15)
# The prior standard deviation of a class's log-odds per unit of a score.
LOGIT_SPREAD = 6


@dataclass(frozen=True)
class Link(Stored, home="ppmsdr"):
    """A linear term plus Gaussian bumps, of scores that are clipped to their training range."""

    ends: Floats
    stretch: Floats
    landmarks: Floats
    slopes: Floats  # the scores and then the bumps × outputs
    intercept: Floats

    def __call__(self, scores: Floats) -> Floats:
        scores, d = scores.clip(*self.ends), scores.shape[1]
        return (
            self.intercept
            + scores @ self.slopes[:d]
            + gaussian(scores * self.stretch, self.landmarks) @ self.slopes[d:]
        )


def _linear(scores: Floats, slopes: Floats, intercept: Floats) -> Link:
    d = scores.shape[1]
    return Link(
        np.array([scores.min(axis=0), scores.max(axis=0)]),
        np.ones(d),
        np.zeros((0, d)),
        slopes,
        intercept,
    )


def mean_link(scores: Floats, strength: Floats, y: Floats, weights: Floats | None) -> Link:
    n, d = scores.shape
    if d == 0:
        return _linear(scores, np.zeros((0, 1)), np.array([np.average(y, weights=weights)]))
    rows = spread_rows(scores[:, 0], TUNING_ROWS)
    marks = spread_rows(scores[:, 0], LANDMARKS * min(d, 2))

    def fitted(stretch: Floats, rows: Any, ridges: Floats) -> tuple[Ridge, Floats]:
        landmarks = scores[marks] * stretch
        whitener = nystrom(landmarks)
        features = np.c_[scores[rows], gaussian(scores[rows] * stretch, landmarks) @ whitener]
        fit = ridge(features, y[rows, None], None if weights is None else weights[rows], d, ridges)
        return fit._replace(slopes=np.vstack([fit.slopes[:d], whitener @ fit.slopes[d:]])), stretch

    relative = (strength / strength[0]).clip(min=1e-4) ** 0.25
    tries = [fitted(relative / width, rows, LINK_RIDGES) for width in BANDWIDTHS]
    fit, stretch = min(tries, key=lambda pair: pair[0].errors.sum())
    if n > len(rows):
        fit = fitted(stretch, slice(None), np.array([fit.ridge * len(rows) / n]))[0]
    return replace(
        _linear(scores, fit.slopes, fit.intercept),
        stretch=stretch,
        landmarks=scores[marks] * stretch,
    )


def class_link(scores: Floats, codes: Indices, weights: Floats | None) -> Link:
    """The multinomial logistic regression, whose outputs are log-probabilities but for a shift."""
    from scipy.optimize import minimize  # slow to import

    (n, d), sizes = scores.shape, np.bincount(codes, weights)
    weights = np.ones(n) if weights is None else weights
    design = np.vstack([np.ones(n), scores.T])
    start = np.c_[np.log(sizes / sizes.sum()), np.zeros((len(sizes), d))]
    prior = np.r_[0, np.full(d, 2 / LOGIT_SPREAD**2)]

    def loss(flat: Floats) -> tuple[float, Floats]:
        theta = flat.reshape(start.shape)
        logs = log_softmax(theta @ design, axis=0)
        misses = np.exp(logs)
        misses[codes, np.arange(n)] -= 1
        value = np.sum(prior * theta**2) / 2 - weights @ logs[codes, np.arange(n)]
        return value / n, (prior * theta + misses * weights @ design.T).ravel() / n

    options = {"gtol": 1e-8, "ftol": 1e-13, "maxcor": 30}
    theta = start
    if d:
        found = minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", options=options)
        theta = found.x.reshape(start.shape)
    return _linear(scores, theta[:, 1:].T, theta[:, 0])
