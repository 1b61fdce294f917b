"""Assigns the rows to folds by their own values, so that dropping one row moves few others."""

from typing import Any

import numpy as np
import pandas as pd

from ..._input.arrays import chunks
from ..._input.matrix import CodedMatrix
from ..._input.target import Target
from ..._search.folds import deal
from ..._types import Floats, Indices

# A numeric y is cut into up to so many ranges, of which each fold gets its share.
FOLD_STRATA = 10
# Numbers that agree to so many decimals are equal, but for the order in which they were summed.
TIE_DECIMALS = 9


def assign_folds(x: CodedMatrix, target: Target, count: int, seed: Any) -> Indices:
    """Return each row's fold.

    Clusters stay whole, and every fold gets its share of each range of y. Each unit gets a key in
    [0, 1) that looks random, but depends only on its values and the seed. Within a stratum, the
    folds take equal runs of the keys.
    """
    clusters = target.units.clusters
    sizes = np.bincount(clusters)
    count = min(count, len(sizes))
    # Stretching the fingerprints wraps them around many times, in another way for each seed.
    stretch = np.random.default_rng(seed).uniform(100, 200)
    keys = np.bincount(clusters, _fingerprints(x, target)) / sizes * stretch % 1

    folds = deal(_strata(target, keys, count), keys, count, in_turn=False)
    # A fold may have stayed empty, so they are numbered anew.
    _, folds = np.unique(folds, return_inverse=True)
    return folds[clusters]


def _strata(target: Target, keys: Floats, n_folds: int) -> Indices:
    """Put each unit in a stratum: its class, or a range of its mean y."""
    clusters = target.units.clusters
    y: np.ndarray = target.ordering
    if target.is_classes:  # They are numbered in the order of their keys, whatever they are called.
        by_key = np.argsort(keys[clusters], kind="stable")
        y = pd.factorize(y[by_key])[0][np.argsort(by_key)]
    labels: np.ndarray = np.bincount(clusters, y) / np.bincount(clusters)

    if target.units.is_clustered or not target.is_classes:
        n_strata = np.clip(len(keys) // (2 * n_folds), 1, FOLD_STRATA)  # two units for each fold
        levels = np.linspace(0, 1, n_strata + 1)[1:-1]
        labels = np.quantile(labels, levels, method="lower").searchsorted(labels)
    _, strata = np.unique(labels, return_inverse=True)
    return strata


def _fingerprints(x: CodedMatrix, target: Target) -> Floats:
    """Return a number for each row, which no unit, sign or order of the columns changes."""
    n, n_dense = x.dense.shape
    fingerprints = np.zeros(n)
    for columns in chunks(n_dense, n):
        fingerprints += np.square(_from_middle(x.dense[:, columns])).sum(axis=1)
    if not target.is_classes:
        fingerprints += np.square(_from_middle(target.values))

    is_tied = pd.Index(fingerprints.round(TIE_DECIMALS)).duplicated(keep=False)
    if is_tied.any():
        fingerprints[is_tied] += _tie_breakers(x, target, np.flatnonzero(is_tied))
    return fingerprints


def _tie_breakers(x: CodedMatrix, target: Target, rows: Indices) -> Floats:
    """Part some rows of discrete columns by the columns in which they differ, and then by order."""
    columns = map(_from_middle, x.with_level_codes().T)
    varying = filter(np.any, columns)
    mixture = np.zeros(len(rows))
    for k, column in enumerate(varying):
        # Each column is given a sign of its own, and a multiple that no other has.
        sign = np.sign(column.mean().round(TIE_DECIMALS) or column[0])
        mixture += np.sqrt(k + 2) * sign * column[rows]
    equal_rows = pd.Series(mixture).groupby([mixture.round(TIE_DECIMALS), target.values[rows]])
    return mixture + equal_rows.cumcount().to_numpy() / np.exp(1)


def _from_middle(x: Floats) -> Floats:
    """Return each cell's distance from the middle of its column's range, as a share of that range.

    A gap and a constant column have 0.
    """
    low = np.fmin.reduce(x)
    high = np.fmax.reduce(x)
    return np.nan_to_num((x - (low + high) / 2) / np.where(high > low, high - low, np.inf))
