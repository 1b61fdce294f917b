"""Codes the columns of a DataFrame as a matrix of numbers."""

from __future__ import annotations

from itertools import compress
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack

from .._types import Mask
from .arrays import as_floats, require_complete, require_finite
from .factors import Unseen, indicators, level_codes, without_blanks
from .matrix import CodedMatrix, placed, with_indicators

if TYPE_CHECKING:
    from .columns import Columns

ARRAY_CURE = "Pass an array of numbers, or a DataFrame."
COLUMN_CURE = "Drop the column or code it as numbers."


def code_frame(
    name: str,
    frame: pd.DataFrame,
    columns: Columns,
    *,
    in_use: Mask | None = None,
    missing: bool,
    sparse: bool,
) -> CodedMatrix:
    """Code a table whose columns are these predictors, in order and without flags.

    A row with an unseen level gets an even mixture of a dense factor's levels, and none of a sparse
    one's. A factor's slopes sum to 0, so either has their mean effect. The keywords are those of
    `Columns.code_matrix`.
    """
    if not columns.levels and all(dtype.kind in "fiub" for dtype in set(frame.dtypes)):
        values = frame.to_numpy(np.float64, na_value=np.nan)
        require_finite(name, values, columns.coded_names, missing)
        return CodedMatrix(values)

    frame = _without_blank_cells(frame, columns)
    if not missing:
        require_complete(name, frame.isna().to_numpy(), columns.names)

    is_sparse = columns.is_wide & sparse
    dense_owners = columns.owners[~is_sparse]
    starts = dense_owners.searchsorted(np.arange(len(columns.names)))
    dense = np.zeros((len(frame), len(dense_owners)), order="F")
    patterns = []
    for j, (label, column) in enumerate(frame.items()):
        where = f"Column {label!r} of {name}"
        if j not in columns.levels:
            dense[:, starts[j]] = as_floats(where, column.to_numpy(), COLUMN_CURE)
            continue
        levels = columns.levels[j]
        declared = columns.declared.get(j, [])
        codes = level_codes(where, column, levels, declared, _treatment_of_unseen(j, in_use))
        if sparse and j in columns.wide:
            patterns.append(indicators(codes, len(levels)))
        elif levels:
            block = dense[:, starts[j] : starts[j] + len(levels)]
            block[np.arange(len(codes)), codes] = 1
            block[codes < 0] = 1 / len(levels)
            if missing and columns.fills_levels and levels[-1] is not None:
                block[column.isna().to_numpy()] = np.nan

    require_finite(name, dense, list(compress(columns.coded_names, ~is_sparse)), missing)
    if not patterns:
        return CodedMatrix(dense)
    pattern = placed(csr_array(hstack(patterns)), np.flatnonzero(is_sparse), len(is_sparse))
    return with_indicators(dense, is_sparse, pattern)


def _without_blank_cells(frame: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    cleaned = frame.copy(deep=False)
    for j, dtype in enumerate(frame.dtypes):
        if dtype.kind in "OU":
            cleaned.isetitem(j, without_blanks(frame.iloc[:, j], columns.levels.get(j, ())))
    return cleaned


def _treatment_of_unseen(factor: int, in_use: Mask | None) -> Unseen:
    if in_use is None:
        return "refused"
    return "reported" if in_use[factor] else "ignored"
