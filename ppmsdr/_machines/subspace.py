"""From Θ to directions."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg.lapack import dgeqrf, dorgqr

from .._input.arguments import integer
from .._kernels.model.directions import orient, principal_directions
from .._types import Floats, Mask
from .model.settings import Method

# A predictor is selected when its row of the basis has a larger norm than this, as in R.
SELECTED = 1e-6


def directions(theta: Floats, solver: Method) -> tuple[Floats, Floats, int]:
    """The signed directions as rows, their eigenvalues, and the rank. `theta` is the kernels'."""
    vectors, singular, rank = principal_directions(theta, solver.null_direction)
    orient(vectors[:rank], singular[:rank])
    return vectors, singular**2, rank


def completed(vectors: Floats, used: Mask, count: int) -> Floats:
    """The first `count` columns of an orthonormal basis that starts with the rows of `vectors`.

    It spans the `used` predictors first. Then come the others, last first, as in R. An
    eigendecomposition of M would leak rounding into them, and they would look selected.
    """
    basis, known = np.zeros((len(used), count)), min(len(vectors), count)
    active = np.flatnonzero(used)
    basis[:, :known] = vectors[:known].T
    if known < (spanned := min(len(active), count)):
        square = np.zeros((len(active), spanned), order="F")
        square[:, :known], tau = dgeqrf(vectors[:, active].T)[:2]
        basis[active, known:spanned] = dorgqr(square, tau, overwrite_a=True)[0][:, known:]
    basis[np.flatnonzero(~used)[::-1][: count - spanned], np.arange(spanned, count)] = 1
    return basis


def eigensystem(theta: Floats, solver: Method) -> tuple[Floats, Floats, Floats, int]:
    """M, all its eigenvalues and eigenvectors, and its rank."""
    vectors, values, rank = directions(theta, solver)
    slopes, p = theta[:, 1:], theta.shape[1] - 1
    return (
        slopes.T @ slopes,
        np.pad(values, (0, p - len(values))),
        completed(vectors, slopes.any(axis=0), p),
        rank,
    )


def direction_names(d: int) -> list[str]:
    return [f"Dir{i + 1}" for i in range(d)]


def basis_frame(basis: Floats, names: list[str]) -> pd.DataFrame:
    return pd.DataFrame(basis, index=names, columns=direction_names(basis.shape[1]), copy=True)


def wanted_directions(d: Any, rank: int, cure: str = "refit with a smaller lambda_") -> int:
    """By default as many as there are, up to two."""
    if rank == 0:
        raise ValueError(
            f"The fit selects no predictor, so it has rank 0 and no direction. Please {cure}."
        )
    if d is not None and integer("d", d, 1) > rank:
        raise ValueError(
            f"d = {d} is above the rank of the fit, which is {rank}. Lower d, or leave it out."
        )
    return min(2, rank) if d is None else int(d)
