"""Tables of other libraries, such as polars, to pandas and back."""

from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from narwhals.dependencies import is_duckdb_relation
from scipy.sparse import issparse

from .._types import Floats

# polars hands over a lazy table in batches of so many rows.
BATCH_ROWS = 50_000


def as_pandas(data: Any) -> Any:
    """Any library's table or column as pandas has it. Anything else passes through."""
    if isinstance(data, np.ndarray):
        return data.astype(object) if data.dtype.kind == "T" else data
    if isinstance(data, pd.Series):
        return _from_arrow(data) if _is_dictionary(data.dtype) else data
    if isinstance(data, pd.DataFrame):
        if any(map(_is_dictionary, set(data.dtypes))):
            data = data.copy(deep=False)
            for j, (_, column) in enumerate(list(data.items())):
                data.isetitem(j, as_pandas(column))
        return data
    if isinstance(data, Mapping) and not issparse(data):
        return pd.DataFrame(data if any(map(np.ndim, data.values())) else [data])
    if type(data).__module__.startswith("pyarrow") and hasattr(data, "to_pandas"):
        return data.to_pandas()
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


def narrowed(data: Any, names: list[str]) -> Any:
    """These columns of another library's table, if it has them, so that no more are converted."""
    if isinstance(data, pd.DataFrame) or not nw.dependencies.is_into_dataframe(data):
        return data
    table = nw.from_native(data, eager_only=True)
    return table[:, names].to_native() if names and set(table.columns) >= set(names) else data


def _is_dictionary(dtype: Any) -> bool:
    return isinstance(dtype, pd.ArrowDtype) and dtype.type is pd.CategoricalDtype.type


def _from_arrow(column: Any) -> pd.Series:
    return column.array.__arrow_array__().to_pandas().set_axis(column.index).rename(column.name)


def _column(column: Any) -> Any:
    if isinstance(dtype := column.dtype, nw.Enum):  # its levels are declared, in their own order
        return pd.Categorical(column.to_numpy(), list(dtype.categories))
    return pd.Categorical(column.to_numpy()) if dtype == nw.Categorical else column.to_numpy()


def batches_of(table: Any) -> Iterable[Any] | None:
    """Those of a lazy table of polars or DuckDB, or None for anything else."""
    if nw.dependencies.is_polars_lazyframe(table):
        if not hasattr(table, "collect_batches"):
            raise ImportError("A lazy table needs polars 1.34 or later, the extra ppmsdr[polars].")
        return table.collect_batches(chunk_size=BATCH_ROWS)
    if is_duckdb_relation(table):
        if find_spec("pyarrow") is None:
            raise ImportError(
                "DuckDB's batches need pyarrow, which is in the extra ppmsdr[duckdb]."
            )
        from pyarrow import RecordBatchReader

        return RecordBatchReader.from_stream(table)
    return None


def is_table(data: Any) -> bool:
    return nw.dependencies.is_into_dataframe(data) or type(data).__name__ == "RecordBatch"


def label_text(label: Any) -> str:
    """A column's name. NumPy's numbers in a tuple are written as Python's."""
    if isinstance(label, tuple):
        return str(tuple(part.item() if isinstance(part, np.generic) else part for part in label))
    return str(label)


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
    return values if isinstance(x, Mapping) else values.reshape(np.shape(x))
