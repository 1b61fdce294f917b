"""Warns of a response that was left among the predictors."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from .._kernels.collinear import collinear_columns
from .._types import Floats, Indices
from ..exceptions import warn
from .arrays import listing
from .coded import narrow
from .table import Columns, Predictors

# With fewer rows, unrelated columns agree by chance.
FEWEST_ROWS = 8
# A copy of y leaves less than this share of its variance unexplained.
UNEXPLAINED = 1e-9


def warn_of_leak(x: Predictors, y: Floats, many_labels: bool = False) -> None:
    """Name any column that equals y up to location, scale or labels. Two labels lie on a line."""
    numbers, places = narrow(x.values)
    found = [places[j] for j in collinear_columns(numbers, y) if _is_line(numbers[:, j], y)]
    leaks = [x.columns.owners[j] for j in found if not x.columns.is_level[j]]
    if many_labels or x.columns.levels:
        codes = pd.factorize(y)[0]
        leaks += [j for j, labels in _suspects(x, codes, many_labels) if _relabels(labels, codes)]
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


def _suspects(x: Predictors, codes: Indices, many_labels: bool) -> Iterator[tuple[int, Floats]]:
    """Factors with a level for each value of y, and columns that are steady in one class."""
    owners = x.columns.owners
    for j, levels in x.columns.levels.items():
        places = [np.nan if level is None else k for k, level in enumerate(levels)]
        if np.isfinite(places).sum() == codes.max() + 1:
            yield j, np.array(places)[x.level_numbers(j)]
    if many_labels:  # other numbers that are one to one need not be alike
        commonest = np.flatnonzero(codes == np.bincount(codes).argmax())
        rows = np.asarray(x.values[commonest[: 4 * FEWEST_ROWS]])
        is_steady = ~(np.fmax.reduce(rows) > np.fmin.reduce(rows)) & ~x.columns.is_level
        yield from ((owners[j], x.values[:, j]) for j in np.flatnonzero(is_steady))


def _relabels(labels: Floats, codes: Indices) -> bool:
    seen, count = ~np.isnan(labels), codes.max() + 1
    own = pd.factorize(labels[seen])[0]
    pairs = own * count + codes[seen]
    return bool(
        2 * count <= len(own)
        and own.max() + 1 == count == len(pd.unique(pairs)) == len(pd.unique(codes[seen]))
    )
