"""Tables of other libraries, such as polars, to pandas and back."""

from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from .._types import Floats


def as_pandas(data: Any) -> Any:
    """Any library's table or column as pandas has it. Anything else passes through."""
    if isinstance(data, np.ndarray | pd.DataFrame | pd.Series):
        return data
    data = nw.from_native(data, pass_through=True, allow_series=True)
    if isinstance(data, nw.LazyFrame):
        raise TypeError("A lazy table must be collected first. ppm_stream takes one in batches.")
    if isinstance(data, nw.Series):
        return pd.Series(_column(data), name=data.name or None)
    if not isinstance(data, nw.DataFrame):
        return data
    if all(dtype == nw.Float64 for dtype in data.schema.dtypes()):  # at once, for a wide table
        return pd.DataFrame(data.to_numpy(), columns=data.columns, copy=False)
    return pd.DataFrame({column.name: _column(column) for column in data.iter_columns()})


def _column(column: nw.Series[Any]) -> Any:
    if column.dtype == nw.Enum:  # its levels are declared, and sort in that order
        return pd.Categorical(column.to_numpy(), column.cat.get_categories().to_list())
    return (
        pd.Categorical(column.to_numpy()) if column.dtype == nw.Categorical else column.to_numpy()
    )


def frame_like(x: Any, values: Floats, names: Any) -> Any:
    """Values for the rows of x, as a table of the same library if x is one."""
    if isinstance(x, pd.DataFrame):
        return pd.DataFrame(values, x.index, names)
    if nw.dependencies.is_into_dataframe(x):
        return nw.from_numpy(
            values, list(map(str, names)), backend=nw.get_native_namespace(x)
        ).to_native()
    return values


def labelled_like(x: Any, values: Floats, columns: Any = None) -> Any:
    """A matrix computed from x, with the labels and the shape of x."""
    if isinstance(x, pd.Series):
        index = x.index if columns is None or values.shape[1] == 1 else columns
        return pd.Series(values.ravel(), index, name=x.name)
    if nw.dependencies.is_into_dataframe(x):
        return frame_like(x, values, as_pandas(x).columns if columns is None else columns)
    return values.reshape(np.shape(x))
