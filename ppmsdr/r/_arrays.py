"""R's ``matrix``, ``scale``, ``cut`` and ``quantile``."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._help import documented
from .._input.arguments import flag, truncated
from .._input.arrays import as_array, as_floats, listing, numbers, require_finite
from .._input.frames import as_pandas, labelled_like
from .._input.scaling import order_statistics
from .._input.table import Predictors, predictors, steadied
from .._types import Floats, Indices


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
    values = values.astype(float) if values.dtype.kind in "iuf" else values
    columns = 1 if ncol is None else truncated("ncol", ncol, 1)
    rows = -(-values.size // columns) if nrow is None else truncated("nrow", nrow, 1)
    if nrow is not None and ncol is None:
        columns = -(-values.size // rows)
    if values.size == 0 or (rows * columns) % values.size:
        raise ValueError(f"data has {values.size} values, which do not fill {rows} × {columns}.")
    filled = np.tile(values, rows * columns // values.size)
    return filled.reshape((rows, columns), order="C" if byrow else "F")


class Scaling(NamedTuple):
    center: Any
    scale: Any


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
    middle, unit = _scaling(table, center, scale)
    return labelled_like(x, (table.values - middle) / unit)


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
    parts = _scaling(predictors(x, min_rows=1, missing=True), center, scale)
    return Scaling(
        *(pd.Series(part, x.columns) if isinstance(x, pd.DataFrame) else part for part in parts)
    )


def _scaling(table: Predictors, center: Any, scale: Any) -> tuple[Floats, Floats]:
    seen = ~np.isnan(table.values)
    values, counts = np.where(seen, table.values, 0), seen.sum(axis=0)
    if isinstance(center, bool | np.bool_):
        middle = values.sum(axis=0) / counts.clip(min=1) if center else np.zeros(values.shape[1])
    else:
        middle = _for_columns("center", center, table)
    if not isinstance(scale, bool | np.bool_):
        unit = _for_columns("scale", scale, table)
    elif scale:
        unit = np.sqrt(np.square((values - middle) * seen).sum(axis=0) / (counts - 1).clip(min=1))
        whole = replace(table, values=np.where(seen, values, middle))
        unit[(np.ptp(steadied(whole).values, axis=0) == 0) & (center is True)] = 0
    else:
        unit = np.ones_like(middle)
    if not unit.all():
        names = listing(np.array(table.columns.names)[unit == 0].tolist())
        raise ValueError(
            f"A constant column cannot be scaled, and no scale can be 0. Drop {names} from x."
        )
    return middle, unit


def _for_columns(name: str, given: Any, table: Predictors) -> Floats:
    if isinstance(given, pd.Series) and table.columns.named:
        return table.columns.code(given.to_frame().T, name)[0]
    if len(values := numbers(name, given)) != table.values.shape[1]:
        raise ValueError(
            f"{name} has {len(values)} values, but x has {table.values.shape[1]} columns."
        )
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
    values, ends = (
        np.ravel(
            as_floats(name, as_array(name, as_pandas(given), True), "Pass numbers."), order="F"
        )
        for name, given in (("x", x), ("breaks", breaks))
    )
    ends = np.sort(ends[~np.isnan(ends)])
    if len(ends) == 1:
        low, high, count = np.nanmin(values), np.nanmax(values), truncated("breaks", ends.item(), 2)
        require_finite("x", values, missing=True)
        margin = (high - low or abs(low) or 1) / 1000
        ends = np.linspace(
            *((low, high) if low < high else (low - margin, high + margin)), count + 1
        )
        ends[[0, -1]] = low - margin, high + margin
    if len(ends) < 2 or (ends[1:] == ends[:-1]).any():
        raise ValueError("breaks must be a number of intervals, or distinct ends for them.")
    closed, right = flag("include_lowest", include_lowest), flag("right", right)
    codes = ends.searchsorted(values, "left" if right else "right")
    if closed:
        codes[values == ends[0 if right else -1]] = 1 if right else len(ends) - 1
    codes[codes == len(ends)] = 0
    if labels is False:
        return codes if codes.all() else np.where(codes > 0, codes, np.nan)
    names = _interval_names(ends, closed, right) if labels is None else list(labels)
    if len(names) != len(ends) - 1:
        raise ValueError(
            f"labels has {len(names)} values, but there are {len(ends) - 1} intervals."
        )
    merged, distinct = pd.factorize(pd.Index(names))
    return pd.Categorical.from_codes(np.r_[-1, merged][codes], distinct)


def _interval_names(ends: Floats, closed: bool, right: bool) -> list[str]:
    # R pads the two infinities to one width, if both are there.
    top = " Inf" if ends[0] == -np.inf else "Inf"
    written = (
        [f"{end + 0:.{digits}g}".replace("inf", "Inf" if end < 0 else top) for end in ends]
        for digits in range(3, 18)
    )
    texts = next(texts for texts in written if len(set(texts)) == len(ends))
    names = [
        ("({},{}]" if right else "[{},{})").format(*pair) for pair in itertools.pairwise(texts)
    ]
    if closed:
        names[0 if right else -1] = f"[{names[0 if right else -1][1:-1]}]"
    return names


def quantile(y: Floats, levels: Sequence[float], weights: Floats | None = None) -> list[float]:
    """R's default quantiles, to the last bit; NumPy's round differently."""
    sides, parts = _places(len(y) if weights is None else float(weights.sum()), tuple(levels))
    values = iter(order_statistics(y, sides, weights).tolist())
    return [
        below if below == above else (1 - part) * below + part * above
        for part, below, above in zip(parts, values, values, strict=True)
    ]


@lru_cache(16)
def _places(n: float, levels: tuple[float, ...]) -> tuple[Indices, list[float]]:
    """The two order statistics around each level, and how far it lies between them."""
    places = [divmod(1 + (n - 1) * level, 1) for level in levels]
    sides = [whole + step for whole, part in places for step in (0, part > 0)]
    return np.array(sides, dtype=np.intp), [part for _, part in places]
