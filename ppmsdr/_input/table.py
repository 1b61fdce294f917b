"""The predictors x, as a checked matrix with named columns."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import compress
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack

from .._types import Floats, Indices, Mask
from ..storage import Stored
from .arrays import as_array, as_floats, listing, require_complete, require_finite
from .coded import CodedTable, elementwise, joined
from .factors import (
    MANY_LEVELS,
    Unseen,
    indicators,
    is_factor,
    level_codes,
    levels_of,
    without_blanks,
)
from .frames import as_pandas, label_text, only_columns

# A matrix with a row and a column per predictor stops here, at 800 MB.
MAX_SQUARE = 10_000
# A variance that is divided by must not round to 0.
MIN_SPAN = 1e-60
# A column that varies by less than this share of its size is constant, but for rounding.
ROUNDING_SPAN = 1e-14
ARRAY_CURE = "Pass an array of numbers, or a DataFrame."
COLUMN_CURE = "Drop the column or code it as numbers."


@dataclass(frozen=True)
class Columns(Stored, home="ppmsdr"):
    """The predictors of a table. In the matrix, a factor has a coded column for each level."""

    names: list[str]
    named: bool  # if not, the names are x1, x2, …
    levels: dict[int, list[Any]]  # of each factor, by its position
    declared: dict[int, list[Any]] = field(default_factory=dict)  # and those that had no row
    ordered: list[int] = field(default_factory=list)  # the factors whose levels have an order
    flagged: list[int] = field(default_factory=list)  # numbers with a column for "is missing"

    @cached_property
    def owners(self) -> Indices:
        """The predictor that each coded column belongs to."""
        widths = np.ones(len(self.names), dtype=np.intp)
        widths[list(self.levels)] = list(map(len, self.levels.values()))
        widths[self.flagged] = 2
        return np.repeat(np.arange(len(widths)), widths)

    @property
    def coded_names(self) -> list[str]:
        if not self.levels and not self.flagged:
            return self.names
        endings = {
            j: [f"[{'NA' if level is None else level}]" for level in levels]
            for j, levels in self.levels.items()
        }
        endings |= {j: ["", " is missing"] for j in self.flagged}
        return [name + end for j, name in enumerate(self.names) for end in endings.get(j, [""])]

    @cached_property
    def coded_labels(self) -> pd.Index:
        """A number for each coded column, which does not depend on what is flagged."""
        offsets = np.arange(len(self.owners)) - self.owners.searchsorted(self.owners)
        return pd.Index(self.owners + offsets * len(self.names))

    def recoded(self, values: Floats, other: "Columns") -> Floats:
        """From rows in `other` columns, which may flag other gaps. A flag that they lack is 0."""
        if self.flagged == other.flagged:
            return values
        places = other.coded_labels.get_indexer(self.coded_labels)
        return joined(values, np.zeros((len(values), 1)))[:, places]

    def with_flags(self, values: Floats) -> Floats:
        """From rows that were coded before any predictor was flagged."""
        if not self.flagged:
            return values
        places = self.owners.searchsorted(self.flagged) - np.arange(len(self.flagged))
        width = values.shape[1]
        order = np.insert(np.arange(width), places + 1, width + np.arange(len(places)))
        return joined(values, np.isnan(values[:, places]))[:, order]

    @cached_property
    def is_level(self) -> Mask:
        return np.isin(self.owners, list(self.levels))

    @cached_property
    def wide(self) -> list[int]:
        """The factors with so many levels that ppm_auto keeps them out of dense matrices."""
        return [j for j, levels in self.levels.items() if len(levels) > MANY_LEVELS]

    @cached_property
    def is_wide(self) -> Mask:
        return np.isin(self.owners, self.wide)

    def total(self, values: Any) -> Floats:
        """The sum over each predictor's coded columns."""
        return np.bincount(self.owners, values, len(self.names)).astype(float)

    def of(self, predictors: Indices) -> "Columns":
        levels, declared = (
            {k: each[j] for k, j in enumerate(predictors.tolist()) if j in each}
            for each in (self.levels, self.declared)
        )
        flagged = np.flatnonzero(np.isin(predictors, self.flagged)).tolist()
        return Columns(
            [self.names[j] for j in predictors], self.named, levels, declared, [], flagged
        )

    def present_in(self, x: Any) -> Indices:
        """The predictors that some new rows have. Unless they are matched by name, that is all."""
        x = as_pandas(x)
        labels = (
            x.columns
            if isinstance(x, pd.DataFrame)
            else x.index
            if isinstance(x, pd.Series)
            else None
        )
        if labels is None or not self.named:
            return np.arange(len(self.names))
        return np.flatnonzero(
            pd.Index(self.names).isin([*map(str, labels), str(getattr(x, "name", ""))])
        )

    def code(
        self,
        x: Any,
        name: str = "x_new",
        needed: Indices | None = None,
        missing: bool = False,
        in_use: Any = None,
        compact: bool = False,
    ) -> Floats:
        """New rows in these columns, or in those of the `needed` predictors alone.

        They are matched by name where both sides have names, and otherwise by position. With
        `missing`, a missing number stays NaN. An unseen level is refused, unless `in_use` says
        which predictors the fit uses. With `compact`, wide factors make it a `CodedTable`.
        """
        wanted, count = self if needed is None else self.of(needed), len(self.names)
        if self.flagged:
            return wanted.with_flags(
                replace(self, flagged=[]).code(x, name, needed, missing, in_use, compact)
            )
        x = as_pandas(
            only_columns(x, wanted.names) if self.named and len(wanted.names) < count else x
        )
        in_use = (
            None
            if in_use is None
            else np.broadcast_to(in_use, count)[... if needed is None else needed]
        )
        if isinstance(x, pd.Series) and count > 1:
            is_column = wanted.names == [str(x.name)] and wanted.names[0] not in x.index
            x = x.to_frame() if is_column else x.to_frame().T
        if not isinstance(x, pd.DataFrame):
            x = np.array(x, dtype=object, ndmin=1) if self.levels else as_array(name, x, missing)
            if x.ndim not in (1, 2):
                raise ValueError(
                    f"{name} must be a matrix or a vector; it has {x.ndim} dimensions."
                )
            x = x if x.ndim == 2 else x[None] if count > 1 else x[:, None]
        else:
            labels = list(map(label_text, x.columns.tolist()))
            if labels != self.names and (self.named or set(self.names) <= set(labels)):
                return _frame_values(
                    name,
                    x.iloc[:, self._matched(labels, wanted, name)],
                    wanted,
                    missing,
                    compact,
                    in_use,
                )
        if x.shape[1] != count:
            raise ValueError(f"{name} has {x.shape[1]} columns, but the fit has {count}.")
        if isinstance(x, pd.DataFrame) or self.levels:
            return _frame_values(
                name,
                pd.DataFrame(x).iloc[:, slice(None) if needed is None else needed],
                wanted,
                missing,
                compact,
                in_use,
            )
        values = as_floats(name, x if needed is None else x[:, needed], ARRAY_CURE)
        require_finite(name, values, None if needed is None else wanted.names, missing)
        return values

    def _matched(self, labels: list[str], wanted: "Columns", name: str) -> list[int]:
        counts = Counter(labels)
        if missing := [label for label in wanted.names if label not in counts]:
            raise ValueError(f"{name} lacks columns that the fit used: {listing(missing)}.")
        counts.update(self.names)
        if repeated := [label for label in dict.fromkeys(wanted.names) if counts[label] > 2]:
            raise ValueError(
                f"The columns of {name} cannot be matched by name, because these are "
                f"repeated: {listing(repeated)}. Rename them, or pass an array."
            )
        position = {label: j for j, label in enumerate(labels)}
        return [position[label] for label in wanted.names]


