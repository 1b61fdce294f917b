"""Turns anything array-like into finite floats, and names the cell at fault where it cannot.

Nothing in this package changes its input, so an array that is already right is not copied.
"""

from collections.abc import Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from .._types import Floats, Indices, Mask

# Fourth powers of the data must stay finite.
MAX_MAGNITUDE = 1e60
# A chunk of so many floats takes 2 MB, and so stays in the processor's cache.
CHUNK_CELLS = 2**18
# A message about missing values gives the counts of at most so many columns.
COUNTED_COLUMNS = 10


def as_array(name: str, data: Any, missing: bool = False) -> NDArray[Any]:
    """Convert to an array of any dtype. With `missing`, masked entries become NaN."""
    if type(data) is np.ndarray:
        return data
    if issparse(data):
        raise TypeError(f"{name} is a sparse matrix. Pass {name}.toarray().")
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        if not missing:
            raise ValueError(f"{name} has masked entries. Drop those rows or impute the values.")
        dtype = float if data.dtype.kind in "fiub" else object
        return np.ma.filled(data.astype(dtype), np.nan)
    try:
        return np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{name} is not rectangular: its rows differ in length.") from error


def as_floats(where: str, values: NDArray[Any], cure: str) -> Floats:
    """Convert real numbers to float64, with NaN for a missing one.

    Anything else is refused, in a message that starts with `where` and ends with the `cure`.
    """
    if type(values) is np.ndarray and values.dtype == np.float64 and values.flags.aligned:
        return values
    kind = values.dtype.kind
    if kind == "O":
        is_missing = pd.isna(values)
        _require_numbers(where, values[~is_missing], cure)
        values = np.where(is_missing, np.nan, values)
    elif kind == "c":
        raise TypeError(f"{where} holds complex numbers. Pass real numbers.")
    elif kind not in "fiub":
        content = {"M": "dates", "m": "durations", "V": "records"}.get(kind, "text")
        raise TypeError(f"{where} must be numeric, but holds {content}. {cure}")
    return np.require(values, np.float64, ["ALIGNED", "ENSUREARRAY"])


def _require_numbers(where: str, objects: NDArray[Any], cure: str) -> None:
    """Refuse an array of objects unless all of them are real numbers."""
    number = float | int | Real | Decimal | np.bool_
    others = [value for value in objects if not isinstance(value, number)]
    if not others:
        return
    # One stray cell turns a whole column into text, so that is the cell to show.
    parsed = pd.to_numeric(list(map(str, others)), errors="coerce")
    stray = others[np.argmax(pd.isna(parsed))]
    content = "text" if isinstance(stray, str) else type(stray).__name__
    raise TypeError(f"{where} must be numeric, but holds {content} ({stray!r}). {cure}")


def numbers(name: str, values: Any) -> Floats:
    """Convert a number or any array to a finite vector. A matrix goes by column, as in R."""
    floats = as_floats(name, as_array(name, values), "Pass numbers.")
    vector = np.ravel(floats, order="F")
    require_finite(name, vector)
    return vector


def require_finite(
    name: str, values: Floats, labels: Sequence[str] | None = None, missing: bool = False
) -> None:
    """Refuse infinite and huge values, and also NaN unless `missing` allows it.

    `labels` name the columns in the message.
    """
    if _is_plainly_finite(values):
        return
    if not missing:
        require_complete(name, np.isnan(values), labels)
    is_huge = np.abs(values) > MAX_MAGNITUDE
    if not is_huge.any():
        return
    position = tuple(np.argwhere(is_huge)[0])
    cell = describe_position(position, labels)
    if np.isinf(values[position]):
        raise ValueError(f"{name} has an infinite value in {cell}. Drop such rows.")
    raise ValueError(
        f"{name} has the value {values[position]:g} in {cell}; the limit is ±{MAX_MAGNITUDE:g}. "
        "Rescale it."
    )


def _is_plainly_finite(values: Floats) -> bool:
    """Check without a copy that no value is huge. Any NaN fails the comparisons."""
    if values.flags.forc:  # The sum of squares settles nearly every case in one pass.
        flat = values.ravel("K")
        if np.vdot(flat, flat) <= MAX_MAGNITUDE**2:
            return True
    return values.size == 0 or (values.max() <= MAX_MAGNITUDE and values.min() >= -MAX_MAGNITUDE)


def require_complete(name: str, is_missing: Mask, labels: Sequence[str] | None = None) -> None:
    """Refuse a vector or a matrix with missing values, and say where and how many they are."""
    if not is_missing.any():
        return
    first = np.unravel_index(is_missing.argmax(), is_missing.shape)
    message = (
        f"{name} has a missing value in {describe_position(first, labels)}. "
        f"NaN count: {_describe_counts(is_missing, labels)}. Drop such rows, or fill them in."
    )
    if name.lower() in ("x", "y"):
        message += " ppm_auto takes missing values, and so does ppm_stability with auto=True."
    raise ValueError(message)


def _describe_counts(is_missing: Mask, labels: Sequence[str] | None) -> str:
    if is_missing.ndim != 2:
        return f"{is_missing.sum():,} in all"
    counts = is_missing.sum(axis=0)
    columns = np.flatnonzero(counts)
    text = ", ".join(
        f"{counts[j]:,} in {_describe_column(j, labels)}" for j in columns[:COUNTED_COLUMNS]
    )
    if len(columns) > COUNTED_COLUMNS:
        text += f" and more in {len(columns) - COUNTED_COLUMNS} others"
    return text


def _describe_column(j: int, labels: Sequence[str] | None) -> str:
    return f"column {labels[j]!r}" if labels else f"column {j}"


def describe_position(position: tuple[Any, ...], labels: Sequence[str] | None = None) -> str:
    """Put a row or a cell in words. Users of R count from 1, so the text says that we do not."""
    row, *column = position
    parts = [f"row {row}", *(_describe_column(j, labels) for j in column)]
    return f"{', '.join(parts)} (counting from 0)"


def listing(items: list[Any], most: int = 5) -> str:
    """List the first few items for a message, and count the others."""
    shown = ", ".join(map(repr, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most} more"


def chunks(count: int, cells_each: int) -> list[slice]:
    """Cut `count` rows or columns, of `cells_each` cells, into runs that take little memory.

    There is always at least one run, so that the results for no rows can be joined too.
    """
    step = max(CHUNK_CELLS // max(cells_each, 1), 1)
    return [slice(start, start + step) for start in range(0, max(count, 1), step)]


def evenly_spaced(array: np.ndarray, count: int) -> np.ndarray:
    """Return at most `count` evenly spaced entries along the first axis, as a view."""
    step = len(array) // count + 1
    return array[::step]


def group_sums(terms: Any, groups: Indices, weights: Floats | None = None) -> Any:
    """Sum the last axis of a dense or sparse array within groups, which are numbered from 0."""
    n = len(groups)
    if weights is None:
        weights = np.ones(n)
    membership = csr_array((weights, groups, np.arange(n + 1)))
    return terms @ membership
