"""Users' data to checked float arrays. Nothing here changes its input."""

from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse

from .._types import Floats

# Results that hold a matrix with a row and a column per predictor stop here (800 MB each).
MAX_SQUARE = 10_000
# Fourth powers of the data must stay finite.
MAX_MAGNITUDE = 1e60
# And a variance that is divided by must not round to 0.
MIN_SPAN = 1e-60


@dataclass(frozen=True)
class Predictors:
    """A finite float matrix, which may share memory with the caller's."""

    values: Floats
    labels: tuple[str, ...] | None

    @property
    def names(self) -> list[str]:
        return list(self.labels or (f"x{j + 1}" for j in range(self.values.shape[1])))


def _array(name: str, data: Any) -> NDArray[Any]:
    if issparse(data):
        raise TypeError(f"{name} is a sparse matrix. Pass {name}.toarray().")
    if np.ma.is_masked(data):
        raise ValueError(f"{name} has masked entries. Drop those rows or impute the values.")
    try:
        return np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{name} is not rectangular: its rows differ in length.") from error


def _floats(where: str, values: NDArray[Any], cure: str) -> Floats:
    """Real numbers as float64, with NaN for a missing one."""
    kind = values.dtype.kind
    if kind == "O":
        missing = pd.isna(values)
        for value in values[~missing]:
            if not isinstance(value, float | int | Real | Decimal | np.bool_):
                what = "text" if isinstance(value, str) else type(value).__name__
                raise TypeError(f"{where} must be numeric, but holds {what} ({value!r}). {cure}")
        values = np.where(missing, np.nan, values)
    elif kind == "c":
        raise TypeError(f"{where} holds complex numbers. Pass real numbers.")
    elif kind not in "fiub":
        what = {"M": "dates", "m": "durations", "V": "records"}.get(kind, "text")
        raise TypeError(f"{where} must be numeric, but holds {what}. {cure}")
    return np.require(values, np.float64, ["A", "E"])


def _require_finite(name: str, values: Floats, labels: tuple[str, ...] | None = None) -> None:
    if values.size == 0 or (values.max() <= MAX_MAGNITUDE and values.min() >= -MAX_MAGNITUDE):
        return
    position = tuple(np.argwhere(~(np.abs(values) <= MAX_MAGNITUDE))[0])
    place = f"row {position[0]}"
    if values.ndim == 2:
        place += f", column {repr(labels[position[1]]) if labels else position[1]}"
    value = values[position]
    if np.isfinite(value):
        raise ValueError(
            f"{name} has the value {value:g} in {place}; the limit is ±{MAX_MAGNITUDE:g}. "
            "Rescale it."
        )
    what = "a missing value (NaN)" if np.isnan(value) else "an infinite value"
    raise ValueError(f"{name} has {what} in {place}. Drop such rows or impute the values.")


def _frame_values(name: str, frame: pd.DataFrame) -> Floats:
    if all(dtype.kind in "fiub" for dtype in frame.dtypes):
        return frame.to_numpy(np.float64, na_value=np.nan)
    cure = "Drop the column or code it as numbers."
    values = np.empty(frame.shape, order="F")
    for j, (label, column) in enumerate(frame.items()):
        where = f"Column {label!r} of {name}"
        if isinstance(column.dtype, pd.CategoricalDtype):
            raise TypeError(f"{where} must be numeric, but is categorical. {cure}")
        values[:, j] = _floats(where, column.to_numpy(), cure)
    return values


def predictors(x: Any, name: str = "x", min_rows: int = 2) -> Predictors:
    """Anything numeric and rectangular. A single vector is one column."""
    labels = None
    if isinstance(x, pd.Series) and x.name is not None:
        x = x.to_frame()
    if isinstance(x, pd.DataFrame):
        labels = tuple(map(str, x.columns))
        values = _frame_values(name, x)
    else:
        values = _floats(name, _array(name, x), "Pass an array or a DataFrame of numbers.")
    if values.ndim not in (1, 2):
        raise ValueError(f"{name} must be a matrix or a vector; it has {values.ndim} dimensions.")
    values = values[:, None] if values.ndim == 1 else values
    if len(values) < min_rows:
        raise ValueError(f"{name} needs at least {min_rows} rows; it has {len(values)}.")
    if values.shape[1] == 0:
        raise ValueError(f"{name} has no columns. Pass at least one predictor.")
    _require_finite(name, values, labels)
    return Predictors(values, labels)


