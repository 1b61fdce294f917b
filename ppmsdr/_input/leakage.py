"""Warns of a response that was left among the predictors."""

import numpy as np
import pandas as pd

from .._kernels.collinear import collinear_columns
from .._types import Floats, Indices
from ..exceptions import warn
from .arrays import listing
from .table import Columns, Predictors

# With fewer rows, unrelated columns agree by chance.
FEWEST_ROWS = 8
# A copy of y leaves less than this share of its variance unexplained.
UNEXPLAINED = 1e-9


def warn_of_leak(x: Predictors, y: Floats, many_labels: bool = False) -> None:
    """Name any column that equals y up to location, scale or labels. Two labels lie on a line."""
    found = [j for j in collinear_columns(x.values, y) if _is_line(x.values[:, j], y)]
    leaks = [x.columns.owners[j] for j in found if not x.columns.is_level[j]]
    if many_labels or x.columns.levels:  # two numbers that are one to one need not be alike
        candidates = np.flatnonzero(x.columns.is_level | many_labels)
        leaks += _relabelled(x, candidates, pd.factorize(y)[0])
    report_leaks(x.columns, leaks, len(y))


def report_leaks(columns: Columns, leaks: list[int], n: int) -> None:
    if leaks and n >= FEWEST_ROWS:
        names = listing([columns.names[j] for j in sorted(set(leaks))])
        warn(
            f"x holds y itself, up to location, scale or labels, in {names}. If that is the "
            "response, drop it from x."
        )


def _is_line(column: Floats, y: Floats) -> bool:
    """The kernel allows for rounding, which hides all that varies in a column far from 0."""
    seen = ~np.isnan(column)
    pair = [(v - v[0]) / np.ptp(v) for v in (column[seen], y[seen])]
    return seen.sum() >= FEWEST_ROWS and 1 - np.corrcoef(pair)[0, 1] ** 2 < UNEXPLAINED


def _relabelled(x: Predictors, columns: Indices, codes: Indices) -> list[int]:
    """The predictors that have one value for each value of y, and another for each other."""
    if 2 * (count := codes.max() + 1) > len(codes):
        return []
    first = np.empty(count, np.intp)
    first[codes[::-1]] = np.arange(len(codes))[::-1]
    rows = np.flatnonzero(first[codes] != np.arange(len(codes)))
    start = 0
    while columns.size and len(block := rows[start : 8 * start + FEWEST_ROWS]):
        own, wanted = (x.values[each[:, None], columns] for each in (block, first[codes[block]]))
        columns, start = columns[(own == wanted).all(axis=0)], start + len(block)
    return one_to_one(x.columns, columns, x.values[first[:, None], columns])


def one_to_one(columns: Columns, steady: Indices, values: Floats) -> list[int]:
    """Given the coded columns that are `steady` within each class, and their values there."""
    owners = columns.owners[steady]
    return [
        j
        for j in np.unique(owners[np.ptp(values, axis=0) > 0]).tolist()
        if np.sum(owners == j) == np.sum(columns.owners == j)
        and len(np.unique(values[:, owners == j], axis=0)) == len(values)
    ]
