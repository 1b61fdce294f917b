"""Anything array-like, to finite floats. Nothing in this package changes its input."""

from collections.abc import Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse

from .._types import Floats, Mask

# Fourth powers of the data must stay finite.
MAX_MAGNITUDE = 1e60
CHUNK_CELLS = 2**18


def as_array(name: str, data: Any, missing: bool = False) -> NDArray[Any]:
    if type(data) is np.ndarray:
        return data
    if issparse(data):
        raise TypeError(f"{name} is a sparse matrix. Pass {name}.toarray().")
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        if missing:
            return np.ma.filled(data.astype(float if data.dtype.kind in "fiub" else object), np.nan)
        raise ValueError(f"{name} has masked entries. Drop those rows or impute the values.")
    try:
        return np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{name} is not rectangular: its rows differ in length.") from error


def as_floats(where: str, values: NDArray[Any], cure: str) -> Floats:
    """Real numbers as float64, with NaN for a missing one."""
    if type(values) is np.ndarray and values.dtype == np.float64 and values.flags.aligned:
        return values
    kind = values.dtype.kind
    if kind == "O":
        missing = pd.isna(values)
        number = float | int | Real | Decimal | np.bool_
        if odd := [value for value in values[~missing] if not isinstance(value, number)]:
            # One stray cell turns a whole column into text, so it is the one to show.
            value = odd[np.argmax(pd.isna(pd.to_numeric(list(map(str, odd)), errors="coerce")))]
            what = "text" if isinstance(value, str) else type(value).__name__
            raise TypeError(f"{where} must be numeric, but holds {what} ({value!r}). {cure}")
        values = np.where(missing, np.nan, values)
    elif kind == "c":
        raise TypeError(f"{where} holds complex numbers. Pass real numbers.")
    elif kind not in "fiub":
        what = {"M": "dates", "m": "durations", "V": "records"}.get(kind, "text")
        raise TypeError(f"{where} must be numeric, but holds {what}. {cure}")
    return np.require(values, np.float64, ["A", "E"])


def numbers(name: str, values: Any) -> Floats:
    """A number or any array of them, finite and flattened as R would."""
    result = np.ravel(as_floats(name, as_array(name, values), "Pass numbers."), order="F")
    require_finite(name, result)
    return result


def listing(items: list[Any], most: int = 5) -> str:
    shown = ", ".join(map(repr, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most} more"


def require_finite(
    name: str, values: Floats, labels: Sequence[str] | None = None, missing: bool = False
) -> None:
    """With `missing`, NaN is allowed."""
    flat = values.ravel("K") if values.flags.forc else None  # one pass settles nearly every case
    if flat is not None and np.vdot(flat, flat) <= MAX_MAGNITUDE**2:
        return
    if values.size == 0 or (values.max() <= MAX_MAGNITUDE and values.min() >= -MAX_MAGNITUDE):
        return
    if not missing:
        require_complete(name, np.isnan(values), labels)
    if not (beyond := np.abs(values) > MAX_MAGNITUDE).any():
        return
    position = tuple(np.argwhere(beyond)[0])
    cell = place(position, labels)
    if np.isinf(values[position]):
        raise ValueError(f"{name} has an infinite value in {cell}. Drop such rows.")
    raise ValueError(
        f"{name} has the value {values[position]:g} in {cell}; the limit is ±{MAX_MAGNITUDE:g}. "
        "Rescale it."
    )


def require_complete(name: str, missing: Mask, labels: Sequence[str] | None = None) -> None:
    if not missing.any():
        return
    first = place(np.unravel_index(missing.argmax(), missing.shape), labels)
    counts = np.atleast_1d(missing.sum(axis=0))
    totals = f"{counts.sum():,} in all"
    if missing.ndim == 2:
        columns = np.flatnonzero(counts)
        parts = [
            f"{counts[j]:,} in column {repr(labels[j]) if labels else j}" for j in columns[:10]
        ]
        totals = ", ".join(parts) + (
            f" and more in {len(columns) - 10} others" if len(columns) > 10 else ""
        )
    raise ValueError(
        f"{name} has a missing value in {first}. NaN count: {totals}. Drop such rows, or fill "
        "them in."
        + " ppm_auto takes missing values, and so does ppm_stability with auto=True."
        * (name.lower() in ("x", "y"))
    )


def place(position: tuple[Any, ...], labels: Sequence[str] | None = None) -> str:
    """A row or a cell, in words. Users of R count from 1, so it says that we do not."""
    row, *column = position
    columns = "".join(f", column {repr(labels[j]) if labels else j}" for j in column)
    return f"row {row}{columns} (counting from 0)"


def chunks(count: int, each: int) -> list[slice]:
    """Runs of so many rows or columns, of `each` cells, whose copies take little memory.

    There is at least one, so that results for no rows can be joined too.
    """
    step = max(CHUNK_CELLS // max(each, 1), 1)
    return [slice(start, start + step) for start in range(0, max(count, 1), step)]
