"""From Θ to directions."""

import numpy as np
import pandas as pd
from scipy.linalg.lapack import dgeqrf, dorgqr

from .._kernels.model.directions import orient, principal_directions
from .._types import Floats
from .model.settings import Method

# A predictor is selected when its row of the basis has a larger norm than this, as in R.
SELECTED = 1e-6


def directions(theta: Floats, solver: Method) -> tuple[Floats, Floats, int]:
    """The signed directions as rows, their eigenvalues, and the rank. `theta` is the kernels'."""
    vectors, singular, rank = principal_directions(theta, solver.null_direction)
    orient(vectors[:rank], singular[:rank])
    return vectors, singular**2, rank


def eigensystem(theta: Floats, solver: Method) -> tuple[Floats, Floats, Floats, int]:
    """M, all its eigenvalues and eigenvectors, and its rank.

    An eigendecomposition of M would leak rounding into zero rows, which then look selected.
    """
    vectors, values, rank = directions(theta, solver)
    slopes = theta[:, 1:]
    p, count = slopes.shape[1], len(values)
    evalues, evectors = np.zeros(p), np.zeros((p, p))
    evalues[:count] = values
    evectors[:, :count] = vectors.T
    nonzero = vectors.any(axis=0) | slopes.any(axis=0)
    active, inactive = np.flatnonzero(nonzero), np.flatnonzero(~nonzero)
    if len(active) > count:
        square = np.zeros((len(active), len(active)), order="F")
        square[:, :count], tau = dgeqrf(vectors[:, active].T)[:2]
        square = dorgqr(square, tau, overwrite_a=True)[0]
        evectors[active, count : len(active)] = square[:, count:]
    evectors[inactive, np.arange(len(active), p)] = 1
    return slopes.T @ slopes, evalues, evectors, rank


def direction_names(d: int) -> list[str]:
    return [f"Dir{i + 1}" for i in range(d)]


def basis_frame(basis: Floats, names: list[str]) -> pd.DataFrame:
    return pd.DataFrame(basis, index=names, columns=direction_names(basis.shape[1]), copy=True)


def require_rank(
    d: int, rank: int, cure: str = "Lower d, or refit with a smaller lambda_."
) -> None:
    if d > rank:
        raise ValueError(f"d = {d} is above the rank of the fit, which is {rank}. {cure}")
