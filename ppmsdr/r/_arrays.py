"""R's ``matrix``, ``scale``, ``cut`` and ``quantile``."""

import itertools
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._help import documented
from .._input.arguments import flag, truncated
from .._input.arrays import as_array, as_floats, listing, numbers, require_finite
from .._input.frames import as_pandas, labelled_like
from .._input.outliers import order_statistics
from .._input.table import Predictors, predictors, steadied
from .._types import Floats, Indices

# R's cut moves the outer breaks out by the range of x over this, so that the extremes lie inside.
CUT_MARGIN_DIVISOR = 1000
# R's cut names the intervals with at least this many digits, the default of its dig.lab.
MIN_LABEL_DIGITS = 3
# This many digits tell any two floats apart.
MAX_LABEL_DIGITS = 17


def matrix(
    data: Any, nrow: int | None = None, ncol: int | None = None, byrow: bool = False
) -> np.ndarray:
    """Fill a matrix by column, as R's ``matrix``.

    Parameters
    ----------
    data : number or vector
        The entries, which are recycled if they divide the matrix evenly.
    nrow : int, optional
        The number of rows. If it is left out, there are as many as the data need.
    ncol : int, optional
        The number of columns. If both are left out, there is one.
    byrow : bool, default=False
        Whether to fill by row.

    Returns
    -------
    array, nrow × ncol
        Numbers become floats, as in R, and None becomes NaN.

    Examples
    --------
    >>> from ppmsdr.r import matrix
    >>> matrix([1, 2, 3, 4, 5, 6], 2).tolist()
    [[1.0, 3.0, 5.0], [2.0, 4.0, 6.0]]
    """
    values = np.ravel(np.nan if data is None else data, order="F")
    if values.dtype.kind in "iuf":
        values = values.astype(float)

    n_columns = 1 if ncol is None else truncated("ncol", ncol, 1)
    if nrow is None:
        n_rows = math.ceil(values.size / n_columns)
    else:
        n_rows = truncated("nrow", nrow, 1)
        if ncol is None:
            n_columns = math.ceil(values.size / n_rows)

    n_cells = n_rows * n_columns
    if values.size == 0 or n_cells % values.size != 0:
        raise ValueError(
            f"data has {values.size} values, which do not fill {n_rows} × {n_columns}."
        )
    cells = np.tile(values, n_cells // values.size)
    return cells.reshape((n_rows, n_columns), order="C" if byrow else "F")


class Scaling(NamedTuple):
    """What `scale` subtracts from each column, and what it then divides by."""

    center: Floats | pd.Series
    scale: Floats | pd.Series


@documented
def scale(x: Any, center: Any = True, scale: Any = True) -> Any:
    """Centre each column and divide it by its standard deviation, as R's ``scale``.

    Parameters
    ----------
    x : vector, array or DataFrame
        The numbers. NaN is skipped.
    {center} {scale}

    Returns
    -------
    array or DataFrame
        The scaled numbers, with the shape and labels of x.

    See Also
    --------
    scaling : The numbers that put new rows on the same scale.

    Examples
    --------
    >>> from ppmsdr.r import scale, scaling
    >>> scale([1, 2, 3]).tolist()
    [-1.0, 0.0, 1.0]
    >>> scale([4, 5], *scaling([1, 2, 3])).tolist()
    [2.0, 3.0]
    """
    table = predictors(x, min_rows=1, missing=True)
    centres = _centres(table, center)
    divisors = _divisors(table, scale, centres, centred_on_mean=center is True)
    return labelled_like(x, (table.values - centres) / divisors)


@documented
def scaling(x: Any, center: Any = True, scale: Any = True) -> Scaling:
    """Give what `scale` subtracts and divides by.

    Parameters
    ----------
    x : vector, array or DataFrame
        The numbers. NaN is skipped.
    {center} {scale}

    Returns
    -------
    center : array or Series
        R's attribute "scaled:center".
    scale : array or Series
        R's attribute "scaled:scale".

    Examples
    --------
    >>> from ppmsdr.r import scaling
    >>> center, spread = scaling([1, 2, 3])
    >>> center.tolist(), spread.tolist()
    ([2.0], [1.0])
    """
    x = as_pandas(x)
    table = predictors(x, min_rows=1, missing=True)
    centres = _centres(table, center)
    divisors = _divisors(table, scale, centres, centred_on_mean=center is True)
    if isinstance(x, pd.DataFrame):
        return Scaling(pd.Series(centres, index=x.columns), pd.Series(divisors, index=x.columns))
    return Scaling(centres, divisors)


def _centres(table: Predictors, center: Any) -> Floats:
    """Return what to subtract from each column: the caller's number, its mean, or 0."""
    if not isinstance(center, bool | np.bool_):
        return _one_per_column("center", center, table)
    if not center:
        return np.zeros(table.values.shape[1])
    is_observed = ~np.isnan(table.values)
    sums = np.where(is_observed, table.values, 0).sum(axis=0)
    return sums / is_observed.sum(axis=0).clip(min=1)


def _divisors(table: Predictors, scale: Any, centres: Floats, centred_on_mean: bool) -> Floats:
    """Return what to divide each column by: the caller's number, its root mean square, or 1."""
    if not isinstance(scale, bool | np.bool_):
        divisors = _one_per_column("scale", scale, table)
    elif scale:
        divisors = _root_mean_squares(table, centres, centred_on_mean)
    else:
        divisors = np.ones_like(centres)
    if not divisors.all():
        names = listing(np.array(table.columns.names)[divisors == 0].tolist())
        raise ValueError(
            f"A constant column cannot be scaled, and no scale can be 0. Drop {names} from x."
        )
    return divisors


def _root_mean_squares(table: Predictors, centres: Floats, centred_on_mean: bool) -> Floats:
    """Return √(Σ(x − centre)² / (n − 1)) for each column, over its n observed values."""
    is_observed = ~np.isnan(table.values)
    # A gap is put at the centre, where it adds nothing to the sum.
    filled = np.where(is_observed, table.values, centres)
    df = (is_observed.sum(axis=0) - 1).clip(min=1)
    spreads = np.sqrt(np.square(filled - centres).sum(axis=0) / df)
    is_constant = np.ptp(steadied(table.with_values(filled)).values, axis=0) == 0
    if centred_on_mean:
        # Rounding in the mean can leave a constant column a tiny spread.
        spreads[is_constant] = 0
    return spreads


def _one_per_column(name: str, given: Any, table: Predictors) -> Floats:
    """Read an argument that has a number for each column. A Series is matched by name."""
    if isinstance(given, pd.Series) and table.columns.named:
        return table.columns.code(given.to_frame().T, name)[0]
    values = numbers(name, given)
    p = table.values.shape[1]
    if len(values) != p:
        raise ValueError(f"{name} has {len(values)} values, but x has {p} columns.")
    return values


def cut(
    x: Any, breaks: Any, labels: Any = None, include_lowest: bool = False, right: bool = True
) -> Any:
    """Find the interval that each value falls in, as R's ``cut``.

    Parameters
    ----------
    x : vector
        The numbers.
    breaks : int or vector
        The number of equal intervals, or their ends.
    labels : vector or False, optional
        The names of the intervals. False gives their numbers, counted from 1.
    include_lowest : bool, default=False
        Whether the outermost open end is closed too.
    right : bool, default=True
        Whether an interval holds its right end, and not its left.

    Returns
    -------
    Categorical or array
        The intervals. A value outside the breaks is missing.

    Examples
    --------
    >>> from ppmsdr.r import cut
    >>> cut(range(1, 8), breaks=3, labels=False).tolist()
    [1, 1, 1, 2, 2, 3, 3]
    >>> list(cut([1, 7], [0, 5, 10]))
    ['(0,5]', '(5,10]']
    """
    values = _numbers_with_gaps("x", x)
    ends = _numbers_with_gaps("breaks", breaks)
    ends = np.sort(ends[~np.isnan(ends)])
    if len(ends) == 1:
        ends = _equal_intervals(values, ends.item())
    if len(ends) < 2 or (ends[1:] == ends[:-1]).any():
        raise ValueError("breaks must be a number of intervals, or distinct ends for them.")
    include_lowest = flag("include_lowest", include_lowest)
    right = flag("right", right)

    intervals = _interval_numbers(values, ends, include_lowest, right)
    if labels is False:
        # Only floats can be missing, so integers are returned if all values are inside.
        return intervals if intervals.all() else np.where(intervals > 0, intervals, np.nan)

    names = _interval_names(ends, include_lowest, right) if labels is None else list(labels)
    if len(names) != len(ends) - 1:
        raise ValueError(
            f"labels has {len(names)} values, but there are {len(ends) - 1} intervals."
        )
    # Intervals with the same name merge. pandas' code for a missing value is −1.
    name_codes, categories = pd.factorize(pd.Index(names))
    code_of_interval = np.r_[-1, name_codes]
    return pd.Categorical.from_codes(code_of_interval[intervals], categories)


def _numbers_with_gaps(name: str, given: Any) -> Floats:
    """Flatten an argument by column, as R does. It may hold NaN and infinities."""
    array = as_array(name, as_pandas(given), missing=True)
    return np.ravel(as_floats(name, array, "Pass numbers."), order="F")


def _equal_intervals(values: Floats, breaks: float) -> Floats:
    """Return the ends of `breaks` equal intervals that cover the values, as R places them."""
    low = float(np.nanmin(values))
    high = float(np.nanmax(values))
    n_intervals = truncated("breaks", breaks, 2)
    require_finite("x", values, missing=True)
    if low < high:
        margin = (high - low) / CUT_MARGIN_DIVISOR
        ends = np.linspace(low, high, n_intervals + 1)
        ends[0] = low - margin
        ends[-1] = high + margin
        return ends
    # A constant x has no range, so R takes the margin from its size.
    margin = (abs(low) or 1) / CUT_MARGIN_DIVISOR
    return np.linspace(low - margin, high + margin, n_intervals + 1)


def _interval_numbers(values: Floats, ends: Floats, include_lowest: bool, right: bool) -> Indices:
    """Return the interval of each value, counted from 1, or 0 if it lies in none."""
    n_intervals = len(ends) - 1
    intervals = ends.searchsorted(values, side="left" if right else "right")
    if include_lowest and right:
        intervals[values == ends[0]] = 1
    elif include_lowest:
        intervals[values == ends[-1]] = n_intervals
    intervals[intervals > n_intervals] = 0  # NaN also sorts past the last end.
    return intervals


def _interval_names(ends: Floats, include_lowest: bool, right: bool) -> list[str]:
    """Return R's names for the intervals, such as "(0,5]"."""
    pairs = [f"{low},{high}" for low, high in itertools.pairwise(_end_texts(ends))]
    names = [f"({pair}]" if right else f"[{pair})" for pair in pairs]
    if include_lowest:
        outermost = 0 if right else -1
        names[outermost] = f"[{pairs[outermost]}]"
    return names


def _end_texts(ends: Floats) -> list[str]:
    """Write the ends of the intervals with the fewest digits that tell them all apart."""
    # Adding 0 turns −0 into 0.
    attempts = (
        [f"{end + 0:.{digits}g}" for end in ends]
        for digits in range(MIN_LABEL_DIGITS, MAX_LABEL_DIGITS + 1)
    )
    texts = next(attempt for attempt in attempts if len(set(attempt)) == len(ends))
    # R pads the two infinities to one width, if both are there.
    infinities = {"-inf": "-Inf", "inf": " Inf" if ends[0] == -np.inf else "Inf"}
    return [infinities.get(text, text) for text in texts]


def quantile(y: Floats, levels: Sequence[float], weights: Floats | None = None) -> list[float]:
    """Return R's default quantiles, to the last bit. NumPy's round differently.

    Level τ lies at position 1 + (n − 1)τ of the sorted y. With a and b the values on either side,
    and g the fractional part of the position, the quantile is (1 − g)a + gb. A weight is a number
    of rows.
    """
    n = len(y) if weights is None else float(weights.sum())
    positions, fractions = _quantile_positions(n, tuple(levels))
    values = order_statistics(y, positions, weights).tolist()
    return [
        a if a == b else (1 - g) * a + g * b
        for a, b, g in zip(values[::2], values[1::2], fractions, strict=True)
    ]


@lru_cache(maxsize=16)
def _quantile_positions(n: float, levels: tuple[float, ...]) -> tuple[Indices, list[float]]:
    """Return the positions below and above each level, in turn, and how far it lies between."""
    positions = []
    fractions = []
    for level in levels:
        below, fraction = divmod(1 + (n - 1) * level, 1)
        above = below + 1 if fraction > 0 else below
        positions += [below, above]
        fractions.append(fraction)
    return np.array(positions, dtype=np.intp), fractions
