"""Inverse regression: the canonical correlations of the columns with functions F of y.

It counts directions rightly only if the columns are normal given y. It also serves where classes
have more directions than the forward model can try one by one. F is functions × rows, and its rows
are uncorrelated and have variance 1.
"""

import numpy as np
import pandas as pd
from scipy.special import chdtri

from ..._input.arrays import group_sums
from ..._input.data import Data
from ..._input.scaling import whitener
from ..._kernels.forward.radial import farthest_points
from ..._types import Floats, Indices
from .. import budgets
from ..families.base import Family
from ..model.forward import IndexFit
from .criterion import Criterion
from .directions import Directions, no_directions
from .linear import LinearFits

# This is the chance that a direction is counted, or that normal columns are doubted, in error.
INVERSE_LEVEL = 1e-3
# More columns than this have too many third moments to be tested for normality.
MAX_TESTED_COLUMNS = 20
# The predictors and the variates are chosen in turn at most so often.
ALTERNATIONS = 3


def of_normal_columns(criterion: Criterion, family: Family, fit: IndexFit) -> Directions | None:
    """Find more directions than a forward fit has, if its columns are normal given y.

    The means of such columns can show a direction that adds too little to the forward likelihood.
    """
    if len(fit.columns) > MAX_TESTED_COLUMNS:
        return None
    F = family.functions(criterion.data.target)
    if F is None:
        return None
    linear = criterion.linear
    directions, variates = _canonical_directions(linear, F, fit.columns, d=None)
    if directions.d <= fit.d or not _are_normal_given(linear, F, fit.columns):
        return None
    directions = _select(linear, F, variates, criterion.blocks.of(fit.columns), d=None)
    return directions if _are_normal_given(linear, F, directions.columns) else None


def of_classes(criterion: Criterion, family: Family, d: int | None) -> Directions:
    """Find d directions that part the means of the classes, or as many as the rows show."""
    F = family.functions(criterion.data.target)
    assert F is not None
    blocks = criterion.blocks
    kept = np.flatnonzero(blocks.is_kept & (blocks.df > 0))
    return _select(criterion.linear, F, F, kept, d)


def with_fewer_classes(criterion: Criterion, directions: Directions) -> Data:
    """Keep the rows of as many classes as the forward model can take.

    Leaving out classes creates no new direction. Half of those that stay have the mean scores that
    lie furthest apart, if there is any signal, and the others are the largest.
    """
    data = criterion.data
    codes = pd.factorize(data.y)[0]
    sizes = np.bincount(codes)
    if len(sizes) <= budgets.SEARCH_CLASSES:
        return data
    preferred = np.argsort(-sizes, kind="stable")
    if criterion.screened.is_associated.any() and directions.d:
        means = group_sums(directions.scores(data).T, codes) / sizes
        far_apart = farthest_points(np.ascontiguousarray(means), budgets.SEARCH_CLASSES // 2)
        preferred = np.r_[far_apart, preferred[~np.isin(preferred, far_apart)]]
    return data.take(np.flatnonzero(np.isin(codes, preferred[: budgets.SEARCH_CLASSES])))


def _select(
    linear: LinearFits, F: Floats, variates: Floats, inside: Indices, d: int | None
) -> Directions:
    """Choose in turn the predictors that explain some variates, and the variates that they explain.

    It ends once the number of variates stays the same.
    """
    directions = no_directions()
    no_scores = F[:0]
    for _ in range(ALTERNATIONS):
        start = linear.regression(variates, no_scores, inside)
        if start is None:
            break
        inside = linear.blocks.of(start.columns)
        n_before = len(variates)
        directions, variates = _canonical_directions(linear, F, start.columns, d)
        if len(variates) == n_before:
            break
    return directions


def _canonical_directions(
    linear: LinearFits, F: Floats, columns: Indices, d: int | None
) -> tuple[Directions, Floats]:
    """Return the first canonical directions of some columns, and their variates of F.

    With s columns and r functions, a canonical correlation ρ gains −(n − (s + r + 3)/2)·log(1 −
    ρ²). Without d, Bartlett's test counts them: all but the first k gain χ² on (s − k)(r − k) by
    chance.
    """
    whitening = whitener(linear.covariances(columns))
    correlations = whitening.T @ linear.x.products(columns, linear.shares, F)
    left, rho, right = np.linalg.svd(correlations, full_matrices=False)
    s, r = correlations.shape
    # The limits keep both the gains and the standard errors finite.
    rho_squared = (rho**2).clip(1e-12, 1 - 1e-12)
    n = max(linear.n - (s + r + 3) / 2, 1)
    gains = -n * np.log1p(-rho_squared)

    if d is None:
        k = np.arange(len(rho))
        passes = gains[::-1].cumsum()[::-1] > chdtri((s - k) * (r - k), INVERSE_LEVEL)
        d = max(int(np.count_nonzero(np.logical_and.accumulate(passes))), 1)
    d = min(d, len(rho))
    B = whitening @ left[:, :d]

    # Each direction errs towards those that were left out, as a regression on its variate does.
    of_left_out = np.square(whitening).sum(axis=1) - np.square(B).sum(axis=1)
    se = np.sqrt(np.outer(of_left_out.clip(min=0), (1 / rho_squared[:d] - 1) / n))

    inside = linear.blocks.of(columns)
    thresholds = [linear.thresholds.total(inside, count) for count in range(1, d + 1)]
    criterion = np.r_[0, gains[:d].cumsum() - thresholds]
    return Directions(columns, B, se, gains[:d], criterion, "inverse regression"), right[:d] @ F


def _are_normal_given(linear: LinearFits, F: Floats, columns: Indices) -> bool:
    """Test whether what F leaves of some columns is symmetric, short-tailed and of one covariance.

    Symmetry is Mardia's test of skewness. The covariance is tested in the same way, by the third
    moments with F. The tails are tested by each column's kurtosis.
    """
    if not 0 < len(columns) <= MAX_TESTED_COLUMNS:
        return False
    n = linear.n
    shares = linear.shares
    residuals = linear.residuals(linear.x.column_vectors(columns), F)
    whitened = linear.whitening(residuals).T @ residuals
    s = len(whitened)
    pairs = (whitened[:, None] * whitened * shares).reshape(-1, len(shares))

    skewness = n / 6 * np.square(pairs @ whitened.T).sum()
    is_symmetric = skewness < chdtri(s * (s + 1) * (s + 2) / 6, INVERSE_LEVEL)
    heterogeneity = n / 2 * np.square(pairs @ F.T).sum()
    is_homogeneous = heterogeneity < chdtri(s * (s + 1) / 2 * len(F), INVERSE_LEVEL)

    # F may explain a column wholly, hence the 1e-300.
    kurtosis = residuals**4 @ shares / (np.square(residuals**2 @ shares) + 1e-300) - 3
    # A sample's kurtosis has a longer tail than χ² allows, so its limit is doubled.
    limit = 2 * chdtri(1, INVERSE_LEVEL / len(residuals))
    is_short_tailed = n / 24 * np.square(kurtosis).max() < limit
    return bool(is_symmetric and is_homogeneous and is_short_tailed)
