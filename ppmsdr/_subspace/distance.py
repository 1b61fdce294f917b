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
# A singular value below this share of the largest is rounding, and adds no dimension.
RANK_TOLERANCE = 1e-13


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
    has_result = _is_result(a) or _is_result(b)
    a = _spanning_columns(a, "a")
    b = _spanning_columns(b, "b")
    b = _in_row_order_of(a, b)
    U = _orthonormal(a, "a")
    V = _orthonormal(b, "b")
    _check_shapes(U, V, has_result)
    # ‖UUᵀ − VVᵀ‖² = ‖U − VVᵀU‖² + ‖V − UUᵀV‖². Unlike the shorter d₁ + d₂ − 2‖UᵀV‖², this keeps
    # its digits when the subspaces are close.
    a_outside_b = np.linalg.norm(U - V @ (V.T @ U))
    b_outside_a = np.linalg.norm(V - U @ (U.T @ V))
    return math.hypot(a_outside_b, b_outside_a)


def _is_result(given: Any) -> bool:
    """Say whether an argument is one of this package's fits or summaries."""
    return hasattr(given, "_report")


def _spanning_columns(given: Any, name: str) -> Any:
    """Return the columns that an argument stands for, with their row names if they have any."""
    if _is_result(given):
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


def _in_row_order_of(a: Any, b: Any) -> Any:
    """Return b with its rows in the order of a's if both have the same labels, or else as it is."""
    are_labelled = all(isinstance(side, pd.DataFrame | pd.Series) for side in (a, b))
    if not are_labelled or not a.index.is_unique:
        return b
    if set(a.index) == set(b.index):
        return b.loc[a.index]
    if a.index.inferred_type == "string" and len(a) == len(b) and a.index.isin(b.index).any():
        warn("a and b share only some names of their rows, so they are matched by position.")
    return b


def _orthonormal(basis: Any, name: str) -> Floats:
    """Return orthonormal columns with the same span, one for each of its dimensions."""
    if np.shape(basis)[1:] == (0,):  # The basis of an empty fit has no columns.
        return np.empty(np.shape(basis))
    values = predictors(basis, name, min_rows=1).values
    row_numbers = 1 + np.arange(len(values))
    if min(values.shape) > 1 and (values[:, 0] == row_numbers).all():
        warn(
            f"The first column of {name} is 1, 2, 3 and so on, and counts as a direction. If those "
            "are R's row numbers, drop it."
        )
    # The columns are brought to one size, so that a short one is not mistaken for rounding.
    sizes = np.abs(values).max(axis=0)
    scaled = values / np.where(sizes > 0, sizes, 1)
    vectors, singular_values, _ = np.linalg.svd(scaled, full_matrices=False)
    return vectors[:, singular_values > RANK_TOLERANCE * singular_values[0]]


def _check_shapes(U: Floats, V: Floats, has_result: bool) -> None:
    """Refuse bases of different spaces, and warn of dimensions that distort the distance."""
    p, d_a = U.shape
    p_b, d_b = V.shape
    if has_result and d_a != d_b:
        warn(
            f"a has {d_a} directions and b has {d_b}, so they are at least "
            "1 apart. A fit stands for the basis of its summary, which stops at its rank."
        )
    if p != p_b:
        raise ValueError(f"a has {p} rows but b has {p_b}. Give each a row for every predictor.")
    if d_a == d_b == p:
        warn(
            f"a and b both span all {p} dimensions, so their distance is 0 whatever they hold. "
            "Pass the leading columns, such as evectors[:, :2]."
        )
