"""From batches of any kind to Moments."""

import itertools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._input.arrays import listing
from .._input.codes import warn_of_codes
from .._input.copies import find_copies
from .._input.factors import require_not_partly_labelled
from .._input.frames import as_pandas, batches_of, is_table
from .._input.rows import per_row
from .._input.table import predictors
from .._input.target import read_values
from .._kernels.moments import add_batch
from .._search.jobs import Jobs, one_blas_thread
from .._search.rows import GOLDEN
from .._smoothing.ridge import evenly_ranked
from .._types import Floats
from .moments import FOLDS, Moments, merged, require_few_classes

MAX_STREAM_COLUMNS = 3000
# Without cutoffs, a batch's y is cut at so many quantiles: fewer in a large one, whose sums would
# leave the cache.
SMALL_BATCH_BINS, LARGE_BATCH_BINS, LARGE_BATCH = 1024, 256, 20_000
# Rows are taken to be equal only as copies if two of them have less than this chance to be so.
CHANCE_EQUAL = 1e-9
# Among many smaller batches, some would seem to hold codes for missing values by chance.
CHECKED_BATCH = 100


@dataclass(frozen=True)
class Reader:
    """How batches become Moments."""

    cutoffs: Floats | None
    kind: str  # of y
    by_class: bool  # whether the loss weighs classes, which then need their own Gram matrices
    y_column: Any = None

    def __call__(
        self, batch: Any, y: Any = None, earlier: Moments | None = None, seen: int = 0
    ) -> Moments | None:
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
        y = per_row("y", y, x, len(values))
        levels = _declared(y) if earlier is None else earlier.y_levels
        y, edges, classes = self._binned(self._coded(y, levels))
        if earlier is None or len(y) >= CHECKED_BATCH:
            # Every row of every batch would slow a stream by a third.
            step = 1 if earlier is None else 1 + 4 * len(y) // LARGE_BATCH
            warn_of_codes(values[::step], columns.coded_names)
            warn_of_codes(y[::step, None], ["y"])
        by_content = _rows_are_distinct(values, y) if earlier is None else earlier.by_content
        origin = (
            np.r_[0, np.median(values[:31], axis=0), np.median(y[:31])]
            if earlier is None
            else earlier.origin
        )
        grams = np.zeros((FOLDS, len(edges) if self.by_class else 1, len(origin), len(origin)))
        sums = np.zeros((FOLDS, len(edges), len(origin)))
        add_batch(values, y, origin, edges, seen, by_content, grams, sums)
        filled = sums[..., 0].any(axis=0)
        keys = edges[filled] if classes is None else classes
        return Moments(
            columns,
            origin,
            keys,
            classes is not None,
            grams,
            sums[:, filled],
            self.by_class,
            levels,
            by_content,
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

    def _coded(self, y: Any, levels: list[Any] | None) -> Any:
        """Ordered labels as their places among the first batch's, since a batch may lack some."""
        is_ordered = isinstance(y.dtype, pd.CategoricalDtype) and y.dtype.ordered
        if not is_ordered or self.by_class or self.kind == "classes":
            return y
        require_not_partly_labelled("y", own := y.dtype.categories)
        if own.dtype.kind in "fiu" and own.is_monotonic_increasing:
            return y
        places = pd.Index(own if levels is None else levels).get_indexer(own)
        if (places < 0).any() or (np.diff(places) < 0).any():
            raise ValueError(
                f"y has the ordered levels {listing(own.tolist())}, which do not fit into those of "
                f"the first batch, {listing(levels or [])}. Declare all the levels in every batch."
            )
        return np.r_[places, np.nan][pd.Categorical(y).codes]

    def _binned(self, y: Any) -> tuple[Floats, Floats, np.ndarray | None]:
        """y as numbers, the lower ends of its bins, and the classes if it holds any."""
        values, kind, classes = read_values(y, "classes" if self.by_class else self.kind)
        if kind == "classes":
            assert classes is not None
            require_few_classes(classes, True, self.by_class)
            if self.cutoffs is not None:
                raise ValueError("cutoffs applies only to a numeric y, with lssvm.")
            return values, np.arange(float(len(classes))), classes
        if self.cutoffs is not None:
            return values, np.r_[-np.inf, np.unique(self.cutoffs)], None
        count = SMALL_BATCH_BINS if len(values) < LARGE_BATCH else LARGE_BATCH_BINS
        rows = (np.arange(16 * count) * GOLDEN % 1 * len(values)).astype(np.intp)
        sample = np.sort(values[rows] if len(rows) < len(values) else values)
        ends = sample[evenly_ranked(np.arange(len(sample)), count)]
        tied = ends[1:][ends[1:] == ends[:-1]]  # a value that is common gets a bin to itself
        return values, np.unique(np.r_[values.min(), ends, np.nextafter(tied, np.inf)]), None

    def all(self, batches: Any, y: Any, earlier: Moments | None, jobs: Jobs) -> Moments | None:
        """Those of an iterable or a Dask collection, added to the `earlier` ones."""
        if (
            y is None
            and isinstance(batches, tuple)
            and len(batches) == 2
            and hasattr(batches[0], "dask")
        ):
            batches, y = batches
        if hasattr(batches, "dask"):
            return self._on_workers(batches, y, earlier)
        batches = batches if (lazy := batches_of(batches)) is None else lazy
        if (
            y is not None
            or isinstance(batches, np.ndarray)
            or is_table(batches)
            or not np.iterable(batches)
        ):
            raise TypeError(
                "batches must be an iterable of (x, y), or a lazy table. "
                "Use ppm for data in memory."
            )
        for count, batch in enumerate(jobs.progress(batches, "Batches"), 1):
            try:
                earlier = merged(earlier, self(batch, None, earlier, earlier.n if earlier else 0))
            except (TypeError, ValueError) as error:
                raise (TypeError if isinstance(error, TypeError) else ValueError)(
                    f"Batch {count}: {error}"
                ) from error
        return earlier

    def _on_workers(self, x: Any, y: Any, earlier: Moments | None) -> Moments | None:
        from dask import delayed

        if y is None and self.y_column is None:
            raise TypeError(
                "A Dask collection needs y: the name of a column, or a Dask series or array."
            )
        if hasattr(x, "chunks") and hasattr(y, "chunks"):
            x = x.rechunk({1: -1})
            if y.chunks[0] != x.chunks[0] and not np.isnan(x.shape[0]):
                y = y.rechunk({0: x.chunks[0]})
        # Optimised apart, x and y of one frame would each get a shuffle or partitions of their own.
        sides = [side.to_delayed(optimize_graph=y is None) for side in (x, y) if side is not None]
        sides = [list(side.ravel() if isinstance(side, np.ndarray) else side) for side in sides]
        if len(sides[0]) != len(sides[-1]):
            raise ValueError(
                f"x has {len(sides[0])} partitions but y has {len(sides[-1])}. They must match."
            )
        # The first partition with rows sets the columns and levels, as a first batch does.
        pieces = list(zip(*sides, strict=True))
        while earlier is None and pieces:
            earlier = delayed(_read)(self, None, 0, *pieces.pop(0)).compute()
        if earlier is None or not pieces:
            return earlier
        layout = delayed(
            replace(earlier, grams=earlier.grams[:0], sums=earlier.sums[:0]), traverse=False
        )
        parts = [
            delayed(_read)(self, layout, earlier.n + k, *piece) for k, piece in enumerate(pieces)
        ]
        while len(parts) > 1:
            parts = [
                delayed(merged)(*pair) for pair in itertools.zip_longest(parts[::2], parts[1::2])
            ]
        return merged(earlier, parts[0].compute())


def _read(
    reader: Reader, earlier: Moments | None, seen: int, x: Any, y: Any = None
) -> Moments | None:
    with one_blas_thread():
        return reader(x, y, earlier, seen)


def _declared(y: Any) -> list[Any] | None:
    return y.dtype.categories.tolist() if isinstance(y.dtype, pd.CategoricalDtype) else None


def _rows_are_distinct(x: Floats, y: Floats) -> bool:
    """Whether, going by some first rows, equal rows of x can only be copies of one record."""
    x, y = x[:1000, :64], y[:1000]
    if len(np.unique(x, axis=0)) < len(x):
        return find_copies(x, y) is not None
    shares = (np.bincount(pd.factorize(column)[0]) / len(x) for column in x.T)
    return bool(np.prod([share @ share for share in shares]) < CHANCE_EQUAL)
