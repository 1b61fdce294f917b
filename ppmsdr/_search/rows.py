"""Which rows go where. No choice here depends on the order in which the caller gave them."""

import numpy as np
import pandas as pd

from .._input.data import Data
from .._input.target import Target
from .._types import Indices


def own_order(data: Data) -> Indices:
    """An order of the rows that does not depend on the caller's, with each cluster's together."""
    x, clusters = data.x.values, data.target.clusters
    order = np.lexsort([data.target.ordering, np.einsum("ij,ij->i", x, x).astype(np.float32)])
    return (
        order
        if clusters is None
        else order[np.argsort(pd.factorize(clusters[order])[0], kind="stable")]
    )


def search_rows(target: Target, count: int) -> Indices:
    """So many rows, with rare values of y favoured. Choosing by y alone changes no direction."""
    if (n := len(target.values)) <= count:
        return np.arange(n)
    _, strata, counts = np.unique(target.values, return_inverse=True, return_counts=True)
    if target.events is not None:  # censoring may depend on x, so times must not guide the choice
        strata = 0 * strata
    elif not target.is_classes:
        strata = (10 * (counts.cumsum() - counts / 2) / n).astype(np.intp)[strata]
    strata = pd.factorize(strata)[0]  # in order of their first rows, whatever they are called
    sizes = np.bincount(strata)
    ordered = np.sort(sizes)
    # The most that any stratum gives, once the small ones have given all that they have.
    most = np.max((count - ordered.cumsum() + ordered) / np.arange(len(sizes), 0, -1))
    order = np.argsort(strata, kind="stable")
    taken = np.minimum(most / sizes[strata[order]], 1).cumsum().round()
    return np.sort(order[np.diff(taken, prepend=0) > 0])


def sample(data: Data, count: int) -> Data:
    return data if data.n <= count else data.take(search_rows(data.target, count))