def matching_predictors(x: Any, names: list[str], named: bool, name: str = "x_new") -> Floats:
    """New rows, with the columns of the training data: by name where both have names."""
    if isinstance(x, pd.Series) and len(names) > 1:
        x = x.to_frame().T
    if isinstance(x, pd.DataFrame) and (labels := list(map(str, x.columns))) != names:
        counts = Counter(labels)
        missing = [label for label in names if label not in counts]
        if named and missing:
            raise ValueError(f"{name} lacks columns that the fit used: {listing(missing)}.")
        if not missing:
            counts.update(names)
            if repeated := [label for label in dict.fromkeys(names) if counts[label] > 2]:
                raise ValueError(
                    f"The columns of {name} cannot be matched by name, because these are "
                    f"repeated: {listing(repeated)}. Rename them, or pass an array."
                )
            position = {label: j for j, label in enumerate(labels)}
            x = x.iloc[:, [position[label] for label in names]]
    values = predictors(x, name, min_rows=0).values
    if np.ndim(x) == 1 and len(names) > 1:
        values = values.T
    if values.shape[1] != len(names):
        raise ValueError(f"{name} has {values.shape[1]} columns, but the fit has {len(names)}.")
    return values


def listing(items: list[Any], most: int = 5) -> str:
    shown = ", ".join(map(repr, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most} more"


def require_square_fits(p: int, holder: str, cure: str) -> None:
    if p > MAX_SQUARE:
        raise ValueError(
            f"x has {p:,} columns, but {holder} a matrix with a row and a column for each, "
            f"so the limit is {MAX_SQUARE:,}. {cure}"
        )


def require_varying(x: Predictors, fault: str) -> None:
    if (constant := np.flatnonzero(np.ptp(x.values, axis=0) == 0)).size:
        names = np.array(x.names)[constant].tolist()
        raise ValueError(f"A constant column {fault}. Drop {listing(names)} from x.")


def require_measurable(x: Predictors) -> Predictors:
    """For methods that divide by a column's spread."""
    spans = np.ptp(x.values, axis=0)
    if (tiny := np.flatnonzero((spans > 0) & (spans < MIN_SPAN))).size:
        raise ValueError(
            f"Column {x.names[tiny[0]]!r} of x spans only {spans[tiny[0]]:g}; the limit is "
            f"{MIN_SPAN:g}. Rescale it."
        )
    return x


def labelled_like(x: Any, values: Floats, columns: Any = None) -> Any:
    """A matrix computed from x, with the labels and the shape of x."""
    if isinstance(x, pd.DataFrame):
        return pd.DataFrame(values, x.index, x.columns if columns is None else columns)
    if isinstance(x, pd.Series):
        index = x.index if columns is None or values.shape[1] == 1 else columns
        return pd.Series(values.ravel(), index, name=x.name)
    return values.reshape(np.shape(x))


def per_row(name: str, values: Any, x: Any, n: int) -> Any:
    """One value for each row of x, as an array or a Series."""
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if isinstance(values, list | tuple) and any(isinstance(value, str) for value in values):
        # NumPy would turn a NaN among text into the label "nan".
        values = np.array(values, dtype=object)
    if not isinstance(values, pd.Series | pd.Categorical):
        values = _array(name, values)
        if values.ndim == 2 and values.shape[1] == 1:
            values = values[:, 0]
    if values.ndim != 1:
        raise ValueError(f"{name} must be a vector or one column; its shape is {values.shape}.")
    require_same_rows(name, values, len(values), x, n)
    return values


def require_same_rows(name: str, values: Any, count: int, x: Any, n: int) -> None:
    if count != n:
        raise ValueError(f"x has {n} rows but {name} has {count} values. They must match.")
    if (
        isinstance(x, pd.DataFrame | pd.Series)
        and isinstance(values, pd.DataFrame | pd.Series)
        and not x.index.equals(values.index)
        and x.index.isin(values.index).all()
        and values.index.isin(x.index).all()
    ):
        raise ValueError(
            f"x and {name} have the same index labels in a different order, and rows are matched "
            f"by position. Pass {name}.loc[x.index], or {name}.to_numpy() if the order is right."
        )


def numeric_response(y: Any, cure: str) -> Floats:
    values = np.array(_floats("y", np.asarray(y), cure))
    _require_finite("y", values)
    return values


def labelled(name: str, labels: Any) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """Each row's class number, and the classes in sorted order or category order."""
    if labels.dtype.kind in "fiubc":
        _require_finite(name, _floats(name, np.asarray(labels), ""))
        classes = np.unique(np.asarray(labels))
        return classes.searchsorted(np.asarray(labels)), classes
    codes, classes = pd.factorize(labels, sort=True)
    if codes.min() < 0:
        raise ValueError(f"{name} has a missing value in row {codes.argmin()}. Drop such rows.")
    return codes, np.asarray(classes)


def numbers(name: str, values: Any) -> Floats:
    """A number or any array of them, finite and flattened as R would."""
    result = np.ravel(_floats(name, _array(name, values), "Pass numbers."), order="F")
    _require_finite(name, result)
    return result
