"""Finds records that were entered more than once, and so are no independent evidence."""

import numpy as np
import pandas as pd

from .._types import Floats, Indices

# Equal rows are copies if independent columns would give such a row fewer twins than this.
CHANCE_TWINS = 0.05
# A mixture of so many columns shows quickly that most tables have no equal rows at all.
SKETCHED_COLUMNS = 64


def find_copies(x: Floats, y: Floats) -> Indices | None:
    """Cluster the rows that are equal in x and y, if chance does not explain that.

    Return each row's cluster, or None if no row is a copy. Discrete columns make rows equal by
    chance, and a design with replicates makes them equal on purpose, so both are ruled out.
    """
    n = len(y)
    if not _may_have_equal_rows(x):
        return None
    x_codes = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(x), index=False))[0]
    y_codes = pd.factorize(y)[0]
    records = pd.factorize(x_codes * n + y_codes)[0]

    # Among copies, equal x means equal y. Among replicates, y differs about as in any two rows.
    n_equal_records = _equal_pairs(records)
    if n_equal_records == 0:
        return None
    y_differs_given_x = 1 - n_equal_records / _equal_pairs(x_codes)
    y_differs = 1 - _equal_pairs(y_codes) / n / (n - 1)
    if y_differs_given_x > y_differs / 2:
        return None

    first_rows = np.unique(records, return_index=True)[1]
    is_unlikely = _log_expected_twins(x[first_rows]) < np.log(CHANCE_TWINS)
    singletons = n + np.arange(n)
    clusters = pd.factorize(np.where(is_unlikely[records], records, singletons))[0]
    return None if clusters.max() + 1 == n else clusters


def _may_have_equal_rows(x: Floats) -> bool:
    """Check whether any two rows agree in an irrational mixture of the first columns."""
    columns = np.nan_to_num(x[:, :SKETCHED_COLUMNS])
    multipliers = np.sqrt(2 + np.arange(columns.shape[1]))
    # Unlike BLAS, einsum sums every row in the same order, so equal rows stay exactly equal.
    sketches = np.einsum("ij,j->i", columns, multipliers)
    return len(pd.unique(sketches)) < len(x)


def _equal_pairs(codes: Indices) -> float:
    """Count the ordered pairs of different rows that have the same code."""
    sizes = np.bincount(codes)
    return float(sizes @ (sizes - 1.0))


def _log_expected_twins(x: Floats) -> Floats:
    """Return for each row the log of n·∏ⱼ (the share of column j that has this row's value)."""
    n = len(x)
    log_twins = np.full(n, np.log(n))
    for column in x.T:
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        log_twins += np.log(np.bincount(codes) / n)[codes]
    return log_twins
