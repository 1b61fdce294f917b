"""Reads the predictors x of a fit, as a checked matrix with named columns."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import numpy as np
import pandas as pd

from .._types import Floats, Indices
from .arrays import as_array, as_floats, require_finite
from .coding import ARRAY_CURE, COLUMN_CURE, code_frame
from .columns import Columns
from .factors import MANY_LEVELS, is_factor, levels_of, without_blanks
from .frames import as_pandas, label_text
from .matrix import CodedMatrix

# A matrix with a row and a column for so many predictors takes 800 MB.
MAX_SQUARE = 10_000
# A column must span this much, or its variance could round to 0.
MIN_SPAN = 1e-60
# A column that varies by less than this share of its size is constant, but for rounding.
ROUNDING_SPAN = 1e-14

# A factor gets the levels that are "used" in its rows, or all that its type has "declared".
Factors = Literal["used", "declared", "refused"]


@dataclass(frozen=True)
class Predictors:
    """The coded columns of x, which may share memory with the caller's table.

    Only those of ppm_auto can hold NaN, or have sparse levels.
    """

    matrix: CodedMatrix
    columns: Columns

    @property
    def values(self) -> Floats:
        """The columns as an array, for the methods that store no factor sparsely."""
        assert self.matrix.levels is None, "Sparse levels must be read through the matrix."
        return self.matrix.dense

    def with_values(self, values: Floats) -> "Predictors":
        return Predictors(CodedMatrix(values), self.columns)

    def level_numbers(self, factor: int) -> Indices:
        """Return the position of each row's level in a factor that is still 0/1. A gap has −1."""
        levels = self.matrix.select(self.columns.levels_of(factor))
        positions = levels.times(np.arange(levels.n_columns, dtype=float))
        return np.nan_to_num(positions, nan=-1).astype(np.intp)


def unnamed(values: Floats) -> Predictors:
    """Name the columns of a matrix x1, x2, and so on."""
    names = list(_default_names(values.shape[1]))
    return Predictors(CodedMatrix(values), Columns(names, named=False, levels={}))


@lru_cache(4)
def _default_names(p: int) -> tuple[str, ...]:
    return tuple(f"x{j + 1}" for j in range(p))


def predictors(
    x: Any,
    name: str = "x",
    min_rows: int = 2,
    factors: Factors = "refused",
    cure: str = COLUMN_CURE,
    missing: bool = False,
) -> Predictors:
    """Check and code anything rectangular. A single vector is one column.

    `cure` ends the message that refuses a factor. `missing` is for ppm_auto: it admits gaps, and
    stores wide factors sparsely.
    """
    x = as_pandas(x)
    if isinstance(x, pd.Series) and x.name is not None:
        x = x.to_frame()
    if isinstance(x, pd.DataFrame):
        columns = _columns_of(x, name, factors, cure, missing)
        table = Predictors(code_frame(name, x, columns, missing=missing, sparse=missing), columns)
    else:
        table = _from_array(x, name, missing)
    if table.matrix.n_rows < min_rows:
        raise ValueError(f"{name} needs at least {min_rows} rows; it has {table.matrix.n_rows}.")
    if not table.columns.names:
        raise ValueError(f"{name} has no columns. Pass at least one predictor.")
    return table


def _from_array(x: Any, name: str, missing: bool) -> Predictors:
    values = as_floats(name, as_array(name, x, missing), ARRAY_CURE)
    if values.ndim not in (1, 2):
        raise ValueError(f"{name} must be a matrix or a vector; it has {values.ndim} dimensions.")
    if values.ndim == 1:
        values = values[:, None]
    require_finite(name, values, missing=missing)
    return unnamed(values)


def _columns_of(x: pd.DataFrame, name: str, factors: Factors, cure: str, missing: bool) -> Columns:
    """Find the factors of a table and their levels. One error names every column at fault."""
    names = list(map(label_text, x.columns.tolist()))
    levels = {}
    declared = {}
    ordered = []
    faults = []
    for j, dtype in enumerate(x.dtypes):
        if dtype.kind in "fiub":
            continue
        where = f"Column {names[j]!r} of {name}"
        try:
            factor = _as_factor(where, x.iloc[:, j], factors, cure)
            if factor is None:
                continue
            levels[j] = levels_of(where, factor, declared=factors == "declared")
        except (TypeError, ValueError) as fault:
            faults.append(fault)
            continue
        if isinstance(factor.dtype, pd.CategoricalDtype):
            categories = factor.cat.categories
            declared[j] = categories[~categories.isin(levels[j])].tolist()
            if factor.cat.ordered:
                ordered.append(j)
        if missing and factor.hasnans and not 0 < len(levels[j]) <= MANY_LEVELS:
            levels[j].append(None)

    if faults:
        lines = [str(fault) for fault in faults]
        if len(faults) > 1:
            lines.insert(0, f"{len(faults)} columns of {name} cannot be used.")
        raise type(faults[0])("\n".join(lines))
    return Columns(names, named=True, levels=levels, declared=declared, ordered=ordered)


def _as_factor(where: str, column: pd.Series, factors: Factors, cure: str) -> pd.Series | None:
    """Return a factor without its blanks, or None for a column of numbers. Refuse anything else."""
    if not is_factor(column):
        as_floats(where, column.to_numpy(), COLUMN_CURE)
        return None
    if factors == "refused":
        fault = "is categorical" if column.dtype == "category" else "holds text"
        raise TypeError(f"{where} must be numeric, but {fault}. {cure}")
    column = without_blanks(column)
    # If blanks were its only text, it holds numbers with gaps.
    return column if is_factor(column) else None


def require_square_fits(p: int, holder: str, cure: str) -> None:
    """Refuse so many columns that the `holder` of a p × p matrix would run out of memory."""
    if p > MAX_SQUARE:
        raise ValueError(
            f"x has {p:,} columns, but {holder} a matrix with a row and a column for each, "
            f"so the limit is {MAX_SQUARE:,}. {cure}"
        )


def steadied(x: Predictors, least_span: float = MIN_SPAN) -> Predictors:
    """Make columns constant that vary only by rounding, and refuse those too small to square."""
    values = x.matrix.dense
    low = values.min(axis=0)
    high = values.max(axis=0)
    spans = high - low
    is_constant = spans <= ROUNDING_SPAN * np.abs(high)

    is_tiny = ~is_constant & (spans < least_span)
    if is_tiny.any():
        slot = is_tiny.argmax()
        name = x.columns.coded_names[x.matrix.dense_columns[slot]]
        raise ValueError(
            f"Column {name!r} of x spans only {spans[slot]:g}; the limit is {least_span:g}. "
            "Rescale it."
        )
    if not spans[is_constant].any():
        return x
    return Predictors(x.matrix.with_dense(np.where(is_constant, low, values)), x.columns)