@dataclass(frozen=True)
class Predictors:
    """A float matrix, which may share memory with the caller's.

    Only that of ppm_auto can hold NaN, or be a `CodedTable`.
    """

    values: Floats
    columns: Columns

    def level_numbers(self, factor: int) -> Indices:
        """The place of each row's level among those of a factor."""
        own = self.values[:, self.columns.owners == factor]
        return (own @ np.arange(own.shape[1])).astype(np.intp)


def unnamed(values: Floats) -> Predictors:
    return Predictors(values, Columns([*_default_names(values.shape[1])], False, {}))


@lru_cache(4)
def _default_names(p: int) -> tuple[str, ...]:
    return tuple(f"x{j + 1}" for j in range(p))


def predictors(
    x: Any,
    name: str = "x",
    min_rows: int = 2,
    factors: Literal["used", "declared", "refused"] = "refused",
    cure: str = COLUMN_CURE,
    missing: bool = False,
) -> Predictors:
    """Anything rectangular. A single vector is one column. `cure` follows a refused factor."""
    x = as_pandas(x)
    if isinstance(x, pd.Series) and x.name is not None:
        x = x.to_frame()
    if isinstance(x, pd.DataFrame):
        columns = Columns(list(map(label_text, x.columns.tolist())), True, {})
        faults = []
        for j in (j for j, dtype in enumerate(x.dtypes) if dtype.kind not in "fiub"):
            try:
                _describe(columns, j, x.iloc[:, j], name, factors, cure, missing)
            except (TypeError, ValueError) as fault:
                faults.append(fault)
        if faults:
            heading = [f"{len(faults)} columns of {name} cannot be used."] * (len(faults) > 1)
            raise type(faults[0])("\n".join([*heading, *map(str, faults)]))
        table = Predictors(_frame_values(name, x, columns, missing, compact=missing), columns)
    else:
        values = as_floats(name, as_array(name, x, missing), ARRAY_CURE)
        if values.ndim not in (1, 2):
            raise ValueError(
                f"{name} must be a matrix or a vector; it has {values.ndim} dimensions."
            )
        table = unnamed(values[:, None] if values.ndim == 1 else values)
        require_finite(name, table.values, missing=missing)
    if len(table.values) < min_rows:
        raise ValueError(f"{name} needs at least {min_rows} rows; it has {len(table.values)}.")
    if not table.columns.names:
        raise ValueError(f"{name} has no columns. Pass at least one predictor.")
    return table


