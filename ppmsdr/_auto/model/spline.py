"""The one smoother: a linear term plus a cubic spline, each shrunk as far as the evidence asks."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtrs
from scipy.spatial.distance import cdist

from ..._input.arrays import chunks
from ..._kernels.cholesky import inverse_of
from ..._kernels.forward.products import dense_gram, dense_products
from ..._kernels.forward.radial import radial_sums, spread_rows
from ..._kernels.forward.roughness import best_ridge
from ..._types import Floats, Indices
from ...storage import Stored

# The precisions that are tried for the spline's coefficients, and the limits for the slopes'.
ROUGHNESS = np.logspace(4, -8, 25)
LEAST_PRECISION, MOST_PRECISION = 1e-9, 1e3


# Scores are drawn in beyond this multiple of their median distance from the centre.
WARP_RADIUS = 3


@dataclass(frozen=True)
class Warp(Stored, home="ppmsdr"):
    """Draws in the tails of the scores, so that a spline can follow the bulk of skewed rows.

    A distance r from the centre becomes asinh(r/radius), in the same direction.
    """

    centre: Floats
    radius: float

    @classmethod
    def of(cls, z: Floats) -> "Warp":
        middle = z.shape[1] // 2
        centre = np.partition(z, [middle - 1, middle])[:, [(z.shape[1] - 1) // 2, middle]].mean(
            axis=1
        )
        squares = np.square(z - centre[:, None]).sum(axis=0)
        # Where most rows are tied, those that are not set the radius.
        squares = squares[squares > 1e-12]
        typical = np.partition(squares, len(squares) // 2)[len(squares) // 2] if len(squares) else 1
        return cls(centre, WARP_RADIUS * max(typical**0.5, 1e-3))

    def _polar(self, z: Floats) -> tuple[Floats, Floats, Floats]:
        offsets = (z - self.centre[:, None]) / self.radius
        r = np.sqrt(np.einsum("di,di->i", offsets, offsets) + 1e-12)
        return offsets, r, np.arcsinh(r) / r

    def __call__(self, z: Floats) -> Floats:
        offsets, _, shrinkage = self._polar(z)
        return offsets * shrinkage

    def pull_back(self, gradient: Floats, z: Floats) -> Floats:
        """From gradients in the warped scores to those in z."""
        offsets, r, shrinkage = self._polar(z)
        radial = (
            np.einsum("adi,di->ai", gradient, offsets) * ((1 + r * r) ** -0.5 - shrinkage) / r**2
        )
        return (gradient * shrinkage + radial[:, None] * offsets) / self.radius


class Basis:
    """1, z and combinations of |u − knot|³ whose roughness is the sum of their squares.

    This is Duchon's spline in the warped scores u. It has no bandwidth. The knots lie at the given
    `rows`, or at so many of them.
    """

    def __init__(self, z: Floats, rows: Indices | int) -> None:
        self.z, self.warp, d = z, Warp.of(z), len(z)
        self.u = np.ascontiguousarray(self.warp(z))
        self.rows = spread_rows(self.u, rows) if isinstance(rows, int) else rows
        self.knots = self.u[:, self.rows]
        self.mix = np.zeros((0, count := len(self.rows)))
        if count > d + 1:
            free = np.linalg.qr(np.c_[np.ones(count), self.knots.T], "complete")[0][:, d + 1 :]
            roughness = free.T @ cdist(self.knots.T, self.knots.T) ** 3 @ free
            roughness.flat[:: len(roughness) + 1] += 1e-11 * roughness.trace() + 1e-12
            self.mix = np.ascontiguousarray(dtrtrs(dpotrf(roughness, lower=1)[0], free.T, 1)[0])
        self.values = np.empty((1 + d + len(self.mix), z.shape[1]))
        self.values[0], self.values[1 : d + 1] = 1, z
        radial_sums(self.u, self.knots, self.mix, True, self.values[d + 1 :])

    def variances(self, covariance: Floats) -> Floats:
        """Of the fit at each row, given those of its coefficients."""
        blocks = (self.values[:, rows] for rows in chunks(*self.values.T.shape))
        return np.concatenate([np.einsum("ji,ji->i", covariance @ part, part) for part in blocks])

    def gradient(self, coefficients: Floats) -> Floats:
        """Of each output at each row, as outputs × directions × rows."""
        (d, n), count = self.z.shape, len(self.rows)
        heights = 3 * coefficients[d + 1 :].T @ self.mix
        moments = np.multiply(heights[:, None], [np.ones(count), *self.knots], order="C")
        sums = np.empty((len(heights), d + 1, n))
        radial_sums(self.u, self.knots, moments.reshape(-1, count), False, sums.reshape(-1, n))
        bends = sums[:, :1] * self.u - sums[:, 1:]
        return coefficients[1 : d + 1].T[:, :, None] + self.warp.pull_back(bends, self.z)


class Smooth(NamedTuple):
    coefficients: Floats  # basis × outputs
    covariance: Floats  # of them, flattened
    prior: Floats  # their precisions
    volume: float  # twice the log of the prior's volume over the posterior's
    precision: float  # the next prior precision of the slopes

    @property
    def freedom(self) -> float:
        return float(np.sum(1 - self.prior * self.covariance.diagonal()))

    @property
    def complexity(self) -> float:
        """Twice what the prior takes from the log marginal likelihood."""
        return float(self.prior @ np.square(self.coefficients).ravel() + self.volume)


def smooth(basis: Basis, information: Floats, working_score: Floats, precision: float) -> Smooth:
    """Penalised weighted least squares, for the response `working_score` over `information`."""
    values, q = basis.values, len(working_score)
    m, k = len(values), (len(basis.z) + 1) * q
    gram, terms = np.empty((m * q, m * q)), np.arange(m)
    for i in range(q):
        gram[i::q, i::q] = dense_gram(values, terms, information[i, i])
        for j in range(i):
            gram[i::q, j::q] = gram[j::q, i::q] = dense_products(
                values, terms, information[i, j], values
            )
    moments = (values @ working_score.T).ravel()
    prior = np.full(m * q, precision)
    prior[:q] = 1e-8
    if m * q > k:
        linear = inverse_of(gram[:k, :k] + np.diag(prior[:k]))[0] @ gram[:k, k:]
        rest = gram[k:, k:] - gram[k:, :k] @ linear
        prior[k:] = best_ridge(rest, moments[k:] - moments[:k] @ linear, ROUGHNESS)
    gram.flat[:: m * q + 1] += prior
    covariance, volume = inverse_of(gram)
    a = covariance @ moments
    volume -= np.log(prior[q:]).sum() + np.linalg.slogdet(gram[:q, :q])[1]
    # MacKay's step towards the precision with the most evidence.
    freedom = k - q - precision * covariance.diagonal()[q:k].sum()
    precision = min(max(freedom / (a[q:k] @ a[q:k] + 1e-12), LEAST_PRECISION), MOST_PRECISION)
    return Smooth(a.reshape(m, q), covariance, prior, volume, precision)
