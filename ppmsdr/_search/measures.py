"""How alike two sets of points, or two subspaces, are."""

import math
from typing import Any

import numpy as np
import pandas as pd

from .._help import documented
from .._input.rows import require_same_rows
from .._input.scaling import centred
from .._input.table import predictors
from .._kernels.dcor import DistanceCorrelation
from .._types import Floats


@documented
def dcor(x: Any, y: Any) -> float:
    """Give the distance correlation of two vectors or matrices, as R's ``energy::dcor``.

    Memory is linear in the rows, and time quadratic.

    Parameters
    ----------
    x : vector, array or DataFrame
        Numbers, with a row for each observation.
    y : vector, array or DataFrame
        Other numbers for the same rows.

    Returns
    -------
    float
        A number from 0 to 1. It is 0 if either side is constant.

    References
    ----------
    dcor

    Examples
    --------
    >>> from ppmsdr import dcor
    >>> round(dcor([-2, -1, 0, 1, 2], [4, 1, 0, 1, 4]), 4)
    0.5159
    """
    first, second = (centred(predictors(*side).values)[0].T for side in ((x, "x"), (y, "y")))
    require_same_rows("y", y, second.shape[1], x, first.shape[1])
    first, second = (
        np.array(side / (np.abs(side).max() or 1), order="C") for side in (first, second)
    )
    return DistanceCorrelation(second, np.inf)(first)


@documented
def subspace_distance(a: Any, b: Any) -> float:
    """Give the Frobenius distance between the projections on two subspaces.

    Parameters
    ----------
    a : vector, array or DataFrame, p × d₁
        Columns that span the first. They need not be orthonormal or independent.
    b : vector, array or DataFrame, p × d₂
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
