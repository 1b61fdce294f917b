"""Converts the tables of other libraries, such as polars, to pandas and back."""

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
    """Convert any library's table or column to that of pandas. Anything else passes through."""
    if isinstance(data, np.ndarray):
        is_string_dtype = data.dtype.kind == "T"  # NumPy 2 has it, and pandas does not.
        return data.astype(object) if is_string_dtype else data
    if isinstance(data, pd.Series):
        return _as_categorical(data) if _is_arrow_dictionary(data.dtype) else data
    if isinstance(data, pd.DataFrame):
        return _without_arrow_dictionaries(data)
    if isinstance(data, Mapping) and not issparse(data):
        is_one_row = not any(map(np.ndim, data.values()))
        return pd.DataFrame([data] if is_one_row else data)
    if type(data).__module__.startswith("pyarrow") and hasattr(data, "to_pandas"):
        return data.to_pandas()
    return _from_narwhals(nw.from_native(data, pass_through=True, allow_series=True))


def _is_arrow_dictionary(dtype: Any) -> bool:
    """Check for Arrow's form of a categorical, which lacks the ``cat`` accessor."""
    return isinstance(dtype, pd.ArrowDtype) and dtype.type is pd.CategoricalDtype.type


def _as_categorical(column: Any) -> pd.Series:
    categorical = column.array.__arrow_array__().to_pandas()
    return categorical.set_axis(column.index).rename(column.name)


def _without_arrow_dictionaries(table: pd.DataFrame) -> pd.DataFrame:
    if not any(map(_is_arrow_dictionary, set(table.dtypes))):
        return table
    converted = table.copy(deep=False)
    for j, (_, column) in enumerate(table.items()):
        converted.isetitem(j, as_pandas(column))
    return converted


def _from_narwhals(data: Any) -> Any:
    if isinstance(data, nw.LazyFrame):
        raise TypeError("A lazy table must be collected first. ppm_stream takes one in batches.")
    if isinstance(data, nw.Series):
        return pd.Series(_column_values(data), name=data.name or None)
    if not isinstance(data, nw.DataFrame):
        return data
    if all(dtype == nw.Float64 for dtype in data.schema.dtypes()):
        # One conversion is far faster than one for each column of a wide table.
        return pd.DataFrame(data.to_numpy(), columns=data.columns, copy=False)
    return pd.DataFrame({column.name: _column_values(column) for column in data.iter_columns()})


def _column_values(column: Any) -> Any:
    """Convert a column of narwhals to an array or a Categorical."""
    values = column.to_numpy()
    dtype = column.dtype
    if isinstance(dtype, nw.Enum):  # Its levels are declared, and have an order of their own.
        return pd.Categorical(values, list(dtype.categories))
    if dtype == nw.Categorical:
        return pd.Categorical(values)
    return values


def only_columns(data: Any, names: list[str]) -> Any:
    """Select some columns of another library's table, so that no others need to be converted.

    Anything else passes through, and so does a table that lacks one of the names.
    """
    if isinstance(data, pd.DataFrame) or not nw.dependencies.is_into_dataframe(data):
        return data
    table = nw.from_native(data, eager_only=True)
    if names and set(names) <= set(table.columns):
        return table[:, names].to_native()
    return data


def batches_of(table: Any) -> Iterable[Any] | None:
    """Return the batches of a lazy table of polars or DuckDB, or None for anything else."""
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
    """Check for a table in memory, of any library."""
    return nw.dependencies.is_into_dataframe(data) or type(data).__name__ == "RecordBatch"


def label_text(label: Any) -> str:
    """Write a column's label as its name. NumPy's numbers in a tuple are written as Python's."""
    if isinstance(label, tuple):
        return str(tuple(part.item() if isinstance(part, np.generic) else part for part in label))
    return str(label)


def frame_like(x: Any, values: Floats, names: Any) -> Any:
    """Wrap a matrix with the rows of x as a table of the same library, if x is a table."""
    if isinstance(x, pd.DataFrame):
        return pd.DataFrame(values, x.index, names)
    if nw.dependencies.is_into_dataframe(x):
        library = nw.get_native_namespace(x)
        return nw.from_numpy(values, list(map(str, names)), backend=library).to_native()
    return values


def labelled_like(x: Any, values: Floats, columns: Any = None) -> Any:
    """Give a matrix that was computed from x the labels and the shape of x.

    `columns` replace the names of its columns. A Series may have stood for a column or for a row.
    """
    if isinstance(x, pd.Series):
        is_row = columns is not None and values.shape[1] != 1
        return pd.Series(values.ravel(), columns if is_row else x.index, name=x.name)
    if nw.dependencies.is_into_dataframe(x):
        return frame_like(x, values, as_pandas(x).columns if columns is None else columns)
    if isinstance(x, Mapping):
        return values
    return values.reshape(np.shape(x))
