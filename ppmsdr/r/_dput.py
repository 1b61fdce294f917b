"""Values as R source."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._input.arrays import as_array
from .._input.frames import as_pandas, label_text

# R's integers have 32 bits, and the lowest stands for NA.
MAX_INTEGER = 2**31 - 1
# Whole numbers below this are written in decimal, which R reads exactly for up to 15 digits.
MAX_DECIMAL = 1e15
ENTRIES_PER_LINE = 4
# pandas' name for each kind of NumPy dtype. For other dtypes, it infers one from the values.
KIND_NAMES = {"b": "boolean", "i": "integer", "u": "integer", "f": "floating", "U": "string"}


class Matrix(NamedTuple):
    """A matrix with R's dimnames. A DataFrame would be written as a data frame instead."""

    values: np.ndarray
    row_names: list[str] | None
    column_names: list[str] | None


def dput(value: Any, file: Any = None) -> None:
    """Write a value as R source, which R's ``dget`` reads back to the last bit.

    Fractions are written in hexadecimal, since R does not read every decimal exactly. NaN becomes
    ``NA``.

    Parameters
    ----------
    value : array, table or result
        A table becomes a data frame, and a categorical a factor. An index names the rows, unless
        it is of integers. The result of `ppm`, `ppm_tune` or `summary` becomes a list with R's
        field names, in which positions count from 1. A mapping of such values becomes a list too,
        and so does a list that mixes text with numbers. A `Surv` becomes R's.
    file : path or open text file, optional
        Where to write. If it is left out, the source is printed.

    Examples
    --------
    >>> from ppmsdr.r import dput
    >>> dput([[1, 2], [3, 0.5]])
    structure(c(1, 3, 2, 0x1p-1), dim = c(2L, 2L))
    """
    source = _source(value)
    if isinstance(file, str | PathLike):
        Path(file).write_text(source + "\n", encoding="ascii")
    else:
        print(source, file=file)


def _source(value: Any) -> str:
    """Write any value that `dput` takes."""
    if value is None:
        return "NULL"
    if hasattr(value, "_as_r_list"):
        value = value._as_r_list()
    elif hasattr(value, "_report"):  # Every result has this method.
        raise TypeError(
            f"R has no {type(value).__name__}. Pass one of its fields, or a dict of them."
        )
    if isinstance(value, Mapping):
        return _structure(_list(value.values()), {"names": _labels(value)})
    if isinstance(value, Matrix):
        return _matrix(value)
    if isinstance(value, np.ndarray) and value.dtype.names is not None:
        return _surv(value)
    if isinstance(value, list | tuple) and _is_mixed(value):
        return _list(value)
    value = as_pandas(value)
    if isinstance(value, pd.DataFrame):
        return _data_frame(value)
    if isinstance(value, pd.Series):
        return _structure(_array(value.array, value.name), {"names": _index_names(value.index)})
    return _array(value)


def _surv(records: np.ndarray) -> str:
    """Write censored times as the survival package holds them."""
    if set(records.dtype.names or ()) != {"event", "time"}:
        raise TypeError("dput writes no structured array but a Surv. Make it a DataFrame.")
    status = np.where(np.isnan(records["time"]), np.nan, records["event"])
    matrix = Matrix(np.c_[records["time"], status], None, ["time", "status"])
    return _structure(_matrix(matrix), {"type": '"right"', "class": '"Surv"'})


def _is_mixed(values: list[Any] | tuple[Any, ...]) -> bool:
    """Check whether some values form no array, because they differ in shape or mix in text."""
    if any(isinstance(value, Mapping) or hasattr(value, "_report") for value in values):
        return True
    parts = [value for value in values if isinstance(value, list | tuple)]
    if any(map(_is_mixed, parts)):
        return True
    arrays = [np.asarray(value, dtype=object) for value in values]
    are_texts = {
        isinstance(cell, str) for array in arrays for cell in array.flat if not pd.isna(cell)
    }
    return len({array.shape for array in arrays}) > 1 or len(are_texts) > 1


def _matrix(matrix: Matrix) -> str:
    """Write a matrix, with dimnames if either of its axes has names."""
    source = _source(matrix.values)
    if not (matrix.row_names or matrix.column_names):
        return source
    dimnames = [
        None if names is None else list(map(label_text, names))
        for names in (matrix.row_names, matrix.column_names)
    ]
    return _structure(source, {"dimnames": _list(dimnames)})


def _data_frame(table: pd.DataFrame) -> str:
    """Write a table as a data frame. R wants unique row names, so others become numbers."""
    columns = _list(column.reset_index(drop=True) for _, column in table.items())
    row_names = _index_names(table.index) if table.index.is_unique else None
    attributes = {
        "names": _labels(table.columns),
        "row.names": row_names or f"c(NA, -{len(table)}L)",  # This is R's short form of 1 … n.
        "class": '"data.frame"',
    }
    return _structure(columns, attributes)


