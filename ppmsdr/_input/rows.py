"""Arguments with a value for each row of x."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._types import Floats, Indices
from .arrays import (
    as_array,
    as_floats,
    describe_position,
    numbers,
    require_complete,
    require_finite,
)
from .factors import without_blanks
from .frames import as_pandas

# Counted rows are repeated in memory, here up to 400 MB.
MAX_COUNTED_CELLS = 50_000_000


def per_row(name: str, values: Any, x: Any, n: int, missing: bool = False) -> Any:
    """One value for each row of x, as an array or a Series."""
    given, values = values, as_pandas(values)
    if isinstance(values, pd.api.extensions.ExtensionArray) and not isinstance(
        values, pd.Categorical
    ):
        values = pd.Series(values)
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if isinstance(values, list | tuple) and any(isinstance(value, str) for value in values):
        # NumPy would turn a NaN among text into the label "nan".
        values = np.array(values, dtype=object)
    plain = getattr(getattr(values, "dtype", None), "numpy_dtype", None)
    if plain is not None and plain.kind in "fiub" and not pd.isna(values).any():
        values = pd.Series(values).astype(plain)  # a nullable type, with no gap
    if not isinstance(values, pd.Series | pd.Categorical):
        values = as_array(name, values, missing)
        if values.ndim == 2 and values.shape[1] == 1:
            values = values[:, 0]
    if values.ndim == 0:
        raise ValueError(f"{name} must have a value for each row, such as a column; got {given!r}.")
    if values.ndim != 1:
        cures = {
            "y": " Censored times go in Surv(time, event)." * (values.shape[1:] == (2,)),
            "clusters": " Clustering two ways is not supported. Pass the coarser labels.",
        }
        cure = cures.get(name, "")
        raise ValueError(
            f"{name} must be a vector or one column; its shape is {values.shape}.{cure}"
        )
    if name == "y" and not missing and getattr(values.dtype, "names", None):
        raise TypeError(
            "y holds censored times, which only ppm_auto and ppm_stability(auto=True) take."
        )
    require_same_rows(name, given, len(values), x, n)
    return without_blanks(values)


def require_same_rows(name: str, values: Any, count: int, x: Any, n: int) -> None:
    if count != n:
        raise ValueError(f"x has {n} rows but {name} has {count} values. They must match.")
    own, other = (getattr(side, "index", None) for side in (x, values))
    if not (isinstance(own, pd.Index) and isinstance(other, pd.Index)) or own.equals(other):
        return
    if own.isin(other).all() and other.isin(own).all():
        cure = f"Pass {name}.loc[x.index], or {name}.to_numpy() if the order is right."
        cure = cure if hasattr(values, "loc") else "Make Surv from columns in the order of x."
        raise ValueError(
            f"x and {name} have the same index labels in a different order, and rows are matched "
            f"by position. {cure}"
        )


def labelled(name: str, labels: Any) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """Each row's class number, and the classes in sorted order or category order."""
    if labels.dtype.kind in "fiubc":
        require_finite(name, as_floats(name, np.asarray(labels), ""))
        classes = np.unique(np.asarray(labels))
        return classes.searchsorted(np.asarray(labels)), classes
    codes, classes = pd.factorize(labels, sort=True)
    require_complete(name, codes < 0)
    return codes, np.asarray(classes)


def row_weights(weights: Any, x: Any, n: int, name: str = "weights") -> Floats | None:
    """How many rows each one stands for. Those that count are raised to a mean of at least 1."""
    if weights is None:
        return None
    values = numbers(name, np.asarray(per_row(name, weights, x, n)))
    if (values < 0).any():
        raise ValueError(
            f"{name} has a negative value, {values.min():g}, in {describe_position((values.argmin(),))}."
        )
    if np.count_nonzero(values) < 2:
        how = "only one weight that is not zero" if values.any() else "all weights zero"
        raise ValueError(f"{name} has {how}. At least two rows must count.")
    values = values / min(values[values > 0].mean(), 1)
    return None if (values == 1).all() else values


def row_counts(counts: Any, x: Any, shape: tuple[int, ...]) -> Indices | None:
    """How often each row was observed."""
    if counts is None:
        return None
    values = numbers("counts", np.asarray(per_row("counts", counts, x, shape[0])))
    if len(wrong := np.flatnonzero((values < 0) | (values % 1 > 0))):
        raise ValueError(
            f"counts must be whole numbers from 0, but has {values[wrong[0]]:g} in "
            f"{describe_position((wrong[0],))}. Other ratios go in weights."
        )
    if values.sum() * shape[1] > MAX_COUNTED_CELLS:
        raise ValueError(
            f"counts stand for {values.sum():,.0f} rows of {shape[1]} coded columns; the limit is "
            f"{MAX_COUNTED_CELLS:,} cells. Divide the counts by a common factor, and round them."
        )
    return values.astype(np.intp)
