"""Finds a response that was left among the predictors, from a stream's sums alone."""

import numpy as np

from .._input.leakage import UNEXPLAINED
from .._types import Floats
from .moments import Moments


def leaking_predictors(moments: Moments) -> list[int]:
    """Return the predictors that lie on a line with y, or that only relabel its bins."""
    gram = moments.grams.sum(axis=(0, 1))
    scatter = gram[1:, 1:] - np.outer(gram[0, 1:], gram[0, 1:] / moments.n)  # of (x, y), centred
    return _linear_in_y(moments, scatter) + _relabelling_bins(moments, gram, scatter)


def _linear_in_y(moments: Moments, scatter: Floats) -> list[int]:
    """Return the numeric predictors whose squared correlation with a numeric y is all but 1."""
    if moments.is_classes:
        return []
    x_squares = scatter.diagonal()[:-1]
    is_on_line = scatter[-1, :-1] ** 2 > (1 - UNEXPLAINED) * x_squares * scatter[-1, -1]
    columns = moments.columns
    return columns.owners[is_on_line & (x_squares > 0) & ~columns.is_level].tolist()


def _relabelling_bins(moments: Moments, gram: Floats, scatter: Floats) -> list[int]:
    """Return the predictors that are constant within each bin of y, and differ between all bins.

    A numeric predictor counts only if the bins are classes.
    """
    columns = moments.columns
    n_bins = len(moments.keys)
    if 2 * n_bins > moments.n:  # With so few rows in a bin, that can happen by chance.
        return []
    sums = moments.sums.sum(axis=0)
    counts = sums[:, 0]
    bin_means = sums[:, 1:-1] / counts[:, None]
    total_squares = scatter.diagonal()[:-1]
    within_squares = gram.diagonal()[1:-1] - counts @ bin_means**2

    varies = total_squares > 0
    can_be_label = columns.is_level | moments.is_classes
    is_steady = can_be_label & (within_squares < UNEXPLAINED * total_squares)
    is_suspect = (columns.total(varies) > 0) & (columns.total(varies & ~is_steady) == 0)

    leaks = []
    for j in np.flatnonzero(is_suspect).tolist():
        in_use = varies & (columns.owners == j)
        labels = (bin_means[:, in_use] / total_squares[in_use] ** 0.5).round(9)
        if len(np.unique(labels, axis=0)) == n_bins:
            leaks.append(j)
    return leaks
