"""The one smoother: a linear term plus a cubic spline, each shrunk as far as the evidence asks."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpotrf, dpotri, dsyevd
from scipy.spatial.distance import cdist

from .._types import Floats, Indices

# The precisions that are tried for the spline's coefficients, and the limits for the slopes'.
ROUGHNESS = np.logspace(5, -7, 25)[:, None]
LEAST_PRECISION, MOST_PRECISION = 1e-9, 1e3


def knot_rows(z: Floats, count: int) -> Indices:
    """Rows that fill the space of the scores: each is the furthest from those before it."""
    if not len(z):
        return np.arange(0)
    points = np.arcsinh(z)
    gap = np.square(points).sum(axis=0)
    rows, gap = [int(gap.argmin())], np.full(len(gap), np.inf)
    while len(rows) < count:
        np.minimum(gap, np.square(points - points[:, rows[-1], None]).sum(axis=0), out=gap)
        if gap[row := int(gap.argmax())] < 1e-4:
            break
        rows.append(row)
    return np.array(rows)


def distances(knots: Floats, z: Floats) -> Floats:
    return cdist(knots.T, z.T)


class Basis:
    """1, z and combinations of |z − knot|³ whose roughness is the sum of their squares.

    This is Duchon's spline. It has no bandwidth, and grows only linearly beyond the knots.
    """

    def __init__(self, z: Floats, knots: Floats) -> None:
        self.z, self.knots, d = z, knots, len(z)
        self.mix = np.zeros((0, knots.shape[1]))
        if knots.shape[1] > d + 1:
            free = np.linalg.qr(np.c_[np.ones(knots.shape[1]), knots.T], "complete")[0][:, d + 1 :]
            roughness = free.T @ distances(knots, knots) ** 3 @ free
            roughness.flat[:: len(roughness) + 1] += 1e-11 * roughness.trace() + 1e-12
            self.mix = solve_triangular(
                dpotrf(roughness, lower=1)[0], free.T, lower=True, check_finite=False
            )
        self.distances = r = distances(knots, z)
        self.values = np.vstack([np.ones(z.shape[1]), z, self.mix @ (r * r * r)])

    def gradient(self, coefficients: Floats) -> Floats:
        """Of each output at each row, as outputs × directions × rows."""
        d = len(self.z)
        heights = 3 * coefficients[d + 1 :].T @ self.mix
        pulled = (heights[:, None] * self.knots) @ self.distances
        return (
            coefficients[1 : d + 1].T[:, :, None]
            + (heights @ self.distances)[:, None] * self.z
            - pulled
        )


class Smooth(NamedTuple):
    coefficients: Floats  # basis × outputs
    covariance: Floats  # of them, flattened
    prior: Floats  # their precisions
    volume: float  # twice the log of the prior's volume over the posterior's
    precision: float  # the next prior precision of the slopes

    @property
    def complexity(self) -> float:
        """Twice what the prior takes from the log marginal likelihood."""
        return float(self.prior @ np.square(self.coefficients).ravel() + self.volume)


def inverse_of(matrix: Floats) -> tuple[Floats, float]:
    """The inverse of a positive definite matrix, and its log determinant."""
    factor, failed = dpotrf(matrix, lower=1)
    if failed:
        values, vectors = np.linalg.eigh(matrix)
        values = values.clip(1e-14 * values[-1] + 1e-100)
        return vectors / values @ vectors.T, np.log(values).sum()
    inverse = dpotri(factor, lower=1)[0]
    inverse += inverse.T
    inverse.flat[:: len(inverse) + 1] /= 2
    return inverse, 2 * np.log(factor.diagonal()).sum()


def smooth(basis: Basis, information: Floats, pull: Floats, precision: float) -> Smooth:
    """Penalised weighted least squares, for a working response of `pull` over `information`."""
    values, q = basis.values, len(pull)
    m, k = len(values), (len(basis.z) + 1) * q
    if q == 1:
        rooted = values * np.sqrt(information[0, 0])
        gram = rooted @ rooted.T
    else:
        gram = np.stack(
            [(values[:, None] * row).reshape(m * q, -1) @ values.T for row in information], 2
        )
        gram = gram.reshape(m * q, m * q)
    moments = (values @ pull.T).ravel()
    prior = np.full(m * q, precision)
    prior[:q] = 1e-8
    if m * q > k:
        linear = inverse_of(gram[:k, :k] + np.diag(prior[:k]))[0] @ gram[:k, k:]
        sizes, axes, _ = dsyevd(gram[k:, k:] - gram[k:, :k] @ linear)
        sizes, parts = sizes.clip(0), np.square((moments[k:] - moments[:k] @ linear) @ axes)
        evidence = (parts / (sizes + ROUGHNESS) - np.log1p(sizes / ROUGHNESS)).sum(axis=1)
        prior[k:] = ROUGHNESS[evidence.argmax(), 0]
    gram.flat[:: m * q + 1] += prior
    covariance, volume = inverse_of(gram)
    a = covariance @ moments
    volume -= np.log(prior[q:]).sum() + np.linalg.slogdet(gram[:q, :q])[1]
    # MacKay's step towards the precision with the most evidence.
    freedom = k - q - precision * covariance.diagonal()[q:k].sum()
    precision = min(max(freedom / (a[q:k] @ a[q:k] + 1e-12), LEAST_PRECISION), MOST_PRECISION)
    return Smooth(a.reshape(m, q), covariance, prior, volume, precision)
