"""Sums over rows, which add up from batch to batch. A row is z = (1, x − origin, y − origin)."""

import itertools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..._input.arrays import listing
from ..._input.frames import as_pandas
from ..._input.rows import per_row
from ..._input.table import Columns, predictors
from ..._input.target import MAX_CLASSES, read_values
from ..._kernels.moments import add_batch
from ..._search.jobs import one_blas_thread
from ..._types import Floats
from ...storage import Stored
from ..smoothing import spread_rows

FOLDS = 5
MAX_STREAM_COLUMNS = 3000
# Without cutoffs, a batch's y is cut at so many quantiles: fewer in a large one, whose sums would
# leave the cache. When all batches have more bins than the limit, neighbours are merged.
SMALL_BATCH_BINS, LARGE_BATCH_BINS, LARGE_BATCH, MAX_BINS = 1024, 256, 20_000, 4096


@dataclass(frozen=True)
class Moments(Stored, home="ppmsdr"):
    columns: Columns
    origin: Floats
    keys: np.ndarray  # each bin's lowest y, increasing, or its class
    is_classes: bool
    grams: Floats  # Σ zzᵀ, as folds × strata × z × z. The strata are the bins, or all rows.
    sums: Floats  # Σ z, as folds × bins × z, but 0 for y
    by_class: bool

    @property
    def n(self) -> int:
        return round(self.sums[..., 0].sum())

    def moved(self, origin: Floats) -> "Moments":
        shift = self.origin - origin
        if not shift.any():
            return self
        grams = self.grams + self.grams[..., :, :1] * shift
        grams += shift[:, None] * grams[..., :1, :]
        return replace(
            self, origin=origin, grams=grams, sums=self.sums + self.sums[..., :1] * shift
        )


def merged(first: Moments | None, second: Moments | None) -> Moments | None:
    if first is None or second is None:
        return first or second
    if first.columns != second.columns:
        raise ValueError(
            "The batches differ in their columns or levels. "
            "Give each factor a categorical type with all its levels."
        )
    if len({(side.is_classes, side.keys.dtype.kind in "fiub") for side in (first, second)}) > 1:
        raise TypeError("y holds numbers in one batch and labels in another.")
    second = second.moved(first.origin)
    keys, places = np.unique(np.concatenate([first.keys, second.keys]), return_inverse=True)
    _require_few_classes(keys, first.is_classes, first.by_class)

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


def _require_few_classes(keys: np.ndarray, is_classes: bool, by_class: bool) -> None:
    if is_classes and len(keys) > (most := 2 if by_class else MAX_CLASSES):
        raise ValueError(
            f"y has {len(keys):,} classes, and this loss takes at most {most:,}: "
            f"{listing(keys.tolist())}."
        )


