"""The caps beyond which a cell is an outlier. A weight is a number of rows."""

import math
from typing import Any

import numpy as np

from .._types import Floats, Mask
from .arrays import chunks

# The bulk of a column lies between the quantiles that leave this share in each tail.
TAIL = 0.02
# Fewer rows than this cannot show what an outlier is.
MIN_ROWS_TO_CAP = 20


def order_statistics(x: Floats, ranks: Any, weights: Floats | None) -> Floats:
    """Return the values with some ranks, counted from 1, in a vector or in each column."""
    if x.ndim == 2:
        n, p = x.shape
        parts = chunks(p, n)
        if len(parts) > 1:
            return np.hstack([order_statistics(x[:, part], ranks, weights) for part in parts])
    if weights is None:
        ascending = np.array(x.T, order="C")  # Contiguous columns sort far faster.
        ascending.sort()
        return ascending[..., np.asarray(ranks, dtype=np.intp) - 1].T

    order = np.argsort(x, axis=0)
    # The 1e-9 lets a sum of weights reach a whole number despite its rounding.
    highest_ranks = weights[order].cumsum(axis=0) + 1e-9
    n_below = np.array([(highest_ranks < rank).sum(axis=0) for rank in ranks])
    rows = np.take_along_axis(order, n_below.clip(max=len(x) - 1), axis=0)
    return np.take_along_axis(x, rows, axis=0)


def caps(x: Floats, weights: Floats | None) -> Floats:
    """Return the lowest and the highest value that is no outlier, for a vector or for each column.

    An outlier lies further outside the bulk than the bulk is wide. There are none if the bulk is
    one value.
    """
    n = len(x) if weights is None else int(weights.sum())
    n_in_tail = math.ceil(TAIL * (n - 1))  # It is rounded inwards, so that an outlier has no say.
    low, high = order_statistics(x, [1 + n_in_tail, n - n_in_tail], weights)
    width = np.where((high > low) & (n >= MIN_ROWS_TO_CAP), high - low, np.inf)
    return np.array([low - width, high + width])


def tail_caps(x: Floats, weights: Floats | None) -> Floats:
    """Return caps that leave a long tail whole, for each column.

    Each value that the rule of `caps` admits becomes the new end of the bulk. So these caps catch
    only cells beyond a gap, such as typing errors and codes for a missing value.
    """
    bounds = caps(x, weights)
    has_outliers = (x.min(axis=0) < bounds[0]) | (x.max(axis=0) > bounds[1])
    for j in np.flatnonzero(has_outliers):
        lowest, highest = bounds[:, j]
        width = (highest - lowest) / 3  # The bulk is the middle third of the range of the caps.
        low = lowest + width
        high = highest - width
        bounds[0, j] = -_extended_cap(-x[:, j], -lowest, -high, -low)
        bounds[1, j] = _extended_cap(x[:, j], highest, low, high)
    return bounds


def gross_errors(x: Floats, weights: Floats | None) -> Mask:
    """Find the cells beyond the `tail_caps`, in columns that may have gaps."""
    low, high = tail_caps(median_filled(x), weights)
    return (x < low) | (x > high)


def median_filled(x: Floats) -> Floats:
    """Give each gap the middle observed value of its column, so that it makes no outlier.

    An empty column gets 0.
    """
    is_missing = np.isnan(x)
    columns = np.flatnonzero(is_missing.any(axis=0))
    n_observed = len(x) - is_missing[:, columns].sum(axis=0)
    ascending = np.sort(x[:, columns], axis=0)  # NaN sorts last.
    medians = np.zeros(x.shape[1])
    medians[columns] = ascending[n_observed // 2, np.arange(len(columns))]
    return np.where(is_missing, np.nan_to_num(medians), x)


def _extended_cap(column: Floats, cap: float, low: float, high: float) -> float:
    """Move the upper cap of the bulk (low, high) outwards, until a value lies beyond it."""
    middle = (low + high) / 2
    tail = np.sort(column[column > 2 * middle - low])  # the values above the bulk
    # This is the cap before each value of the tail is admitted, and after the last.
    running_caps = np.r_[cap, 2 * tail - low]
    is_beyond = np.r_[tail, np.inf] > running_caps
    return running_caps[is_beyond.argmax()]
