"""Ridge regression tuned by leave-one-out error, and the Gaussian features that make it smooth."""

from typing import NamedTuple

import numpy as np

from .._input.arrays import chunks
from .._input.scaling import whitener
from .._kernels.similarity import add_similarities
from .._types import Floats, Indices

# These ridges are tried, as multiples of the features' mean eigenvalue.
RIDGES = np.logspace(1.5, -8, 20)


class Ridge(NamedTuple):
    slopes: Floats  # features × targets
    intercept: Floats
    ridge: float  # the best of `RIDGES`
    errors: Floats  # each row's weighted squared error under that ridge, when the row is left out


def ridge(features: Floats, targets: Floats, weights: Floats | None) -> Ridge:
    """Fit a ridge regression that is tuned by leaving out each row in turn.

    On principal components with the eigenvalues e, a ridge λ has the slopes componentsᵀY/(e + λ).
    A row's left-out error is its residual over 1 − its leverage. The slopes that are returned are
    averaged over λ by the likelihood of those errors, which with few rows is steadier than the
    best.
    """
    n, p = features.shape
    if weights is None:
        weights = np.ones(n)
    roots = np.sqrt(weights)[:, None]
    shares = weights / weights.sum()
    x_mean = shares @ features
    y_mean = shares @ targets
    X = features - x_mean
    X *= roots
    Y = (targets - y_mean) * roots

    eigenvalues, eigenvectors, components = _principal_components(X)
    # The floor keeps the ridges positive where every feature is constant.
    mean_eigenvalue = max(eigenvalues.sum() / min(n, p), 1e-12 * n)
    inverses = 1 / (eigenvalues + RIDGES[:, None] * mean_eigenvalue)  # ridges × components
    moments = components.T @ Y
    leverages = np.tile(shares, (len(RIDGES), 1))  # The intercept gives each row its share.
    for rows in chunks(*components.shape):
        leverages[:, rows] += inverses @ np.square(components[rows]).T

    def left_out_errors(k: int) -> Floats:
        residuals = Y - components @ (inverses[k, :, None] * moments)
        # Under a tiny ridge a leverage can round to 1.
        return residuals / (1 - leverages[k, :, None]).clip(min=1e-8)

    sums_of_squares = [
        np.vdot(errors, errors) for errors in map(left_out_errors, range(len(RIDGES)))
    ]
    losses = np.array(sums_of_squares) + 1e-300  # An exact fit has no loss to divide by.
    best = int(losses.argmin())
    likelihoods = (losses / losses[best]) ** (-n / 2)
    mean_inverse = (likelihoods @ inverses / likelihoods.sum())[:, None]
    if p <= n:
        slopes = eigenvectors @ (mean_inverse * moments)
    else:
        slopes = X.T @ (eigenvectors @ (mean_inverse * (eigenvectors.T @ Y)))
    errors = np.square(left_out_errors(best)).sum(axis=1)
    return Ridge(slopes, y_mean - x_mean @ slopes, RIDGES[best], errors)


def _principal_components(X: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the eigenvalues and eigenvectors of the smaller of XᵀX and XXᵀ, and the components.

    A tall X can be large, and is overwritten by its components.
    """
    n, p = X.shape
    eigenvalues, eigenvectors = np.linalg.eigh(X.T @ X if p <= n else X @ X.T)
    eigenvalues = eigenvalues.clip(min=0)
    if p > n:
        return eigenvalues, eigenvectors, eigenvectors * np.sqrt(eigenvalues)
    for rows in chunks(n, p):
        X[rows] = X[rows] @ eigenvectors
    return eigenvalues, eigenvectors, X


def gaussian(points: Floats, landmarks: Floats) -> Floats:
    """Return exp(−‖point − landmark‖²/2), as points × landmarks."""
    similarities = np.zeros((len(points), len(landmarks)))
    add_similarities(points / 2**0.5, landmarks / 2**0.5, "sqeuclidean", 1, False, similarities)
    return similarities


def nystrom(landmarks: Floats) -> Floats:
    """Return what turns `gaussian` into features whose products approximate the kernel."""
    return whitener(gaussian(landmarks, landmarks), tolerance=1e-8)


def evenly_ranked(key: np.ndarray, count: int) -> Indices:
    """Choose up to `count` rows, evenly spaced in the order of `key` and with both of its ends."""
    ranks = np.linspace(0, len(key) - 1, min(count, len(key))).round().astype(int)
    return np.argsort(key, kind="stable")[ranks]
