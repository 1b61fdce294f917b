"""Divides rows into folds, by the caller's labels or at random as R does."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._input.arguments import integer
from .._input.rows import labelled, per_row
from .._types import Floats, Indices, Mask, RandomState
from ..r._random import permutation


@dataclass(frozen=True)
class Split:
    """The held-out rows of one fold.

    Unless its training rows are given, they are the others of n.
    """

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

    def among(self, is_kept: Mask | None) -> "Folds":
        """Renumber the caller's splits for the rows that are kept. An empty fold is dropped."""
        if is_kept is None or not self.given:
            return self
        new_numbers = is_kept.cumsum() - 1
        n_kept = int(is_kept.sum())

        def renumbered(rows: Indices) -> Indices:
            return new_numbers[rows[is_kept[rows]]]

        splits = []
        for split in self.given:
            held_out = renumbered(split.held_out)
            train = None if split.given_train is None else renumbered(split.given_train)
            if len(held_out):
                splits.append(Split(held_out, n_kept, train))
        return replace(self, given=splits)

    def splits(
        self, n: int, most: int, classes: Indices | None = None, clusters: Indices | None = None
    ) -> list[Split]:
        """Return the caller's splits, or else draw at most `most` of them for n rows.

        Each fold gets its share of each of the `classes`. A cluster goes where its first row would.
        """
        if self.given is not None:
            if not self.given:
                raise ValueError(
                    "cv gives no splits. A generator is spent after one fit: "
                    "pass a list or a splitter."
                )
            return self.given
        if clusters is None:
            return splits_of(self._draw(n, most, classes))
        first_rows = np.unique(clusters, return_index=True)[1]
        n_clusters = len(first_rows)
        of_clusters = None if classes is None else classes[first_rows]
        return splits_of(self._draw(n_clusters, min(most, n_clusters), of_clusters)[clusters])

    def _draw(self, n: int, most: int, classes: Indices | None) -> Indices:
        """Draw each row's fold. Without classes this is R's ``sample(rep_len(1:count, n))``."""
        turns = permutation(n, self.random_state)
        if classes is not None:
            # The shuffled rows take their turns class by class. The classes come in the order of
            # their first rows, so that their labels have no say.
            first_rows = np.unique(classes, return_index=True)[1]
            by_class = turns[np.argsort(first_rows[classes[turns]], kind="stable")]
            turns = np.argsort(by_class)
        return turns % max(min(self.count, most), 2)


def check_folds(
    n_fold: Any, labels: Any, random_state: RandomState, x: Any, n: int, min_rows: int
) -> Folds:
    """Check the arguments n_fold and folds.

    `labels` may give the fold of each of the n rows of x.
    """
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


def fold_labels(given: Any, splits: list[Split], is_kept: Mask | None = None) -> np.ndarray:
    """Label each row's fold, as the caller did or by its number from 1. A dropped row has 0."""
    if given is not None:
        return np.array(given).ravel()
    labels = np.zeros(splits[0].n, dtype=np.int64)
    for number, split in enumerate(splits, start=1):
        labels[split.held_out] = number
    if is_kept is None:
        return labels
    of_all_rows = np.zeros(len(is_kept), dtype=np.int64)
    of_all_rows[is_kept] = labels
    return of_all_rows


def splits_of(folds: Indices) -> list[Split]:
    """Turn each row's fold, numbered from 0, into a split for each fold."""
    ends = np.bincount(folds).cumsum()
    held_out = np.split(np.argsort(folds, kind="stable"), ends[:-1])
    return [Split(rows, len(folds)) for rows in held_out]


def deal(strata: Indices, keys: Floats, count: int, in_turn: bool) -> Indices:
    """Deal each stratum's rows to the folds by their keys: `in_turn`, or else in equal runs."""
    sizes = np.bincount(strata)
    starts = sizes.cumsum() - sizes
    ranks = np.argsort(np.lexsort([keys, strata])) - starts[strata]
    if in_turn:
        return ranks % count
    # Each stratum's runs start in another fold, or small strata would all fill the same folds.
    runs = ranks * count // sizes[strata]
    return (runs + strata) % count
