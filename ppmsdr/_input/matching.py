"""Finds the predictors of a fit among the columns of new rows."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .._types import Indices
from .arrays import as_array, listing
from .frames import as_pandas, label_text, only_columns

if TYPE_CHECKING:
    from .columns import Columns


def matching_columns(
    x: Any, name: str, columns: Columns, wanted: Columns, positions: Indices | None, missing: bool
) -> pd.DataFrame | np.ndarray:
    """Cut new rows down to the `wanted` predictors, which lie at these positions among `columns`.

    They are matched by name where both sides have names, and otherwise by position. The result is
    an array only if x had no names and the fit has no factors.
    """
    p = len(columns.names)
    if columns.named and len(wanted.names) < p:
        x = only_columns(x, wanted.names)
    x = as_pandas(x)
    if isinstance(x, pd.Series) and p > 1:
        is_column = wanted.names == [str(x.name)] and str(x.name) not in x.index
        x = x.to_frame() if is_column else x.to_frame().T

    if isinstance(x, pd.DataFrame):
        labels = list(map(label_text, x.columns.tolist()))
        # A fit without names still finds its own x1, x2, … in a table that has all of them.
        if labels != columns.names and (columns.named or set(columns.names) <= set(labels)):
            return x.iloc[:, _positions_by_name(labels, name, columns, wanted)]
    else:
        x = _as_matrix(x, name, columns, missing)

    if x.shape[1] != p:
        raise ValueError(f"{name} has {x.shape[1]} columns, but the fit has {p}.")
    if isinstance(x, np.ndarray) and not columns.levels:
        return x if positions is None else x[:, positions]
    table = pd.DataFrame(x)
    return table if positions is None else table.iloc[:, positions]


def _as_matrix(x: Any, name: str, columns: Columns, missing: bool) -> np.ndarray:
    """Convert to rows × columns. A vector is one row, unless the fit has only one predictor."""
    # Beside a factor's text, NumPy would turn numbers into text as well.
    array = np.array(x, dtype=object, ndmin=1) if columns.levels else as_array(name, x, missing)
    if array.ndim == 2:
        return array
    if array.ndim != 1:
        raise ValueError(f"{name} must be a matrix or a vector; it has {array.ndim} dimensions.")
    return array[None] if len(columns.names) > 1 else array[:, None]


def _positions_by_name(
    labels: list[str], name: str, columns: Columns, wanted: Columns
) -> list[int]:
    """Find the wanted predictors among some labels. Each must occur once there, and in the fit."""
    among_labels = Counter(labels)
    absent = [label for label in wanted.names if label not in among_labels]
    if absent:
        raise ValueError(f"{name} lacks columns that the fit used: {listing(absent)}.")
    in_fit = Counter(columns.names)
    repeated = [
        label
        for label in dict.fromkeys(wanted.names)
        if among_labels[label] > 1 or in_fit[label] > 1
    ]
    if repeated:
        raise ValueError(
            f"The columns of {name} cannot be matched by name, because these are "
            f"repeated: {listing(repeated)}. Rename them, or pass an array."
        )
    position = {label: j for j, label in enumerate(labels)}
    return [position[label] for label in wanted.names]


def predictors_present(x: Any, columns: Columns) -> Indices:
    """List the predictors that some new rows have. Unless they are matched by name, that is all."""
    x = as_pandas(x)
    if not columns.named or not isinstance(x, pd.DataFrame | pd.Series):
        return np.arange(len(columns.names))
    # A Series may be a row, or else a column.
    labels = x.columns if isinstance(x, pd.DataFrame) else [*x.index, x.name]
    return np.flatnonzero(pd.Index(columns.names).isin([str(label) for label in labels]))
