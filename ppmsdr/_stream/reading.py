"""Checks one batch of rows, and reduces it to its sums."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._input.arrays import listing
from .._input.codes import warn_of_codes
from .._input.copies import find_copies
from .._input.factors import require_not_partly_labelled
from .._input.frames import as_pandas
from .._input.rows import per_row
from .._input.table import Columns, predictors
from .._input.target import read_values
from .._kernels.moments import add_batch
from .._search.rows import GOLDEN
from .._smoothing.ridge import evenly_ranked
from .._types import Floats
from .moments import STREAM_FOLDS, Moments, require_few_classes

MAX_STREAM_COLUMNS = 3000
# The origin is the median of so many first rows, which a few outliers cannot move far.
ORIGIN_ROWS = 31

# Without cutoffs, a batch's y is cut at so many quantiles.
SMALL_BATCH_BINS = 1024
# A batch with at least so many rows gets fewer bins, so that its sums stay in the cache.
LARGE_BATCH = 20_000
LARGE_BATCH_BINS = 256
# The quantiles are those of a sample with so many rows for each bin.
SAMPLED_ROWS_PER_BIN = 16

# Among many batches smaller than this, some would seem by chance to hold codes for missing values.
MIN_ROWS_FOR_CODES = 100
# A later batch is searched for such codes in at most about so many rows. To search every row would
# slow a stream by a third.
MAX_ROWS_FOR_CODES = 5000

# Equal rows are taken to be copies only if two rows have less than this chance to be equal.
CHANCE_EQUAL = 1e-9
# That is judged from so many first rows, and from the columns by which the kernel deals them.
COPY_CHECK_ROWS = 1000
COPY_CHECK_COLUMNS = 64


class BinnedResponse(NamedTuple):
    """One batch's y, and the bins into which it falls."""

    values: Floats  # y as numbers, with classes coded from 0
    edges: Floats  # the lower end of each bin
    classes: np.ndarray | None = None


@dataclass(frozen=True)
class Reader:
    """The settings by which batches become `Moments`."""

    cutoffs: Floats | None
    response: str  # the caller's word on what y holds
    by_class: bool  # whether the loss weighs classes, which then need their own Gram matrices
    y_column: Any = None  # the name of y, if each batch is one table

    def read(self, batch: Any, y: Any, earlier: Moments | None, n_seen: int) -> Moments | None:
        """Return the sums of one batch alone, or None if it has no rows.

        `y` is None if the batch holds it. The first batch sets the columns, the levels and the
        origin, and a later one takes them from the `earlier` sums. If rows are dealt to the folds
        by position, that is counted from `n_seen`.
        """
        x, y = self._x_and_y(batch, y)
        if len(x) == 0 and len(y) == 0:
            return None
        values, columns = _read_x(x, earlier)
        y = per_row("y", y, x, len(values))
        y_levels = _declared_levels(y) if earlier is None else earlier.y_levels
        y, edges, classes = self._binned(self._with_ordered_levels_coded(y, y_levels))
        _warn_of_missing_codes(values, y, columns, is_first=earlier is None)

        if earlier is None:
            by_content = _equal_rows_are_copies(values, y)
            # The sums are those of z = (1, x, y) − origin, so the origin's first entry is 0.
            origin = np.r_[0, np.median(values[:ORIGIN_ROWS], axis=0), np.median(y[:ORIGIN_ROWS])]
        else:
            by_content = earlier.by_content
            origin = earlier.origin

        n_strata = len(edges) if self.by_class else 1
        grams = np.zeros((STREAM_FOLDS, n_strata, len(origin), len(origin)))
        sums = np.zeros((STREAM_FOLDS, len(edges), len(origin)))
        add_batch(values, y, origin, edges, n_seen, by_content, grams, sums)
        has_rows = sums[..., 0].any(axis=0)
        return Moments(
            columns=columns,
            origin=origin,
            keys=edges[has_rows] if classes is None else classes,
            is_classes=classes is not None,
            grams=grams,
            sums=sums[:, has_rows],
            by_class=self.by_class,
            y_levels=y_levels,
            by_content=by_content,
        )

    def _x_and_y(self, batch: Any, y: Any) -> tuple[Any, Any]:
        """Take x and y out of a table or a pair, unless y is given apart."""
        if y is not None:
            return batch, y
        if self.y_column is not None:
            table = as_pandas(batch)
            if not isinstance(table, pd.DataFrame) or self.y_column not in table:
                raise ValueError(
                    f"With y={self.y_column!r}, each batch must be a table that has that column."
                )
            return table.drop(columns=self.y_column), table[self.y_column]
        if not isinstance(batch, tuple | list) or len(batch) != 2:
            raise TypeError(
                "A batch must be a pair (x, y), or a table with y= naming its response; "
                f"got {type(batch).__name__}."
            )
        x, y = batch
        return x, y

    def _with_ordered_levels_coded(self, y: Any, first_levels: list[Any] | None) -> Any:
        """Replace ordered labels by their places among the first batch's levels.

        This batch's own codes would not do, since it may lack some levels. Any other y is returned
        as it is.
        """
        is_ordered = isinstance(y.dtype, pd.CategoricalDtype) and y.dtype.ordered
        if not is_ordered or self.by_class or self.response == "classes":
            return y
        levels = y.dtype.categories
        require_not_partly_labelled("y", levels)
        if levels.dtype.kind in "fiu" and levels.is_monotonic_increasing:
            return y  # Increasing numbers stand for themselves.
        places = pd.Index(levels if first_levels is None else first_levels).get_indexer(levels)
        if (places < 0).any() or (np.diff(places) < 0).any():
            raise ValueError(
                f"y has the ordered levels {listing(levels.tolist())}, which do not fit into those "
                f"of the first batch, {listing(first_levels or [])}. Declare all the levels in "
                "every batch."
            )
        return np.r_[places, np.nan][pd.Categorical(y).codes]  # A missing label has the code −1.

    def _binned(self, y: Any) -> BinnedResponse:
        """Read y, and choose its bins: the classes, the caller's cutoffs, or else quantiles."""
        values, kind, classes = read_values(y, "classes" if self.by_class else self.response)
        if kind == "classes":
            assert classes is not None
            require_few_classes(classes, self.by_class)
            if self.cutoffs is not None:
                raise ValueError("cutoffs applies only to a numeric y, with lssvm.")
            return BinnedResponse(values, np.arange(len(classes), dtype=float), classes)
        if self.cutoffs is not None:
            return BinnedResponse(values, np.r_[-np.inf, np.unique(self.cutoffs)])
        return BinnedResponse(values, _quantile_edges(values))


