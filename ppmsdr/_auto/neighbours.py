"""Warns of rows that are in an order, as in a time series or among undeclared visits."""

import numpy as np

from .._input.data import Data
from .._types import Floats, Indices
from ..exceptions import warn

# Errors with this correlation double the variance of a mean, which grows by (1 + r)/(1 − r). It
# must also lie so many standard errors above 0.
CORRELATION, STANDARD_ERRORS = 1 / 3, 4


def warn_of_neighbours(data: Data, rows: Indices, residuals: Floats) -> None:
    """`residuals` are the held-out ones of these `rows`."""
    order = np.argsort(rows)
    rows, residuals = rows[order], residuals[order] - residuals.mean(axis=0)
    bound = np.quantile(np.abs(residuals), 0.98)  # so that a few large errors do not decide
    residuals = (clipped := residuals.clip(-bound, bound)) - clipped.mean(axis=0)
    apart = np.diff(rows) == 1
    if (clusters := data.target.clusters) is not None:  # of copies
        apart &= np.diff(clusters[rows]) != 0
    if data.sources is not None:  # a counted row is no neighbour of itself
        apart &= (np.bincount(data.sources) == 1)[data.sources[rows]][1:]
    products = (residuals[1:] * residuals[:-1]).sum(axis=1)[apart]
    correlation = products.sum() / (
        len(products) * np.square(residuals).sum(axis=1).mean() + 1e-300
    )
    is_clear = products.sum() > STANDARD_ERRORS * np.linalg.norm(products)
    if is_clear and correlation > CORRELATION and not _is_sorted(data.y):
        warn(
            f"The held-out errors of neighbouring rows have a correlation of {correlation:.2f}, as "
            "in a time series or repeated visits. The selection, accuracy and standard errors take "
            "rows to be independent. Pass clusters=, a label for each subject or block of time."
        )


def _is_sorted(y: Floats) -> bool:
    """Whether y runs one way, perhaps anew in each of a few groups, or has its values in runs."""
    steps = np.sign(np.diff(y))
    changes, least = np.count_nonzero(steps), len(np.unique(y)) - 1
    longest = np.diff(np.flatnonzero(np.r_[1, steps, 1])).max()
    in_runs = (changes <= 4 * least and 10 * least < len(y)) or longest > len(y) / 4
    return bool(abs(steps.sum()) > 0.8 * changes or in_runs)
