"""Divides rows into folds."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._input.arguments import integer
from .._input.rows import labelled, per_row
from .._input.target import Target
from .._types import Indices, Mask, RandomState
from ..r._random import permutation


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


def dealt(target: Target, count: int, seed: Any = 0) -> Indices:
    """Each row's fold. Clusters stay whole, and every fold gets its share of each range of y."""
    clusters = np.arange(len(target.values)) if target.clusters is None else target.clusters
    generator, sizes = np.random.default_rng(seed), np.bincount(clusters)
    count = min(count, len(sizes))
    # Classes go in order of their first rows, whatever they are called.
    y = pd.factorize(target.values)[0] if target.is_classes else target.ordering
    order = np.lexsort([generator.random(len(sizes)), np.bincount(clusters, y) / sizes])
    hands = np.tile(np.arange(count), (-(-len(sizes) // count), 1))
    hands = hands if target.is_classes else generator.permuted(hands, axis=1)
    folds = np.empty(len(sizes), dtype=np.intp)
    folds[order] = hands.ravel()[: len(sizes)]
    return folds[clusters]