@dataclass(frozen=True)
class Reader:
    """How batches become Moments."""

    cutoffs: Floats | None
    kind: str  # of y
    by_class: bool  # whether the loss weighs classes, which then need their own Gram matrices
    y_column: Any = None

    def __call__(self, batch: Any, y: Any = None, earlier: Moments | None = None) -> Moments | None:
        """One batch's moments, in the columns of the `earlier` ones. An empty batch has none."""
        x, y = self._pair(batch, y)
        if len(x) == 0 == len(y):
            return None
        if earlier is None:
            table = predictors(x, min_rows=1, factors="declared")
            values, columns = table.values, table.columns
            if values.shape[1] > MAX_STREAM_COLUMNS:
                raise ValueError(
                    f"x has {values.shape[1]:,} columns; a stream keeps Gram matrices, "
                    f"so its limit is {MAX_STREAM_COLUMNS:,}."
                )
        else:
            values = (columns := earlier.columns).code(x, "x")
        y, edges, classes = self._binned(per_row("y", y, x, len(values)))
        origin = (
            np.r_[0, np.median(values[:31], axis=0), np.median(y[:31])]
            if earlier is None
            else earlier.origin
        )
        grams = np.zeros((FOLDS, len(edges) if self.by_class else 1, len(origin), len(origin)))
        sums = np.zeros((FOLDS, len(edges), len(origin)))
        add_batch(values, y, origin, edges, 0 if earlier is None else earlier.n, grams, sums)
        grams += np.triu(grams, 1).swapaxes(2, 3)
        filled = sums[..., 0].any(axis=0)
        keys = edges[filled] if classes is None else classes
        return Moments(
            columns, origin, keys, classes is not None, grams, sums[:, filled], self.by_class
        )

    def _pair(self, batch: Any, y: Any) -> tuple[Any, Any]:
        if y is not None:
            return batch, y
        if self.y_column is not None:
            if (
                not isinstance(table := as_pandas(batch), pd.DataFrame)
                or self.y_column not in table
            ):
                raise ValueError(
                    f"With y={self.y_column!r}, each batch must be a table that has that column."
                )
            return table.drop(columns=self.y_column), table[self.y_column]
        if not isinstance(batch, tuple | list) or len(batch) != 2:
            raise TypeError(
                "A batch must be a pair (x, y), or a table with y= naming its response; "
                f"got {type(batch).__name__}."
            )
        return batch[0], batch[1]

    def _binned(self, y: Any) -> tuple[Floats, Floats, np.ndarray | None]:
        """y as numbers, the lower ends of its bins, and the classes if it holds any."""
        if isinstance(y.dtype, pd.CategoricalDtype) and (ordered := pd.Categorical(y)).ordered:
            # A batch may lack levels, so it is their declared order that counts.
            numeric = ordered.categories.dtype.kind in "fiu" or self.kind == "classes"
            y = (
                y
                if numeric or self.by_class
                else np.where(ordered.codes < 0, np.nan, ordered.codes)
            )
        values, kind, classes = read_values(y, "classes" if self.by_class else self.kind)
        if kind == "classes":
            _require_few_classes(classes, True, self.by_class)
            if self.cutoffs is not None:
                raise ValueError("cutoffs applies only to a numeric y, with lssvm.")
            return values, np.arange(float(len(classes))), classes
        if self.cutoffs is not None:
            return values, np.r_[-np.inf, np.unique(self.cutoffs)], None
        count = SMALL_BATCH_BINS if len(values) < LARGE_BATCH else LARGE_BATCH_BINS
        sample = np.sort(values[:: len(values) // (16 * count) + 1])
        ends = sample[spread_rows(np.arange(len(sample)), count)]
        tied = ends[1:][ends[1:] == ends[:-1]]  # a value that is common gets a bin to itself
        return values, np.unique(np.r_[values.min(), ends, np.nextafter(tied, np.inf)]), None

    def all(self, batches: Any, y: Any, earlier: Moments | None) -> Moments | None:
        """Those of an iterable or a Dask collection, added to the `earlier` ones."""
        if (
            y is None
            and isinstance(batches, tuple)
            and len(batches) == 2
            and hasattr(batches[0], "dask")
        ):
            batches, y = batches
        if hasattr(batches, "dask"):
            return merged(earlier, self._on_workers(batches, y))
        if (
            y is not None
            or isinstance(batches, np.ndarray | pd.DataFrame)
            or not np.iterable(batches)
        ):
            raise TypeError(
                "batches must be an iterable of (x, y), or a Dask collection. "
                "Use ppm for data in memory."
            )
        for count, batch in enumerate(batches, 1):
            try:
                earlier = merged(earlier, self(batch, None, earlier))
            except (TypeError, ValueError) as error:
                raise (TypeError if isinstance(error, TypeError) else ValueError)(
                    f"Batch {count}: {error}"
                ) from error
        return earlier

    def _on_workers(self, x: Any, y: Any) -> Moments | None:
        from dask import delayed

        if y is None and self.y_column is None:
            raise TypeError(
                "A Dask collection needs y: the name of a column, or a Dask series or array."
            )
        if hasattr(x, "chunks") and hasattr(y, "chunks"):
            x = x.rechunk({1: -1})
            if y.chunks[0] != x.chunks[0] and not np.isnan(x.shape[0]):
                y = y.rechunk({0: x.chunks[0]})
        sides = [
            list(np.ravel(side.to_delayed()) if hasattr(side, "chunks") else side.to_delayed())
            for side in (x, y)
            if side is not None
        ]
        if len(sides[0]) != len(sides[-1]):
            raise ValueError(
                f"x has {len(sides[0])} partitions but y has {len(sides[-1])}. They must match."
            )
        parts = [delayed(_read)(self, *pieces) for pieces in zip(*sides, strict=True)]
        while len(parts) > 1:
            parts = [
                delayed(merged)(*pair) for pair in itertools.zip_longest(parts[::2], parts[1::2])
            ]
        return parts[0].compute()


def _read(reader: Reader, *batch: Any) -> Moments | None:
    with one_blas_thread():
        return reader(*batch)
