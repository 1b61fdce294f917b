"""Values as R source."""

import math
import re
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._input.arrays import as_array
from .._input.frames import as_pandas, label_text

# R's integers have 32 bits, and the lowest stands for NA.
MAX_INTEGER = 2**31 - 1
PER_LINE = 4


class Matrix(NamedTuple):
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
        field names, in which positions count from 1. A mapping of such values becomes a list too.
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
    if value is None:
        return "NULL"
    if hasattr(value, "_as_r_list"):
        value = value._as_r_list()
    elif hasattr(value, "_report"):
        raise TypeError(
            f"R has no {type(value).__name__}. Pass one of its fields, or a dict of them."
        )
    if isinstance(value, Mapping):
        return _structure(_list(value.values()), names=_texts(value))
    if isinstance(value, Matrix):
        names = [each and list(map(label_text, each)) for each in value[1:]]
        return _structure(_source(value.values), dimnames=_list(names) if any(names) else None)
    if isinstance(value := as_pandas(value), pd.DataFrame):
        columns = _list(column.reset_index(drop=True) for _, column in value.items())
        rows = _names(value.index) if value.index.is_unique else None
        kept = {"row.names": rows or f"c(NA, -{len(value)}L)", "class": '"data.frame"'}
        return _structure(columns, names=_texts(value.columns), **kept)
    if isinstance(value, pd.Series):
        return _structure(_array(value.array, value.name), names=_names(value.index))
    return _array(value)


def _array(value: Any, name: Any = None) -> str:
    if isinstance(value, pd.Categorical):
        classes = 'c("ordered", "factor")' if value.ordered else '"factor"'
        codes = _vector(
            [None if code < 0 else code + 1 for code in value.codes.tolist()], "integer"
        )
        return _structure(codes, levels=_texts(value.categories), **{"class": classes})
    is_pandas = isinstance(value, pd.api.extensions.ExtensionArray)
    array = value.to_numpy(object) if is_pandas else as_array("value", value, missing=True)
    dtype = value.dtype if is_pandas else array.dtype
    if dtype.kind == "U" and not isinstance(value, np.ndarray):  # NumPy would write NaN as "nan"
        array = np.array(value, dtype=object)
    cells = array.ravel("F")
    kinds = {"b": "boolean", "i": "integer", "u": "integer", "f": "floating", "U": "string"}
    kind = kinds.get(dtype.kind) or pd.api.types.infer_dtype(cells[~pd.isna(cells)])
    if kind not in _WRITERS:
        raise TypeError(
            f"{'The value' if name is None else repr(name)} holds {kind} values, but dput writes "
            "numbers, text, booleans and factors. Several results go in a dict."
        )
    entries = [
        None if gap else cell for cell, gap in zip(cells.tolist(), pd.isna(cells), strict=True)
    ]
    if kind == "integer" and any(abs(entry or 0) > MAX_INTEGER for entry in entries):
        kind = "floating"
    shape = _vector(list(array.shape), "integer") if array.ndim > 1 else None
    return _structure(_vector(entries, kind), dim=shape)


def _double(value: Any) -> str:
    if math.isinf(value):
        return "Inf" if value > 0 else "-Inf"
    if value != float(value) and isinstance(value, int):
        raise ValueError(f"R cannot hold the integer {value} exactly. Convert it to text.")
    if (value := float(value)).is_integer() and abs(value) < 1e15:
        return f"{value:.0f}"
    return re.sub(r"\.?0*p", "p", value.hex())


def _string(text: str) -> str:
    """In ASCII, so that no locale changes it."""
    if re.search("[\0\ud800-\udfff]", text):
        raise ValueError(f"R cannot hold the text {text!r}, which has a NUL or a lone surrogate.")
    quoted = re.sub(r'["\\]', r"\\\g<0>", text)
    return '"' + re.sub("[^ -~]", lambda match: f"\\U{{{ord(match[0]):x}}}", quoted) + '"'


# For each of pandas' kinds of values: R's type, its NA, and how an entry is written.
_WRITERS: dict[str, tuple[str, str, Any]] = {
    "string": ("character", "NA_character_", _string),
    "integer": ("integer", "NA_integer_", "{}L".format),
    **dict.fromkeys(["boolean", "empty"], ("logical", "NA", lambda value: str(value).upper())),
    **dict.fromkeys(
        ["floating", "mixed-integer-float", "decimal"], ("double", "NA_real_", _double)
    ),
}


def _vector(entries: list[Any], kind: str) -> str:
    r_type, missing, write = _WRITERS[kind]
    texts = [missing if entry is None else write(entry) for entry in entries]
    if len(texts) < 2:
        return texts[0] if texts else f"{r_type}(0)"
    lines = (", ".join(texts[k : k + PER_LINE]) for k in range(0, len(texts), PER_LINE))
    return "c(" + ",\n".join(lines) + ")"


def _texts(labels: Iterable[Any]) -> str:
    return _vector(list(map(label_text, labels)), "string")


def _names(index: pd.Index) -> str | None:
    return _texts(index) if index.dtype.kind not in "iu" else None


def _list(values: Iterable[Any]) -> str:
    return "list(" + ",\n".join(map(_source, values)) + ")"


def _structure(source: str, **attributes: str | None) -> str:
    given = "".join(f", {name} = {text}" for name, text in attributes.items() if text)
    return f"structure({source}{given})" if given else source
