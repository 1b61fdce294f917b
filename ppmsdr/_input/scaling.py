"""Means, spreads, normal scores and whitening of columns. A weight is a number of rows."""

import numpy as np
from scipy.special import ndtri

from .._types import Floats
from .columns import Columns
from .matrix import CodedMatrix


def centred(x: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """Return a vector or a matrix less the mean of each column, and that mean."""
    # Measuring from the first row keeps digits, and makes a constant column exactly 0.
    first = x[0]
    deviations = x - first
    offset = deviations.mean(axis=0) if weights is None else weights @ deviations / weights.sum()
    deviations -= offset
    return deviations, first + offset


def standardised(x: Floats, weights: Floats | None = None) -> tuple[Floats, Floats, Floats]:
    """Return the standard scores of each column, then its mean and its standard deviation.

    A constant column becomes 0.
    """
    scaled, mean, spread = standardised_matrix(CodedMatrix(x), weights)
    return scaled.dense, mean, spread


def standardised_matrix(
    x: CodedMatrix,
    weights: Floats | None = None,
    columns: Columns | None = None,
    in_place: bool = False,
) -> tuple[CodedMatrix, Floats, Floats]:
    """Do as `standardised` does, but divide by the `units` of these columns if they are given."""
    first = x.take(slice(1)).to_dense()[0].copy()  # It serves as in `centred`.
    x = x.mapped(np.subtract, first, in_place=in_place)
    offset = x.column_means(weights)
    x = x.mapped(np.subtract, offset, in_place=True)
    n = x.n_rows if weights is None else weights.sum()
    spread = np.sqrt(x.column_squares(weights) / (n - 1))
    x = x.mapped(np.divide, units(spread, columns), in_place=True)
    return x, first + offset, spread


def units(spread: Floats, columns: Columns | None) -> Floats:
    """Return what each column is divided by: its spread, or 1 if it has none.

    The levels of a factor share a unit, in which its contrasts have variance 1 on average. So a
    rare level is not blown up, and two levels act as one 0/1 column does.
    """
    if columns is not None and columns.levels:
        of_levels = np.where(columns.is_level, spread, 0)
        shared = np.sqrt(columns.total(np.square(of_levels)) / free_slopes(of_levels, columns))
        spread = np.where(columns.is_level, shared[columns.owners], spread)
    return np.where(spread > 0, spread, 1)


def free_slopes(spread: Floats, columns: Columns) -> Floats:
    """Count each predictor's free slopes: 1, or one fewer than a factor's levels that occur."""
    return np.maximum(columns.total(spread > 0) - 1, 1)


def mean_filled(x: Floats) -> Floats:
    """Fill each gap with the mean of its column, or with 0 if the column is empty."""
    is_missing = np.isnan(x)
    if not is_missing.any():
        return x
    n_observed = len(x) - is_missing.sum(axis=0)
    means = np.where(is_missing, 0, x).sum(axis=0) / n_observed.clip(min=1)
    return np.where(is_missing, means, x)


def normal_scores(sizes: np.ndarray) -> Floats:
    """Return the normal scores of some increasing values, given how many rows have each."""
    shares_below = (sizes.cumsum() - sizes / 2) / sizes.sum()
    # A value with next to no weight would get an infinite score.
    return ndtri(shares_below.clip(1e-12, 1 - 1e-12))


def whitener(gram: Floats, tolerance: float = 1e-10) -> Floats:
    """Return W with Wᵀ·gram·W = I. It drops eigenvalues below `tolerance` times the largest."""
    values, vectors = np.linalg.eigh(gram)
    is_kept = values > tolerance * values.max(initial=0)
    return vectors[:, is_kept] / np.sqrt(values[is_kept])