def _factor(factor: pd.Categorical) -> str:
    """Write a categorical as a factor, whose codes count from 1."""
    codes = [None if code < 0 else code + 1 for code in factor.codes.tolist()]
    attributes = {
        "levels": _labels(factor.categories),
        "class": 'c("ordered", "factor")' if factor.ordered else '"factor"',
    }
    return _structure(_vector(codes, "integer"), attributes)


def _array(value: Any, name: Any = None) -> str:
    """Write a scalar, a vector or an array, by column. An error refers to it by its `name`."""
    if isinstance(value, pd.Categorical):
        return _factor(value)
    array, dtype_kind = _as_numpy(value)
    cells = array.ravel(order="F")
    is_missing = pd.isna(cells)
    kind = KIND_NAMES.get(dtype_kind) or pd.api.types.infer_dtype(cells[~is_missing])
    if kind not in _R_TYPES:
        subject = "The value" if name is None else repr(name)
        raise TypeError(
            f"{subject} holds {kind} values, but dput writes numbers, text, booleans and factors. "
            "Several results go in a dict."
        )
    entries = [None if gap else cell for cell, gap in zip(cells.tolist(), is_missing, strict=True)]
    if kind == "integer" and any(abs(entry or 0) > MAX_INTEGER for entry in entries):
        kind = "floating"
    dim = _vector(list(array.shape), "integer") if array.ndim > 1 else None
    return _structure(_vector(entries, kind), {"dim": dim})


def _as_numpy(value: Any) -> tuple[np.ndarray, str]:
    """Return the value as an array that keeps its gaps, and the kind of its original dtype."""
    if isinstance(value, pd.api.extensions.ExtensionArray):
        return value.to_numpy(object), value.dtype.kind
    array = as_array("value", value, missing=True)
    if array.dtype.kind == "U" and not isinstance(value, np.ndarray):
        # NumPy has turned any NaN in this list of texts into "nan".
        return np.array(value, dtype=object), "U"
    return array, array.dtype.kind


def _logical(value: bool) -> str:
    return "TRUE" if value else "FALSE"


def _integer(value: int) -> str:
    return f"{value}L"


def _double(value: float) -> str:
    """Write a number exactly: in decimal if it is a small whole one, or else in hexadecimal."""
    if math.isinf(value):
        return "Inf" if value > 0 else "-Inf"
    number = float(value)
    if isinstance(value, int) and value != number:
        raise ValueError(f"R cannot hold the integer {value} exactly. Convert it to text.")
    if number.is_integer() and abs(number) < MAX_DECIMAL:
        return f"{number:.0f}"
    return re.sub(r"\.?0*p", "p", number.hex())  # The mantissa loses its trailing zeros.


def _character(text: str) -> str:
    """Write a quoted text in ASCII, so that no locale changes it."""
    if re.search("[\0\ud800-\udfff]", text):
        raise ValueError(f"R cannot hold the text {text!r}, which has a NUL or a lone surrogate.")
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    printable = re.sub("[^ -~]", lambda match: f"\\U{{{ord(match[0]):x}}}", escaped)
    return f'"{printable}"'


class _RType(NamedTuple):
    """One of R's types of vector."""

    name: str
    missing: str  # its NA
    write: Callable[[Any], str]  # writes any other entry


_LOGICAL = _RType("logical", "NA", _logical)
_DOUBLE = _RType("double", "NA_real_", _double)
# R's type for each of the kinds of values that pandas names.
_R_TYPES = {
    "string": _RType("character", "NA_character_", _character),
    "integer": _RType("integer", "NA_integer_", _integer),
    "boolean": _LOGICAL,
    "empty": _LOGICAL,
    "floating": _DOUBLE,
    "mixed-integer-float": _DOUBLE,
    "decimal": _DOUBLE,
}


def _vector(entries: list[Any], kind: str) -> str:
    """Write a vector of one of the kinds in `_R_TYPES`. None stands for NA."""
    r_type = _R_TYPES[kind]
    texts = [r_type.missing if entry is None else r_type.write(entry) for entry in entries]
    if not texts:
        return f"{r_type.name}(0)"
    if len(texts) == 1:
        return texts[0]
    starts = range(0, len(texts), ENTRIES_PER_LINE)
    lines = [", ".join(texts[start : start + ENTRIES_PER_LINE]) for start in starts]
    return "c(" + ",\n".join(lines) + ")"


def _labels(labels: Iterable[Any]) -> str:
    """Write labels of any type as a character vector."""
    return _vector(list(map(label_text, labels)), "string")


def _index_names(index: pd.Index) -> str | None:
    """Write an index as names, unless it is of integers, which only number the rows."""
    return None if index.dtype.kind in "iu" else _labels(index)


def _list(values: Iterable[Any]) -> str:
    return "list(" + ",\n".join(map(_source, values)) + ")"


def _structure(source: str, attributes: Mapping[str, str | None]) -> str:
    """Attach attributes, which are R source too, to a value. One that is None is left out."""
    arguments = [f"{name} = {text}" for name, text in attributes.items() if text is not None]
    if not arguments:
        return source
    return f"structure({source}, {', '.join(arguments)})"
