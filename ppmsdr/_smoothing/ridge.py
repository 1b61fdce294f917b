"""Ridge regression tuned by leave-one-out error, and the Gaussian features that make it smooth."""

from typing import NamedTuple

import numpy as np

from .._input.arrays import chunks
from .._input.scaling import whitener
from .._kernels.similarity import add_similarities
from .._types import Floats, Indices

# Ridges that are tried, as shares of the features' mean square.
RIDGES = np.logspace(1.5, -8, 20)


class Ridge(NamedTuple):
    slopes: Floats  # features × targets
    intercept: Floats
    ridge: float
    errors: Floats  # each row's weighted squared error, when it is left out


def ridge(features: Floats, targets: Floats, weights: Floats | None) -> Ridge:
    """The ridge with the least error when each row is left out in turn."""
    (n, p), weights = features.shape, np.ones(len(features)) if weights is None else weights
    roots, shares = np.sqrt(weights)[:, None], weights / weights.sum()
    x_mean, y_mean = shares @ features, shares @ targets
    X, Y = features - x_mean, (targets - y_mean) * roots
    X *= roots
    values, vectors = np.linalg.eigh(X.T @ X if p <= n else X @ X.T)
    values = values.clip(min=0)
    scores = X if p <= n else vectors * np.sqrt(values)
    for rows in chunks(n, p) if p <= n else ():  # in place, since X can be large
        scores[rows] = X[rows] @ vectors
    shrinkers = 1 / (values + RIDGES[:, None] * max(values.sum() / min(n, p), 1e-12 * n))
    moments = scores.T @ Y
    leverages = np.tile(shares, (len(RIDGES), 1))
    for rows in chunks(*scores.shape):
        leverages[:, rows] += shrinkers @ np.square(scores[rows]).T

    def misses(k: int) -> Floats:
        residuals = Y - scores @ (shrinkers[k, :, None] * moments)
        return residuals / (1 - leverages[k, :, None]).clip(min=1e-8)

    losses = np.array([np.vdot(miss := misses(k), miss) for k in range(len(RIDGES))]) + 1e-300
    best, miss = losses.argmin(), misses(int(losses.argmin()))
    # With few rows many ridges are about as good, and their average is steadier than the best.
    support = (losses / losses[best]) ** (-n / 2)
    shrunk = (support @ shrinkers / support.sum())[:, None]
    slopes = (
        vectors @ (shrunk * moments) if p <= n else X.T @ (vectors @ (shrunk * (vectors.T @ Y)))
    )
    errors = np.square(miss).sum(axis=1)
    return Ridge(slopes, y_mean - x_mean @ slopes, RIDGES[best], errors)


def gaussian(points: Floats, landmarks: Floats) -> Floats:
    """exp(−‖point − landmark‖²/2), as points × landmarks."""
    found = np.zeros((len(points), len(landmarks)))
    add_similarities(points / 2**0.5, landmarks / 2**0.5, "sqeuclidean", 1, False, found)
    return found


def nystrom(landmarks: Floats) -> Floats:
    """What turns `gaussian` into features whose products approximate the kernel."""
    return whitener(gaussian(landmarks, landmarks), 1e-8)


def spread_rows(key: np.ndarray, count: int) -> Indices:
    """Up to `count` rows, evenly spaced in the order of `key` and with both of its ends."""
    return np.argsort(key, kind="stable")[
        np.linspace(0, len(key) - 1, min(count, len(key))).round().astype(int)
    ]
