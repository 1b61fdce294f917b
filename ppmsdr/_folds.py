"""Divides rows into folds."""

from typing import Any

import numpy as np

from ._types import Indices, RandomState
from ._validation import labelled, per_row
from .r._random import permutation

Split = tuple[Indices, Indices]  # training rows, held-out rows


def drawn_folds(n: int, count: int, random_state: RandomState) -> Indices:
    """R's ``sample(rep_len(1:count, n))``."""
    return permutation(n, random_state) % count + 1


def stratified_folds(classes: Indices, count: int, random_state: RandomState) -> Indices:
    """Folds 1 … count that share each class evenly, whatever the classes are called."""
    shuffled = permutation(len(classes), random_state)
    first_rows = np.unique(classes, return_index=True)[1]
    order = shuffled[np.argsort(first_rows[classes[shuffled]], kind="stable")]
    return np.argsort(order) % count + 1


def given_folds(folds: Any, x: Any, n: int, min_rows: int) -> tuple[np.ndarray, Indices]:
    """The caller's labels, and each row's fold number."""
    labels = per_row("folds", folds, x, n)
    codes, names = labelled("folds", labels)
    if len(names) < 2:
        raise ValueError("folds has only one label. Cross-validation needs at least two folds.")
    sizes = np.bincount(codes)
    if sizes.min() < min_rows:
        raise ValueError(
            f"A fold needs at least {min_rows} rows, but {names.tolist()[sizes.argmin()]!r} in "
            f"folds has {sizes.min()}. Merge it with another."
        )
    return np.array(labels), codes


def splits_of(folds: Indices) -> list[Split]:
    masks = (folds == fold for fold in range(folds.min(), folds.max() + 1))
    return [((~mask).nonzero()[0], mask.nonzero()[0]) for mask in masks]
