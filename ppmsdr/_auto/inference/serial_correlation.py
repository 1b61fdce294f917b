"""Warns of rows that are in an order, as in a time series or among undeclared visits."""

import numpy as np

from ..._input.data import Data
from ..._input.units import SamplingUnits
from ..._types import Floats, Indices, Mask
from ...exceptions import warn

# Errors with this correlation r double the variance of a mean, which grows by (1 + r)/(1 − r).
HARMFUL_CORRELATION = 1 / 3
# It must also lie so many standard errors above 0.
CLEAR_CORRELATION = 4
# Errors are clipped at this quantile of their sizes, so that a few large ones do not decide.
CLIPPING_QUANTILE = 0.98


def warn_of_serial_correlation(data: Data, rows: Indices, residuals: Floats) -> None:
    """Warn if the held-out `residuals` of some `rows` are correlated with those of the next row."""
    order = np.argsort(rows)
    residuals = clipped(residuals[order])

    is_pair = _are_neighbours(rows[order], data.units)
    products = (residuals[1:] * residuals[:-1]).sum(axis=1)[is_pair]
    variance = np.square(residuals).sum(axis=1).mean()
    # There may be no pair, or no error.
    correlation = products.sum() / (len(products) * variance + 1e-300)
    is_clear = products.sum() > CLEAR_CORRELATION * np.linalg.norm(products)
    # In a table that is sorted by y, neighbours err alike although they are independent.
    if is_clear and correlation > HARMFUL_CORRELATION and not _is_sorted(data.y):
        warn(
            f"The held-out errors of neighbouring rows have a correlation of {correlation:.2f}, as "
            "in a time series or repeated visits. The selection, accuracy and standard errors take "
            "rows to be independent. Pass clusters=, a label for each subject or block of time."
        )


def clipped(residuals: Floats) -> Floats:
    """Centre some residuals, and clip the few largest."""
    residuals = residuals - residuals.mean(axis=0)
    bound = np.quantile(np.abs(residuals), CLIPPING_QUANTILE)
    residuals = residuals.clip(-bound, bound)
    return residuals - residuals.mean(axis=0)


def _are_neighbours(rows: Indices, units: SamplingUnits) -> Mask:
    """Check of increasing rows whether each directly follows the last, and is no copy of it."""
    is_next = np.diff(rows) == 1
    is_other_unit = np.diff(units.clusters[rows]) != 0
    is_uncounted = np.bincount(units.sources)[units.sources[rows]] == 1
    return is_next & is_other_unit & is_uncounted[1:]


def _is_sorted(y: Floats) -> bool:
    """Check whether y has been sorted, perhaps anew within each of a few groups."""
    steps = np.sign(np.diff(y))
    mostly_runs_one_way = abs(steps.sum()) > 0.8 * np.count_nonzero(steps)
    return bool(mostly_runs_one_way or is_in_blocks(y))


def is_in_blocks(y: Floats) -> bool:
    """Check whether equal values of y stand together, as when a table lists class after class."""
    changes = np.diff(y) != 0
    fewest_changes = len(np.unique(y)) - 1
    # It may do so anew within each of a few groups.
    changes_seldom = changes.sum() <= 4 * fewest_changes and 10 * fewest_changes < len(y)
    longest_run = np.diff(np.flatnonzero(np.r_[True, changes, True])).max()
    return bool(changes_seldom or longest_run > len(y) / 4)