def _describe(
    columns: Columns, j: int, column: pd.Series, name: str, factors: str, cure: str, missing: bool
) -> None:
    """Note the levels of a column that is a factor. Any other must be numbers."""
    where = f"Column {columns.names[j]!r} of {name}"
    if not is_factor(column):
        as_floats(where, column.to_numpy(), COLUMN_CURE)
    elif factors == "refused":
        what = "is categorical" if column.dtype == "category" else "holds text"
        raise TypeError(f"{where} must be numeric, but {what}. {cure}")
    elif is_factor(column := without_blanks(column)):
        columns.levels[j] = levels_of(where, column, factors == "declared")
        if isinstance(column.dtype, pd.CategoricalDtype):
            known = column.cat.categories
            columns.ordered.extend([j] * bool(column.cat.ordered))
            columns.declared[j] = known[~known.isin(columns.levels[j])].tolist()
        columns.levels[j] += [None] * bool(missing and column.hasnans)


def _frame_values(
    name: str,
    frame: pd.DataFrame,
    columns: Columns,
    missing: bool,
    compact: bool,
    in_use: Mask | None = None,
) -> Any:
    if not columns.levels and all(dtype.kind in "fiub" for dtype in set(frame.dtypes)):
        values = frame.to_numpy(np.float64, na_value=np.nan)
        require_finite(name, values, columns.coded_names, missing)
        return values
    frame = frame.copy(deep=False)
    for j in (j for j, dtype in enumerate(frame.dtypes) if dtype.kind in "OU"):
        frame.isetitem(j, without_blanks(frame.iloc[:, j], columns.levels.get(j, ())))
    if not missing:
        require_complete(name, frame.isna().to_numpy(), columns.names)
    is_wide, wide = columns.is_wide & compact, []
    starts = columns.owners[~is_wide].searchsorted(range(frame.shape[1] + 1))
    values = np.zeros((len(frame), starts[-1]), order="F")
    for j, (label, column) in enumerate(frame.items()):
        where, out = f"Column {label!r} of {name}", values[:, starts[j] : starts[j + 1]]
        if (levels := columns.levels.get(j)) is None:
            out[:, 0] = as_floats(where, column.to_numpy(), COLUMN_CURE)
            continue
        unseen: Unseen = "refused" if in_use is None else "reported" if in_use[j] else "ignored"
        codes = level_codes(where, column, levels, columns.declared.get(j, []), unseen)
        # A factor's slopes sum to 0, so no level, or an even mixture, has their mean effect.
        if out.shape[1]:
            out[np.arange(len(codes)), codes] = 1
            out[codes < 0] = 1 / len(levels)
        else:
            wide.append(indicators(codes, len(levels)))
    require_finite(name, values, [*compress(columns.coded_names, ~is_wide)], missing)
    if not wide:
        return values
    ones = csr_array(hstack(wide))
    return CodedTable(values, ones, np.zeros(ones.shape[1]), np.ones(ones.shape[1]), is_wide)


def require_square_fits(p: int, holder: str, cure: str) -> None:
    if p > MAX_SQUARE:
        raise ValueError(
            f"x has {p:,} columns, but {holder} a matrix with a row and a column for each, "
            f"so the limit is {MAX_SQUARE:,}. {cure}"
        )


def steadied(x: Predictors, least_span: float = MIN_SPAN) -> Predictors:
    """Make columns constant that vary only by rounding, and refuse those too small to square."""
    low, high = x.values.min(axis=0), x.values.max(axis=0)
    spans = high - low
    flat = spans <= ROUNDING_SPAN * np.abs(high)
    if (tiny := np.flatnonzero(~flat & (spans < least_span))).size:
        raise ValueError(
            f"Column {x.columns.coded_names[tiny[0]]!r} of x spans only {spans[tiny[0]]:g}; the "
            f"limit is {least_span:g}. Rescale it."
        )
    return replace(x, values=elementwise(np.where, flat, low, x.values)) if spans[flat].any() else x
