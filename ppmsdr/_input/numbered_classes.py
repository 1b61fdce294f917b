"""Decides whether the whole numbers in y are labels of classes, or counts or ratings."""

import numpy as np
from scipy.special import chdtri

from .._types import Floats, Indices
from .arrays import chunks, group_sums
from .copies import find_copies
from .factors import NUMBERED_CLASS_ROWS
from .matrix import CodedMatrix
from .scaling import mean_filled, standardised
from .units import SamplingUnits

# With more different numbers than this, y is not classes.
MAX_NUMBERED_CLASSES = 30
# A column has a say only if its means differ among the values of y at this level, over all columns.
SCREENING_LEVEL = 0.01
# Of those columns, at most so many with the clearest differences are used.
MAX_SCREENED_COLUMNS = 200
# The numbers are labels if their order leaves this share of those differences unexplained, and if
# in some column the failure is significant at this level.
UNORDERED_SHARE = 0.1
UNORDERED_LEVEL = 1e-4
# A standardised cell is clipped here, so that no outlier decides the mean of a small class.
CELL_LIMIT = 3
# With fewer values of y than this, a parabola would explain any means.
PARABOLA_VALUES = 5


def are_class_labels(y: Floats, x: CodedMatrix, units: SamplingUnits) -> bool:
    """Decide whether a numeric y holds classes.

    Two numbers are classes, and so are three whole numbers that repeat. Up to 30 are classes only
    if the means of x clearly do not follow their order.
    """
    # The first rows show that most y are measurements, without sorting all of them.
    if len(set(y[:100].tolist())) > MAX_NUMBERED_CLASSES:
        return False
    values, codes = np.unique(y, return_inverse=True)
    if len(values) <= 2:
        return True
    if len(values) > MAX_NUMBERED_CLASSES or (values % 1).any():
        return False

    copies = find_copies(x.with_level_codes(), y)
    records = codes if copies is None else codes[np.unique(copies, return_index=True)[1]]
    n_rare = np.count_nonzero(np.bincount(records) < NUMBERED_CLASS_ROWS)
    if n_rare > len(values) / 2:
        return False
    if len(values) == 3:
        return True

    if not units.is_clustered:
        units = units.with_clusters(copies)
    # A sparse level has too few rows to say.
    return x.dense.size > 0 and _defies_order(x.dense, codes, units.effective_weights)


def _defies_order(x: Floats, codes: Indices, weights: Floats) -> bool:
    """Test whether the means of x neither rise, fall nor bend smoothly from value to value of y.

    For a standardised column, the sum of squares between k values of y is about χ² on k − 1 degrees
    of freedom. What the best ordered curve leaves of it is referred to χ² on k − 2.
    """
    n, p = x.shape
    sizes = np.bincount(codes, weights)
    df = len(sizes) - 1
    sums = np.vstack([_clipped_sums(x[:, columns], codes, weights) for columns in chunks(p, n)])
    sums -= np.outer(sums.sum(axis=1), sizes / sizes.sum())
    between = np.square(sums) @ (1 / sizes)

    clearest = np.argsort(-between)[:MAX_SCREENED_COLUMNS]
    clearest = clearest[between[clearest] > chdtri(df, SCREENING_LEVEL / p)]
    between = between[clearest]
    unexplained = between - _explained_by_order(sums[clearest], sizes)

    is_significant = (unexplained > chdtri(df - 1, UNORDERED_LEVEL / p)).any()
    # Each sum of squares is counted beyond its degrees of freedom, which chance alone would give.
    is_large = (unexplained - df + 1).sum() > UNORDERED_SHARE * (between - df).sum()
    return bool(is_significant and is_large)


def _clipped_sums(x: Floats, codes: Indices, weights: Floats) -> Floats:
    """Sum the standardised columns within each value of y, as columns × values. A gap is 0."""
    scaled, _, _ = standardised(mean_filled(x), weights / weights.mean())
    return group_sums(scaled.clip(-CELL_LIMIT, CELL_LIMIT).T, codes, weights)


def _explained_by_order(sums: Floats, sizes: np.ndarray) -> Floats:
    """Return each column's sum of squares under the best rising, falling or parabolic curve."""
    rising = np.square(_isotonic_means(sums, sizes)) @ sizes
    falling = np.square(_isotonic_means(-sums, sizes)) @ sizes
    explained = np.maximum(rising, falling)
    if len(sizes) >= PARABOLA_VALUES:
        roots = np.sqrt(sizes)
        midranks = sizes.cumsum() - sizes / 2
        parabolas, _ = np.linalg.qr(roots[:, None] * np.vander(midranks, 3))
        explained = np.maximum(explained, np.square(sums / roots @ parabolas).sum(axis=1))
    return explained


def _isotonic_means(sums: Floats, sizes: np.ndarray) -> Floats:
    """Fit increasing means to each row of sums/sizes, by least squares.

    The fit at k is the maximum over a ≤ k of the minimum over b ≥ k of the mean from a to b.
    """
    running_sums = np.c_[np.zeros(len(sums)), sums.cumsum(axis=1)]
    running_sizes = np.r_[0, sizes.cumsum()]
    fitted = np.full(sums.shape, -np.inf)
    for a in range(len(sizes)):
        sums_from_a = running_sums[:, a + 1 :] - running_sums[:, [a]]
        # A tiny weight can vanish in a running sum, and 1e-300 keeps the division defined.
        sizes_from_a = running_sizes[a + 1 :] - running_sizes[a] + 1e-300
        means = sums_from_a / sizes_from_a
        least_means = np.minimum.accumulate(means[:, ::-1], axis=1)[:, ::-1]
        np.maximum(fitted[:, a:], least_means, out=fitted[:, a:])
    return fitted
