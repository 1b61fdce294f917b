"""Rows that are not independent. Clusters are numbered from 0, and None means there are none."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from .._types import Floats, Indices
from .coded import with_codes

# Equal rows are copies if independent columns would give that row fewer twins than this.
CHANCE_TWINS = 0.05


def totals(terms: Any, clusters: Indices | None, weights: Floats | None = None) -> Any:
    """The weighted sums within clusters of an array whose last axis is the rows."""
    if clusters is None:
        return terms if weights is None else terms * weights
    weights = np.ones(len(clusters)) if weights is None else weights
    return terms @ csr_array((weights, clusters, np.arange(len(clusters) + 1)))


def by_size(clusters: Indices | None) -> list[Indices]:
    """For each size above 1, the rows of all such clusters, as clusters × that size."""
    if clusters is None:
        return []
    order = np.argsort(clusters, kind="stable")
    sizes = np.bincount(clusters)[clusters[order]]
    return [order[sizes == size].reshape(-1, size) for size in np.unique(sizes[sizes > 1])]


def effective_rows(n: int, weights: Floats | None, clusters: Indices | None) -> float:
    """How many independent rows these are worth, if the rows of a cluster add nothing to it."""
    sizes = totals(np.ones(n) if weights is None else weights / weights.max(), clusters)
    return float(sizes.sum() ** 2 / (sizes @ sizes))


def copies(x: Floats, y: Floats) -> Indices | None:
    """The clusters of copied records, which are equal rows that chance does not explain."""
    x = with_codes(x)
    keys = np.einsum("ij,j->i", np.nan_to_num(x[:, :64]), np.sqrt(np.arange(2, 66))[: x.shape[1]])
    if len(pd.unique(keys)) == len(y):
        return None
    same_x = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(x), index=False))[0]
    same_y = pd.factorize(y)[0]
    records = pd.factorize(same_x * len(y) + same_y)[0]
    # In a design with replicates, equal x often has different y. Among copies it seldom has.
    equal_x, equal_y, equal = (
        (counts := np.bincount(codes)) @ (counts - 1.0) for codes in (same_x, same_y, records)
    )
    if equal == 0 or 1 - equal / equal_x > (1 - equal_y / len(y) / (len(y) - 1)) / 2:
        return None
    first = np.unique(records, return_index=True)[1]
    log_twins = np.full(len(first), np.log(len(first)))
    for column in x[first].T:
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        log_twins += np.log(np.bincount(codes) / len(first))[codes]
    copied = (log_twins < np.log(CHANCE_TWINS))[records]
    clusters = pd.factorize(np.where(copied, records, len(y) + np.arange(len(y))))[0]
    return None if clusters.max() == len(y) - 1 else clusters
