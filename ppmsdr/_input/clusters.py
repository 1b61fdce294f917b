"""Rows that are not independent. Clusters are numbered from 0, and None means there are none."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from .._types import Floats, Indices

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
