"""Means, spreads, quantiles, caps and whitening of columns. A weight is a number of rows."""

import math
from typing import Any

import numpy as np
from scipy.special import ndtri

from .._types import Floats
from .arrays import chunks
from .coded import CodedTable, elementwise, squares
from .table import Columns

# A cell is an outlier if it lies further outside these quantiles of its column than they lie apart.
TAIL = 0.02
MIN_ROWS_TO_CAP = 20


def centred(
    x: Floats, weights: Floats | None = None, in_place: bool = False
) -> tuple[Floats, Floats]:
    """x less the mean of each column, and that mean."""
    # Measuring from the first row keeps digits, and makes a constant column exactly 0.
    first = x[0].copy()
    deviations = np.subtract(x, first, out=x if in_place else None)
    offset = deviations.mean(axis=0) if weights is None else weights @ deviations / weights.sum()
    deviations -= offset
    return deviations, first + offset


def mean_filled(x: Floats) -> Floats:
    """Each gap takes the mean of its column, or 0 if that is empty."""
    if not (counts := (gaps := np.isnan(x)).sum(axis=0)).any():
        return x
    means = elementwise(np.where, gaps, 0, x).sum(axis=0) / (len(x) - counts).clip(min=1)
    return elementwise(np.where, gaps, means, x)


def standardised(
    x: Floats, weights: Floats | None = None, columns: Columns | None = None, in_place: bool = False
) -> tuple[Floats, Floats, Floats]:
    """x in `units` from its mean, then its mean and standard deviation. A constant becomes 0."""
    scaled, mean = centred(x, weights, in_place)
    spread = np.sqrt(
        squares(scaled, 0, weights) / ((len(x) if weights is None else weights.sum()) - 1)
    )
    scaled /= units(spread, columns)
    return scaled, mean, spread


def units(spread: Floats, columns: Columns | None) -> Floats:
    """Each column's spread, or 1 if it has none.

    The levels of a factor share a unit, in which its contrasts have variance 1 on average. So a
    rare level is not blown up, and two levels act as one 0/1 column does.
    """
    if columns and columns.levels:
        shared = np.sqrt(columns.total(np.square(spread)) / freedom(spread, columns))
        spread = np.where(columns.is_level, shared[columns.owners], spread)
    return np.where(spread > 0, spread, 1)


def freedom(spread: Floats, columns: Columns) -> Floats:
    """The free slopes of each predictor: 1, or one fewer than a factor's levels that occur."""
    return np.maximum(columns.total(spread > 0) - 1, 1)


def order_statistics(x: Floats, places: Any, weights: Floats | None) -> Floats:
    """The values at some places, counted from 1, of each sorted column or of a vector."""
    if x.ndim == 2 and len(parts := chunks(x.shape[1], len(x))) > 1:
        return np.hstack([order_statistics(x[:, part], places, weights) for part in parts])
    if weights is None:
        ordered = np.array(x.T, order="C")
        ordered.sort()
        return ordered[..., np.asarray(places, dtype=np.intp) - 1].T
    order = np.argsort(x, axis=0)
    reached = weights[order].cumsum(axis=0) + 1e-9
    ranks = np.minimum([(reached < place).sum(axis=0) for place in places], len(x) - 1)
    return np.take_along_axis(x, np.take_along_axis(order, ranks, 0), 0)


def caps(x: Floats, weights: Floats | None) -> Floats:
    """The lowest and the highest value that is not an outlier, for each column or for a vector."""
    if isinstance(x, CodedTable):
        bounds = np.outer([-np.inf, np.inf], np.ones(x.shape[1]))
        bounds[:, ~x.is_wide] = caps(x.dense, weights)
        return bounds
    n = len(x) if weights is None else int(weights.sum())
    inset = math.ceil(TAIL * (n - 1))  # rounded inwards, so that an outlier has no say
    low, high = order_statistics(x, [1 + inset, n - inset], weights)
    width = np.where((high > low) & (n >= MIN_ROWS_TO_CAP), high - low, np.inf)
    return np.array([low - width, high + width])


def normal_scores(sizes: Any) -> Floats:
    """Those of some ordered values, given how many rows have each."""
    return ndtri(((sizes.cumsum() - sizes / 2) / sizes.sum()).clip(1e-12, 1 - 1e-12))


def whitener(gram: Floats, tolerance: float = 1e-10) -> Floats:
    """W with Wᵀ·gram·W = I. It drops eigenvalues below `tolerance` times the largest."""
    values, vectors = np.linalg.eigh(gram)
    kept = values > tolerance * values.max(initial=0)
    return vectors[:, kept] / np.sqrt(values[kept])


def tail_caps(x: Floats, weights: Floats | None) -> Floats:
    """Caps that leave a long tail whole: the rule is repeated with each value that it admits.

    So they catch only cells beyond a gap, such as typing errors and codes for a missing value.
    """
    bounds = caps(x, weights)
    for j in np.flatnonzero((x.min(axis=0) < bounds[0]) | (x.max(axis=0) > bounds[1])):
        low, high = bounds[:, j] + np.array([1, -1]) * np.ptp(bounds[:, j]) / 3
        for side, sign, opposite in ((0, -1, high), (1, 1, low)):
            tail = np.sort(sign * x[sign * x[:, j] > sign * (low + high - opposite), j])
            reach = np.r_[sign * bounds[side, j], 2 * tail - sign * opposite]
            bounds[side, j] = sign * reach[np.argmax(np.r_[tail, np.inf] > reach)]
    return bounds
