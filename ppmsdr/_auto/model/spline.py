"""The smooth functions of the scores z: a linear term plus a cubic spline, each with a prior.

Arrays of scores are directions × rows.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._input.arrays import chunks
from ..._kernels.cholesky import inverse_from_root
from ..._kernels.forward.radial import farthest_points, radial_sums, whitened_spline_basis
from ..._kernels.forward.smooth import normal_equations, solve_with_priors
from ..._types import Floats, Indices
from ...storage import Stored

# The prior precision of the slopes stays between these limits.
LEAST_PRECISION = 1e-9
MOST_PRECISION = 1e3
# Scores are drawn in beyond this multiple of their median distance from the centre.
WARP_RADIUS = 3
# A row whose squared distance from the centre is below this lies at the centre, but for rounding.
AT_CENTRE = 1e-12
# As a roughness, this asks for the one with the highest marginal likelihood.
CHOOSE_ROUGHNESS = 0.0


@dataclass(frozen=True)
class Warp(Stored, home="ppmsdr"):
    """Draws in the tails of the scores, so that a spline can follow the bulk of skewed rows.

    A distance r from the centre becomes asinh(r/radius), in the same direction.
    """

    centre: Floats
    radius: float

    @classmethod
    def of(cls, z: Floats) -> "Warp":
        """Centre the warp at the median of each score, and fit its radius to the rows."""
        n = z.shape[1]
        # This is np.median, which would take several times as long.
        parted = np.partition(z, n // 2)
        centre = (parted[:, n // 2] + parted[:, : n - n // 2].max(axis=1)) / 2

        squares = np.square(z - centre[:, None]).sum(axis=0)
        # Where most rows are tied at the centre, the others set the radius.
        squares = squares[squares > AT_CENTRE]
        middle = len(squares) // 2
        median_square = np.partition(squares, middle)[middle] if len(squares) else 1
        # The floor stops a tight bulk of rows from being blown up without limit.
        return cls(centre, WARP_RADIUS * max(median_square**0.5, 1e-3))

    def polar(self, z: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the offsets from the centre in radii, their lengths r, and asinh(r)/r."""
        offsets = (z - self.centre[:, None]) / self.radius
        r = np.sqrt(np.einsum("di,di->i", offsets, offsets) + AT_CENTRE)
        return offsets, r, np.arcsinh(r) / r

    def __call__(self, z: Floats) -> Floats:
        offsets, _, shrinkage = self.polar(z)
        return offsets * shrinkage