def _read_x(x: Any, earlier: Moments | None) -> tuple[Floats, Columns]:
    """Return x as coded columns, with their description. A later batch is coded like the first."""
    if earlier is not None:
        return earlier.columns.code(x, "x"), earlier.columns
    table = predictors(x, min_rows=1, factors="declared")
    n_columns = table.values.shape[1]
    if n_columns > MAX_STREAM_COLUMNS:
        raise ValueError(
            f"x has {n_columns:,} columns; a stream keeps Gram matrices, "
            f"so its limit is {MAX_STREAM_COLUMNS:,}."
        )
    return table.values, table.columns


def _declared_levels(y: Any) -> list[Any] | None:
    return y.dtype.categories.tolist() if isinstance(y.dtype, pd.CategoricalDtype) else None


def _quantile_edges(y: Floats) -> Floats:
    """Return the lower ends of bins that hold about equally many rows of a numeric y."""
    n = len(y)
    n_bins = SMALL_BATCH_BINS if n < LARGE_BATCH else LARGE_BATCH_BINS
    n_sampled = SAMPLED_ROWS_PER_BIN * n_bins
    sample = y
    if n_sampled < n:
        sample = y[(np.arange(n_sampled) * GOLDEN % 1 * n).astype(np.intp)]
    sample = np.sort(sample)
    quantiles = sample[evenly_ranked(np.arange(len(sample)), n_bins)]
    # A value that is common gets a bin to itself, which ends at the next float.
    common = quantiles[1:][quantiles[1:] == quantiles[:-1]]
    return np.unique(np.r_[y.min(), quantiles, np.nextafter(common, np.inf)])


def _warn_of_missing_codes(x: Floats, y: Floats, columns: Columns, is_first: bool) -> None:
    """Warn of numbers such as −999 that may stand for missing values. Later batches are sampled."""
    if not is_first and len(y) < MIN_ROWS_FOR_CODES:
        return
    step = 1 if is_first else 1 + len(y) // MAX_ROWS_FOR_CODES
    warn_of_codes(x[::step], columns.coded_names)
    warn_of_codes(y[::step, None], ["y"])


def _equal_rows_are_copies(x: Floats, y: Floats) -> bool:
    """Judge from some first rows whether equal rows of x can only be copies of one record.

    If so, rows are dealt to the folds by their values, so that copies share a fold.
    """
    x = x[:COPY_CHECK_ROWS, :COPY_CHECK_COLUMNS]
    y = y[:COPY_CHECK_ROWS]
    if len(np.unique(x, axis=0)) < len(x):
        return find_copies(x, y) is not None
    # Two rows agree in a column with the chance Σ share², and the columns are taken as independent.
    chances = []
    for column in x.T:
        codes, _ = pd.factorize(column)
        shares = np.bincount(codes) / len(x)
        chances.append(shares @ shares)
    return bool(np.prod(chances) < CHANCE_EQUAL)
