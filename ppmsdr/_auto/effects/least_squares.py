"""Weighted least squares, in which wide factors are projected out and get no slopes."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import csr_array, hstack

from ..._input.factors import indicators
from ..._input.matrix import CodedMatrix
from ..._input.scaling import standardised_matrix
from ..._input.units import SamplingUnits
from ..._types import Floats, Indices
from .leverage import NEGLIGIBLE

# A mixture of standardised columns is constant if its variance is below this.
ALIASED_VARIANCE = 1e-10
# A slope is determined if no more than this share of it lies in such mixtures.
ALIASED_SHARE = 1e-4


def rounding_variances(outcomes: Floats) -> Floats:
    """Return for each outcome a variance above that of the rounding errors of an exact fit.

    No error is taken to be smaller, or a y without noise would show effects in its last digits.
    """
    return NEGLIGIBLE**2 * np.square(outcomes).mean(axis=0) + 1e-100  # An outcome may be constant.


class Absorbed:
    """The weights of the rows, and the factors whose levels are projected out."""

    def __init__(self, units: SamplingUnits, factors: Sequence[Indices] = ()) -> None:
        self.units = units
        self.factors = factors
        self.roots = np.sqrt(units.weights / units.weights.mean())[:, None]
        if factors:
            levels = [indicators(codes, codes.max() + 1) * self.roots for codes in factors]
            self._levels = csr_array(hstack(levels))
            gram = (self._levels.T @ self._levels).toarray()
            # Two factors share a constant, which a trace of a ridge divides between them. The
            # 1e-100 is for a level that has no row.
            np.fill_diagonal(gram, gram.diagonal() * (1 + ALIASED_VARIANCE) + 1e-100)
            self._cholesky = cho_factor(gram.T, overwrite_a=True, check_finite=False)

    def residuals(self, weighted: Floats) -> Floats:
        """Return what the factors leave of columns that have been multiplied by the `roots`."""
        if not self.factors:
            return weighted
        means = cho_solve(self._cholesky, self._levels.T @ weighted, check_finite=False)
        return weighted - self._levels @ means


class LeastSquares:
    """The projection on some columns x, an intercept, and the levels of any absorbed factors.

    All that it takes and gives has its rows multiplied by the roots of the weights, except x.
    """

    def __init__(self, x: Floats, absorbed: Absorbed) -> None:
        self.absorbed = absorbed
        roots = absorbed.roots
        copy = CodedMatrix(np.c_[x, roots])  # Its last column becomes the intercept.
        scaled, _, spread = standardised_matrix(copy, roots[:, 0] ** 2, in_place=True)
        design = scaled.dense
        design[:, -1] = 1
        design *= roots
        design = absorbed.residuals(design)

        variances, mixtures = np.linalg.eigh(design.T @ design / len(x))
        varies = variances > ALIASED_VARIANCE
        whitening = mixtures[:, varies] / np.sqrt(len(x) * variances[varies])
        self.basis = design @ whitening  # orthonormal
        self.is_estimable = np.square(mixtures[:-1, ~varies]).sum(axis=1) < ALIASED_SHARE
        self._to_slopes = whitening[:-1] / np.where(spread > 0, spread, 1)[:-1, None]

    def residuals(self, weighted: Floats) -> Floats:
        weighted = self.absorbed.residuals(weighted)
        return weighted - self.basis @ (self.basis.T @ weighted)

    def influence(self) -> Floats:
        """Return W = X·(XᵀX)⁻¹, as rows × the columns of x. The slopes of a response y are Wᵀy."""
        return (self._to_slopes @ self.basis.T).T
