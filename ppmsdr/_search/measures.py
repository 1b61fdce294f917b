"""How alike two sets of points, or two subspaces, are."""

import math
from typing import Any

import numpy as np
import pandas as pd

from .._input.rows import require_same_rows
from .._input.scaling import centred
from .._input.table import predictors
from .._kernels.dcor import DistanceCorrelation
from .._types import Floats


def dcor(x: Any, y: Any) -> float:
    """The distance correlation of two vectors or matrices with the same rows, as ``energy::dcor``.

    It is 0 if either is constant. Memory is linear in the rows, and time quadratic.

    Examples
    --------
    >>> round(dcor([-2, -1, 0, 1, 2], [4, 1, 0, 1, 4]), 4)
    0.5159
    """
    first, second = (centred(predictors(*side).values)[0].T for side in ((x, "x"), (y, "y")))
    require_same_rows("y", y, second.shape[1], x, first.shape[1])
    first, second = (
        np.array(side / (np.abs(side).max() or 1), order="C") for side in (first, second)
    )
    return DistanceCorrelation(second, np.inf)(first)


def subspace_distance(a: Any, b: Any) -> float:
    """The Frobenius distance between the projections on the columns of a and on those of b.

    It is 0 for the same subspace, and √(d₁ + d₂) for orthogonal ones. Columns need not be
    orthonormal or independent. Two labelled bases are matched by the names of their rows.

    Examples
    --------
    >>> round(subspace_distance([[1, 0], [0, 1], [0, 0]], [[1, 0], [1, 0], [0, 5]]), 4)
    1.4142
    """
    if (
        all(isinstance(side, pd.DataFrame | pd.Series) for side in (a, b))
        and a.index.is_unique
        and set(a.index) == set(b.index)
    ):
        b = b.loc[a.index]
    first, second = _orthonormal(a, "a"), _orthonormal(b, "b")
    if len(first) != len(second):
        raise ValueError(
            f"a has {len(first)} rows but b has {len(second)}. Give each a row for every predictor."
        )
    # What each leaves outside the other keeps its digits when the two are close.
    outside = (u - v @ (v.T @ u) for u, v in ((first, second), (second, first)))
    return math.hypot(*map(np.linalg.norm, outside))


def _orthonormal(basis: Any, name: str) -> Floats:
    if np.shape(basis)[1:] == (0,):  # an empty fit's
        return np.empty(np.shape(basis))
    values = predictors(basis, name, min_rows=1).values
    lengths = np.abs(values).max(axis=0)
    vectors, singular, _ = np.linalg.svd(
        values / np.where(lengths > 0, lengths, 1), full_matrices=False
    )
    return vectors[:, singular > 1e-13 * singular[0]]
