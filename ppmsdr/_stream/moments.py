"""Sums over rows, which add up from batch to batch.

A row is z = (1, x, y) − origin, where the origin's first entry is 0. Each row belongs to one of the
folds on which λ is tuned, and to one bin: its class, or a narrow range of a numeric y. A machine's
target is the same throughout a bin, so these sums are all that least squares needs.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._input.arrays import chunks, listing
from .._input.table import Columns
from .._input.target import MAX_CLASSES
from .._types import Floats, Indices
from ..storage import Stored

STREAM_FOLDS = 5
# When all batches together have more bins of y than this, they are merged to half as many.
MAX_STREAM_BINS = 4096


@dataclass(frozen=True)
class Moments(Stored, home="ppmsdr"):
    """The sums of z and of zzᵀ over all rows so far."""

    columns: Columns
    origin: Floats  # a point near the data, so that the sums keep their digits
    keys: np.ndarray  # each bin's lowest y, increasing, or its class
    is_classes: bool
    grams: Floats  # Σ zzᵀ, as folds × strata × z × z
    sums: Floats  # Σ z, as folds × bins × z, of which the entry for y is not in use
    by_class: bool  # whether each class is a stratum, or else all rows are one
    y_levels: list[Any] | None  # the first batch's categories, whose order all batches follow
    by_content: bool  # whether a row's values decide its fold, and not its position

    @property
    def n(self) -> int:
        return round(self.sums[..., 0].sum())

    @property
    def bin_counts(self) -> Floats:
        """The number of rows in each bin."""
        return self.sums[..., 0].sum(axis=0)

    def in_declared_order(self) -> "Moments":
        """Put the classes in their declared order, which merging has lost by sorting them."""
        if not self.is_classes or self.y_levels is None:
            return self
        places = pd.Index(self.y_levels).get_indexer(pd.Index(self.keys))
        places = np.where(places < 0, len(self.y_levels), places)  # Undeclared ones come last.
        order = np.argsort(places, kind="stable")
        grams = self.grams[:, order] if self.by_class else self.grams
        return replace(self, keys=self.keys[order], sums=self.sums[:, order], grams=grams)

    def of_fold(self, fold: int) -> "Moments":
        """Return a view of one fold's sums, without the axis of the folds."""
        return replace(self, grams=self.grams[fold], sums=self.sums[fold])

    def of_folds(self, folds: Indices) -> "Moments":
        """Add up some folds, so that their axis is gone, and move the origin to their mean."""
        indicator = np.zeros(STREAM_FOLDS)
        indicator[folds] = 1
        grams = np.tensordot(indicator, self.grams, axes=1)
        sums = np.tensordot(indicator, self.sums, axes=1)
        totals = grams[:, 0].sum(axis=0)  # Σ z, whose first entry is the number of rows
        mean = self.origin + np.r_[0, totals[1:] / totals[0]]
        return replace(self, grams=grams, sums=sums).about(mean, in_place=True)

    def of_entries(self, entries: Indices | slice) -> "Moments":
        """Keep some entries of z, of which the first must be the 1. A slice gives a view."""
        grams = self.grams[..., entries, :]
        # Unlike indexing, `take` leaves the last axis contiguous.
        grams = grams[..., entries] if isinstance(entries, slice) else grams.take(entries, axis=-1)
        return replace(self, origin=self.origin[entries], grams=grams, sums=self.sums[..., entries])

    def about(self, origin: Floats, in_place: bool = False) -> "Moments":
        """Return the sums about another origin. `in_place` overwrites the Gram matrices.

        Each z grows by the shift s. So Σ zzᵀ grows by asᵀ + saᵀ, where a = Σz + ns/2.
        """
        shift = self.origin - origin
        if not shift.any():
            return self
        grams = self.grams if in_place else self.grams.copy()
        counts = grams[..., :1, 0]
        a = grams[..., 0] + counts * shift / 2
        left = np.stack(np.broadcast_arrays(a, shift), axis=-1)  # the columns a and s
        right = left[..., ::-1].swapaxes(-1, -2).copy()  # the rows s and a
        for rows in chunks(len(shift), a.size):
            grams[..., rows, :] += left[..., rows, :] @ right
        sums = self.sums + self.sums[..., :1] * shift
        return replace(self, origin=origin, grams=grams, sums=sums)


def merged(first: Moments | None, second: Moments | None) -> Moments | None:
    """Add the sums of two sets of rows, about the origin of the first. None has no rows."""
    if first is None or second is None:
        return first or second
    keys_are_alike = _are_numbers(first.keys) == _are_numbers(second.keys)
    if first.is_classes != second.is_classes or not keys_are_alike:
        raise TypeError("y holds numbers in one batch and labels in another.")
    second = second.about(first.origin)
    keys, places = np.unique(np.concatenate([first.keys, second.keys]), return_inverse=True)
    if first.is_classes:
        require_few_classes(keys, first.by_class)
    first_places = places[: len(first.keys)]
    second_places = places[len(first.keys) :]

    def added_by_bin(of_first: Floats, of_second: Floats) -> Floats:
        total = np.zeros((STREAM_FOLDS, len(keys), *of_first.shape[2:]))
        total[:, first_places] = of_first
        total[:, second_places] += of_second
        return total

    sums = added_by_bin(first.sums, second.sums)
    if first.by_class:
        grams = added_by_bin(first.grams, second.grams)
    else:
        grams = first.grams + second.grams
    moments = replace(first, keys=keys, grams=grams, sums=sums)
    return _with_fewer_bins(moments) if len(keys) > MAX_STREAM_BINS else moments


def _are_numbers(keys: np.ndarray) -> bool:
    return keys.dtype.kind in "fiub"


def _with_fewer_bins(moments: Moments) -> Moments:
    """Merge neighbouring bins of a numeric y into runs with about equally many rows.

    Each run takes the key of its middle bin.
    """
    slots = (midranks(moments.bin_counts) * MAX_STREAM_BINS / 2).astype(int)
    starts = np.flatnonzero(np.diff(slots, prepend=-1))
    ends = np.r_[starts[1:], len(slots)]
    middles = (starts + ends - 1) // 2
    sums = np.add.reduceat(moments.sums, starts, axis=1)
    return replace(moments, keys=moments.keys[middles], sums=sums)


def midranks(counts: Floats) -> Floats:
    """Return the share of rows that lie below the middle of each bin, given the bins' counts."""
    return (counts.cumsum() - counts / 2) / counts.sum()


def require_few_classes(classes: np.ndarray, by_class: bool) -> None:
    """Raise an error if y has too many classes. A loss that weighs them, `by_class`, takes two."""
    most = 2 if by_class else MAX_CLASSES
    if len(classes) > most:
        raise ValueError(
            f"y has {len(classes):,} classes, and this loss takes at most {most:,}: "
            f"{listing(classes.tolist())}."
        )
