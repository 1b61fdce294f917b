"""The error that the slopes inherit from the regressions that fill the gaps.

Such a regression is estimated on the rows that have the cell. Its error is common to all rows that
lack it, so it shifts the slopes of the other columns, and no residual of y shows that.
"""

from dataclasses import replace

import numpy as np

from ..._types import Floats, Indices
from .design import Regressors
from .least_squares import ALIASED_SHARE
from .robust import FillError, Regression


def with_fill_errors(fit: Regression, design: Regressors, influence: Floats) -> Regression:
    """Allow for the fills of the selected variables. `influence` is that of all slopes of the fit.

    The other variables have too small a part in y for their fills to matter.
    """
    errors = []
    for k, variable in enumerate(design.variables):
        gaps = np.flatnonzero(np.isnan(design.given[:, variable.slots[0]]))
        if len(gaps) and variable.is_selected and variable.is_leading:
            slots = np.r_[variable.value_slots, design.bend_slots(k)]
            own_influence = influence[:, slots[fit.ols.is_estimable[slots]]]
            variances = _missed_variances(fit, own_influence, len(gaps))
            errors.append(FillError(_sensitivity(fit.ols.basis, gaps), variances))
    return replace(fit, fill_errors=tuple(errors))


def _missed_variances(fit: Regression, own_influence: Floats, n_gaps: int) -> Floats:
    """Estimate the variance of what a fill misses of a variable's part in each outcome.

    The influences of its slopes span what all other columns leave of it. The outcomes' noise has a
    part in that span too, which is taken off.
    """
    own_basis, _ = np.linalg.qr(own_influence)
    sums_of_squares = np.square(own_basis.T @ fit.outcomes).sum(axis=0)
    sums_of_squares -= own_basis.shape[1] * fit.variances
    return sums_of_squares.clip(min=0) / max(fit.residual_df - n_gaps, 1)


def _sensitivity(basis: Floats, gaps: Indices) -> Floats:
    """Return R, with RᵀR = S·(I − S)⁻¹·S, where S is the gaps' part of the basis's Gram matrix.

    I − S is the information of the other rows about the fill's coefficients. A mixture of columns
    that is 0 in all those rows, as the gaps' own flag is, has no coefficient.
    """
    _, singular_values, axes = np.linalg.svd(basis[gaps], full_matrices=False)
    shares = singular_values**2
    is_seen = 1 - shares > ALIASED_SHARE
    shares = shares[is_seen, None]
    return axes[is_seen] * shares / np.sqrt(1 - shares)
