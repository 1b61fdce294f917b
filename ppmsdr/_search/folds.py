"""Divides rows into folds."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._input.arguments import integer
from .._input.arrays import chunks
from .._input.coded import narrow, with_codes
from .._input.rows import labelled, per_row
from .._input.target import Target
from .._types import Floats, Indices, Mask, RandomState
from ..r._random import permutation

# A numeric y is cut into so many ranges, of which each fold gets its share.
STRATA = 10


@dataclass(frozen=True)
class Split:
    """Held-out rows. Unless the training rows are given, they are the rest of the n."""

    held_out: Indices
    n: int
    given_train: Indices | None = None

    @property
    def train(self) -> Indices:
        if self.given_train is None:
            return np.delete(np.arange(self.n), self.held_out)
        return self.given_train


@dataclass(frozen=True)
class Folds:
    """The caller's splits, or else how many to draw."""

    count: int = 5
    random_state: RandomState = None
    given: list[Split] | None = None

    def among(self, kept: Mask | None) -> "Folds":
        """The same folds, once all rows but the `kept` are dropped."""
        if kept is None or not self.given:
            return self
        places, n = kept.cumsum() - 1, int(kept.sum())

        def left(rows: Indices) -> Indices:
            return places[rows[kept[rows]]]

        splits = [
            Split(left(s.held_out), n, None if s.given_train is None else left(s.train))
            for s in self.given
        ]
        return replace(self, given=[split for split in splits if len(split.held_out)])

    def splits(
        self, n: int, most: int, classes: Indices | None = None, clusters: Indices | None = None
    ) -> list[Split]:
        """At most `most` drawn folds: R's ``sample(rep_len(1:count, n))``, or stratified ones."""
        if self.given is not None:
            if not self.given:
                raise ValueError(
                    "cv gives no splits. A generator is spent after one fit: "
                    "pass a list or a splitter."
                )
            return self.given
        if clusters is not None:  # each goes where its first row would
            first = np.unique(clusters, return_index=True)[1]
            folds = self.splits(
                len(first), min(most, len(first)), None if classes is None else classes[first]
            )
            return splits_of(fold_labels(None, folds)[clusters] - 1)
        places = permutation(n, self.random_state)
        if classes is not None:  # in order of their first rows, whatever they are called
            first_rows = np.unique(classes, return_index=True)[1]
            places = np.argsort(places[np.argsort(first_rows[classes[places]], kind="stable")])
        return splits_of(places % max(min(self.count, most), 2))


def check_folds(
    n_fold: Any, labels: Any, random_state: RandomState, x: Any, n: int, min_rows: int
) -> Folds:
    """`labels` gives the fold of each of the n rows of x. Without it, folds are drawn."""
    count = integer("n_fold", n_fold, 2)
    if labels is None:
        return Folds(count, random_state)
    codes, names = labelled("folds", per_row("folds", labels, x, n))
    if len(names) < 2:
        raise ValueError("folds has only one label. Cross-validation needs at least two folds.")
    sizes = np.bincount(codes)
    if sizes.min() < min_rows:
        raise ValueError(
            f"A fold needs at least {min_rows} rows, but {names.tolist()[sizes.argmin()]!r} in "
            f"folds has {sizes.min()}. Merge it with another."
        )
    return Folds(given=splits_of(codes))


def fold_labels(given: Any, splits: list[Split], kept: Mask | None = None) -> np.ndarray:
    """Each row's fold: the caller's label, or its number from 1. A dropped row has 0."""
    if given is not None:
        return np.array(given).ravel()
    labels = np.zeros(splits[0].n, dtype=np.int64)
    for fold, split in enumerate(splits, 1):
        labels[split.held_out] = fold
    return labels if kept is None else np.where(kept, labels[kept.cumsum() - 1], 0)


def splits_of(codes: Indices) -> list[Split]:
    parts = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
    return [Split(rows, len(codes)) for rows in parts]


def deal(strata: Indices, keys: Floats, count: int, in_turn: bool) -> Indices:
    """Folds that share each stratum: its rows by their keys, either `in_turn` or in equal runs."""
    order, sizes = np.lexsort([keys, strata]), np.bincount(strata)
    ranks = np.argsort(order) - (sizes.cumsum() - sizes)[strata]
    # Each stratum's runs start in another fold, or small ones would all fill the same folds.
    return (ranks if in_turn else ranks * count // sizes[strata] + strata) % count


def dealt(x: Floats, target: Target, count: int, seed: Any = 0) -> Indices:
    """Each row's fold. Clusters stay whole, and every fold gets its share of each range of y.

    A row's own values decide its fold, so that dropping one row moves few others.
    """
    clusters = np.arange(len(x)) if target.clusters is None else target.clusters
    sizes = np.bincount(clusters)
    y: np.ndarray = target.ordering
    stretch, count = np.random.default_rng(seed).uniform(100, 200), min(count, len(sizes))
    keys = np.bincount(clusters, _fingerprints(x, target)) / sizes * stretch % 1
    if target.is_classes:  # in the order of their keys, whatever they are called
        by_key = np.argsort(keys[clusters], kind="stable")
        y = pd.factorize(y[by_key])[0][np.argsort(by_key)]
    means: np.ndarray = np.bincount(clusters, y) / sizes
    if not target.is_classes or target.clusters is not None:
        ends = np.linspace(0, 1, np.clip(len(sizes) // (2 * count), 1, STRATA) + 1)[1:-1]
        means = np.quantile(means, ends, method="lower").searchsorted(means)
    folds = deal(np.unique(means, return_inverse=True)[1], keys, count, in_turn=False)
    return np.unique(folds, return_inverse=True)[1][clusters]


def _fingerprints(x: Floats, target: Target) -> Floats:
    """A number for each row, which no unit, sign or order of the columns changes."""
    (found, by_place), numbers = np.zeros((2, len(x))), narrow(x)[0]
    for part in chunks(*numbers.T.shape):
        found += np.square(_from_middle(numbers[:, part])).sum(axis=1)
    found += 0 if target.is_classes else np.square(_from_middle(target.values))
    # Rows of discrete columns tie. Which columns they differ in parts them, and then their order.
    if len(tied := np.flatnonzero(pd.Index(found.round(9)).duplicated(keep=False))):
        places = np.zeros(len(tied))
        for k, column in enumerate(filter(np.any, map(_from_middle, with_codes(x).T))):
            places += np.sqrt(k + 2) * np.sign(column.mean().round(9) or column[0]) * column[tied]
        repeats = pd.Series(places).groupby([places.round(9), target.values[tied]]).cumcount()
        by_place[tied] = places + repeats / np.exp(1)
    return found + by_place


def _from_middle(x: Floats) -> Floats:
    """The distance from the middle of each column's range, as a share of it. A gap has 0."""
    low, high = np.fmin.reduce(x), np.fmax.reduce(x)
    return np.nan_to_num((x - (low + high) / 2) / np.where(high > low, high - low, np.inf))
