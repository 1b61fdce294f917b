"""Score tests of each block by itself, which hold under any weights, tails and clusters."""

import numpy as np
from scipy.special import chdtrc, erfc

from ..._input.arrays import group_sums
from ..._input.matrix import CodedMatrix
from ..._input.units import SamplingUnits
from ..._types import Floats, Mask
from .selection import Blocks


def score_test_p_values(
    x: CodedMatrix, blocks: Blocks, residuals: Floats, units: SamplingUnits, shares: Floats
) -> Floats:
    """Test each block for an association with some residuals (outputs × rows).

    A column's score is Σ wᵢ·xᵢ·rᵢ, and its variance comes from the terms' sums within the units.
    The residuals divide the level by their `shares`, as in Bonferroni's method, so a block's
    p-value is the least of its p-values over their shares.
    """
    n = x.n_rows
    equal_shares = np.full(n, 1 / n)
    if np.ptp(units.weights):
        # The weighted residuals sum to 0, so no shift of a column changes its score. The floor on
        # the variance below is that under a permutation of the rows, which needs the plain mean.
        x = x.centred(equal_shares)
    column_variances = x.squared.cross(equal_shares)

    terms = residuals * units.weights
    if units.is_clustered:
        variances = np.array([x.cluster_squares(row, units.clusters) for row in terms])
    else:
        variances = x.squared.cross(np.square(terms)).T
    # Where a rare value of x misses a rare value of y, the terms understate their variance.
    if_independent = np.outer(np.square(terms).sum(axis=1), column_variances)
    variances = np.maximum(variances, if_independent)

    # A squared score over its variance cannot exceed the number of units, so over that number it is
    # like an r². With m units, Bartlett's −(m − 1.5)·log(1 − r²) is χ². The two small
    # constants allow for a constant column and for r² = 1.
    r_squared = np.square(x.cross(terms).T) / (variances + 1e-300) / units.count
    by_column = (1.5 - units.count) * np.log1p(-r_squared.clip(max=1 - 1e-9))

    # The statistics of a factor's levels overlap, so their sum is scaled to its degrees of freedom.
    n_varying = np.bincount(blocks.owners, column_variances > 0)
    statistics = group_sums(by_column, blocks.owners)
    statistics *= blocks.df / n_varying.clip(min=1)

    # For one degree of freedom erfc gives the same as chdtrc, many times faster.
    p_values = erfc(np.sqrt(statistics / 2))
    has_more_df = blocks.df > 1
    p_values[:, has_more_df] = chdtrc(blocks.df[has_more_df], statistics[:, has_more_df])
    return (p_values / shares[:, None]).min(axis=0)


def discoveries(p_values: Floats, n_tests: int, rate: float) -> Mask:
    """Find the tests that pass Benjamini and Hochberg's procedure at this false discovery rate.

    That there are any is Simes's test of a signal.
    """
    ascending = np.sort(p_values)
    limits = rate * np.arange(1, len(p_values) + 1) / max(n_tests, 1)
    largest_passing = ascending[ascending <= limits].max(initial=-1)
    return p_values <= largest_passing
