"""subspace_distance: how far apart two estimates are."""

import math
from typing import Any

import numpy as np
import pandas as pd

from .._input.frames import as_pandas
from .._input.table import predictors
from .._types import Floats
from ..exceptions import warn

# What readers call the first column of a file from R's write.csv, which names the rows.
ROW_HEADERS = ("", "Unnamed: 0", "rownames")


def subspace_distance(a: Any, b: Any) -> float:
    """Give the Frobenius distance between the projections on two subspaces.

    Parameters
    ----------
    a : vector, array, DataFrame, fit or summary
        Columns that span the first, p × d₁. They need not be orthonormal or independent. A summary
        stands for its basis, and a fit for that of its summary.
    b : vector, array, DataFrame, fit or summary
        Those of the second. Two labelled bases are matched by the names of their rows.

    Returns
    -------
    float
        It is 0 for the same subspace, and √(d₁ + d₂) for orthogonal ones.

    Examples
    --------
    >>> from ppmsdr import subspace_distance
    >>> round(subspace_distance([[1, 0], [0, 1], [0, 0]], [[1, 0], [1, 0], [0, 5]]), 4)
    1.4142
    """
    has_result = hasattr(a, "_report") or hasattr(b, "_report")
    a, b = _basis(a, "a"), _basis(b, "b")
    if all(isinstance(side, pd.DataFrame | pd.Series) for side in (a, b)) and a.index.is_unique:
        if set(a.index) == set(b.index):
            b = b.loc[a.index]
        elif a.index.inferred_type == "string" and len(a) == len(b) and a.index.isin(b.index).any():
            warn("a and b share only some names of their rows, so they are matched by position.")
    first, second = _orthonormal(a, "a"), _orthonormal(b, "b")
    if has_result and first.shape[1] != second.shape[1]:
        warn(
            f"a has {first.shape[1]} directions and b has {second.shape[1]}, so they are at least "
            "1 apart. A fit stands for the basis of its summary, which stops at its rank."
        )
    if (p := len(first)) != len(second):
        raise ValueError(
            f"a has {p} rows but b has {len(second)}. Give each a row for every predictor."
        )
    if first.shape == second.shape == (p, p):
        warn(
            f"a and b both span all {p} dimensions, so their distance is 0 whatever they hold. "
            "Pass the leading columns, such as evectors[:, :2]."
        )
    # What each leaves outside the other keeps its digits when the two are close.
    outside = (u - v @ (v.T @ u) for u, v in ((first, second), (second, first)))
    return math.hypot(*map(np.linalg.norm, outside))


def _basis(given: Any, name: str) -> Any:
    if hasattr(given, "_report"):
        summary = given.summary() if hasattr(given, "summary") else given
        if not hasattr(summary, "basis"):
            raise TypeError(
                f"{name} is a {type(given).__name__}, which has no basis. Pass columns."
            )
        return summary.basis
    table = as_pandas(given)
    if isinstance(table, pd.DataFrame) and table.shape[1] > 1 and table.columns[0] in ROW_HEADERS:
        warn(f"The first column of {name} is read as the names of its rows, not as a direction.")
        return table.iloc[:, 1:].set_axis(table.iloc[:, 0])
    return table


def _orthonormal(basis: Any, name: str) -> Floats:
    if np.shape(basis)[1:] == (0,):  # an empty fit's
        return np.empty(np.shape(basis))
    values = predictors(basis, name, min_rows=1).values
    if min(values.shape) > 1 and (values[:, 0] == 1 + np.arange(len(values))).all():
        warn(
            f"The first column of {name} is 1, 2, 3 and so on, and counts as a direction. If those "
            "are R's row numbers, drop it."
        )
    lengths = np.abs(values).max(axis=0)
    vectors, singular, _ = np.linalg.svd(
        values / np.where(lengths > 0, lengths, 1), full_matrices=False
    )
    return vectors[:, singular > 1e-13 * singular[0]]
