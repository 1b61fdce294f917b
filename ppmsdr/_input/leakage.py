"""Warns of a response that was left among the predictors."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from .._kernels.collinear import collinear_columns
from .._types import Floats, Indices
from ..exceptions import warn
from .arrays import listing
from .columns import Columns
from .table import Predictors

# With fewer rows than this, unrelated columns agree by chance.
FEWEST_ROWS_TO_COMPARE = 8
# A copy of y leaves less than this share of its variance unexplained.
UNEXPLAINED = 1e-9
# A column is compared with the classes only if it is constant in so many rows of the largest.
SCREENED_ROWS = 32


def warn_of_leak(x: Predictors, y: Floats, has_many_labels: bool = False) -> None:
    """Warn of any predictor that equals y up to location, scale or labels.

    Two labels always lie on a line. Only with more can a column of numbers be y with other labels.
    """
    values = x.matrix.dense
    leaks = []
    for slot in collinear_columns(values, y):
        column = x.matrix.dense_columns[slot]
        if not x.columns.is_level[column] and _lies_on_line(values[:, slot], y):
            leaks.append(x.columns.owners[column])

    if has_many_labels or x.columns.levels:
        classes = pd.factorize(y)[0]
        suspects = list(_factors_with_as_many_levels(x, classes))
        if has_many_labels:
            suspects += _numbers_constant_in_a_class(x, classes)
        leaks += [j for j, labels in suspects if _is_one_to_one(labels, classes)]
    report_leaks(x.columns, leaks, len(y))


def report_leaks(columns: Columns, leaks: list[int], n: int) -> None:
    """Name the predictors that equal y in n rows, if those are enough to tell."""
    if leaks and n >= FEWEST_ROWS_TO_COMPARE:
        names = listing([columns.names[j] for j in sorted(set(leaks))])
        warn(
            f"x holds y itself, up to location, scale or labels, in {names}. If that is the "
            "response, drop it from x."
        )


def _lies_on_line(column: Floats, y: Floats) -> bool:
    """Confirm by the correlation what the kernel has found.

    The kernel allows for rounding, which hides all that varies in a column far from 0.
    """
    is_observed = ~np.isnan(column)
    if np.count_nonzero(is_observed) < FEWEST_ROWS_TO_COMPARE:
        return False
    pair = [(side - side[0]) / np.ptp(side) for side in (column[is_observed], y[is_observed])]
    return 1 - np.corrcoef(pair)[0, 1] ** 2 < UNEXPLAINED


def _factors_with_as_many_levels(x: Predictors, classes: Indices) -> Iterator[tuple[int, Floats]]:
    """Yield each factor that has a level for each value of y, with its rows' levels or NaN."""
    for j, levels in x.columns.levels.items():
        numbers = np.array([np.nan if level is None else k for k, level in enumerate(levels)])
        if np.isfinite(numbers).sum() == classes.max() + 1:
            yield j, np.append(numbers, np.nan)[x.level_numbers(j)]


def _numbers_constant_in_a_class(x: Predictors, classes: Indices) -> Iterator[tuple[int, Floats]]:
    """Yield each numeric predictor that does not vary in the largest class, with its values."""
    values = x.matrix.dense
    rows = np.flatnonzero(classes == np.bincount(classes).argmax())[:SCREENED_ROWS]
    varies = np.fmax.reduce(values[rows]) > np.fmin.reduce(values[rows])
    is_level = x.matrix.of_dense(x.columns.is_level)
    owners = x.matrix.of_dense(x.columns.owners)
    for slot in np.flatnonzero(~varies & ~is_level):
        yield owners[slot], values[:, slot]


def _is_one_to_one(labels: Floats, classes: Indices) -> bool:
    """Check that the labels are the classes by other names, with two rows each on average."""
    is_observed = ~np.isnan(labels)
    n_classes = classes.max() + 1
    if np.count_nonzero(is_observed) < 2 * n_classes:
        return False
    codes = pd.factorize(labels[is_observed])[0]
    classes = classes[is_observed]
    pairs = codes * n_classes + classes
    return all(len(pd.unique(side)) == n_classes for side in (codes, classes, pairs))
