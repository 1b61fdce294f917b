"""Sums over rows, which add up from batch to batch. A row is z = (1, x − origin, y − origin)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._input.arrays import chunks, listing
from .._input.leakage import UNEXPLAINED
from .._input.table import Columns
from .._input.target import MAX_CLASSES
from .._types import Floats
from ..storage import Stored

FOLDS = 5
# When all batches have more bins of y than this, neighbours are merged.
MAX_BINS = 4096


@dataclass(frozen=True)
class Moments(Stored, home="ppmsdr"):
    columns: Columns
    origin: Floats
    keys: np.ndarray  # each bin's lowest y, increasing, or its class
    is_classes: bool
    grams: Floats  # Σ zzᵀ, as folds × strata × z × z. The strata are the bins, or all rows.
    sums: Floats  # Σ z, as folds × bins × z, but 0 for y
    by_class: bool
    y_levels: list[Any] | None  # the first batch's categories, whose order all batches follow
    by_content: bool  # whether a row's values decide its fold, and not its position

    @property
    def n(self) -> int:
        return round(self.sums[..., 0].sum())

    def in_order(self) -> "Moments":
        """With the classes in their declared order. Merging sorts them."""
        if not self.is_classes or self.y_levels is None:
            return self
        places = pd.Index(self.y_levels).get_indexer(pd.Index(self.keys)) % (len(self.y_levels) + 1)
        order = np.argsort(places, kind="stable")
        grams = self.grams[:, order] if self.by_class else self.grams
        return replace(self, keys=self.keys[order], sums=self.sums[:, order], grams=grams)

    def leaks(self) -> list[int]:
        """The predictors that lie on a line with y, or that stand for its bins."""
        gram, sums = self.grams.sum(axis=(0, 1)), self.sums.sum(axis=0)
        scatter = gram[1:, 1:] - np.outer(gram[0, 1:], gram[0, 1:] / self.n)
        squares, means = scatter.diagonal()[:-1], sums[:, 1:-1] / sums[:, :1]
        on_line = scatter[-1, :-1] ** 2 > (1 - UNEXPLAINED) * squares * scatter[-1, -1]
        within = gram.diagonal()[1:-1] - sums[:, 0] @ means**2
        are_labels = (self.columns.is_level | self.is_classes) & (2 * len(sums) <= self.n)
        varies, owners = squares > 0, self.columns.owners
        found = owners[on_line & varies & ~self.columns.is_level & (not self.is_classes)].tolist()
        unsteady = self.columns.total(varies & ~(are_labels & (within < UNEXPLAINED * squares)))
        for j in np.flatnonzero((unsteady == 0) & (self.columns.total(varies) > 0)):
            own = varies & (owners == j)
            if len(np.unique((means[:, own] / squares[own] ** 0.5).round(9), axis=0)) == len(sums):
                found.append(j)
        return found

    def of(self, columns: Any) -> "Moments":
        """Those of some entries of z, which must start with the 1."""
        grams = self.grams[..., columns, :]
        grams = grams[..., columns] if isinstance(columns, slice) else grams.take(columns, -1)
        return replace(self, origin=self.origin[columns], grams=grams, sums=self.sums[..., columns])

    def moved(self, origin: Floats, in_place: bool = False) -> "Moments":
        shift = self.origin - origin
        if not shift.any():
            return self
        grams = self.grams if in_place else self.grams.copy()
        half = grams[..., 0] + grams[..., :1, 0] * shift / 2
        sides = np.stack(np.broadcast_arrays(half, shift), -1)
        others = sides[..., ::-1].swapaxes(-1, -2).copy()
        for rows in chunks(len(shift), half.size):
            grams[..., rows, :] += sides[..., rows, :] @ others
        sums = self.sums + self.sums[..., :1] * shift
        return replace(self, origin=origin, grams=grams, sums=sums)


def merged(first: Moments | None, second: Moments | None) -> Moments | None:
    if first is None or second is None:
        return first or second
    if len({(side.is_classes, side.keys.dtype.kind in "fiub") for side in (first, second)}) > 1:
        raise TypeError("y holds numbers in one batch and labels in another.")
    second = second.moved(first.origin)
    keys, places = np.unique(np.concatenate([first.keys, second.keys]), return_inverse=True)
    require_few_classes(keys, first.is_classes, first.by_class)

    def together(one: Floats, other: Floats) -> Floats:
        total = np.zeros((FOLDS, len(keys), *one.shape[2:]))
        total[:, places[: len(first.keys)]] = one
        total[:, places[len(first.keys) :]] += other
        return total

    sums = together(first.sums, second.sums)
    grams = together(first.grams, second.grams) if first.by_class else first.grams + second.grams
    if len(keys) > MAX_BINS:
        counts = sums[..., 0].sum(axis=0)
        slots = ((counts.cumsum() - counts / 2) / counts.sum() * MAX_BINS / 2).astype(int)
        starts = np.flatnonzero(np.diff(slots, prepend=-1))
        keys = keys[(starts + np.r_[starts[1:], len(keys)] - 1) // 2]
        sums = np.add.reduceat(sums, starts, axis=1)
    return replace(first, keys=keys, grams=grams, sums=sums)


def require_few_classes(keys: np.ndarray, is_classes: bool, by_class: bool) -> None:
    if is_classes and len(keys) > (most := 2 if by_class else MAX_CLASSES):
        raise ValueError(
            f"y has {len(keys):,} classes, and this loss takes at most {most:,}: "
            f"{listing(keys.tolist())}."
        )
