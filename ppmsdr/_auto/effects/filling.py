"""Fills the gaps of a design, each with its linear regression on all other cells of its row.

What such a fill misses is uncorrelated with every cell that the row has. So it adds noise to a
least-squares fit, and no bias.
"""

import numpy as np

from ..._input.arrays import chunks
from ..._input.scaling import mean_filled, standardised
from ..._types import Floats, Indices, Mask
from .least_squares import Absorbed

MAX_FILLING_ROUNDS = 30
# The fills have settled once they move by this share of the standard error of a mean.
SETTLED_FILLS = 0.1
# This is added to each variance, since some columns may determine others.
FILLING_RIDGE = 1e-8


def filled_by_regression(values: Floats, absorbed: Absorbed) -> Floats:
    """Fill the gaps of some columns, with means and covariances from the EM algorithm.

    Each level of an absorbed factor has its own means.
    """
    is_missing = np.isnan(values)
    if not is_missing.any():
        return values
    roots = absorbed.roots
    shares = roots[:, 0] ** 2 / len(values)
    Z, mean, spread = standardised(mean_filled(values), roots[:, 0] ** 2)
    batches = _batches(is_missing)

    # A fill varies less than the true value, by the covariance of its error.
    error_covariance = np.diag(shares @ is_missing)
    ridge = FILLING_RIDGE * np.eye(Z.shape[1])
    for _ in range(MAX_FILLING_ROUNDS):
        deviations = absorbed.residuals((Z - shares @ Z) * roots)
        covariance = deviations.T @ deviations / len(Z) + error_covariance + ridge
        precision = np.linalg.inv(covariance)
        gradients = deviations @ precision / roots

        before = Z[is_missing]
        error_covariance = np.zeros_like(precision)
        for batch in batches:
            error_covariance += batch.fill(Z, precision, gradients, shares)
        if np.square(Z[is_missing] - before).mean() < SETTLED_FILLS**2 / len(Z):
            break
    return np.where(is_missing, mean + spread * Z, values)


class _GapBatch:
    """Some rows with equally many gaps. Those with the same pattern of gaps share their work."""

    def __init__(self, rows: Indices, is_missing: Mask) -> None:
        self.rows = rows[:, None]
        self.columns = np.nonzero(is_missing[rows])[1].reshape(len(rows), -1)
        self.patterns, pattern_of_row = np.unique(self.columns, axis=0, return_inverse=True)
        self.pattern_of_row = pattern_of_row.ravel()

    def fill(self, Z: Floats, precision: Floats, gradients: Floats, shares: Floats) -> Floats:
        """Move the gaps m of these rows of Z to their regressions, and return their errors' part.

        With the precision K and a row's deviations z, the errors have the covariance (K_mm)⁻¹, and
        the step is −(K_mm)⁻¹·(K·z)_m. The `gradients` are K·z.
        """
        pairs = self.patterns[:, :, None] * len(precision) + self.patterns[:, None]
        errors = np.linalg.inv(precision.ravel()[pairs])
        cells = (self.rows, self.columns)
        Z[cells] -= np.einsum("imk,ik->im", errors[self.pattern_of_row], gradients[cells])

        pattern_shares = np.bincount(self.pattern_of_row, shares[self.rows[:, 0]])
        weighted = errors * pattern_shares[:, None, None]
        sums = np.bincount(pairs.ravel(), weighted.ravel(), precision.size)
        return sums.astype(float).reshape(precision.shape)


def _batches(is_missing: Mask) -> list[_GapBatch]:
    n_gaps = is_missing.sum(axis=1)
    batches = []
    for count in np.unique(n_gaps[n_gaps > 0]):
        rows = np.flatnonzero(n_gaps == count)
        batches += [_GapBatch(rows[part], is_missing) for part in chunks(len(rows), count**2)]
    return batches
