"""Which rows go where. No choice here depends on the order in which the caller gave them."""

import numpy as np
import pandas as pd

from .._input.coded import squares
from .._input.data import Data
from .._input.target import Target
from .._types import Floats, Indices

# The multiples of this spread a sample over the rows, and fall in step with no period.
GOLDEN = (5**0.5 - 1) / 2


def own_order(data: Data) -> Indices:
    """An order of the rows that does not depend on the caller's, with each cluster's together."""
    x, clusters = data.x.values, data.target.clusters
    order = np.lexsort((data.target.ordering, squares(x, 1).astype(np.float32)))
    return (
        order
        if clusters is None
        else order[np.argsort(pd.factorize(clusters[order])[0], kind="stable")]
    )


def thinned(rows: np.ndarray, count: int) -> np.ndarray:
    """At most so many, evenly spaced."""
    return rows[:: len(rows) // count + 1]


def sampling_rates(target: Target, count: int) -> tuple[Indices, Floats]:
    """Each row's stratum, and the share of it that a sample of so many rows takes.

    Each class or tenth of y gives the same number, or all that it has. Rare events give a tenth.
    """
    n = len(target.values)
    _, strata, counts = np.unique(target.values, return_inverse=True, return_counts=True)
    if target.events is not None:  # censoring may depend on x, so times must not guide the choice
        strata = np.where(target.events, -1, np.arange(n) * 9 // n) * (target.events.mean() < 0.1)
    elif not target.is_classes:
        strata = (10 * (counts.cumsum() - counts / 2) / n).astype(np.intp)[strata]
    strata = pd.factorize(strata)[0]  # in order of their first rows, whatever they are called
    sizes = np.bincount(strata)
    ordered = np.sort(sizes)
    # The most that any stratum gives, once the small ones have given all that they have.
    most = np.max((count - ordered.cumsum() + ordered) / np.arange(len(sizes), 0, -1))
    return strata, np.minimum(most / sizes, 1)[strata]


def search_rows(target: Target, count: int) -> tuple[Indices, Floats]:
    """So many rows with rare values of y favoured, and how many rows each of them stands for."""
    if (n := len(target.values)) <= count:
        return np.arange(n), np.ones(n)
    strata, rates = sampling_rates(target, count)
    order = np.argsort(strata, kind="stable")
    rows = np.sort(order[np.diff(rates[order].cumsum().round(), prepend=0) > 0])
    return rows, 1 / rates[rows]


def weighted_sample(data: Data, rows: Indices, raised: Floats) -> Data:
    """Some rows, with their weights `raised` to make up for the others."""
    weights, some = data.target.weights_or_ones[rows] * raised, data.take(rows)
    return (
        some.with_target(weights=weights / weights.mean())
        if np.ptp(raised) > 0.01 * raised.min()
        else some
    )


def sample(data: Data, count: int) -> Data:
    """Choosing rows by y changes no direction, but choosing them by their events would."""
    if data.n <= count:
        return data
    rows, raised = search_rows(data.target, count)
    return data.take(rows) if data.target.events is None else weighted_sample(data, rows, raised)