class Basis:
    """The terms of a smooth function at each row: 1, the scores z, and the spline's terms.

    The spline is Duchon's in the warped scores u, and has no bandwidth. Its terms are
    ``mixing @ |u − knots|³``, mixed so that its roughness is the sum of its squared coefficients.
    The knots lie at the `knot_rows`, or at so many rows that are spread out.
    """

    def __init__(self, z: Floats, knot_rows: Indices | int) -> None:
        d, n = z.shape
        self.z = z
        self.warp = Warp.of(z)
        offsets, self._r, self._shrinkage = self.warp.polar(z)
        self.u = np.multiply(offsets, self._shrinkage, order="C")
        self.knot_rows = (
            farthest_points(self.u, knot_rows) if isinstance(knot_rows, int) else knot_rows
        )
        self.knots = self.u.take(self.knot_rows, axis=1)
        self.mixing = whitened_spline_basis(self.knots)

        self.terms = np.empty((1 + d + len(self.mixing), n))
        self.terms[0] = 1
        self.terms[1 : d + 1] = z
        radial_sums(self.u, self.knots, self.mixing, cubed=True, out=self.terms[d + 1 :])

    def split(self, coefficients: Floats) -> tuple[Floats, Floats, Floats]:
        """Split coefficients (terms × outputs) into the intercept, the slopes and the spline's."""
        d = len(self.z)
        return coefficients[0], coefficients[1 : d + 1], coefficients[d + 1 :]

    def variances(self, covariance: Floats) -> Floats:
        """Return the variance of one output at each row, given that of its coefficients."""
        n_terms, n = self.terms.shape
        blocks = [self.terms[:, rows] for rows in chunks(n, n_terms)]
        return np.concatenate([np.einsum("ji,ji->i", covariance @ part, part) for part in blocks])

    def gradient(self, coefficients: Floats) -> Floats:
        """Differentiate each output by the scores at each row, as outputs × directions × rows."""
        _, slopes, of_spline = self.split(coefficients)
        by_u = self._spline_gradient(of_spline)
        # The warp scales a step across the radius by the shrinkage, and one along it by the slope
        # of asinh, which is 1/√(1 + r²).
        radial_slope = 1 / np.sqrt(1 + self._r**2)
        excess = (radial_slope - self._shrinkage) / (self._r * self._shrinkage) ** 2
        radial_part = np.einsum("adi,di->ai", by_u, self.u) * excess
        by_z = (by_u * self._shrinkage + radial_part[:, None] * self.u) / self.warp.radius
        return slopes.T[:, :, None] + by_z

    def _spline_gradient(self, coefficients: Floats) -> Floats:
        """Differentiate Σₖ cₖ·|u − knotₖ|³ by u, which gives Σₖ 3cₖ·|u − knotₖ|·(u − knotₖ)."""
        d, n = self.z.shape
        n_knots = len(self.knot_rows)
        factors = 3 * coefficients.T @ self.mixing
        # One pass over the distances sums them against 1 and against each coordinate of the knots.
        multipliers = np.multiply(factors[:, None], [np.ones(n_knots), *self.knots], order="C")
        sums = np.empty((len(factors), 1 + d, n))
        radial_sums(
            self.u,
            self.knots,
            multipliers.reshape(-1, n_knots),
            cubed=False,
            out=sums.reshape(-1, n),
        )
        return sums[:, :1] * self.u - sums[:, 1:]


class Prior(NamedTuple):
    """The precisions of the independent normal priors on a smooth function's coefficients."""

    of_slopes: float
    roughness: float  # the precision of the spline's coefficients


@dataclass(frozen=True)
class Smooth:
    """The normal approximation to the posterior of one part's coefficients."""

    coefficients: Floats  # terms × outputs
    precisions: Floats  # of their prior, flattened
    root: Floats  # the Cholesky factor of the posterior's precision
    log_volume: float  # twice the log of the prior's volume over the posterior's
    next_prior: Prior  # a better precision for the slopes, and the roughness that was used

    @cached_property
    def covariance(self) -> Floats:
        return inverse_from_root(self.root.copy())

    @property
    def df(self) -> float:
        """The effective degrees of freedom."""
        return float(np.sum(1 - self.precisions * self.covariance.diagonal()))

    def penalty(self, coefficients: Floats) -> float:
        """Return minus twice the log prior of some coefficients, but for a constant."""
        return float(self.precisions @ np.square(coefficients).ravel())


def scoring_step(
    basis: Basis, axes: Floats, information: Floats, score: Floats, eta: Floats, prior: Prior
) -> Smooth:
    """Take one step of penalised Fisher scoring from the outputs η.

    `score` and `information` are the weighted derivatives there, and `axes` the likelihood's.
    """
    n_outputs = len(eta)
    n_linear = (1 + len(basis.z)) * n_outputs
    gram, coefficients = normal_equations(basis.terms, axes, information, score, eta)
    # This overwrites the right side of the equations with their solution.
    precisions, root, log_volume, slopes_df = solve_with_priors(
        gram, coefficients, n_outputs, n_linear, *prior
    )

    # MacKay's step towards the precision with the most evidence is df/‖slopes‖². The 1e-12 allows
    # for slopes that are all 0.
    slopes = coefficients[n_outputs:n_linear]
    precision = slopes_df / float(slopes @ slopes + 1e-12)
    precision = min(max(precision, LEAST_PRECISION), MOST_PRECISION)
    next_prior = Prior(precision, roughness=precisions[-1])
    return Smooth(coefficients.reshape(-1, n_outputs), precisions, root, log_volume, next_prior)
