"""Checks for the arguments that have a value for each row of x."""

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

# Counted rows are repeated in memory, where so many cells take 400 MB.
MAX_COUNTED_CELLS = 50_000_000


def per_row(name: str, given: Any, x: Any, n: int, missing: bool = False) -> Any:
    """Check that an argument has one value for each of the n rows of x.

    The result is an array, a Series or a Categorical. `missing` admits masked entries and censored
    times.
    """
    values = _as_vector(name, given, missing)
    if values.ndim == 0:
        raise ValueError(f"{name} must have a value for each row, such as a column; got {given!r}.")
    if values.ndim != 1:
        message = f"{name} must be a vector or one column; its shape is {values.shape}."
        if name == "y" and values.shape[1:] == (2,):
            message += " Censored times go in Surv(time, event)."
        elif name == "clusters":
            message += " Clustering two ways is not supported. Pass the coarser labels."
        raise ValueError(message)
    if name == "y" and not missing and getattr(values.dtype, "names", None):
        raise TypeError(
            "y holds censored times, which only ppm_auto and ppm_stability(auto=True) take."
        )
    require_same_rows(name, given, len(values), x, n)
    return without_blanks(values)


def _as_vector(name: str, given: Any, missing: bool) -> Any:
    """Reduce the many forms of a column to three. What is no column keeps its shape."""
    values = as_pandas(given)
    is_extension_array = isinstance(values, pd.api.extensions.ExtensionArray)
    if is_extension_array and not isinstance(values, pd.Categorical):
        values = pd.Series(values)
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if isinstance(values, list | tuple) and any(isinstance(value, str) for value in values):
        # NumPy would turn a NaN among text into the label "nan".
        values = np.array(values, dtype=object)

    # Only the nullable types of pandas have this attribute. Without a gap they are plain numbers.
    numpy_dtype = getattr(getattr(values, "dtype", None), "numpy_dtype", None)
    if numpy_dtype is not None and numpy_dtype.kind in "fiub" and not pd.isna(values).any():
        values = pd.Series(values).astype(numpy_dtype)

    if isinstance(values, pd.Series | pd.Categorical):
        return values
    array = as_array(name, values, missing)
    is_one_column = array.ndim == 2 and array.shape[1] == 1
    return array[:, 0] if is_one_column else array


def require_same_rows(name: str, values: Any, count: int, x: Any, n: int) -> None:
    """Refuse `count` values that do not match the n rows of x, in number or in their labels."""
    if count != n:
        raise ValueError(f"x has {n} rows but {name} has {count} values. They must match.")
    x_index = getattr(x, "index", None)
    index = getattr(values, "index", None)
    if not (isinstance(x_index, pd.Index) and isinstance(index, pd.Index)):
        return
    if x_index.equals(index) or not (x_index.isin(index).all() and index.isin(x_index).all()):
        return
    if hasattr(values, "loc"):
        cure = f"Pass {name}.loc[x.index], or {name}.to_numpy() if the order is right."
    else:
        cure = "Make Surv from columns in the order of x."
    raise ValueError(
        f"x and {name} have the same index labels in a different order, and rows are matched "
        f"by position. {cure}"
    )


def labelled(name: str, labels: Any) -> tuple[Indices, NDArray[Any]]:
    """Return each row's class number, and the classes in sorted order or in category order."""
    if labels.dtype.kind in "fiubc":
        labels = np.asarray(labels)
        require_finite(name, as_floats(name, labels, cure=""))
        classes = np.unique(labels)
        return classes.searchsorted(labels), classes
    codes, classes = pd.factorize(labels, sort=True)
    require_complete(name, codes < 0)
    return codes, np.asarray(classes)


def row_weights(weights: Any, x: Any, n: int, name: str = "weights") -> Floats | None:
    """Check the weights, and return None if all are 1.

    A weight is a number of rows, so the positive ones are scaled up to a mean of at least 1.
    """
    if weights is None:
        return None
    values = numbers(name, np.asarray(per_row(name, weights, x, n)))
    if (values < 0).any():
        row = describe_position((values.argmin(),))
        raise ValueError(f"{name} has a negative value, {values.min():g}, in {row}.")
    if np.count_nonzero(values) < 2:
        fault = "only one weight that is not zero" if values.any() else "all weights zero"
        raise ValueError(f"{name} has {fault}. At least two rows must count.")
    values = values / min(values[values > 0].mean(), 1)
    return None if (values == 1).all() else values


def row_counts(counts: Any, x: Any, shape: tuple[int, ...]) -> Indices | None:
    """Check how often each row was observed. `shape` is that of x once it is coded."""
    if counts is None:
        return None
    n, n_columns = shape
    values = numbers("counts", np.asarray(per_row("counts", counts, x, n)))
    is_wrong = (values < 0) | (values % 1 > 0)
    if is_wrong.any():
        first = is_wrong.argmax()
        raise ValueError(
            f"counts must be whole numbers from 0, but has {values[first]:g} in "
            f"{describe_position((first,))}. Other ratios go in weights."
        )
    if values.sum() * n_columns > MAX_COUNTED_CELLS:
        raise ValueError(
            f"counts stand for {values.sum():,.0f} rows of {n_columns} coded columns; the limit is "
            f"{MAX_COUNTED_CELLS:,} cells. Divide the counts by a common factor, and round them."
        )
    return values.astype(np.intp)


def cluster_codes(labels: Any) -> Indices | None:
    """Number the clusters from 0, and return None if each row has a label of its own."""
    if labels is None:
        return None
    codes, distinct = pd.factorize(labels)
    require_complete("clusters", codes < 0)
    n_clusters = len(distinct)
    if n_clusters == len(codes) and isinstance(distinct[0], tuple):
        raise ValueError(
            "clusters has several levels, as a panel's index does, and together they give each row "
            "a label of its own. Pass the level of the subjects, as in index.get_level_values(0)."
        )
    if n_clusters == 1:
        raise ValueError("clusters has only one label, so there are no independent units.")
    return None if n_clusters == len(codes) else codes
