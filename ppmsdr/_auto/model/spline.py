"""The one smoother: a linear term plus a cubic spline, each shrunk as far as the evidence asks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._input.arrays import chunks
from ..._kernels.cholesky import inverse_from
from ..._kernels.forward.radial import radial_sums, spread_rows, whitened_bends
from ..._kernels.forward.smooth import normal_equations, shrunk
from ..._types import Floats, Indices
from ...storage import Stored

# The limits for the prior precision of the slopes.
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
        parted = np.partition(z, middle := z.shape[1] // 2)
        centre = (parted[:, middle] + parted[:, : z.shape[1] - middle].max(axis=1)) / 2
        squares = np.square(z - centre[:, None]).sum(axis=0)
        # Where most rows are tied, those that are not set the radius.
        squares = squares[squares > 1e-12]
        typical = np.partition(squares, len(squares) // 2)[len(squares) // 2] if len(squares) else 1
        return cls(centre, WARP_RADIUS * max(typical**0.5, 1e-3))

    def polar(self, z: Floats) -> tuple[Floats, Floats, Floats]:
        """The offsets in radii, their lengths, and the factors by which they are drawn in."""
        offsets = (z - self.centre[:, None]) / self.radius
        r = np.sqrt(np.einsum("di,di->i", offsets, offsets) + 1e-12)
        return offsets, r, np.arcsinh(r) / r

    def __call__(self, z: Floats) -> Floats:
        offsets, _, shrinkage = self.polar(z)
        return offsets * shrinkage


class Basis:
    """1, z and combinations of |u − knot|³ whose roughness is the sum of their squares.

    This is Duchon's spline in the warped scores u. It has no bandwidth. The knots lie at the given
    `rows`, or at so many of them.
    """

    def __init__(self, z: Floats, rows: Indices | int) -> None:
        self.z, self.warp, d = z, Warp.of(z), len(z)
        offsets, self._r, self._shrinkage = self.warp.polar(z)
        self.u = np.multiply(offsets, self._shrinkage, order="C")
        self.rows = spread_rows(self.u, rows) if isinstance(rows, int) else rows
        self.knots = self.u.take(self.rows, axis=1)
        self.mix = whitened_bends(self.knots)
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
        # The warp scales a step across the radius by the shrinkage, and one along it by its slope.
        excess = (1 / np.sqrt(1 + self._r**2) - self._shrinkage) / (self._r * self._shrinkage) ** 2
        along = np.einsum("adi,di->ai", bends, self.u) * excess
        bends = (bends * self._shrinkage + along[:, None] * self.u) / self.warp.radius
        return coefficients[1 : d + 1].T[:, :, None] + bends


@dataclass
class Smooth:
    coefficients: Floats  # basis × outputs
    prior: Floats  # their precisions, flattened
    root: Floats  # of the posterior's precision
    volume: float  # twice the log of the prior's volume over the posterior's
    precision: float  # the next prior precision of the slopes

    @cached_property
    def covariance(self) -> Floats:
        return inverse_from(self.root.copy())

    @property
    def freedom(self) -> float:
        return float(np.sum(1 - self.prior * self.covariance.diagonal()))

    def penalty(self, coefficients: Floats) -> float:
        return float(self.prior @ np.square(coefficients).ravel())


def smooth(
    basis: Basis,
    axes: Floats,
    information: Floats,
    score: Floats,
    eta: Floats,
    precision: float,
    roughness: float,
) -> Smooth:
    """A step of Fisher scoring from η. A `roughness` of 0 is chosen by the evidence."""
    q, k = len(eta), (len(basis.z) + 1) * len(eta)
    gram, a = normal_equations(basis.values, axes, information, score, eta)
    prior, root, volume, freedom = shrunk(gram, a, q, k, precision, roughness)
    # MacKay's step towards the precision with the most evidence.
    precision = min(max(freedom / float(a[q:k] @ a[q:k] + 1e-12), LEAST_PRECISION), MOST_PRECISION)
    return Smooth(a.reshape(-1, q), prior, root, volume, precision)
